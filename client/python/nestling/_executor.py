"""Spreads batches over a concurrent.futures executor."""

import functools
import threading
import traceback
import uuid
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from typing import Any

from ._calls import Calls
from ._errors import InputError
from ._frames import Answer, Request
from ._likelihood import Likelihood
from ._pipe import cores
from ._shipping import pack, unpack

# A likelihood this small goes with every batch. A larger one goes to a worker that asks for it.
_SMALL_BYTES = 1 << 16
_RUNS_KEPT = 4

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
    return likelihood.answer(request)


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
                    calls.reply(answer)
                else:
                    submit(request, asked=True)
        finally:
            for future in pending:
                future.cancel()

    def _submit(self, request: Request, asked: bool) -> "Future[Answer | None]":
        self._tasks += 1
        if self._packed is None:
            task: Any = functools.partial(self._likelihood.answer, request)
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
