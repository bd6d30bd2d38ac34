"""nestling.run, and the steps that the drop-ins share with it."""

import functools
import inspect
import json
import os
import re
import shutil
import socket
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import _binary, _mpi, _pipe, _server
from ._callback import Callback, Watcher
from ._calls import Calls, Dispatcher, InProcess
from ._errors import InputError, LikelihoodError, NestlingError, ResultWarning, Stopped
from ._executor import OnExecutor
from ._fingerprint import fingerprint
from ._likelihood import ROW_ADVICE, Likelihood, LogLike
from ._priors import Params, Space, Transform, make_space
from ._progress import Display
from ._result import Result
from ._runfile import check_keywords, name_source, run_file, seconds
from ._shipping import find_exception
from ._terms import Sum, Terms
from ._workers import Workers, attend

Earlier = Result | str | os.PathLike[str]

# A temporary run that fails after this long is kept, for its calls.
_WORTH_KEEPING_SECONDS = 30
_SAMPLES = "samples.packed"


def run(
    loglike: LogLike | Terms,
    params: Params,
    *,
    prior_transform: Transform | None = None,
    derived: Iterable[str] = (),
    periodic: Iterable[str] = (),
    quick: Iterable[str] = (),
    labels: Mapping[str, str] | None = None,
    vectorized: bool = False,
    gradient: bool = False,
    workers: int | None = None,
    threads_per_worker: int | None = None,
    executor: Executor | None = None,
    mpi: bool = False,
    out: str | os.PathLike[str] | None = None,
    start_from: Earlier | None = None,
    reweight: Earlier | None = None,
    id: str | None = None,
    progress: bool = True,
    callback: Callback | None = None,
    server: str | None = None,
    token: str | None = None,
    **settings: Any,
) -> Result:
    """Computes the evidence and the posterior.

    Args:
        loglike: Takes an array of the sampled and fixed values, or one argument for each.
            Returns ln L, or a tuple of ln L and the derived values. A dictionary of such
            functions, or of ``Term``, is a sum of named terms.
        params: For each name a range ``(min, max)``, a scipy distribution, a fixed number,
            or a run file's entry. With a ``prior_transform``, only the names or their number.
        prior_transform: Maps a point of the unit cube to the parameters.
        derived: The names of the values that ``loglike`` returns after ln L.
        periodic: The parameters whose two ends are the same place.
        quick: The parameters that are cheap to change, if ``loglike`` caches its work for the others.
        labels: LaTeX labels, by name.
        vectorized: ``loglike`` takes one row for each point, and returns an array.
        gradient: ``loglike`` returns its gradient too, as the last item of a tuple.
        workers: How many processes to start; by default one for each core. 0 calls
            ``loglike`` in this process. With an executor, how many tasks to keep going.
        threads_per_worker: The OpenMP and BLAS threads of each process.
        executor: A ``concurrent.futures`` executor or a Dask client, to make the calls.
        mpi: Every rank makes this call. Rank 0 drives, and the others are its workers.
        out: The output folder. The same call with the same folder resumes the run.
            By default it is temporary, and lasts as long as the result.
        start_from: A result, an output folder or a chain, whose posterior takes the place of exploring.
        reweight: A finished run to apply these priors and terms to. Its own terms keep their
            names, or come first if it had only one, and are called only if new samples are needed.
        id: The version of the code and data. A run is not resumed under another.
        progress: Whether to show progress and messages.
        callback: Is given the running result from time to time. If it returns ``True``, the run stops and returns what it has.
        server: The address of a service to hold the run. The calls are still made here, in a private pool.
        token: The service's token, if it is neither ``NESTLING_TOKEN`` nor in the default file.
        **settings: A run file's ``name``, ``method``, ``seed``, ``target``, ``max_calls``, ``verify``, ``search``,
            ``exchangeable``, ``guesses``, ``constraints``, ``cost_ratio`` and method blocks; its likelihood's ``timeout``,
            ``startup_timeout``, ``cost`` and ``on_failure``; and the flags ``parallel``, ``max_time`` and ``retry_failed``,
            and for a server ``tls_ca``, ``tls_cert``, ``tls_key`` and ``plaintext``.

    Raises:
        Exception: The likelihood's own, if all the first calls raise it, or if any does and
            ``on_failure="stop"``. Its cause has the point and the worker's traceback.
            Otherwise such calls are excluded, and a ``ResultWarning`` has the traceback.
        InputError: The arguments are wrong, or differ from those of the run in ``out``.
        Stopped: ``max_time`` has passed, or the server was told to stop.
    """
    check_keywords(settings, [name for name in inspect.signature(run).parameters if name != "settings"])
    space = make_space(params, prior_transform, derived, periodic, labels, vectorized, quick)
    identity = "" if id is None else str(id)
    if isinstance(loglike, Mapping):
        if executor is not None or mpi or workers == 0:
            raise InputError("each term of a sum has processes of its own, so it goes with no executor, mpi=True or workers=0")
        likelihood: Likelihood | Sum = Sum(loglike, space, vectorized, gradient, identity)
    else:
        likelihood = Likelihood(loglike, space, vectorized, gradient, identity)
    if reweight is not None and (start_from is not None or server is not None):
        raise InputError("reweight goes with neither start_from nor server")
    if callback is not None and not callable(callback):
        raise InputError("callback has to be a function, which is given the running result")
    if callback is not None and server is not None:
        raise InputError("callback does not go with server; follow such a run with Client.watch")
    settings["start_from"] = _path_of(start_from)
    folder = None if out is None else Path(out)
    job = Job(space, likelihood, settings, folder, progress, workers, threads_per_worker, server, token, _path_of(reweight))
    job.callback = callback
    if executor is not None and (mpi or workers == 0):
        raise InputError("executor goes with neither mpi=True nor workers=0; choose one way to make the calls")
    if isinstance(likelihood, Sum):
        result = job.run()
    elif executor is not None:
        result = job.run(OnExecutor(likelihood, executor, workers))
    else:
        result = _mpi.collectively(_mpi.world() if mpi else None, likelihood, job.run)
    warn_about(result)
    return result


def _path_of(earlier: Earlier | None) -> str | None:
    if earlier is None:
        return None
    if not isinstance(earlier, Result | str | os.PathLike):
        raise InputError("start_from and reweight take a result or a path; save an array of samples with numpy.save")
    return os.path.expanduser(earlier._folder if isinstance(earlier, Result) else earlier)


def warn_about(result: Result, respell: Callable[[str], str] = str) -> None:
    """Warns the caller's caller, since a script may never look at the status."""
    doubts = []
    if result.status != "converged" and (result.status != "unverified" or result.summary["config"]["verify"]):
        doubts += [f"the run's status is {result.status}", *result.warnings]
    likelihood = result.summary["config"]["likelihood"]
    if result.failures and (isinstance(likelihood, list) or likelihood.get("on_failure") != "exclude"):
        doubts.append(
            f"{result.failed_calls} of {result.calls} calls failed, and their points were excluded. Pass on_failure='stop' "
            f"to raise the error, or 'exclude' if this is meant. The first:\n{result.failures[0]['message']}"
        )
    if doubts:
        warnings.warn(respell(_in_python("\n".join(doubts))), ResultWarning, stacklevel=3)


def _in_python(message: str) -> str:
    """Respells the binary's advice."""
    message = message.replace("use --retry-failed", "pass retry_failed=True")
    return message.replace("set likelihood.on_failure to exclude", "pass on_failure='exclude'")


@dataclass
class Job:
    """One run on a private server, or on a service with workers of its own."""

    space: Space
    likelihood: Likelihood | Sum
    settings: dict[str, Any] = field(default_factory=dict)
    out: Path | None = None
    progress: bool = True
    workers: int | None = None
    threads_per_worker: int | None = None
    service: str | None = None
    token: str | None = None
    reweighted: str | None = None
    model: Any = None  # What the fingerprint is taken of, if the likelihood reaches more than the model.
    callback: Callback | None = None
    _fingerprint: str = field(default="", init=False)

    def take_fingerprint(self) -> str:
        """Once, and before any call, since calls may leave scratch values in what the function reaches."""
        self._fingerprint = self._fingerprint or fingerprint(self.model or self.likelihood)
        return self._fingerprint

    def run(self, dispatcher: Dispatcher | None = None) -> Result:
        """Without a dispatcher, the calls are made by the job's own workers."""
        if dispatcher is None and self.workers == 0 and isinstance(self.likelihood, Likelihood):
            dispatcher = InProcess(self.likelihood)
        limits = {"threads_per_worker": self.threads_per_worker, "timeout": self.settings.get("timeout")}
        for name, value in limits.items():
            if dispatcher is not None and value is not None:
                raise InputError(f"{name} is for processes that nestling starts, and not for an executor, MPI or workers=0")
        folder = (self.out.expanduser() if self.out else Path(tempfile.mkdtemp(prefix="nestling-"))).absolute()
        started = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(prefix="nestling-") as scratch:
                summary = self._drive(dispatcher, folder, Path(scratch))
                packed = np.fromfile(Path(scratch, _SAMPLES), "<f8") if self.service is None else None
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt | Stopped)
            if stopped or time.monotonic() - started > _WORTH_KEEPING_SECONDS:
                Display(True).say(self.how_to_resume(folder))
            elif self.out is None:
                shutil.rmtree(folder)
            raise
        return Result(summary, folder, temporary=self.out is None, packed=packed)

    def how_to_resume(self, folder: Path) -> str:
        return f"the calls are stored; the same call with out={str(folder)!r} resumes the run"

    def _drive(self, dispatcher: Dispatcher | None, folder: Path, scratch: Path) -> Any:
        settings = dict(self.settings)
        flags = {name: settings.pop(name, None) for name in ("parallel", "max_time", "retry_failed")}
        if self.service is not None:
            flags |= {name: settings.pop(name, None) for name in ("tls_ca", "tls_cert", "tls_key", "plaintext")}
            flags["server"] = self.service
        else:
            flags |= {"parent_samples": scratch / _SAMPLES, "parent_temporary": self.out is None}
        arguments = ["run"] if self.reweighted is None else ["reweight", os.path.abspath(self.reweighted)]
        arguments += [str(scratch / "run.json"), "--json", f"--out={folder}"]
        arguments += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value is not None]
        arguments.append(f"--parent-fingerprint={self.take_fingerprint()}")
        function = self.likelihood.function if isinstance(self.likelihood, Likelihood) else None
        arguments.append(f"--parent-name={name_source(function)}")
        watcher = Watcher(self.callback, folder, scratch)
        arguments += watcher.flags
        groups: list[Workers] = []
        near, far = socket.socketpair()
        with near, far, open(scratch / "result.json", "w+b") as output:
            near.settimeout(None)  # Whatever default the user's program has set.
            calls, environment = Calls(near), None
            if dispatcher is None:
                if not sys.executable:
                    raise InputError("this interpreter cannot start copies of itself; pass workers=0")
                workers = _pipe.cores() if self.workers is None else self.workers
                environment = shared = _pipe.environment(workers, self.threads_per_worker)

                def command(likelihood: Likelihood) -> list[str]:
                    (own := scratch / f"workers-{len(groups)}").mkdir()
                    groups.append(Workers(likelihood, own, shared, seconds(settings.get("timeout"))))
                    return groups[-1].command

                source: dict[str, Any] | list[dict[str, Any]]
                if isinstance(self.likelihood, Sum):
                    source = self.likelihood.entries(command)
                else:
                    source = {"command": command(self.likelihood)}
                arguments.append(f"--workers={workers}")
            else:
                source = {"pool": "python"}
                arguments += [f"--workers={dispatcher.slots}", f"--parent-calls={far.fileno()}"]
            (scratch / "run.json").write_text(run_file(self.space, source, settings), encoding="utf-8")
            if self.token is not None:  # Other users can read a command line.
                environment = {**(environment or os.environ), "NESTLING_TOKEN": self.token}
            inherited = [] if dispatcher is None else [far.fileno()]
            with _server.started(arguments, Display(self.progress), output, environment, inherited) as server:
                far.close()
                calls.after_reply = look = functools.partial(watcher.look, server.process)
                if dispatcher is None:
                    attend(server.process, groups, look)
                else:
                    dispatcher.serve(calls)
            as_asked = watcher.stopped and server.process.returncode == _binary.STOPPED and (scratch / _SAMPLES).exists()
            if as_asked or server.process.returncode in (0, _binary.MISSED):
                output.seek(0)
                return json.load(output)
        exceptions = [packed for group in groups for packed in group.exceptions()]
        raise _error(server, calls.exceptions + exceptions, flags["max_time"])


def _error(server: _server.Server, exceptions: list[bytes], max_time: Any) -> Exception:
    message = re.sub(r"^.*run\.json: (line \d+: )?|\nSee 'nestling run --help'\.$", "", server.message)
    if server.process.returncode == _binary.STOPPED:
        if max_time is not None:
            message = message.replace("stopped;", f"stopped, with max_time={max_time!r};", 1)
        return Stopped(message.replace("the same command", "the same call with that folder as out"))
    if server.process.returncode == _binary.BAD_INPUT:
        # Every worker has the same function, so which of them found its fault is of no interest.
        of_the_rows = re.search(f"turned away: (.*{re.escape(ROW_ADVICE)})", message)
        return InputError(of_the_rows[1] if of_the_rows else message)
    if original := find_exception(exceptions, message):
        original.__cause__ = LikelihoodError(message)
        return original
    of_the_likelihood = re.match(r"the (first \d+ calls of the )?likelihood|on_failure is stop", message)
    return (LikelihoodError if of_the_likelihood else NestlingError)(message)
