"""A worker process: it answers packed batches on its standard input and output."""

import faulthandler
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path

from ._errors import InputError
from ._frames import read_requests
from ._likelihood import Likelihood
from ._shipping import pack, unpack

_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")]
_THREAD_VARIABLES.append("VECLIB_MAXIMUM_THREADS")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def environment(workers: int, threads_per_worker: int | None) -> dict[str, str]:
    """By default the workers share the cores, unless the user's environment has a thread count."""
    if threads_per_worker is not None and threads_per_worker < 1:
        raise InputError(f"threads_per_worker is {threads_per_worker}, and has to be at least 1")
    # With these, a worker that imports mpi4py would take itself for its parent's rank.
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PMI_", "PMIX_", "OMPI_COMM_"))}
    if threads_per_worker is not None or not any(name in variables for name in _THREAD_VARIABLES):
        variables.update(dict.fromkeys(_THREAD_VARIABLES, str(threads_per_worker or max(1, cores() // max(1, workers)))))
    return variables


def prepare(likelihood: Likelihood, folder: Path) -> list[str]:
    """Leaves a likelihood in a private folder, and returns the command of a worker that serves it.

    The worker is a new interpreter that never runs the user's script, so that needs
    no main guard, and the parent's threads and locks are not copied.
    """
    (folder / "likelihood.pickle").write_bytes(pack(likelihood))
    script = folder / "worker.py"
    script.write_text(
        f"import sys\nsys.path[:], sys.argv[:] = {list(map(str, sys.path))!a}, {list(map(str, sys.argv))!a}\n"
        f"from nestling._pipe import serve_folder\nserve_folder({str(folder)!a})\n"
    )
    return [sys.executable, str(script)]


def exceptions(folder: Path) -> list[bytes]:
    """Gives the first exception of each worker that has had one."""
    return [path.read_bytes() for path in folder.rglob("exception-*")]


def serve_folder(folder: str) -> None:
    serve(lambda: unpack(Path(folder, "likelihood.pickle").read_bytes()), Path(folder, f"exception-{os.getpid()}"))


def serve(load: Callable[[], Likelihood], exception_file: Path | None = None) -> None:
    # Whatever the likelihood prints or reads, in any language, must miss the frames.
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as answers, open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)
        faulthandler.enable()
        likelihood = load()
        answers.write(b"\n@packed\n")
        answers.flush()
        requests.read(1)
        for request in read_requests(requests):
            answer = likelihood.answer(request)
            if answer.exception and exception_file:
                exception_file.write_bytes(answer.exception)
                exception_file = None
            answers.write(answer.frame())
            answers.flush()
