"""What the PyMultiNest, Cobaya and bilby drop-ins share."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _mpi, _owned
from ._calls import Dispatcher
from ._errors import InputError
from ._likelihood import Likelihood
from ._result import Result
from ._run import Job


def run_job(
    job: Job, world: Any, resume: bool, remedy: str, finish: Callable[[Result], None], paths: Sequence[str] = ()
) -> Result:
    """Runs on all ranks, if there are several. Only the first touches the files, and calls finish, which writes the paths.

    These frameworks end at an exception and have no status to look at, so by default so does the run.
    """

    def drive(ranks: Dispatcher | None) -> Result:
        if job.out is not None:
            job.out = job.out.expanduser()
            (_owned.check if resume else _owned.discard)(job.out, paths)
        job.settings.setdefault("on_failure", "stop")
        if job.settings.get("seed") is not None and job.settings.get("method", "auto") != "gp" and "cost" not in job.settings:
            # Their users expect a seed alone to repeat a run, which takes a fixed window.
            job.settings.setdefault("parallel", max(16, 4 * (ranks.slots if ranks else job.workers or 1)))
        try:
            result = job.run(ranks)
        except InputError as error:
            raise InputError(str(error).replace("start afresh in another output folder", remedy)) from None
        finish(result)
        return result

    assert isinstance(job.likelihood, Likelihood)
    return _mpi.collectively(world, job.likelihood, drive)
