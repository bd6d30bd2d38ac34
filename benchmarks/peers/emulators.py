"""Run `method: gp` beside GPry, PyVBMC and BOBE, and say where it reaches a peer's true error of ln Z in half the calls.

    python benchmarks/peers/emulators.py [--gpry PYTHON] [--pyvbmc PYTHON] [--bobe PYTHON] [PROBLEM...]

It needs Go, a C compiler, and the peers of requirements.txt. The peers' runs are kept, in the file that NESTLING_PEER_RUNS
names or in peers.out, so a second command redoes only nestling's and needs no peer. CPU time leaves out the likelihood.
"""

import argparse
import math
import statistics
import sys
from typing import Any, NamedTuple

import runs

# A prior reaches so many sd from the mean, since the peers are meant for narrow ones. Zero leaves it whole.
BOXES = {"desi-lcdm": 8, "desi-union3-lcdm": 8, "gauss-4": 5, "rosenbrock-2": 0, "loggamma-2": 0}
PEERS = ["GPry", "PyVBMC", "BOBE"]


class Row(NamedTuple):
    calls: float
    cpu_seconds: float
    error: float

    def __str__(self) -> str:
        return f"{self.calls:,.0f} | {self.cpu_seconds:.{2 if self.cpu_seconds < 1 else 0}f} | {self.error:.3f}"


def summarize(outcomes: list[Any]) -> Row:
    """The median costs, and the RMS of the true errors."""
    calls, cpu_seconds = (statistics.median(run[key] for run in outcomes) for key in ("calls", "cpu_seconds"))
    return Row(calls, cpu_seconds, math.sqrt(statistics.mean((run["log_evidence"] - run["truth"]) ** 2 for run in outcomes)))


def verdict(ours: Row, theirs: Row) -> str:
    shortfalls = ["calls"] * (ours.calls > theirs.calls / 2) + ["error"] * (ours.error > theirs.error)
    return "no: " + ", ".join(shortfalls) if shortfalls else "yes"


def doubt(outcomes: list[Any]) -> str:
    if not all(run.get("ended", True) for run in outcomes):
        return ", not ended"
    return "" if all(run["converged"] for run in outcomes) else ", not converged"


def tabulate(problem: str, options: argparse.Namespace) -> None:
    box, ours = BOXES.get(problem, 0), []
    for title, label, verify in (f"`{problem}`", "nestling, `verify: false`", False), ("", "nestling", True):
        outcomes = [runs.nestling(problem, box=box, method="gp", verify=verify, seed=seed + 1) for seed in range(options.seeds)]
        ours.append(summarize(outcomes))
        # Without verification no run is called converged.
        print(f"| {title} | {label}{doubt(outcomes) if verify else ''} | {ours[-1]} | | |", flush=True)
    for peer in PEERS:
        name = peer.lower()
        run = runs.peer(
            name, problem, python=getattr(options, name), script="learners.py", seed=1, box=box, cpu_limit=options.cpu
        )
        theirs = summarize([run])
        verdicts = " | ".join(verdict(row, theirs) if run["ended"] else "–" for row in ours)
        print(f"| | {peer}{doubt([run])} | {theirs} | {verdicts} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="*", default=list(BOXES), help="by default %(default)s")
    for peer in PEERS:
        parser.add_argument(f"--{peer.lower()}", metavar="PYTHON", default=sys.executable, help=f"one that has {peer}")
    parser.add_argument("--seeds", type=int, default=5, help="of nestling, by default %(default)s; a peer has one")
    parser.add_argument("--cpu", type=int, default=90, help="seconds after which a peer is stopped, by default %(default)s")
    options = parser.parse_args()
    print("| Problem | Sampler | Calls | CPU s | True error | Met with `verify: false` | Met by default |")
    print("|---|---|--:|--:|--:|---|---|")
    for problem in options.problems:
        tabulate(problem, options)


if __name__ == "__main__":
    main()
