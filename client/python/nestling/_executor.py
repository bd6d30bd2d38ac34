"""Spreads batches over a concurrent.futures executor."""

import functools
import os
import socket
import threading
import time
import traceback
import uuid
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from typing import Any

from ._agreement import Call, Referee, Selection
from ._calls import Calls
from ._errors import InputError
from ._frames import Answer, Request
from ._likelihood import Likelihood
from ._pipe import cores
from ._shipping import pack, unpack

# A likelihood this small goes with every batch. A larger one goes to a worker that asks for it.
_SMALL_BYTES = 1 << 16
_RUNS_KEPT = 4
# An executor's processes may differ from each other, so each is compared too, within a second and this share of the time.
_SHARE_FOR_NEWCOMERS = 0.03

_REMEDY = (
    "The executor's workers lack something that this process has, such as a setting made at run time, the working folder, "
    "an environment variable or a version of a package. Make it the same there, or make the calls with workers=N"
)

_loaded: dict[str, Likelihood] = {}
_loading = threading.Lock()


def nestling_batch(run: str, packed: bytes | None, request: Request, number: int) -> Answer | None:
    """Runs on the executor. The number keeps Dask from taking a repeated call for the same task."""
    with _loading:
        if run not in _loaded:
            if packed is None:
                return None
            if len(_loaded) == _RUNS_KEPT:
                del _loaded[next(iter(_loaded))]
            _loaded[run] = unpack(packed)
        likelihood = _loaded[run]
    answer = likelihood.answer_as_caller(request)
    answer.origin = f"{socket.gethostname()} {os.getpid()}"
    return answer


class OnExecutor:
    def __init__(self, likelihood: Likelihood, executor: Any, slots: int | None) -> None:
        if hasattr(executor, "get_executor"):  # A Dask client.
            executor = executor.get_executor()
        if not hasattr(executor, "submit"):
            raise InputError(f"executor has to be a concurrent.futures executor or a Dask client, not {executor!r}")
        self.slots = slots or _size(executor)
        self._executor, self._likelihood = executor, likelihood
        self._packed = None if isinstance(executor, ThreadPoolExecutor) else pack(likelihood)
        self._run, self._tasks = uuid.uuid4().hex, 0
        self._selection, self._referee = Selection(self.slots), Referee(likelihood, _REMEDY)
        self._compared: set[str] = set()
        self._started, self._spent = time.monotonic(), 0.0

    def serve(self, calls: Calls) -> None:
        events = calls.queued()
        pending: dict[Future[Answer | None], Request] = {}

        def submit(request: Request, asked: bool) -> None:
            future = self._submit(request, asked)
            pending[future] = request
            future.add_done_callback(events.put)

        try:
            for event in iter(events.get, None):
                if isinstance(event, Request):
                    submit(event, asked=False)
                    continue
                request = pending.pop(event)
                if answer := _outcome(event, request):
                    self._compare(request, answer)
                    calls.reply(answer)
                else:
                    submit(request, asked=True)
        finally:
            for future in pending:
                future.cancel()

    def _compare(self, request: Request, answer: Answer) -> None:
        def again(repeat: Request) -> Answer | None:
            other = _outcome(self._submit(repeat, asked=True), repeat)
            return other if other is not None and other.origin == answer.origin else None

        _, chosen = self._selection.add(request, answer)
        now = time.monotonic()
        if answer.origin not in self._compared and answer.values.size:
            call, cost = Call.of(request, answer), answer.header["seconds"] / len(request.points)
            if call.has_value and not chosen and self._spent + cost < 1 + _SHARE_FOR_NEWCOMERS * (now - self._started):
                self._referee.compare([call], again)
                self._compared.add(answer.origin)
                self._spent += time.monotonic() - now
        self._referee.compare(chosen, again)

    def _submit(self, request: Request, asked: bool) -> "Future[Answer | None]":
        self._tasks += 1
        if self._packed is None:
            task: Any = functools.partial(self._likelihood.answer_as_caller, request)
            future: Future[Answer | None] = self._executor.submit(task)
        else:
            packed = self._packed if asked or len(self._packed) <= _SMALL_BYTES else None
            future = self._executor.submit(nestling_batch, self._run, packed, request, self._tasks)
        return future


def _outcome(future: "Future[Answer | None]", request: Request) -> Answer | None:
    try:
        return future.result()
    except (BrokenExecutor, CancelledError):
        raise
    except Exception as error:  # The likelihood's own are in the answer, so this is a worker's death or its failure to load.
        return Answer({"slot": request.slot, "crashed": "".join(traceback.format_exception(error))})


def _size(executor: Any) -> int:
    """Executors have no common way to say how many tasks they run at once."""
    if hasattr(getattr(executor, "_client", None), "nthreads"):  # Dask, whose cluster may have yet to start.
        return int(sum(executor._client.nthreads().values())) or cores()
    return int(getattr(executor, "num_workers", None) or getattr(executor, "_max_workers", None) or cores())
