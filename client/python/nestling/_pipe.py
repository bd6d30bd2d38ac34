"""A worker process: it answers packed batches on its standard input and output."""

import contextlib
import faulthandler
import io
import math
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from ._agreement import Selection
from ._errors import InputError
from ._frames import Answer, Request, read_requests
from ._likelihood import Likelihood
from ._shipping import unpack

# The files in a likelihood's private folder. The last two are suffixes of a round's name.
LIKELIHOOD, CALLS, PASSED = "likelihood.pickle", ".calls", ".passed"

_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")]
_THREAD_VARIABLES.append("VECLIB_MAXIMUM_THREADS")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def environment(workers: int, threads_per_worker: int | None) -> dict[str, str]:
    """By default the workers share the cores, unless the user's environment has a thread count."""
    if threads_per_worker is not None and threads_per_worker < 1:
        raise InputError(f"threads_per_worker is {threads_per_worker}, and has to be at least 1")
    variables = dict(os.environ)
    if threads_per_worker is not None or not any(name in variables for name in _THREAD_VARIABLES):
        variables.update(dict.fromkeys(_THREAD_VARIABLES, str(threads_per_worker or max(1, cores() // max(1, workers)))))
    return variables


def serve_folder(name: str, timeout: float | None, spare: bool) -> None:
    """Serves the likelihood that the caller has left in a folder: to the binary, or as a spare to the caller itself."""
    folder = Path(name)
    with _channel() as (requests, answers):
        likelihood = unpack((folder / LIKELIHOOD).read_bytes())
        if not spare:
            _answer_frames(requests, answers, _Reporter(likelihood, folder, timeout or math.inf).answer)
        while spare:  # Until the caller kills it, or ends its input.
            answers.write(b"\n@answer\n" + pickle.dumps(likelihood.answer_as_caller(pickle.load(requests))))
            answers.flush()


def serve(load: Callable[[], Likelihood]) -> None:
    with _channel() as (requests, answers):
        _answer_frames(requests, answers, load().answer)


@contextlib.contextmanager
def _channel() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Whatever the likelihood prints or reads, in any language, must miss the frames."""
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as answers, open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)
        faulthandler.enable()
        yield requests, answers


def _answer_frames(requests: IO[bytes], answers: IO[bytes], answer: Callable[[Request], Answer]) -> None:
    answers.write(b"\n@packed\n")
    answers.flush()
    requests.read(1)
    for request in read_requests(requests):
        answers.write(answer(request).frame())
        answers.flush()


class _Reporter:
    """Leaves the first exception for the caller, and the calls that it is to compare."""

    def __init__(self, likelihood: Likelihood, folder: Path, timeout: float) -> None:
        self._likelihood, self._folder, self._timeout = likelihood, folder, timeout
        self._selection, self._has_failed = Selection(), False

    def answer(self, request: Request) -> Answer:
        started = time.monotonic()
        answer = self._likelihood.answer_as_caller(request)
        if answer.exception and not self._has_failed:
            (self._folder / f"exception-{os.getpid()}").write_bytes(answer.exception)
            self._has_failed = True
        name, calls = self._selection.add(request, answer)
        if calls and not (self._folder / (name + PASSED)).exists():
            draft = self._folder / f"draft-{os.getpid()}"
            draft.write_bytes(pickle.dumps(calls))
            draft.replace(self._folder / (name + CALLS))
            # Waiting must not make the call time out. The caller still stops the run if it differs.
            deadline = (time.monotonic() + started + self._timeout) / 2
            while time.monotonic() < deadline and self._folder.exists() and not (self._folder / (name + PASSED)).exists():
                time.sleep(min(0.0005 + (time.monotonic() - started) / 10, 0.005))
        return answer
