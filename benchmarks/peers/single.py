"""Runs nestling on one problem, through benchmarks/single."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any


class Single:
    """The built program, for the length of a `with` block."""

    def __enter__(self) -> "Single":
        self.folder = tempfile.TemporaryDirectory()
        self.binary = str(Path(self.folder.name, "single"))
        subprocess.run(["go", "build", "-o", self.binary, "./benchmarks/single"], cwd=Path(__file__).parents[2], check=True)
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.cleanup()

    def run(self, problem: str, **flags: object) -> Any:
        options = [f"-{name.replace('_', '-')}={value}" for name, value in flags.items()]
        return json.loads(subprocess.check_output([self.binary, *options, problem], cwd=Path(__file__).parents[2]))
