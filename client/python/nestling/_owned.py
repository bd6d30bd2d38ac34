"""Writes and removes files for a run. The binary refuses, with an InputError, any that the run did not write."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import _binary


def check(folder: Path, paths: Iterable[str]) -> None:
    _files("check", folder, paths)


def discard(folder: Path, paths: Iterable[str]) -> None:
    """Deletes the run in the folder, with its outputs there and at the paths."""
    _files("discard", folder, paths)


def complete(folder: Path) -> None:
    """Writes the chains and plots that a temporary run has left out."""
    _files("complete", folder, [])


def put(folder: Path, sources: Mapping[str, Path | None]) -> None:
    """Copies its source to each path, and removes a path that has none."""
    _files("put", folder, (part for path, source in sources.items() for part in (os.fspath(source or ""), path)))


def save(source: Path | None, path: str, owner: str | None = None) -> None:
    """Like put, for a file that no run's folder vouches for. The owner is a path, by default the script's."""
    _files("save", Path(owner or (sys.argv[0] if sys.argv else "")).absolute(), [os.fspath(source or ""), path])


def _files(verb: str, folder: Path, arguments: Iterable[str]) -> None:
    _binary.call("files", "--", verb, os.fspath(folder), *arguments)
