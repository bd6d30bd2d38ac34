"""Makes a Python function a worker of runs elsewhere."""

import collections
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import _binary, _pipe
from ._errors import InputError, NestlingError
from ._likelihood import Likelihood, LogLike
from ._priors import Params, Transform, make_space
from ._workers import Workers, attend

DEFAULT_ADDRESS = "127.0.0.1:7001"


def serve(
    loglike: LogLike,
    params: Params | None = None,
    *,
    listen: str | None = None,
    server: str | None = None,
    pool: str | None = None,
    workers: int = 1,
    drain: float | None = None,
    threads_per_worker: int | None = None,
    prior_transform: Transform | None = None,
    derived: Iterable[str] = (),
    vectorized: bool = False,
    gradient: bool = False,
    identity: str = "",
    token: str | None = None,
    plaintext: bool = False,
    tls_ca: str | os.PathLike[str] | None = None,
    tls_cert: str | os.PathLike[str] | None = None,
    tls_key: str | os.PathLike[str] | None = None,
) -> None:
    """Serves a likelihood from separate processes, until Ctrl-C or SIGTERM.

    After SIGTERM, the calls under way have ``drain`` seconds, by default 5, to be handed over.

    With ``server`` and ``pool`` it dials in to a service. Otherwise it listens at ``listen``,
    by default 127.0.0.1:7001, for runs that name that address.

    ``params`` is needed only for priors that the worker has to apply: a ``prior_transform``, or
    a scipy distribution that a run file lacks. ``identity`` is the version of the code and
    its data. The other arguments are those of ``run`` and the flags of ``nestling worker``.
    """
    if params is None and (prior_transform is not None or derived):
        raise InputError("prior_transform and derived go with params, as in nestling.run")
    space = None if params is None else make_space(params, prior_transform, derived, vectorized=vectorized)
    likelihood = Likelihood(loglike, space, vectorized, gradient, identity)
    environment = _pipe.environment(workers, threads_per_worker)
    if token is not None:
        environment["NESTLING_TOKEN"] = token  # Other users can read a command line.
    flags = {
        "parent": os.getpid(),
        "listen": DEFAULT_ADDRESS if listen is None and server is None else listen,
        "server": server,
        "pool": pool,
        "workers": workers,
        "drain": None if drain is None else f"{drain:f}s",
        "plaintext": plaintext,
        "tls-ca": tls_ca,
        "tls-cert": tls_cert,
        "tls-key": tls_key,
    }
    command = [_binary.path(), "worker", *(f"--{name}={value}" for name, value in flags.items() if value is not None), "--"]
    with tempfile.TemporaryDirectory(prefix="nestling-") as scratch:
        group = Workers(likelihood, Path(scratch), environment)
        last: collections.deque[str] = collections.deque(maxlen=50)
        # In a session of its own, it gets each signal once, from here.
        with subprocess.Popen(
            command + group.command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment, start_new_session=True
        ) as process:
            relay = threading.Thread(target=_relay, args=(process, last), name="nestling log", daemon=True)
            relay.start()
            try:
                with _passing_on_sigterm(process):
                    attend(process, [group])
            finally:
                process.terminate()
                process.send_signal(signal.SIGINT)  # A second signal stops it at once.
                process.wait()
                relay.join()
    if process.returncode != 0:
        message = "".join(last).rpartition("nestling: ")[2].strip()
        raise (InputError if process.returncode == _binary.BAD_INPUT else NestlingError)(message)


@contextlib.contextmanager
def _passing_on_sigterm(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Leaves alone a handler of the script's own."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _relay(process: "subprocess.Popen[bytes]", last: collections.deque[str]) -> None:
    """Shows the worker's log, in a notebook too, and keeps its last lines."""
    assert process.stderr is not None
    for line in process.stderr:
        last.append(line.decode(errors="replace"))
        print(last[-1], end="", file=sys.stderr, flush=True)
