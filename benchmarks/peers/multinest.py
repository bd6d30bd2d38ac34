"""Run `method: multinest` beside MultiNest itself, with the same live points.

    python benchmarks/peers/multinest.py [--seed N] [PROBLEM...]

It needs conda-forge's multinest and pymultinest. CPU time leaves out the likelihood.
"""

import argparse

import runs


def cells(run: dict[str, float]) -> str:
    return f"{runs.miss(run)} | {run['calls']:,} | {1e6 * run['cpu_seconds'] / run['calls']:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["eggbox", "gauss-8", "shells-10", "shells-20"])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(
        "| Problem | Live points | nestling: ln Z − truth | Calls | µs | MB | MultiNest: ln Z − truth | Calls | µs |\n|"
        + "---|" * 9
    )
    for name in arguments.problems:
        live_points = 2000 if name == "eggbox" else 300 if name.startswith("shells") else 1000
        ours = runs.nestling(name, method="multinest", live_points=live_points, seed=arguments.seed)
        theirs = runs.peer("multinest", name, live_points=live_points, seed=arguments.seed)
        print(f"| `{name}` | {live_points} | {cells(ours)} | {ours['megabytes']:.0f} | {cells(theirs)} |", flush=True)


if __name__ == "__main__":
    main()
