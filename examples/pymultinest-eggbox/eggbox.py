"""The egg-box of Feroz, Hobson & Bridges (2009), as a PyMultiNest script. Only the import line knows of nestling."""

import math
import os
from typing import Any

import nestling.pymultinest as pymultinest


def prior(cube: Any, ndim: int, nparams: int) -> None:
    for i in range(ndim):
        cube[i] *= 10 * math.pi


def loglike(cube: Any, ndim: int, nparams: int) -> float:
    return (2 + math.cos(cube[0] / 2) * math.cos(cube[1] / 2)) ** 5


os.makedirs("eggbox.out", exist_ok=True)
pymultinest.run(loglike, prior, 2, n_live_points=1000, importance_nested_sampling=False, outputfiles_basename="eggbox.out/1-")

stats = pymultinest.Analyzer(2, "eggbox.out/1-").get_stats()
print(f"ln Z = {stats['global evidence']:.3f} +- {stats['global evidence error']:.3f}, {len(stats['modes'])} modes")
