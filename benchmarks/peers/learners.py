"""Runs another emulating sampler on one problem, at its defaults, and writes its error and costs as JSON.

python benchmarks/peers/learners.py SAMPLER PROBLEM SETTINGS_JSON OUTPUT
"""

import contextlib
import importlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from problems import Problem
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, qmc


class OutOfTime(BaseException):
    """Not an Exception, which a peer would take for a failed call."""


class Timed(Problem):
    """Stops a run at its first call after the CPU limit, when the emulator is in a state to be read."""

    def __init__(self, name: str, box: float, cpu_limit: float) -> None:
        super().__init__(name, box)
        self.cpu_limit, self.cpu_seconds, self.ended, self.start = cpu_limit, 0.0, False, time.process_time()
        self.log_volume = float(np.log(self.high - self.low).sum())

    def call(self, theta: np.ndarray) -> float:
        if time.process_time() - self.start > self.cpu_limit:
            raise OutOfTime
        return self.log_like(np.ravel(theta))

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with contextlib.suppress(OutOfTime):
            yield
            self.ended = True
        self.cpu_seconds = time.process_time() - self.start - self.seconds


def integrate(log_like: Callable[[np.ndarray], Any], dimensions: int) -> float:
    """ln Z of a function of rows of the unit cube, by importance sampling from the cube and a Gaussian fitted to it."""
    count = 2**16
    uniform = qmc.Sobol(dimensions, seed=1).random(count)

    def evaluate(points: np.ndarray) -> np.ndarray:
        return np.concatenate([np.ravel(log_like(part)) for part in np.array_split(points, 64)])

    on_uniform = evaluate(uniform)
    weights = softmax(on_uniform / 2)  # Tempered, so that the Gaussian covers the tails.
    mean, covariance = weights @ uniform, np.cov(uniform.T, aweights=weights, ddof=0) + 1e-8 * np.eye(dimensions)
    near = qmc.MultivariateNormalQMC(mean, covariance, seed=2).random(count)
    near = near[np.all((near > 0) & (near < 1), axis=1)]
    log_density = np.logaddexp(0, multivariate_normal(mean, covariance).logpdf(np.vstack([uniform, near])))
    return float(logsumexp(np.concatenate([on_uniform, evaluate(near)]) - log_density) - np.log(count))


def gpry(problem: Timed, seed: int) -> dict[str, Any]:
    """Without its last step, a slow nested sampling of the emulator, whose diagnosis could only ask for more calls."""
    from gpry import Runner
    from gpry.gp_acquisition import GPAcquisitionError

    runner = Runner(lambda theta: problem.call(theta), np.column_stack([problem.low, problem.high]), seed=seed, verbose=1)
    runner.generate_mc_sample, runner.diagnose_last_mc_sample = lambda **_: None, lambda: True
    with problem.running(), contextlib.suppress(GPAcquisitionError):  # It gives up if it finds no new point.
        runner.run()
    log_evidence = integrate(lambda cube: runner.logp(problem.transform(cube)), problem.dimensions) + problem.log_volume
    return {"log_evidence": log_evidence, "converged": bool(runner.has_converged)}


def pyvbmc(problem: Timed, seed: int) -> dict[str, Any]:
    """From the prior's center, with its central 68% as the plausible box, as the docs advise. Its ln Z is the ELBO."""
    from pyvbmc import VBMC

    center, *plausible = (problem.transform(np.full(problem.dimensions, quantile)) for quantile in (0.5, 0.16, 0.84))
    sampler = VBMC(
        lambda theta: problem.call(theta) - problem.log_volume, center, problem.low, problem.high, *plausible, seed=seed
    )
    with problem.running():
        _, result = sampler.optimize()
        return {"log_evidence": float(result["elbo"]), "converged": bool(result["success_flag"])}
    return {"log_evidence": float(sampler.iteration_history["elbo"][-1]), "converged": False}


def bobe(problem: Timed, seed: int) -> dict[str, Any]:
    """Its own ln Z has the noise of a short nested sampling, so its emulator is integrated as well."""
    import jax
    from BOBE import BOBE

    names, own = [f"x{j}" for j in range(problem.dimensions)], None
    with tempfile.TemporaryDirectory() as folder:
        sampler = BOBE(problem.call, names, np.array([problem.low, problem.high]), save_dir=folder, seed=seed)
        with problem.running():
            own = sampler.run()["logz"].get("mean")
    log_evidence = integrate(jax.jit(jax.vmap(sampler.gp.predict_mean_single)), problem.dimensions)
    return {"log_evidence": log_evidence, "own_log_evidence": own, "converged": bool(sampler.converged)}


def main() -> None:
    name, problem_name, text, output = sys.argv[1:]
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    importlib.import_module("BOBE" if name == "bobe" else name)  # Its loading is not timed.
    settings = json.loads(text)
    problem = Timed(problem_name, settings["box"], settings["cpu_limit"])
    figures = globals()[name](problem, settings["seed"])
    figures |= {"truth": problem.truth, "calls": problem.calls, "cpu_seconds": problem.cpu_seconds, "ended": problem.ended}
    Path(output).write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
