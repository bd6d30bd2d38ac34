"""plik-lite as a Cobaya likelihood, with Planck's overall calibration free."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.likelihood import Likelihood
from likelihood import MAX_MULTIPOLE, POLARISATION_BINS, TAU, TAU_ERROR, bandpowers, read_data
from scipy.linalg import solve_triangular


class PlikLite(Likelihood):  # type: ignore[misc]
    params = {"A_planck": None}
    speed = 1000

    def initialize(self) -> None:
        self.measured, self.factor = read_data(Path(os.environ.get("NESTLING_DATA") or "data", "plik-lite"))

    def get_requirements(self) -> dict[str, Any]:
        return {"Cl": dict.fromkeys(["tt", "te", "ee"], MAX_MULTIPOLE), "tau": None}

    def logp(self, **values: Any) -> float:
        spectra = self.provider.get_Cl(ell_factor=False, units="FIRASmuK2")
        tt, te, ee = (bandpowers(spectra[name][: MAX_MULTIPOLE + 1]) for name in ("tt", "te", "ee"))
        model = np.concatenate([tt, te[:POLARISATION_BINS], ee[:POLARISATION_BINS]]) / values["A_planck"] ** 2
        pulls = solve_triangular(self.factor, model - self.measured, lower=True)
        return float(-(pulls @ pulls + ((self.provider.get_param("tau") - TAU) / TAU_ERROR) ** 2) / 2)
