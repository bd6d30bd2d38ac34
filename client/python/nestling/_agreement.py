"""Compares the caller's own function with the workers' copies of it.

A copy can lack state that the script has set, and then computes another likelihood. So at a few of
the run's points the caller repeats a worker's call, before the run gets the answer. Only calls that a
worker has survived are repeated, and a function that crashes or hangs somewhere leaves the caller alive.
"""

import dataclasses
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ._errors import InputError
from ._frames import Answer, Array, Request
from ._likelihood import EXCLUDED, Likelihood

# Calls are compared whenever their count has grown by a factor. Later it is smaller, so that the last are in the posterior.
_EARLY_GROWTH, _EARLY_CALLS, _GROWTH = 8, 512, 2
# After the first value, slow calls are not compared until each worker has made this many.
_SLOW_SECONDS, _SLOW_CALLS = 0.2, 64
# Each side makes a call this often before a difference is believed.
_TRIES, _SLOW_TRIES = 8, 3
_NOISE_MARGIN = 6  # Times the range of the repeated values.

# Has a worker answer a request. None means that the same worker could not be reached.
Again = Callable[[Request], Answer | None]


@dataclass
class Call:
    """One point, and what came of it."""

    request: Request
    values: Array  # ln L, and then the derived values.
    failure: str = ""

    @classmethod
    def of(cls, request: Request, answer: Answer, row: int = 0) -> "Call":
        count, width = len(request.points), request.derived
        alone = dataclasses.replace(request, points=request.points[row : row + 1].copy(), gradients=False)
        if answer.values.size == 0:
            return cls(alone, np.full(1 + width, np.nan), answer.header.get("crashed") or answer.header["refused"])
        failure = next((error["message"] for error in answer.header["errors"] if error["index"] == row), "")
        return cls(alone, np.append(answer.values[row], answer.values[count + row * width :][:width]), failure)

    @property
    def has_value(self) -> bool:
        return bool(EXCLUDED < self.values[0] < math.inf)


class Selection:
    """Chooses which of the calls of some workers to compare: the best, the latest, and one with no value."""

    def __init__(self, workers: int = 1) -> None:
        self._workers, self._calls, self._due = workers, 0, 1
        self._best: Call | None = None
        self._valueless: Call | None = None

    def add(self, request: Request, answer: Answer) -> tuple[str, list[Call]]:
        """Returns the name of a round and its calls. Mostly there are none."""
        count = len(request.points)
        if answer.values.size == 0:
            return "", []
        first, log_likes = self._best is None, answer.values[:count]
        allowed = (log_likes > EXCLUDED) & (log_likes < math.inf)
        row = int(np.where(allowed, log_likes, -math.inf).argmax())
        if allowed[row] and (self._best is None or log_likes[row] > self._best.values[0]):
            self._best = Call.of(request, answer, row)
        if self._valueless is None and not allowed.all():
            self._valueless = Call.of(request, answer, int(allowed.argmin()))

        self._calls += count
        reached = self._due
        while self._calls > self._workers * (self._due - 1):
            self._due *= _EARLY_GROWTH if self._due < _EARLY_CALLS else _GROWTH
        if first and self._best is not None:
            return "first", [self._best]
        slow = answer.header["seconds"] > _SLOW_SECONDS * count
        if self._due == reached or slow and self._calls < _SLOW_CALLS * self._workers:
            return "", []
        chosen = [self._best, self._valueless, Call.of(request, answer, count - 1) if self._best and not slow else None]
        self._valueless = None
        return str(self._due), [call for call in chosen if call is not None]


class Referee:
    """Holds the caller's own function."""

    def __init__(self, likelihood: Likelihood, remedy: str) -> None:
        self._likelihood, self._remedy = likelihood, remedy
        self._runs_here = False
        self._postponed: list[Call] = []

    def compare(self, calls: list[Call], again: Again) -> None:
        """Raises an InputError at a difference that noise does not explain."""
        waiting = list(calls)
        while waiting:
            theirs, started = waiting.pop(0), time.monotonic()
            ours = self._call(theirs.request)
            if ours.failure and not self._runs_here:
                self._postponed.append(theirs)  # Perhaps only the workers have its data or its hardware.
                continue
            if ours.has_value:
                self._runs_here, waiting, self._postponed = True, waiting + self._postponed, []
            self._settle([ours], [theirs], again, slow=time.monotonic() - started > _SLOW_SECONDS)

    def _call(self, request: Request) -> Call:
        return Call.of(request, self._likelihood.answer(request))

    def _settle(self, ours: list[Call], theirs: list[Call], again: Again, slow: bool) -> None:
        """The caller's own repeats come first, since they mostly show any noise, and need no worker."""
        request = theirs[0].request
        for tries in (_SLOW_TRIES, _TRIES):
            for side in (ours, theirs):
                for repeat in range(len(side), tries):
                    if _difference(ours, theirs) is None:
                        return
                    nudged = _nudged(request, repeat)
                    if side is ours:
                        ours.append(self._call(nudged))
                    elif answer := again(nudged):
                        theirs.append(Call.of(nudged, answer))
            if slow and all(_is_steady(side) for side in (ours, theirs)):
                break
        column = _difference(ours, theirs)
        if column is not None:
            raise InputError(self._explain(ours[0], theirs[0], column))

    def _explain(self, ours: Call, theirs: Call, column: int) -> str:
        def outcome(call: Call) -> str:
            if call.failure:
                return f"fails ({call.failure.strip().splitlines()[-1]})"
            return f"gives {f'derived value {column}' if column else 'ln L'} = {call.values[column]:.10g}"

        request = theirs.request
        where = ", ".join(f"{name} = {x!r}" for name, x in zip(request.parameters, request.points[0].tolist(), strict=True))
        return (
            f"the workers compute another likelihood than this process: at {where}, it {outcome(ours)} here, but "
            f"{outcome(theirs)} in a worker. {self._remedy}"
        )


def _nudged(request: Request, repeat: int) -> Request:
    """Changes the last digits of every other repeat, so that a cache cannot hide the noise."""
    points = request.points
    step = np.where(points == np.round(points), 0, np.spacing(points))
    return dataclasses.replace(request, points=points + step * (repeat % 2) * repeat)


def _is_steady(calls: list[Call]) -> bool:
    return all(call.has_value and _difference([call], calls[:1]) is None for call in calls)


def _difference(ours: list[Call], theirs: list[Call]) -> int | None:
    """The first column in which two sets of repeated calls differ by more than their noise."""
    if not all(call.has_value for call in ours + theirs):
        kinds = [{call.has_value for call in side} for side in (ours, theirs)]
        if not kinds[0] & kinds[1]:
            return 0
        if False in kinds[0] & kinds[1]:
            return None
    here, there = (np.array([call.values for call in side if call.has_value]) for side in (ours, theirs))
    with np.errstate(all="ignore"):
        # The order of a sum changes with the number of threads, which shows most in single precision.
        single = all((side[:, 0] == side[:, 0].astype(np.float32)).all() for side in (here, there))
        allowed = 1e-3 * np.abs(here[0])
        allowed[0] = 1e-3 + (1e-4 if single else 1e-6) * abs(here[0, 0])
        allowed += _NOISE_MARGIN * np.maximum(np.ptp(here, axis=0), np.ptp(there, axis=0))
        differs = np.abs(here[0] - there[0]) > allowed
    finite = np.isfinite(np.vstack([here, there]))
    differs |= (finite[: len(here), np.newaxis] != finite[len(here) :]).all(axis=(0, 1))
    # A derived whole number may be a label, such as the process's id or rank.
    differs[1:] &= ((here[0] != np.round(here[0])) | (there[0] != np.round(there[0])))[1:]
    return int(differs.argmax()) if differs.any() else None
