"""Fits simulated data with bagpipes or juliet in the current folder, as their users do. packages.py runs it.

    python package_fits.py PACKAGE SEED

It imports ``pymultinest`` by that name, so the way it is started chooses the sampler.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pymultinest
from numpy.typing import NDArray

Fit = tuple[float, float, NDArray[np.float64]]  # ln Z, its error, and equally weighted samples.


class Galaxy:
    """Ten bands at a signal to noise of 10, at a known redshift, for a declining star-formation history and dust."""

    result = Path("pipes/posterior/1.h5")
    plots = [f"pipes/plots/1_{name}.pdf" for name in ("fit", "sfh", "corner", "1d_post")]

    def __init__(self, noise: np.random.Generator) -> None:
        import bagpipes

        filters = []
        for centre in (3600, 4400, 6000, 7700, 9000, 12500, 16000, 21500, 36000, 45000):
            offsets, path = np.linspace(-1, 1, 21), Path(f"band-{centre}").absolute()
            np.savetxt(path, np.column_stack([centre * (1 + 0.1 * offsets), 1 - offsets**4]))
            filters.append(str(path))
        truth = self._model(av=0.4, age=3.0, tau=0.75, massformed=10.5, metallicity=1.0)
        flux = bagpipes.model_galaxy(truth, filt_list=filters, phot_units="mujy").photometry
        data = np.column_stack([noise.normal(flux, flux / 10), flux / 10])
        self.galaxy = bagpipes.galaxy("1", lambda _: data, spectrum_exists=False, filt_list=filters)

    @staticmethod
    def _model(av: object, **history: object) -> dict[str, object]:
        return {"redshift": 1.0, "exponential": history, "dust": {"type": "Calzetti", "Av": av}}

    def fit(self) -> Fit:
        import bagpipes

        # No age exceeds the universe's. bagpipes gives those one constant ln L, and such a plateau biases MultiNest's ln Z.
        priors = self._model(av=(0.0, 2.0), age=(0.1, 5.5), tau=(0.3, 10.0), massformed=(7.0, 13.0), metallicity=(0.0, 2.5))
        self.fitted = bagpipes.fit(self.galaxy, priors)
        self.fitted.fit()
        return float(self.fitted.results["lnz"]), float(self.fitted.results["lnz_err"]), self.fitted.results["samples2d"]

    def plot(self) -> None:
        self.fitted.plot_spectrum_posterior()
        self.fitted.plot_sfh_posterior()
        self.fitted.plot_corner()
        self.fitted.plot_1d_posterior()


class Transit:
    """Three transits of a hot Jupiter, for its orbit, its radius, limb darkening, the baseline and a jitter."""

    result = Path("fit/posteriors.pkl")
    plots = ["fit/transit.pdf", "fit/corner.pdf"]
    _PERIOD, _NOISE = 3.0, 5e-4
    _PRIORS = {
        "P_p1": ("normal", [_PERIOD, 0.01]),
        "t0_p1": ("normal", [0.0, 0.01]),
        "p_p1": ("uniform", [0.0, 0.3]),
        "b_p1": ("uniform", [0.0, 1.0]),
        "rho": ("loguniform", [100.0, 10000.0]),
        "q1_TESS": ("uniform", [0.0, 1.0]),
        "q2_TESS": ("uniform", [0.0, 1.0]),
        "mflux_TESS": ("normal", [0.0, 0.01]),
        "sigma_w_TESS": ("loguniform", [0.1, 1000.0]),
        "ecc_p1": ("fixed", 0.0),
        "omega_p1": ("fixed", 90.0),
        "mdilution_TESS": ("fixed", 1.0),
    }

    def __init__(self, noise: np.random.Generator) -> None:
        import batman

        self.times = np.concatenate([self._PERIOD * orbit + np.linspace(-0.15, 0.15, 100) for orbit in range(3)])
        planet = batman.TransitParams()
        vars(planet).update(t0=0, per=self._PERIOD, rp=0.1, a=9, inc=87.5, ecc=0, w=90, u=[0.4, 0.2], limb_dark="quadratic")
        self.flux = noise.normal(batman.TransitModel(planet, self.times).light_curve(planet), self._NOISE)

    def fit(self) -> Fit:
        import juliet

        priors = {name: {"distribution": kind, "hyperparameters": values} for name, (kind, values) in self._PRIORS.items()}
        curve = {"t_lc": self.times, "y_lc": self.flux, "yerr_lc": np.full_like(self.flux, self._NOISE)}
        dataset = juliet.load(priors=priors, out_folder="fit", **{key: {"TESS": curve[key]} for key in curve})
        self.fitted = dataset.fit()
        found = self.fitted.posteriors
        self.free = {name: found["posterior_samples"][name] for name in priors if priors[name]["distribution"] != "fixed"}
        return found["lnZ"], found["lnZerr"], np.column_stack(list(self.free.values()))

    def plot(self) -> None:
        """juliet draws nothing itself: its users plot the model that it evaluates over the posterior."""
        import corner
        import juliet
        from matplotlib import pyplot

        median, upper, lower = self.fitted.lc.evaluate("TESS", return_err=True)
        phases = juliet.get_phases(self.times, np.median(self.free["P_p1"]), np.median(self.free["t0_p1"]))
        order = phases.argsort()
        pyplot.errorbar(phases, self.flux, self._NOISE, fmt=".", alpha=0.3)
        pyplot.fill_between(phases[order], lower[order], upper[order], color="grey")
        pyplot.plot(phases[order], median[order], "k")
        pyplot.savefig(self.plots[0])
        corner.corner(np.column_stack(list(self.free.values())), labels=list(self.free)).savefig(self.plots[1])


class Meter:
    """Stands before ``pymultinest.run``, since neither package counts its calls, and bagpipes passes on no seed."""

    def __init__(self, seed: int) -> None:
        self.seed, self.calls, self.seconds, self.model_seconds = seed, 0, 0.0, 0.0
        sample = pymultinest.run

        def run(log_like: Callable[..., float], prior: Callable[..., None], *arguments: Any, **options: Any) -> None:
            def counted(*point: Any) -> Any:
                self.calls += 1
                return self._timed(log_like, point)

            started = time.perf_counter()
            sample(counted, lambda *point: self._timed(prior, point), *arguments, **options, seed=self.seed)
            self.seconds += time.perf_counter() - started

        pymultinest.run = run

    def _timed(self, function: Callable[..., Any], point: tuple[Any, ...]) -> Any:
        started = time.perf_counter()
        value = function(*point)
        self.model_seconds += time.perf_counter() - started
        return value

    def measure(self, fit: Callable[[], Fit]) -> dict[str, Any]:
        self.seed, self.calls, self.seconds, self.model_seconds = self.seed + 1, 0, 0.0, 0.0
        log_evidence, error, samples = fit()
        found = {"log_evidence": log_evidence, "error": error, "samples": len(samples)}
        return vars(self) | found | {"means": samples.mean(axis=0).tolist(), "sds": samples.std(axis=0).tolist()}


PACKAGES: dict[str, type[Galaxy] | type[Transit]] = {"bagpipes": Galaxy, "juliet": Transit}


def main() -> None:
    seed = int(sys.argv[2])
    study, meter = PACKAGES[sys.argv[1]](np.random.default_rng(seed)), Meter(10 * seed)
    fits = {"first": meter.measure(study.fit), "again": meter.measure(study.fit)}
    study.result.unlink()
    fits["afresh"] = meter.measure(study.fit)
    study.plot()
    Path("fits.json").write_text(json.dumps({"sampler": pymultinest.__name__, "fits": fits, "plots": study.plots}))


if __name__ == "__main__":
    main()
