"""The Planck 2018 plik-lite TTTEEE likelihood of six-parameter ΛCDM, with a Gaussian constraint on tau."""

import argparse
import math
import os
import sys
from pathlib import Path

try:
    import camb
    import numpy as np
    from numpy.typing import NDArray
    from scipy.io import FortranFile
    from scipy.linalg import cholesky, solve_triangular
except ImportError as error:
    sys.exit(f"{error}. This likelihood needs CAMB: run `{sys.executable} -m pip install camb`.")

SOURCE = "https://github.com/heatherprince/planck-lite-py, in data/planck2018_plik_lite"
TAU, TAU_ERROR = 0.0544, 0.0073  # Stands in for the polarisation at low multipoles.

# The bins are contiguous from multipole 30. TE and EE stop short of the last 16.
EDGES = 30 + np.cumsum([0] + 14 * [5] + 156 * [9] + 30 * [17] + 15 * [33])
MAX_MULTIPOLE = int(EDGES[-1]) - 1
POLARISATION_BINS = 199
BANDS = len(EDGES) - 1 + 2 * POLARISATION_BINS


def read_data(folder: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns the bandpowers and the Cholesky factor of their covariance."""
    measured = np.loadtxt(folder / "cl_cmb_plik_v22.dat", usecols=1).reshape(BANDS)
    with FortranFile(folder / "c_matrix_plik_v22.dat", header_dtype="<u4") as file:
        covariance = file.read_reals("<f8").reshape(BANDS, BANDS)  # Only the lower triangle is filled.
    return measured, cholesky(covariance, lower=True)


def bandpowers(spectrum: NDArray[np.float64]) -> NDArray[np.float64]:
    """Averages C_l over each bin, with weights l(l+1)."""
    multipoles = np.arange(len(spectrum))
    weights = multipoles * (multipoles + 1.0)
    return np.asarray(np.add.reduceat(weights * spectrum, EDGES[:-1]) / np.add.reduceat(weights, EDGES[:-1]))


def predict(ombh2: float, omch2: float, h0: float, tau: float, log_a: float, ns: float) -> tuple[NDArray[np.float64], float]:
    """Returns the lensed TT, TE and EE bandpowers in μK², and sigma8."""
    settings = camb.set_params(
        ombh2=ombh2,
        omch2=omch2,
        H0=h0,
        tau=tau,
        As=1e-10 * math.exp(log_a),
        ns=ns,
        mnu=0.06,
        num_massive_neutrinos=1,
        nnu=3.044,
        lmax=MAX_MULTIPOLE,
        lens_potential_accuracy=1,
    )
    # Non-linear lensing computes the matter power anyway, so sigma8 is free.
    settings.WantTransfer = True
    results = camb.get_results(settings)
    tt, ee, _, te = map(bandpowers, results.get_lensed_scalar_cls(MAX_MULTIPOLE, CMB_unit="muK", raw_cl=True).T)
    return np.concatenate([tt, te[:POLARISATION_BINS], ee[:POLARISATION_BINS]]), float(results.get_sigma8_0())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default=os.environ.get("NESTLING_DATA") or "data", help="holds plik-lite/")
    folder = Path(parser.parse_args().data, "plik-lite").absolute()
    try:
        measured, factor = read_data(folder)
    except (OSError, ValueError, TypeError) as error:
        sys.exit(
            f"Cannot read the Planck data: {error}\nPut cl_cmb_plik_v22.dat and c_matrix_plik_v22.dat in {folder}, "
            f"or set NESTLING_DATA to the folder that holds plik-lite/. They are at {SOURCE}."
        )
    print("@params ombh2 omch2 H0 tau logA ns")
    print("@id planck-lite with CAMB", camb.__version__)
    print("@ready", flush=True)
    for line in sys.stdin:
        try:
            ombh2, omch2, h0, tau, log_a, ns = map(float, line.split())
            model, sigma8 = predict(ombh2, omch2, h0, tau, log_a, ns)
            pulls = solve_triangular(factor, model - measured, lower=True)
            print("@lnL", -(pulls @ pulls + ((tau - TAU) / TAU_ERROR) ** 2) / 2, sigma8, flush=True)
        except (camb.CAMBError, ValueError) as error:
            print("@error", *str(error).split(), flush=True)


if __name__ == "__main__":
    main()
