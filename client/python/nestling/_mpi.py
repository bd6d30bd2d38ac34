"""Runs under mpirun or srun: rank 0 drives, and the other ranks call their own copy of the likelihood."""

import contextlib
import os
import pickle
import queue
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from ._agreement import Referee, Selection
from ._calls import Calls, Dispatcher
from ._errors import NestlingError
from ._frames import Answer, Request
from ._likelihood import Likelihood

T = TypeVar("T")

_SIZE_VARIABLES = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"]
_MPIRUN_VARIABLES = ["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"]  # Slurm sets none of these.

_REMEDY = "Every rank has to build the same likelihood, from the same data, settings and random seeds"


def world() -> Any:
    """Returns the world communicator, or None if this process is alone. MPI is started only if a launcher is seen."""
    launched = max(int(os.environ.get(name) or 1) for name in _SIZE_VARIABLES)
    if "mpi4py.MPI" not in sys.modules and (launched == 1 and "PMIX_RANK" not in os.environ or _in_slurm_shell()):
        return None
    try:
        from mpi4py import MPI
    except ImportError as error:
        if launched == 1:
            return None
        raise NestlingError(f"this program was started as {launched} ranks, which needs mpi4py: {error}") from error
    return MPI.COMM_WORLD if MPI.COMM_WORLD.size > 1 else None


def _in_slurm_shell() -> bool:
    """The shell of ``srun -n8 --pty bash`` has the variables of a first rank, but no others run what is typed in it."""
    variables = os.environ
    if "SLURM_PTY_PORT" not in variables or variables.get("SLURM_PROCID", "0") != "0":
        return False
    if any(name in variables for name in _MPIRUN_VARIABLES):
        return False
    # The tasks of an srun that is typed in that shell inherit its variables, but not its terminal.
    with contextlib.suppress(KeyError, OSError):
        return os.readlink(f"/proc/{variables['SLURM_TASK_PID']}/fd/0").startswith("/dev/pts/")
    return True


def collectively(world: Any, likelihood: Likelihood, drive: Callable[[Dispatcher | None], T]) -> T:
    """Calls drive on rank 0, with the other ranks as its workers. Every rank returns its value or raises its error."""
    if world is None:
        return drive(None)
    comm = world.Dup()  # The user's own messages cannot be taken for these.
    if comm.rank > 0:
        value: T = _work(comm, likelihood)
        return value
    ranks = Ranks(comm, likelihood)
    try:
        value = drive(ranks)
    except BaseException as error:
        ranks.dismiss(None, error)
        raise
    ranks.dismiss(value, None)
    return value


def _pause(idle_since: float) -> float:
    """MPI's own waiting keeps a core busy. These pauses add a few per cent to a wait."""
    return min((time.monotonic() - idle_since) / 30, 0.005)


def _work(comm: Any, likelihood: Likelihood) -> Any:
    while True:
        since = time.monotonic()
        while not comm.iprobe(source=0):
            time.sleep(_pause(since))
        message = comm.recv(source=0)
        if isinstance(message, tuple):
            comm.Free()
            value, error = message
            if error is not None:
                raise error
            return value
        comm.send(likelihood.answer(message), dest=0)


class Ranks:
    def __init__(self, comm: Any, likelihood: Likelihood) -> None:
        self._comm = comm
        self._busy: dict[int, Request] = {}  # By slot.
        self.slots: int = comm.size - 1
        self._selection, self._referee = Selection(self.slots), Referee(likelihood, _REMEDY)

    def serve(self, calls: Calls) -> None:
        requests, since = calls.queued(), time.monotonic()
        while True:
            while self._busy and self._comm.iprobe():
                calls.reply(self._receive())
                since = time.monotonic()
            try:
                request = requests.get(timeout=_pause(since) if self._busy else None)
            except queue.Empty:
                continue
            if request is None:
                return
            self._comm.send(request, dest=request.slot + 1)
            self._busy[request.slot], since = request, time.monotonic()

    def answer_all(self, requests: list[Request]) -> list[Answer]:
        """Has each request answered by the rank of its slot, while no run is being served."""
        for request in requests:
            self._comm.send(request, dest=request.slot + 1)
        return [self._comm.recv(source=request.slot + 1) for request in requests]

    def _receive(self) -> Answer:
        """The binary compares the ranks with each other, so any of them can stand for all."""
        answer: Answer = self._comm.recv()
        slot = answer.header["slot"]
        _, chosen = self._selection.add(self._busy.pop(slot), answer)
        self._referee.compare(chosen, lambda request: self._comm.sendrecv(request, dest=slot + 1, source=slot + 1))
        return answer

    def dismiss(self, value: Any, error: BaseException | None) -> None:
        # After Ctrl-C the ranks that were busy will never answer.
        for _ in range(0 if isinstance(error, KeyboardInterrupt) else len(self._busy)):
            self._comm.recv()
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            error = NestlingError(f"rank 0 failed: {error!r}")
        for rank in range(1, self._comm.size):
            self._comm.send((value, error), dest=rank)
        self._comm.Free()
