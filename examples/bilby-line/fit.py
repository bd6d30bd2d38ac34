"""Fits a straight line to five points with bilby."""

from typing import Any

import bilby
import numpy as np


def line(x: Any, slope: float, intercept: float) -> Any:
    return slope * x + intercept


likelihood = bilby.likelihood.GaussianLikelihood(np.arange(5.0), np.array([1.1, 2.8, 5.2, 6.9, 9.1]), line, sigma=0.3)
priors = {"slope": bilby.prior.Gaussian(0, 5), "intercept": bilby.prior.Uniform(-10, 10)}

result = bilby.run_sampler(likelihood, priors, sampler="nestling", outdir="fit.out", label="line")
print(result.posterior[["slope", "intercept"]].describe())
