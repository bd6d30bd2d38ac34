"""Finds and starts the nestling binary."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from ._errors import InputError, NestlingError

BAD_INPUT, MISSED, STOPPED = 2, 3, 4  # Exit statuses.


def path() -> str:
    bundled = Path(__file__).with_name("bin") / "nestling"
    found = shutil.which(os.environ.get("NESTLING_BINARY") or (bundled if bundled.exists() else "nestling"))
    if found is None:
        raise NestlingError("the nestling binary is missing; install this package with pip, or set NESTLING_BINARY to its path")
    return os.fspath(found)


def call(*arguments: str) -> str:
    done = subprocess.run([path(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        raise (InputError if done.returncode == BAD_INPUT else NestlingError)(done.stderr.strip().removeprefix("nestling: "))
    return done.stdout


def list_flags(flag: str, names: Iterable[str]) -> list[str]:
    """The binary reads such a flag as CSV, and a name may hold a comma."""
    return [f'--{flag}="' + name.replace('"', '""') + '"' for name in names]


def become(arguments: list[str]) -> NoReturn:
    """Replaces this process, so that signals and the exit status are the binary's."""
    os.execv(path(), ["nestling", *arguments])


def main() -> NoReturn:
    become(sys.argv[1:])
