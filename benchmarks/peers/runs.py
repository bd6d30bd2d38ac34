"""Runs one sampler on one problem, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import problems

# The peers' runs take hours in all, so they are kept. Delete the file to measure them afresh.
KEPT = Path(os.environ.get("NESTLING_PEER_RUNS", problems.ROOT / "peers.out" / "runs.jsonl"))
# More threads would only add their waiting to a peer's CPU time.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# The target that nautilus aims for, and the points that nestling has in flight.
STRICT, PARALLEL = {"ess": 10_000, "error": 0.01}, 16


def nestling(problem: str, **flags: object) -> Any:
    """Takes the flags of benchmarks/single. Gives None for a run that exceeds its limit."""
    options = [f"-{name.replace('_', '-')}={value}" for name, value in flags.items()]
    # A shell forks it, since a child of this process would inherit its peak memory.
    command = ["sh", "-c", '"$@"; exit', "sh", problems.build("./benchmarks/single"), *options, problem]
    return json.loads(subprocess.check_output(command, cwd=problems.ROOT))


def peer(
    sampler: str,
    problem: str,
    seconds: float | None = None,
    *,
    python: str = sys.executable,
    script: str = "samplers.py",
    **settings: object,
) -> Any:
    """Takes the settings of a function in the script. Gives None for a run that takes longer than so many seconds."""
    key = [sampler, problem, settings]
    KEPT.parent.mkdir(exist_ok=True)
    KEPT.touch()
    for kept in map(json.loads, KEPT.read_text().splitlines()):
        if kept["key"] == key and (kept["run"] or seconds and seconds <= kept["seconds"]):
            return kept["run"]
    problems.library()
    with tempfile.NamedTemporaryFile() as output:
        command = [
            python,
            str(Path(__file__).with_name(script)),
            sampler,
            problem,
            json.dumps(settings),
            output.name,
        ]
        try:
            subprocess.run(
                command, stdout=subprocess.DEVNULL, env=os.environ | ONE_THREAD, cwd=problems.ROOT, timeout=seconds, check=True
            )
            run = json.load(output)
        except subprocess.TimeoutExpired:
            run = None
    with KEPT.open("a") as file:
        print(json.dumps({"key": key, "seconds": seconds, "run": run}), file=file)
    return run


def miss(run: dict[str, float]) -> str:
    doubt = "" if run.get("converged", True) else ", not converged"  # The peers give no verdict.
    return f"{run['log_evidence'] - run['truth']:+.3f} ± {run['error']:.3f}{doubt}"
