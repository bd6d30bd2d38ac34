"""A client of nestling serve."""

import contextlib
import json
import math
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from numpy.typing import ArrayLike

from . import _binary, _channel
from ._emulator import Prediction
from ._errors import InputError, NestlingError, Stopped
from ._priors import Params, Transform, make_space
from ._progress import Display
from ._result import Result, quoted_evidence
from ._run import warn_about
from ._runfile import name_source, run_file
from .v1 import inference_pb2 as pb
from .v1.inference_pb2_grpc import InferenceStub

_REFUSALS = {grpc.StatusCode[name] for name in ("INVALID_ARGUMENT", "FAILED_PRECONDITION", "NOT_FOUND", "ALREADY_EXISTS")}


@dataclass(frozen=True)
class RunState:
    """How a run on a service stands. Its estimates are for display only."""

    id: str
    pool: str
    state: str  # running, finished, cancelled, held, failed or refused.
    stage: str
    log_evidence: float
    log_evidence_error: float
    ess: float
    calls: int
    failed_calls: int
    waiting: str  # What holds it up, if anything does.
    error: str
    notices: tuple[str, ...]
    name: str = ""

    def __str__(self) -> str:
        evidence = ""
        if math.isfinite(self.log_evidence):
            evidence = f": ln Z = {quoted_evidence(self.log_evidence, self.log_evidence_error)}"
        return f"{self.stage or self.state}{evidence}, {self.calls:,} calls" + (f", {self.waiting}" if self.waiting else "")


def _state(run: pb.Run) -> RunState:
    p = run.progress
    state = pb.Run.State.Name(run.state).removeprefix("STATE_").lower()
    evidence = p.log_evidence if run.HasField("progress") else math.nan
    figures = evidence, p.log_evidence_error, p.ess, p.calls, p.failed_calls
    return RunState(run.id, run.pool, state, p.stage, *figures, p.waiting, run.error, tuple(run.notices), run.name)


class Client:
    """Submits, watches and fetches the runs of a service. A run's name will do wherever its id is taken.

    The token comes from ``token``, else ``NESTLING_TOKEN``, else the file that a service of the
    same user made. Beyond loopback it uses TLS, trusting ``tls_ca`` if that is given, unless
    ``plaintext`` says that the network is trusted. ``tls_cert`` and ``tls_key`` are for mutual TLS.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:7433",
        *,
        token: str | None = None,
        plaintext: bool = False,
        tls_ca: str | os.PathLike[str] | None = None,
        tls_cert: str | os.PathLike[str] | None = None,
        tls_key: str | os.PathLike[str] | None = None,
    ) -> None:
        self.address, self._token = address, token
        self._channel = _channel.connect(address, plaintext, tls_ca, tls_cert, tls_key)
        security = {"server": address, "plaintext": plaintext, "tls-ca": tls_ca, "tls-cert": tls_cert, "tls-key": tls_key}
        self._flags = [f"--{name}={value}" for name, value in security.items() if value]
        self._stub = InferenceStub(self._channel)

    def close(self) -> None:
        """Ends the connection. The service's runs go on."""
        self._channel.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(
        self,
        params: Params,
        *,
        pool: str,
        id: str = "",
        prior_transform: Transform | None = None,
        derived: Iterable[str] = (),
        periodic: Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        vectorized: bool = False,
        parallel: int = 0,
        **settings: Any,
    ) -> str:
        """Starts a run on the workers of a pool, and returns its id. The arguments are those of ``nestling.run``."""
        space = make_space(params, prior_transform, derived, periodic, labels, vectorized)
        return self._create(run_file(space, {"pool": pool}, settings), id, parallel, name_source())

    def submit_file(self, path: str | os.PathLike[str], *, id: str = "", parallel: int = 0) -> str:
        """Starts the run of a run file whose likelihood is a pool, and returns its id."""
        return self._create(Path(path).read_text(encoding="utf-8"), id, parallel, Path(path).name)

    def _create(self, text: str, id: str, parallel: int, file_name: str) -> str:
        request = pb.CreateRunRequest(id=id, run_file=text, parallel=parallel, file_name=file_name)
        return str(self._call("CreateRun", request).id)

    def get(self, id: str) -> RunState:
        return _state(self._call("GetRun", pb.GetRunRequest(id=id)))

    def runs(self) -> list[RunState]:
        """Every run, oldest first."""
        found, request = [], pb.ListRunsRequest()
        while True:
            page = self._call("ListRuns", request)
            found += [_state(run) for run in page.runs]
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def cancel(self, id: str) -> RunState:
        """Stops a run, and keeps its calls."""
        return _state(self._call("CancelRun", pb.CancelRunRequest(id=id)))

    def resume(self, id: str, *, parallel: int = 0, retry_failed: bool = False) -> RunState:
        return _state(self._call("ResumeRun", pb.ResumeRunRequest(id=id, parallel=parallel, retry_failed=retry_failed)))

    def delete(self, id: str) -> None:
        """Removes a run that is not running, with its files."""
        self._call("DeleteRun", pb.DeleteRunRequest(id=id))

    def watch(self, id: str) -> Iterator[RunState]:
        """Yields the run's state a few times a second until it ends. If the service goes away, it waits for its return."""
        seen = False
        told: list[str] = []
        while True:
            stream = self._call("WatchRun", pb.WatchRunRequest(id=id))
            with self._explained():
                try:
                    for place, run in enumerate(stream):
                        if place == 0:  # A new stream begins with all of the run's messages.
                            told = told if run.notices[: len(told)] == told else []
                            del run.notices[: len(told)]
                        told += run.notices
                        seen, id = True, run.id  # Another run may take its name meanwhile.
                        yield _state(run)
                        if run.state != pb.Run.STATE_RUNNING:
                            return
                except grpc.RpcError as error:
                    if not seen or error.code() != grpc.StatusCode.UNAVAILABLE:
                        raise
                finally:
                    stream.cancel()
            time.sleep(1)

    def result(self, id: str, out: str | os.PathLike[str] | None = None, *, progress: bool = True) -> Result:
        """Waits for a run to finish, and fetches its files into a folder, by default a temporary one."""
        with contextlib.closing(Display(progress)) as display:
            for state in self.watch(id):
                for notice in state.notices:
                    display.say(notice)
                display.update(str(state).splitlines())
        id = state.id
        if state.state == "cancelled":
            raise Stopped(f"the run {id} was cancelled; resume({id!r}) goes on with it")
        if state.state == "held":
            raise Stopped(state.error)
        if state.state != "finished":
            raise (InputError if state.state == "refused" else NestlingError)(state.error)
        folder = Path(tempfile.mkdtemp(prefix="nestling-") if out is None else out).expanduser().absolute()
        # The binary fetches the files, since it knows which of those in a folder it may replace.
        _binary.call("watch", *self._flags, f"--out={folder}", "--", id, token=self._token)
        result = Result(json.loads((folder / "result.json").read_bytes()), folder, temporary=out is None)
        warn_about(result)
        return result

    def predict(self, id: str, points: ArrayLike) -> Prediction:
        """Asks a run's emulator. Each row has the sampled parameters, in order."""
        rows = np.atleast_2d(np.asarray(points, float))
        answer = self._call("Predict", pb.PredictRequest(id=id, points=rows.ravel().tolist()))
        if rows.shape[1:] != (len(answer.parameters),):
            raise InputError(f"the points have the shape {np.shape(points)}, but each needs {', '.join(answer.parameters)}")
        columns = np.reshape(answer.derived, (len(rows), len(answer.derived_names))).T
        derived = dict(zip(answer.derived_names, columns, strict=True))
        return Prediction(np.array(answer.log_likes), np.array(answer.sds), np.reshape(answer.gradients, rows.shape), derived)

    def _call(self, method: str, request: Any) -> Any:
        with self._explained():
            return getattr(self._stub, method)(request, metadata=_channel.credentials(self._token))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            if error.code() in _REFUSALS:
                raise InputError(error.details()) from None
            remedy = "; check that it is running, and tls_ca or plaintext" if error.code() == grpc.StatusCode.UNAVAILABLE else ""
            raise NestlingError(f"the service at {self.address}: {error.details()}{remedy}") from None
