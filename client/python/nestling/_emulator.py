"""A run's emulator, as a function."""

import json
import math
import os
import subprocess
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _binary
from ._errors import InputError, NestlingError
from ._frames import Array


@dataclass(frozen=True)
class Prediction:
    """An entry or a row for each point. Where nothing was learned, ln L is -inf and the rest NaN."""

    log_likelihood: Array
    sd: Array
    gradient: Array
    derived: dict[str, Array]


class Emulator:
    """Predicts ln L at one point, or at each row. A point has a value for each of ``names``.

    Nestling cannot invert a prior that Python applied. Such a parameter has to be given as its
    coordinate in the unit cube, with ``unit_cube=True`` to say so.
    """

    def __init__(self, path: Path, params: list[Mapping[str, Any]], owner: object = None) -> None:
        self.path, self._params, self._owner = path, params, owner  # The owner keeps a temporary folder alive.
        self.names: list[str] = [entry["name"] for entry in params if "prior" in entry]
        self._mapped = [entry["name"] for entry in params if entry.get("prior", {}).get("dist") == "worker"]
        self._lock, self._pid = threading.Lock(), 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Emulator, (self.path, self._params)

    def __call__(self, points: ArrayLike, /, *, unit_cube: bool = False) -> Any:
        log_likes = self.predict(points, unit_cube=unit_cube).log_likelihood
        return log_likes if np.ndim(points) == 2 else float(log_likes[0])

    def predict(self, points: ArrayLike, *, unit_cube: bool = False) -> Prediction:
        """Gives the sd, the gradient and the derived values too."""
        if unit_cube != bool(self._mapped):
            raise InputError(
                f"this emulator takes {', '.join(self._mapped)} as coordinates in the unit cube; give those, with unit_cube=True"
                if self._mapped
                else "this emulator takes the parameters' own values; leave out unit_cube"
            )
        rows = np.atleast_2d(np.asarray(points, float))
        if rows.ndim != 2 or rows.shape[1] != len(self.names):
            raise InputError(
                f"the points have the shape {np.shape(points)}, but each needs the values of {', '.join(self.names)}"
            )
        with self._lock:
            answers = [self._ask(row) for row in rows.tolist()]
        return Prediction(
            np.array([-math.inf if a["log_likelihood"] is None else a["log_likelihood"] for a in answers], float),
            np.array([a["sd"] for a in answers], float),
            np.array([[a["gradient"][name] for name in self.names] for a in answers], float).reshape(rows.shape),
            {name: np.array([a["derived"][name] for a in answers], float) for first in answers[:1] for name in first["derived"]},
        )

    def _ask(self, point: list[float]) -> Any:
        if self._pid != os.getpid():  # One process serves all calls, since an optimizer makes many.
            command = [_binary.path(), "predict", str(self.path), "--json", *_binary.list_flags("params", self.names)]
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, bufsize=1, encoding="utf-8", start_new_session=True
            )
            self._stop, self._pid = weakref.finalize(self, _stop, self._process, os.getpid()), os.getpid()
        assert self._process.stdin is not None and self._process.stdout is not None
        try:
            print(*point, file=self._process.stdin)
            answer = json.loads(self._process.stdout.readline())
        except BaseException as error:  # An answer left unread would be paired with the next point.
            self._stop()
            self._pid = 0
            if isinstance(error, OSError | ValueError):
                raise NestlingError(f"the emulator in {self.path} cannot be used") from None
            raise
        if "error" in answer:
            raise InputError(answer["error"])
        return answer


def _stop(process: "subprocess.Popen[str]", parent: int) -> None:
    if os.getpid() == parent:
        process.kill()
        process.communicate()
