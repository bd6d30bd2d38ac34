"""Flat ΛCDM given the DESI DR2 baryon acoustic oscillation measurements (DESI Collaboration 2025, arXiv:2503.14738)."""

import numpy as np

SPEED_OF_LIGHT = 299792.458  # km/s

# The nearest galaxies give only the volume-averaged distance, DV/rd.
NEAR_Z, NEAR_DV, NEAR_ERROR = 0.295, 7.942, 0.076

# The rest give the transverse distance DM/rd and the radial one DH/rd, with correlated errors.
Z, DM, DM_ERROR, DH, DH_ERROR, CORRELATION = np.transpose(
    [
        [0.510, 13.588, 0.168, 21.863, 0.429, -0.452],
        [0.706, 17.351, 0.180, 19.455, 0.334, -0.395],
        [0.934, 21.576, 0.162, 17.641, 0.201, -0.347],
        [1.321, 27.601, 0.325, 14.176, 0.225, -0.398],
        [1.484, 30.512, 0.764, 12.817, 0.518, -0.494],
        [2.330, 38.989, 0.532, 8.632, 0.101, -0.431],
    ]
)

REDSHIFTS = np.append(NEAR_Z, Z)
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


def loglike(omega_m: float, hrd: float) -> float:
    """-χ²/2, ignoring radiation. hrd is h times the sound horizon, in Mpc."""
    # Each row has the quadrature nodes up to one redshift, and then that redshift.
    z = np.outer(REDSHIFTS, np.append((NODES + 1) / 2, 1))
    radial = SPEED_OF_LIGHT / (100 * hrd * np.sqrt(omega_m * (1 + z) ** 3 + 1 - omega_m))
    dm, dh = REDSHIFTS * (radial[:, :-1] @ WEIGHTS) / 2, radial[:, -1]

    pull = (np.cbrt(NEAR_Z * dm[0] ** 2 * dh[0]) - NEAR_DV) / NEAR_ERROR
    x, y = (dm[1:] - DM) / DM_ERROR, (dh[1:] - DH) / DH_ERROR
    return -float(pull**2 + np.sum((x * x - 2 * CORRELATION * x * y + y * y) / (1 - CORRELATION**2))) / 2
