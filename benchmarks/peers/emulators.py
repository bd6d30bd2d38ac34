"""Run `method: gp` with `verify: false` beside GPry, in priors a few sd wide.

    python benchmarks/peers/emulators.py [--seeds N] [PROBLEM...]

It needs Go, and gpry and h5py from PyPI with numpy older than 2.3. KL is the divergence between the Gaussians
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
from single import Single

# Each prior reaches this many sd from the mean.
BOXES = {"gauss-2": 5, "gauss-4": 5, "gauss-8": 5, "desi-lcdm": 8, "desi-union3-w0wa": 8}


def divergence(truth: dict[str, list[float]], mean: np.ndarray, covariance: np.ndarray) -> float:
    true_covariance = np.reshape(truth["covariance"], (len(mean), len(mean)))
    ratio, offset = np.linalg.solve(np.reshape(covariance, true_covariance.shape), true_covariance), mean - truth["mean"]
    spread = np.trace(ratio) - len(mean) - np.linalg.slogdet(ratio)[1]
    return float(spread + offset @ np.linalg.solve(np.reshape(covariance, true_covariance.shape), offset)) / 2


def run_gpry(name: str, truth: dict[str, list[float]], seed: int) -> str:
    import gpry

    log_like = problems.find(name).log_like
    calls, in_likelihood = 0, 0.0

    def counted(point: np.ndarray) -> float:
        nonlocal calls, in_likelihood
        start = time.perf_counter()
        value = log_like(list(point))
        calls, in_likelihood = calls + 1, in_likelihood + time.perf_counter() - start
        return value

    def mark(_: object) -> None:
        nonlocal cpu_seconds
        cpu_seconds = time.process_time() - start - in_likelihood

    start, cpu_seconds = time.process_time(), 0.0
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        names = [f"x{j}" for j in range(len(truth["min"]))]
        runner = gpry.Runner(
            counted, list(zip(truth["min"], truth["max"], strict=True)), params=names, seed=seed, verbose=0, callback=mark
        )
        runner.run()
    samples = runner.last_mc_samples()
    mean, covariance = np.average(samples["X"], axis=0, weights=samples["w"]), np.cov(samples["X"].T, aweights=samples["w"])
    return f"{calls} | {cpu_seconds:.1f} | {divergence(truth, mean, covariance):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(BOXES))
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    print("| Problem | Seed | nestling: calls | CPU s | KL | GPry: calls | CPU s | KL |\n|" + "---|" * 8)
    with Single() as single:
        for name in arguments.problems:
            truth = single.run(name, box=BOXES[name], ess=100_000)
            for seed in range(1, arguments.seeds + 1):
                ours = single.run(name, box=BOXES[name], method="gp", verify=False, seed=seed)
                kl = divergence(truth, np.array(ours["mean"]), np.array(ours["covariance"]))
                row = f"{ours['calls']} | {ours['cpu_seconds']:.2f} | {kl:.3f} | {run_gpry(name, truth, seed)}"
                print(f"| `{name}` | {seed} | {row} |", flush=True)


if __name__ == "__main__":
    main()
