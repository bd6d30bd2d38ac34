"""The likelihood of ΛCDM with a free number of neutrino species, given primordial abundances and DESI DR2 BAO."""

import argparse
import os
import sys
from pathlib import Path

try:
    import camb
    import camb.bbn
    import numpy as np
    from scipy.integrate import quad
except ImportError as error:
    sys.exit(f"{error}. This likelihood needs CAMB: run `{sys.executable} -m pip install camb`.")

SOURCE = "https://github.com/CobayaSampler/bao_data, in desi_bao_dr2"
MEANS, COVARIANCE = "desi_gaussian_bao_ALL_GCcomb_mean.txt", "desi_gaussian_bao_ALL_GCcomb_cov.txt"
SPEED_OF_LIGHT = 299792.458  # km/s
STANDARD_NEFF = 3.044
HELIUM, HELIUM_ERROR = 0.2453, 0.0034  # The fraction of nucleons.
DEUTERIUM, DEUTERIUM_ERROR = 2.527e-5, float(np.hypot(0.030e-5, 0.05e-5))  # Errors of measurement and of theory.


def distance(quantity: str, z: float, omega_m: float, hrd: float) -> float:
    """A distance over the sound horizon, in a flat universe without radiation."""

    def radial(z: float) -> float:
        return float(SPEED_OF_LIGHT / (100 * hrd) / (omega_m * (1 + z) ** 3 + 1 - omega_m) ** 0.5)

    dm, dh = quad(radial, 0, z)[0], radial(z)
    return float({"DM_over_rs": dm, "DH_over_rs": dh, "DV_over_rs": (z * dm * dm * dh) ** (1 / 3)}[quantity])


class BAO:
    def __init__(self, folder: Path) -> None:
        self.rows = np.loadtxt(folder / MEANS, dtype=[("z", float), ("value", float), ("quantity", "U16")], ndmin=1)
        self.precision = np.linalg.inv(np.loadtxt(folder / COVARIANCE).reshape(len(self.rows), len(self.rows)))

    def chi2(self, omega_m: float, hrd: float) -> float:
        residuals = np.array([distance(quantity, z, omega_m, hrd) - value for z, value, quantity in self.rows])
        return float(residuals @ self.precision @ residuals)


def log_like(bao: BAO, ombh2: float, omega_m: float, h0: float, neff: float) -> float:
    h = h0 / 100
    settings = camb.set_params(ombh2=ombh2, omch2=0.12, H0=h0, mnu=0.06, num_massive_neutrinos=1, nnu=neff)
    settings.omch2 = omega_m * h * h - ombh2 - settings.omnuh2  # The massive neutrino counts as matter.
    sound_horizon = camb.get_background(settings).get_derived_params()["rdrag"]
    abundances = camb.bbn.get_predictor()
    helium = (abundances.Y_p(ombh2, neff - STANDARD_NEFF) - HELIUM) / HELIUM_ERROR
    deuterium = (abundances.DH(ombh2, neff - STANDARD_NEFF) - DEUTERIUM) / DEUTERIUM_ERROR
    return -float(helium**2 + deuterium**2 + bao.chi2(omega_m, h * sound_horizon)) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default=os.environ.get("NESTLING_DATA") or "data", help="holds desi-dr2/")
    folder = Path(parser.parse_args().data, "desi-dr2").absolute()
    try:
        bao = BAO(folder)
    except (OSError, ValueError) as error:
        sys.exit(
            f"Cannot read the DESI data: {error}\nPut {MEANS} and {COVARIANCE} in {folder}, "
            f"or set NESTLING_DATA to the folder that holds desi-dr2/. They are at {SOURCE}."
        )
    print("@params ombh2 Om H0 Neff")
    print("@id bbn-bao-neff with CAMB", camb.__version__)
    print("@ready", flush=True)
    for line in sys.stdin:
        try:
            ombh2, omega_m, h0, neff = map(float, line.split())
            print("@lnL", log_like(bao, ombh2, omega_m, h0, neff), flush=True)
        except (camb.CAMBError, ValueError) as error:
            print("@error", *str(error).split(), flush=True)


if __name__ == "__main__":
    main()
