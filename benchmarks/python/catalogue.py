"""Fits a catalogue, one small run for each object, and gives the time that a fit spends outside its likelihood."""

import argparse
import os
import statistics
import time
from typing import Any

import numpy as np

import nestling

WAVELENGTHS = np.linspace(-5, 5, 60)
NOISE = 0.1
LEAST_SEARCH = 0.01  # For a posterior that surely has one mode.
PRIORS = {"height": (0, 5), "centre": (-3, 3), "width": (0.2, 3), "level": (-2, 2), "slope": (-1, 1)}


def spectrum(x: Any) -> Any:
    height, centre, width, level, slope = x
    return height * np.exp(-(((WAVELENGTHS - centre) / width) ** 2) / 2) + level + slope * WAVELENGTHS


def fit(seed: int, workers: int | None) -> tuple[float, float, int, bool]:
    """Gives the wall and CPU seconds outside the likelihood, the calls, and whether the run converged."""
    generator = np.random.default_rng(seed)
    truth = generator.uniform([1, -1, 0.5, -1, -0.2], [3, 1, 1.5, 1, 0.2])
    data = spectrum(truth) + generator.normal(0, NOISE, WAVELENGTHS.size)

    def loglike(x: Any) -> Any:
        residuals = (spectrum(x) - data) / NOISE
        return -residuals @ residuals / 2

    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    result = nestling.run(loglike, PRIORS, search=LEAST_SEARCH, workers=workers, seed=seed, progress=False)
    wall, cpu = time.perf_counter() - wall, sum(os.times()[:4]) - cpu

    started = time.process_time()
    for x in result.samples[:500]:
        loglike(x)
    inside = (time.process_time() - started) / len(result.samples[:500]) * result.calls
    return (
        wall - inside / (1 if workers == 0 else workers or os.cpu_count() or 1),
        cpu - inside,
        result.calls,
        result.status == "converged",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200)
    fits = parser.parse_args().fits
    print("| Workers | Seconds a fit outside the likelihood | CPU seconds | Calls | Converged |\n|---|---|---|---|---|")
    for workers in (0, None):
        wall, cpu, calls, converged = map(statistics.fmean, zip(*(fit(seed, workers) for seed in range(fits)), strict=True))
        print(
            f"| {'default' if workers is None else workers} | {wall:.3f} | {cpu:.3f} | {calls:.0f} | {converged:.0%} |",
            flush=True,
        )
