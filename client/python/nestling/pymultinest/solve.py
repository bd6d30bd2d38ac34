"""pymultinest.solve and pymultinest.Solver"""

import contextlib
import math
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _mpi
from .._frames import Array
from ._job import TemporaryRoot
from .analyse import Analyzer
from .run import run


def solve(LogLikelihood: Callable[[Array], Any], Prior: Callable[[Array], Any], n_dims: int, **kwargs: Any) -> dict[str, Any]:
    """Like ``run``, for functions that take and return arrays. Returns ``logZ``, ``logZerr`` and equally weighted ``samples``."""

    def prior(cube: Any, n_dims: int, n_params: int) -> None:
        values = Prior(np.array(cube[:n_params]))
        for i in range(n_params):
            cube[i] = values[i]

    def log_like(cube: Any, n_dims: int, n_params: int) -> float:
        value = float(np.asarray(LogLikelihood(np.array(cube[:n_dims]))).item())
        return value if math.isfinite(value) else -math.inf

    world = _mpi.world() if kwargs.get("use_MPI", True) else None
    with contextlib.ExitStack() as cleanup:
        if "outputfiles_basename" not in kwargs or not kwargs.get("write_output", True):
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory())
            kwargs.update(outputfiles_basename=TemporaryRoot(scratch + "/run-"), write_output=True)
        run(log_like, prior, n_dims, **kwargs)
        solution = {}
        if world is None or world.rank == 0:  # A temporary folder is not the same on other ranks.
            analyzer = Analyzer(n_dims, kwargs["outputfiles_basename"], verbose=False)
            stats, samples = analyzer.get_mode_stats(), analyzer.get_equal_weighted_posterior()[:, :-1]
            solution = {"logZ": stats["global evidence"], "logZerr": stats["global evidence error"], "samples": samples}
    return solution if world is None else dict(world.bcast(solution))


class Solver:
    """Subclass it with the methods ``Prior`` and ``LogLikelihood``. Making an instance runs ``solve``."""

    Prior: Callable[[Array], Any]
    LogLikelihood: Callable[[Array], Any]

    def __init__(self, **kwargs: Any) -> None:
        self.n_dims: int = kwargs["n_dims"]
        self.outputfiles_basename = kwargs.get("outputfiles_basename")
        solution = solve(self.LogLikelihood, self.Prior, **kwargs)
        self.logZ, self.logZerr, self.samples = solution["logZ"], solution["logZerr"], solution["samples"]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_dims={self.n_dims}, outputfiles_basename={self.outputfiles_basename!r})"

    def __str__(self) -> str:
        lines = [f"p{i} = {column.mean():.6g} ± {column.std():.2g}" for i, column in enumerate(self.samples.T, 1)]
        return "\n".join([f"ln Z = {self.logZ:.3f} ± {self.logZerr:.3f}", *lines])
