"""The caller's side of the worker processes that nestling starts.

Each likelihood has a private folder. A worker leaves the calls of a round there, and waits for the caller to compare them.
"""

import contextlib
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ._agreement import Referee
from ._frames import Answer, Request
from ._likelihood import Likelihood
from ._pipe import CALLS, LIKELIHOOD, PASSED
from ._shipping import pack

# The binary keeps a launcher's variables from its workers. With them, a spare one would take itself for its parent's rank.
_WITHHELD = ("PMI_", "PMIX_", "OMPI_", "HYDI_", "MPI_LOCAL", "MV2_COMM_", "SLURM_STEP", "PALS_", "ALPS_APP_", "NESTLING_TOKEN")

_REMEDY = (
    "Workers are new interpreters, which lack some of what this one has set at run time. Make such settings inside the "
    "likelihood or in a module that it imports, or pass workers=0 to make the calls in this process"
)


class Workers:
    """Leaves a likelihood in a private folder. ``command`` starts a worker that serves it.

    A worker is a new interpreter that never runs the user's script, so that needs
    no main guard, and the parent's threads and locks are not copied.
    """

    def __init__(self, likelihood: Likelihood, folder: Path, environment: dict[str, str], timeout: float | None = None) -> None:
        (folder / LIKELIHOOD).write_bytes(pack(likelihood))
        script = folder / "worker.py"
        script.write_text(
            f"import sys\nspare = len(sys.argv) > 1\n"
            f"sys.path[:], sys.argv[:] = {list(map(str, sys.path))!a}, {list(map(str, sys.argv))!a}\n"
            f"from nestling._pipe import serve_folder\nserve_folder({str(folder)!a}, {timeout!r}, spare)\n"
        )
        self.command = [sys.executable, str(script)]
        self._folder, self._environment, self._referee = folder, environment, Referee(likelihood, _REMEDY)
        self._spare: subprocess.Popen[bytes] | None = None

    def exceptions(self) -> list[bytes]:
        """Gives the first exception of each worker that has had one."""
        return [path.read_bytes() for path in self._folder.glob("exception-*")]

    def compare(self) -> None:
        """Compares the calls that workers have left, and lets them go on."""
        for path in sorted(self._folder.glob("*" + CALLS)):
            if not path.with_suffix(PASSED).exists():
                try:
                    self._referee.compare(pickle.loads(path.read_bytes()), self._again)
                finally:
                    self._end_spare()
                path.with_suffix(PASSED).touch()
            path.unlink()

    def _again(self, request: Request) -> Answer | None:
        """Asks a spare worker, since the time of the run's own counts toward their timeout."""
        if self._spare is None:
            pipe, command = subprocess.PIPE, [*self.command, "spare"]
            environment = {name: value for name, value in self._environment.items() if not name.startswith(_WITHHELD)}
            self._spare = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
        assert self._spare.stdin is not None and self._spare.stdout is not None
        try:
            pickle.dump(request, self._spare.stdin)
            self._spare.stdin.flush()
            while self._spare.stdout.readline() not in (b"@answer\n", b""):
                pass  # The interpreter may print as it starts.
            answer: Answer = pickle.load(self._spare.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._end_spare()
            return None
        return answer

    def _end_spare(self) -> None:
        if self._spare is not None:
            with contextlib.suppress(OSError), self._spare:
                self._spare.kill()
            self._spare = None


def attend(process: "subprocess.Popen[bytes]", groups: Iterable[Workers], meanwhile: Callable[[], None] = lambda: None) -> None:
    """Compares the workers' calls until the binary ends."""
    started = time.monotonic()
    while process.poll() is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(min(0.001 + (time.monotonic() - started) / 200, 0.25))
        for workers in groups:
            workers.compare()
        meanwhile()
