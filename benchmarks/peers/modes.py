"""Count the random problems on which each sampler misses a mode with over 5% of the mass.

    python benchmarks/peers/modes.py [--problems N] [--nautilus N]

MultiNest meets them all, beside nestling's defaults. nautilus is slow, so it meets the first few with at most
--dimensions parameters, beside the target that it aims for. A peer's run that does not end in time counts as no miss.
"""

import argparse
from typing import Any

import problems
import runs


def row(label: str, outcomes: list[Any]) -> None:
    ended = sorted((run for run in outcomes if run), key=lambda run: run["calls"])
    missed = sum(run["missed"] > 0 for run in ended)
    print(
        f"| {label} | {len(outcomes)} | {missed} | {len(outcomes) - len(ended)} | {ended[len(ended) // 2]['calls']:,} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--nautilus", type=int, default=30, help="how many of them nautilus meets")
    parser.add_argument("--dimensions", type=int, default=6, help="the most that those have")
    options = parser.parse_args()
    names = [f"random-{number + 1}" for number in range(options.problems)]
    small = [name for name in names if problems.Problem(name).dimensions <= options.dimensions][: options.nautilus]
    print("| Sampler | Problems | With a mode missed | Not ended | Median calls |\n|---|--:|--:|--:|--:|")
    row("nestling", [runs.nestling(name, parallel=runs.PARALLEL) for name in names])
    row("MultiNest, 400 live points", [runs.peer("multinest", name, 20, seed=1, importance=False) for name in names])
    row("nestling, stricter target", [runs.nestling(name, parallel=runs.PARALLEL, **runs.STRICT) for name in small])
    row("nautilus", [runs.peer("nautilus", name, 300, seed=1) for name in small])


if __name__ == "__main__":
    main()
