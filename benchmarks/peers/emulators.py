"""Run `method: gp` with `verify: false` beside GPry, in priors a few sd wide.

    python benchmarks/peers/emulators.py [--seeds N] [PROBLEM...]

It needs Go, a C compiler, and gpry from PyPI with numpy older than 2.3. KL is the divergence between the Gaussians
that have the moments of the true and of the emulated posterior. CPU time leaves out the likelihood,
and for GPry alone the final sampling of the emulator.
"""

import argparse
import contextlib
import io
import time
import warnings

import numpy as np
import problems
import runs
from scipy.special import softmax
from scipy.stats import multivariate_t

# Each prior reaches this many sd from the mean.
BOXES = {"gauss-2": 5, "gauss-4": 5, "gauss-8": 5, "desi-lcdm": 8, "desi-union3-w0wa": 8}


def divergence(truth: dict[str, list[float]], mean: np.ndarray, covariance: np.ndarray) -> float:
    true_covariance = np.reshape(truth["covariance"], (len(mean), len(mean)))
    ratio, offset = np.linalg.solve(np.reshape(covariance, true_covariance.shape), true_covariance), mean - truth["mean"]
    spread = np.trace(ratio) - len(mean) - np.linalg.slogdet(ratio)[1]
    return float(spread + offset @ np.linalg.solve(np.reshape(covariance, true_covariance.shape), offset)) / 2


def run_gpry(name: str, truth: dict[str, list[float]], seed: int) -> str:
    import gpry

    problem = problems.Problem(name)
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        runner = gpry.Runner(
            lambda point: problem.log_like(point), list(zip(truth["min"], truth["max"], strict=True)), seed=seed, verbose=0
        )
        # Its own last step, nested sampling of the emulator, takes minutes without PolyChord.
        runner.generate_mc_sample, runner.diagnose_last_mc_sample = lambda **_: None, lambda: True
        runner.run()
    cpu_seconds = time.process_time() - start - problem.seconds

    proposal = multivariate_t(truth["mean"], 1.3 * np.reshape(truth["covariance"], (len(truth["mean"]), -1)), df=5, seed=seed)
    draws = proposal.rvs(50_000)
    draws = draws[np.all((draws > truth["min"]) & (draws < truth["max"]), axis=1)]
    weights = softmax(runner.logp(draws) - proposal.logpdf(draws))
    mean, covariance = np.average(draws, axis=0, weights=weights), np.cov(draws.T, aweights=weights)
    return f"{problem.calls} | {cpu_seconds:.1f} | {divergence(truth, mean, covariance):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(BOXES))
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    print("| Problem | Seed | nestling: calls | CPU s | KL | GPry: calls | CPU s | KL |\n|" + "---|" * 8)
    for name in arguments.problems:
        truth = runs.nestling(name, box=BOXES[name], ess=100_000)
        for seed in range(1, arguments.seeds + 1):
            ours = runs.nestling(name, box=BOXES[name], method="gp", verify=False, seed=seed)
            kl = divergence(truth, np.array(ours["mean"]), np.array(ours["covariance"]))
            row = f"{ours['calls']} | {ours['cpu_seconds']:.2f} | {kl:.3f} | {run_gpry(name, truth, seed)}"
            print(f"| `{name}` | {seed} | {row} |", flush=True)


if __name__ == "__main__":
    main()
