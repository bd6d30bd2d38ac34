"""The problems of benchmarks/problems, for samplers that run in Python. It needs Go and a C compiler."""

import ctypes
import functools
import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def build(package: str, *flags: str) -> str:
    """Build a Go package once, for this process and its children."""
    variable = "NESTLING_BUILT_" + Path(package).name.upper()
    if variable not in os.environ:
        os.environ[variable] = str(ROOT / "bin" / Path(package).name)
        subprocess.run(["go", "build", *flags, "-o", os.environ[variable], package], cwd=ROOT, check=True)
    return os.environ[variable]


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(build("./benchmarks/peers/library", "-buildmode=c-shared"))
    loaded.choose.restype, loaded.logLike.restype = ctypes.c_char_p, ctypes.c_double
    return loaded


class Problem:
    """A likelihood with a uniform prior on a box, which counts its calls. A process holds one at a time."""

    def __init__(self, name: str, box: float = 0) -> None:
        """A box cuts the prior to so many sd around the mean."""
        described = json.loads(library().choose(name.encode(), ctypes.c_double(box)))
        self.low, self.high, self.truth = (
            np.array(described["low"], float),
            np.array(described["high"], float),
            described["truth"],
        )
        self.periodic: list[int] = described["periodic"]
        self.dimensions, self.calls, self.seconds = len(self.low), 0, 0.0
        self.theta = np.empty(self.dimensions)
        self.pointer = ctypes.c_void_p(self.theta.ctypes.data)

    def wrapped(self) -> list[bool]:
        """For each parameter, whether it is periodic."""
        return [j in self.periodic for j in range(self.dimensions)]

    def transform(self, unit_cube: np.ndarray) -> np.ndarray:
        return np.asarray(self.low + unit_cube * (self.high - self.low))

    def log_like(self, theta: Sequence[float] | np.ndarray) -> float:
        start = time.perf_counter()
        self.theta[:] = theta
        value: float = library().logLike(self.pointer)
        self.calls, self.seconds = self.calls + 1, self.seconds + time.perf_counter() - start
        return value

    def missed(self, samples: np.ndarray, weights: np.ndarray) -> int:
        """How many modes with over 5% of the mass the samples lack."""
        samples, weights = np.ascontiguousarray(samples), np.ascontiguousarray(weights)
        return int(library().missed(samples.ctypes, weights.ctypes, ctypes.c_longlong(len(weights))))
