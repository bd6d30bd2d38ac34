"""A Cobaya theory and likelihood for the DESI DR2 BAO measurements (DESI Collaboration 2025, arXiv:2503.14738)."""

from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood
from cobaya.theory import Theory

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


class Distances(Theory):  # type: ignore[misc]
    """DM/rd and DH/rd in flat ΛCDM, ignoring radiation."""

    params = {"omega_m": None, "hrd": None}

    def calculate(self, state: dict[str, Any], want_derived: bool = True, **values: float) -> None:
        omega_m, z = values["omega_m"], np.outer(REDSHIFTS, np.append((NODES + 1) / 2, 1))
        radial = SPEED_OF_LIGHT / (100 * values["hrd"] * np.sqrt(omega_m * (1 + z) ** 3 + 1 - omega_m))
        state["distances"] = REDSHIFTS * (radial[:, :-1] @ WEIGHTS) / 2, radial[:, -1]

    def get_distances(self) -> Any:
        return self.current_state["distances"]


class BAO(Likelihood):  # type: ignore[misc]
    def get_requirements(self) -> dict[str, None]:
        return {"distances": None}

    def logp(self, **_: float) -> float:
        dm, dh = self.provider.get_distances()
        pull = (np.cbrt(NEAR_Z * dm[0] ** 2 * dh[0]) - NEAR_DV) / NEAR_ERROR
        x, y = (dm[1:] - DM) / DM_ERROR, (dh[1:] - DH) / DH_ERROR
        return -float(pull**2 + np.sum((x * x - 2 * CORRELATION * x * y + y * y) / (1 - CORRELATION**2))) / 2
