"""Runs nestling once on each problem, for the tests to read its files."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

HERE = Path(__file__).resolve().parent

# Each likelihood takes x and y, and returns these derived values.
DERIVED = {
    "one_mode": ["sum", "tiny"],
    "three_modes": [],
    "mostly_excluded": ["r²"],
    "plateaus": [],
}


@dataclass
class Run:
    problem: str
    folder: Path
    result: dict[str, Any]

    def root(self, kind: str) -> str:
        return str(self.folder / kind / "chain")

    def column(self, field: str) -> list[Any]:
        return [parameter[field] for parameter in self.result["parameters"]]


@pytest.fixture(scope="session")
def nestling(tmp_path_factory: pytest.TempPathFactory) -> Path:
    if given := os.environ.get("NESTLING_BIN"):
        return Path(given).resolve()
    binary = tmp_path_factory.mktemp("bin") / "nestling"
    subprocess.run(
        ["go", "build", "-o", binary, "./cmd/nestling"],
        cwd=HERE.parent.parent,
        check=True,
    )
    return binary


@pytest.fixture(scope="session", params=DERIVED)
def run(
    request: pytest.FixtureRequest,
    nestling: Path,
    tmp_path_factory: pytest.TempPathFactory,
) -> Run:
    problem = request.param
    folder = tmp_path_factory.mktemp(problem)
    params = {
        "x": {"prior": {"min": -5, "max": 5}, "latex": r"\Omega_\mathrm{m}"},
        "y": {"prior": {"min": -5, "max": 5}},
        **{name: {"derived": True} for name in DERIVED[problem]},
    }
    command = shlex.join([sys.executable, str(HERE / "likelihoods.py"), problem])
    run_file = folder / "run.yaml"
    run_file.write_text(json.dumps({"params": params, "likelihood": {"command": command}}))
    out = folder / "out"
    arguments = [
        "run",
        str(run_file),
        "--out",
        str(out),
        "--seed",
        "1",
        "--parallel",
        "16",
    ]
    subprocess.run([str(nestling), *arguments], check=True, timeout=300)
    return Run(problem, out, json.loads((out / "result.json").read_text(encoding="utf-8")))
