"""Run each problem through nestling and through MultiNest, with the same live points.

    python benchmarks/peers/multinest.py [--seed N] [PROBLEM...]

It needs Go, and conda-forge's multinest and pymultinest. CPU time leaves out the likelihood.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import problems
from single import Single

PROBLEMS = [
    "gauss-2",
    "gauss-8",
    "eggbox",
    "shells-2",
    "shells-10",
    "shells-20",
    "rosenbrock-2",
    "rastrigin-2",
    "loggamma-2",
    "loggamma-10",
    "funnel-10",
    "desi-lcdm",
]


def run_multinest(name: str, live_points: int, seed: int) -> dict[str, float]:
    """Run MultiNest with INS at its recommended efficiency for evidences."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Its Fortran prints whatever it is told.
    import pymultinest

    problem = problems.find(name)
    calls, in_likelihood = 0, 0.0

    def log_like(cube: Any, dimensions: int, _: int) -> float:
        nonlocal calls, in_likelihood
        start = time.perf_counter()
        unit = cube[:dimensions]
        value = problem.log_like([a + u * (b - a) for u, a, b in zip(unit, problem.low, problem.high, strict=True)])
        calls += 1
        in_likelihood += time.perf_counter() - start
        return value

    # MultiNest cuts paths short at 100 characters.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        start = time.process_time()
        pymultinest.run(
            log_like,
            None,
            len(problem.low),
            n_live_points=live_points,
            sampling_efficiency=0.3,
            multimodal=False,
            n_iter_before_update=10**8,
            outputfiles_basename=folder + "/",
            resume=False,
            seed=seed,
            use_MPI=False,
        )
        cpu_seconds = time.process_time() - start - in_likelihood
        stats = pymultinest.Analyzer(len(problem.low), folder + "/", verbose=False).get_mode_stats()
    return {
        "log_evidence": stats["global evidence"],
        "error": stats["global evidence error"],
        "calls": calls,
        "cpu_seconds": cpu_seconds,
    }


def cells(run: dict[str, float], truth: float) -> str:
    microseconds = 1e6 * run["cpu_seconds"] / run["calls"]
    return f"{run['log_evidence'] - truth:+.3f} ± {run['error']:.3f} | {run['calls']:,} | {microseconds:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=PROBLEMS)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("| Problem | Live points | nestling: ln Z − truth | calls | µs a call | MB ", end="")
    print("| MultiNest INS: ln Z − truth | calls | µs a call |\n|" + "---|" * 9)
    with Single() as single:
        for name in arguments.problems:
            live_points = 2000 if name == "eggbox" else 300 if name.startswith("shells") else 1000
            ours = single.run(name, method="multinest", live_points=live_points, seed=arguments.seed)
            # MultiNest keeps its settings in globals, so each run gets a process.
            with ProcessPoolExecutor(1) as process:
                theirs = process.submit(run_multinest, name, live_points, arguments.seed).result()
            truth = ours["truth"]
            row = f"{cells(ours, truth)} | {ours['megabytes']:.0f} | {cells(theirs, truth)}"
            print(f"| `{name}` | {live_points} | {row} |", flush=True)


if __name__ == "__main__":
    main()
