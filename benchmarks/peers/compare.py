"""Run nestling, nautilus, MultiNest, dynesty and UltraNest on the reference problems, and draw calls against true error.

    python benchmarks/peers/compare.py [--samplers NAME,...] [--plot FILE] [PROBLEM...]

nestling-strict has the target that nautilus aims for, and nautilus-lowered as few live points as stay right.
It needs tools/setup, and benchmarks/peers/requirements.txt. CPU time leaves out the likelihood.
"""

import argparse
import math
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import runs

PROBLEMS = [
    "gauss-2",
    "gauss-8",
    "shells-2",
    "shells-10",
    "rosenbrock-2",
    "rastrigin-2",
    "loggamma-2",
    "loggamma-10",
    "funnel-10",
    "desi-lcdm",
    "desi-union3-w0wa",
]
# nautilus has 2,000 by default.
FEWER_LIVE_POINTS = [250, 125]


def is_right(run: Any) -> bool:
    return bool(run and not run["missed"] and abs(run["log_evidence"] - run["truth"]) < 3 * run["error"])


def lowered_nautilus(problem: str, seed: int, seconds: float) -> Any:
    """The cheapest run, as live points are taken away for as long as that saves calls and stays right."""
    best = runs.peer("nautilus", problem, seconds, seed=seed)
    for live_points in FEWER_LIVE_POINTS:
        run = runs.peer("nautilus", problem, seconds, seed=seed, live_points=live_points)
        if not is_right(run) or best and run["calls"] > best["calls"]:
            break
        best = run
    return best


def nestling(**target: float) -> Callable[[str, int, float], Any]:
    return lambda problem, seed, seconds: runs.nestling(
        problem, seed=seed, parallel=runs.PARALLEL, cost="10ms", limit=f"{seconds}s", **target
    )


def at_defaults(sampler: str) -> Callable[[str, int, float], Any]:
    return lambda problem, seed, seconds: runs.peer(sampler, problem, seconds, seed=seed)


SAMPLERS: dict[str, Callable[[str, int, float], Any]] = {
    "nestling": nestling(),
    "nestling-strict": nestling(**runs.STRICT),
    "nautilus": at_defaults("nautilus"),
    "nautilus-lowered": lowered_nautilus,
    "MultiNest": at_defaults("multinest"),
    "dynesty": at_defaults("dynesty"),
    "UltraNest": at_defaults("ultranest"),
}


def summarize(results: dict[str, list[Any]]) -> None:
    print("\n| Sampler | Ended | Within 3 errors | Calls | True error | Stated error | ESS | CPU s | MB |\n|---|" + "--:|" * 8)
    for sampler, outcomes in results.items():
        if ended := [run for run in outcomes if run]:
            calls, error, ess, seconds, megabytes = (
                statistics.geometric_mean(run[key] for run in ended)
                for key in ("calls", "error", "ess", "cpu_seconds", "megabytes")
            )
            misses = [abs(run["log_evidence"] - run["truth"]) for run in ended]
            print(
                f"| {sampler} | {len(ended)} | {sum(map(is_right, ended))} | {calls:,.0f} | {statistics.median(misses):.3f} "
                f"| {error:.3f} | {ess:,.0f} | {seconds:.2f} | {megabytes:.0f} |"
            )


def plot(results: dict[str, list[Any]], path: str) -> None:
    floor = 3e-4  # The true values are known about so well.
    figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
    colors = ["#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#666666"]
    for (sampler, outcomes), marker, color in zip(results.items(), "oo^^sDv", colors, strict=False):
        points = [(run["calls"], math.hypot(run["log_evidence"] - run["truth"], floor)) for run in outcomes if run]
        axes.scatter([x for x, _ in points], [y for _, y in points], marker=marker, color=color, label=sampler)
    axes.set(xscale="log", yscale="log", xlabel="Likelihood calls", ylabel="True error of ln Z")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def sampler_names(text: str) -> list[str]:
    if unknown := set(text.split(",")) - SAMPLERS.keys():
        raise argparse.ArgumentTypeError(f"there is no sampler {unknown.pop()}; use {', '.join(SAMPLERS)}")
    return text.split(",")


def add_options(parser: argparse.ArgumentParser, samplers: list[str]) -> None:
    """Those that tabulate reads."""
    parser.add_argument("--samplers", type=sampler_names, default=",".join(samplers), help="by default %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="of every sampler")
    parser.add_argument("--seconds", type=float, default=900, help="after which a run is stopped, by default %(default)s")


def tabulate(problems: list[str], options: argparse.Namespace) -> dict[str, list[Any]]:
    """Print a row for each run as it ends, and then a summary. Gives each sampler's runs."""
    results: dict[str, list[Any]] = {sampler: [] for sampler in options.samplers}
    print("| Problem | Sampler | Calls | ln Z − truth | ESS | CPU s | MB |\n|---|---|--:|---|--:|--:|--:|")
    for problem in problems:
        for sampler, outcomes in results.items():
            outcomes.append(run := SAMPLERS[sampler](problem, options.seed, options.seconds))
            cells = "not ended | | | |"
            if run:
                cells = (
                    f"{run['calls']:,} | {runs.miss(run)} | {run['ess']:,.0f} | {run['cpu_seconds']:.2f} | {run['megabytes']:.0f}"
                )
            print(f"| `{problem}` | {sampler} | {cells} |", flush=True)
    summarize(results)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="*", default=PROBLEMS, help="by default %(default)s")
    add_options(parser, list(SAMPLERS))
    parser.add_argument("--plot", default=str(runs.KEPT.with_name("calls.png")), help="by default %(default)s")
    options = parser.parse_args()
    results = tabulate(options.problems, options)
    Path(options.plot).parent.mkdir(exist_ok=True)
    plot(results, options.plot)


if __name__ == "__main__":
    main()
