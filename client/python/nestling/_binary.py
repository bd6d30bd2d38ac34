"""Finds and starts the nestling binary."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from ._errors import InputError, NestlingError

BAD_INPUT, MISSED, STOPPED = 2, 3, 4  # Exit statuses.


# The scripts that were started in the binary's place. The nestling command that pip installs is one, and so may be a
# wrapper around it. If one leads back here, it is passed over.
_TRIED = "NESTLING_SCRIPTS_TRIED"


def path() -> str:
    tried = os.environ.get(_TRIED, "").split(os.pathsep)
    named = os.environ.get("NESTLING_BINARY")
    if named and shutil.which(named) is None:
        raise NestlingError(f"NESTLING_BINARY is {named!r}, which is not a program; unset it, or set it to the binary's path")
    on_path = (shutil.which("nestling", path=folder) for folder in os.get_exec_path())
    for found in (named and shutil.which(named), shutil.which(Path(__file__).with_name("bin") / "nestling"), *on_path):
        if found and os.path.realpath(found) not in tried:
            return os.fspath(found)
    raise NestlingError("the nestling binary is missing; install this package with pip, or set NESTLING_BINARY to its path")


def _note_if_script(program: str) -> None:
    with contextlib.suppress(OSError), open(program, "rb") as file:
        if file.read(2) == b"#!":
            os.environ[_TRIED] = os.pathsep.join([os.environ.get(_TRIED, ""), os.path.realpath(program)])


def call(*arguments: str, token: str | None = None) -> str:
    environment = {**os.environ, "NESTLING_TOKEN": token} if token else None  # Other users can read a command line.
    done = subprocess.run([path(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", env=environment)
    if done.returncode not in (0, MISSED):
        raise (InputError if done.returncode == BAD_INPUT else NestlingError)(done.stderr.strip().removeprefix("nestling: "))
    return done.stdout


def list_flags(flag: str, names: Iterable[str]) -> list[str]:
    """The binary reads such a flag as CSV, and a name may hold a comma."""
    return [f'--{flag}="' + name.replace('"', '""') + '"' for name in names]


def become(arguments: list[str]) -> NoReturn:
    """Replaces this process, so that signals and the exit status are the binary's."""
    program = path()
    _note_if_script(program)
    os.execv(program, ["nestling", *arguments])


def main() -> NoReturn:
    _note_if_script(sys.argv[0])
    try:
        become(sys.argv[1:])
    except NestlingError as error:
        sys.exit(f"nestling: {error}")
