"""Write reference.json: what scikit-learn's Gaussian process makes of a small data set."""

import json
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel

random = np.random.default_rng(1)
points, queries = random.normal(size=(25, 2)).round(3), random.normal(size=(5, 2)).round(3)
values = (np.sin(2 * points[:, 0]) + points[:, 1] ** 2).round(3)
cases = {}
for name, correlation in {"rbf": RBF([0.8, 1.5]), "matern": Matern([0.8, 1.5], nu=1.5)}.items():
    kernel = ConstantKernel(2.0**2) * correlation + WhiteKernel(0.1**2)
    plain = GaussianProcessRegressor(kernel, optimizer=None, alpha=0).fit(points, values)
    log_marginal, gradient = plain.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    # A very broad linear kernel stands for a linear mean with a flat prior.
    linear = GaussianProcessRegressor(kernel + 1e7 * DotProduct(1), optimizer=None, alpha=0).fit(points, values)
    means, sds = linear.predict(queries, return_std=True)
    cases[name] = {
        "LogMarginal": log_marginal,
        "Gradient": [gradient[1], gradient[2], 2 * gradient[0], 2 * gradient[3], 0],
        "Means": means.tolist(),
        "SDs": np.sqrt(sds**2 - 0.1**2).tolist(),
    }
reference = {"Points": points.ravel().tolist(), "Values": values.tolist(), "Queries": queries.ravel().tolist(), "Cases": cases}
Path(__file__).with_name("reference.json").write_text(json.dumps(reference) + "\n")
