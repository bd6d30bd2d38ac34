"""Writes run files."""

import datetime
import difflib
import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import InputError
from ._guesses import guess_tables
from ._priors import Space

_OF_THE_LIKELIHOOD = ("timeout", "startup_timeout", "cost", "on_failure")
_OF_THE_FILE = (
    "name",
    "method",
    "seed",
    "target",
    "max_calls",
    "verify",
    "search",
    "constraints",
    "exchangeable",
    "guesses",
    "cost_ratio",
    "multinest",
    "metropolis",
    "gp",
)
_FLAGS = ("parallel", "max_time", "retry_failed", "tls_ca", "tls_cert", "tls_key", "plaintext")


def check_keywords(settings: Mapping[str, Any], own: list[str]) -> None:
    known = [*own, *_OF_THE_FILE, *_OF_THE_LIKELIHOOD, *_FLAGS]
    for name in settings:
        if name not in known:
            guess = "".join(f'; did you mean "{match}"?' for match in difflib.get_close_matches(name, known, 1))
            raise InputError(f"nestling.run has no keyword {name!r}{guess or '.'} The keywords are {', '.join(known)}")


def run_file(space: Space, source: Mapping[str, Any] | list[dict[str, Any]], settings: Mapping[str, Any]) -> str:
    """The binary checks the settings, and names any that it does not know."""
    given = {key: value for key, value in settings.items() if value is not None}
    if "likelihood" in given:
        raise InputError(f"there is no setting likelihood; give {', '.join(_OF_THE_LIKELIHOOD)} as arguments of their own")
    if "guesses" in given:
        given["guesses"] = guess_tables(space, given["guesses"])
    shared = {key: given.pop(key) for key in _OF_THE_LIKELIHOOD if key in given}
    likelihood = [{**term, **shared} for term in source] if isinstance(source, list) else {**source, **shared}
    return json.dumps({**given, "params": space.entries, "likelihood": likelihood}, ensure_ascii=False, default=_plain)


def name_source(function: object = None) -> str:
    """What a run with no name is named after: the script, or in a notebook the likelihood's function."""
    script = os.path.basename(getattr(sys.modules.get("__main__"), "__file__", None) or "")
    if script.endswith(".py") and script != "__main__.py":
        return script.encode(errors="replace").decode()
    name = str(getattr(function, "__name__", ""))
    return name if name.isidentifier() else ""


def seconds(duration: Any) -> float | None:
    """Reads a run file's time, such as 90 or "1h30m". The binary checks its form."""
    if isinstance(duration, datetime.timedelta):
        return duration.total_seconds()
    units = {"h": 3600, "m": 60, "s": 1, "": 1, "ms": 1e-3}
    parts = re.findall(r"(\d*\.?\d+(?:e[-+]?\d+)?)(ms|[hms]|)", str(duration))
    return sum(float(count) * units[unit] for count, unit in parts) or None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"{value!r} cannot be a setting; give numbers, text, lists and dictionaries")
