"""Writes run files."""

import datetime
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import InputError
from ._priors import Space

_OF_THE_LIKELIHOOD = ("timeout", "startup_timeout", "cost", "on_failure")


def run_file(space: Space, source: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """The binary checks the settings, and names any that it does not know."""
    given = {key: value for key, value in settings.items() if value is not None}
    if "likelihood" in given:
        raise InputError(f"there is no setting likelihood; give {', '.join(_OF_THE_LIKELIHOOD)} as arguments of their own")
    likelihood = {**source, **{key: given.pop(key) for key in _OF_THE_LIKELIHOOD if key in given}}
    return json.dumps({**given, "params": space.entries, "likelihood": likelihood}, ensure_ascii=False, default=_plain)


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
