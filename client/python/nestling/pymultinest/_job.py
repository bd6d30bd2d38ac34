"""A run that behaves as MultiNest's does: in its evidence, its limit on iterations, and its files."""

import json
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import _binary
from .._calls import Calls, Dispatcher, InProcess
from .._errors import InputError, NestlingError, Stopped
from .._frames import Array, Request
from .._likelihood import Likelihood
from .._mpi import Ranks
from .._result import Result
from .._run import Job
from ._allowed import Allowed
from ._files import Layout, Region, read_regions, write_files

_RECORD = "allowed.json"
_MARKER = "nestling keeps this run in the folder of the same root. Delete this file to start afresh.\n"
_UPDATE_SECONDS = 10.0
_UPDATE_SPACING = 50  # Updates are at least this many times their own cost apart.
_LEAST_CALLS = 50  # Of a step towards max_iter.


class TemporaryRoot(str):
    """An outputfiles_basename whose files are deleted as soon as they have been read."""


def was_removed(root: str) -> bool:
    """``rm ROOT*`` spares the folder, but not resume.dat. A run of an earlier release has neither that nor the record."""
    return Path(root + "nestling", _RECORD).exists() and not Path(root + "resume.dat").exists()


def was_finished(root: str) -> bool:
    """The record is filled when a run ends. MultiNest's own runs have none, and write the equally weighted samples last."""
    if (record := Path(root + "nestling", _RECORD)).exists():
        return bool(record.read_text())
    return Path(root + "post_equal_weights.dat").stat().st_mtime >= Path(root + ".txt").stat().st_mtime


@dataclass(kw_only=True)
class MultiNestJob(Job):
    root: str | None  # None if no files are wanted.
    layout: Layout
    n_dims: int
    max_iter: int
    dump_callback: Callable[..., Any] | None
    allowed: Allowed = field(default_factory=Allowed)
    _update_at: float = 0

    def run(self, dispatcher: Dispatcher | None = None) -> Result:
        assert self.out is not None and isinstance(self.likelihood, Likelihood)
        inner = dispatcher or InProcess(self.likelihood)
        record, seed = self.out / _RECORD, self.settings["seed"]
        self.take_fingerprint()
        self._mark(self.out)
        saved = json.loads(record.read_text() or "{}")
        self.allowed = Allowed(saved.get("allowed_draws", 0), saved.get("draws", 0))
        self.allowed.measure(lambda points: self._log_likes(inner, points), self.n_dims, seed, exists=False)
        self._update_at = time.monotonic() + _UPDATE_SECONDS
        try:
            result = self._iterate(_Watched(inner, self._update), self.out)
        except Stopped:
            raise Stopped(f"stopped; {self.how_to_resume(self.out)}") from None
        if not len(result.weights):  # max_iter came first.
            return result
        self.allowed.measure(lambda points: self._log_likes(inner, points), self.n_dims, seed, exists=True)
        evidence, error = self.allowed.normalize(result.log_evidence, result.log_evidence_error)
        saved = {"draws": self.allowed.draws, "allowed_draws": self.allowed.count}
        saved |= {"log_evidence": evidence, "log_evidence_error": error}
        saved |= {"whole_prior_log_evidence": result.log_evidence, "whole_prior_log_evidence_error": result.log_evidence_error}
        draft = record.with_suffix(".tmp")
        draft.write_text(json.dumps(saved, indent=2) + "\n")
        draft.replace(record)
        return result

    def how_to_resume(self, folder: Path) -> str:
        if self.root is None or isinstance(self.root, TemporaryRoot):
            return "nothing is stored; a run can be resumed if it has an outputfiles_basename and write_output=True"
        return f"the calls are stored; the same script with resume=True goes on from {self.root}resume.dat"

    def publish(self, chain: str) -> None:
        """Writes the files and calls the callback, from nestling's own chain."""
        assert self.out is not None
        regions = read_regions(chain, self.allowed)
        if self.root is not None:
            write_files(self.out, chain, self.root, regions, self.layout, self.allowed)
        if self.dump_callback is not None:
            _dump(chain, regions[0], self.dump_callback)

    def _mark(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if self.root is not None:
            marker = Path(self.root + "resume.dat")
            if not marker.exists():
                marker.write_text(_MARKER)
            elif marker.read_bytes() != _MARKER.encode():
                raise InputError(f"{marker} is in the way: nestling did not write it; move it, or change outputfiles_basename")
        if not (folder / "run.db").exists() or not (folder / _RECORD).exists():
            (folder / _RECORD).write_text("")

    def _log_likes(self, dispatcher: Dispatcher, points: Array) -> Array:
        assert isinstance(self.likelihood, Likelihood)
        values = np.full(len(points), np.nan)
        if isinstance(dispatcher, Ranks):
            parts = np.array_split(points, min(dispatcher.slots, len(points)))
            names, derived = self.likelihood.inputs or [], len(self.likelihood.mapped) + len(self.space.derived)
            requests = [
                Request(slot=slot, parameters=names, derived=derived, gradients=False, points=part)
                for slot, part in enumerate(parts)
            ]
            answers = dispatcher.answer_all(requests)
            values = np.concatenate([answer.values[: len(part)] for answer, part in zip(answers, parts, strict=True)])
        for i in np.flatnonzero(np.isnan(values)):  # A call that failed on another rank raises its exception here.
            values[i] = self.likelihood.function(points[i])[0]
        return values

    def _iterate(self, dispatcher: Dispatcher, folder: Path) -> Result:
        """A run can be limited only in calls, so that limit is raised until max_iter more points have died."""
        if self.max_iter <= 0:
            return super().run(dispatcher)
        live = self.settings["multinest"]["live_points"]
        calls, dead = live, 0
        if (folder / "run.db").exists():
            calls, dead = _calls_and_deaths(json.loads(_binary.call("show", "--json", "--", str(folder)) or "{}"))
        goal, cost = dead + self.max_iter, 1.0
        while True:
            self.settings["max_calls"] = min(max(calls, live) + max(math.ceil((goal - dead) * cost), _LEAST_CALLS), 10**15)
            result = super().run(dispatcher)
            if result.status != "out_of_calls":
                return result
            (calls, dead), before = _calls_and_deaths(result.summary), dead
            if dead >= goal:
                return result
            # If no point died, the run is verifying or still looking for live points, and needs longer steps.
            cost = (calls - live) / dead if dead > before else 4 * cost

    def _update(self) -> None:
        started = time.monotonic()
        if started < self._update_at or not self.allowed.count or (self.root is None and self.dump_callback is None):
            return
        with tempfile.TemporaryDirectory(prefix="nestling-") as scratch:
            try:
                _binary.call("export", "--format=multinest", f"--out={scratch}", "--", str(self.out))
            except NestlingError:  # There are no samples yet.
                pass
            else:
                self.publish(f"{scratch}/chain")
        self._update_at = time.monotonic() + max(_UPDATE_SECONDS, _UPDATE_SPACING * (time.monotonic() - started))


def _calls_and_deaths(summary: dict[str, Any]) -> tuple[int, int]:
    return summary.get("calls", 0), (summary.get("nested_sampling") or {}).get("dead_points", 0)


class _Watched:
    """Calls a function after each answer, on the caller's own thread."""

    def __init__(self, inner: Dispatcher, after: Callable[[], None]) -> None:
        self._inner, self._after, self.slots = inner, after, inner.slots

    def serve(self, calls: Calls) -> None:
        calls.after_reply = self._after
        self._inner.serve(calls)


def _dump(chain: str, whole: Region, callback: Callable[..., Any]) -> None:
    count, live_file = whole.figures.shape[1], Path(chain + "phys_live.points")
    rows = live_file.read_text().splitlines() if live_file.exists() else []
    live = np.loadtxt(rows, ndmin=2)[:, :-1] if rows else np.empty((0, count + 1))
    posterior = np.column_stack([whole.table[:, 2:], whole.table[:, 1] / -2, whole.table[:, 0]])
    evidence = whole.max_log_like, whole.log_evidence, whole.error
    callback(len(posterior), len(live), count, live, posterior, tuple(whole.figures), *evidence, 0)
