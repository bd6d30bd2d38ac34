"""pymultinest.run"""

import ctypes
import inspect
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _mpi
from .._dropin import run_job
from .._errors import InputError
from .._frames import Array
from .._likelihood import Likelihood
from .._priors import Space, make_space
from .._progress import Display
from .._result import Result, quoted_evidence
from .._run import warn_about
from ._files import Layout, paths, remove_leftover
from ._job import MultiNestJob, was_finished, was_removed

_EFFICIENCIES = {"parameter": 0.8, "model": 0.3}
_NO_TOLERANCE = -1e90
_LONGEST_NAME = 255  # In bytes, on every common file system.


def run(
    LogLikelihood: Callable[..., Any],
    Prior: Callable[..., Any] | None,
    n_dims: int,
    n_params: int | None = None,
    n_clustering_params: int | None = None,
    wrapped_params: Sequence[int] | None = None,
    importance_nested_sampling: bool = True,
    multimodal: bool = True,
    const_efficiency_mode: bool = False,
    n_live_points: int = 400,
    evidence_tolerance: float = 0.5,
    sampling_efficiency: float | str = 0.8,
    n_iter_before_update: int = 100,
    null_log_evidence: float = -1e90,
    max_modes: int = 100,
    mode_tolerance: float = _NO_TOLERANCE,
    outputfiles_basename: str | os.PathLike[str] = "chains/1-",
    seed: int = -1,
    verbose: bool = False,
    resume: bool = True,
    context: Any = 0,
    write_output: bool = True,
    log_zero: float = -1e100,
    max_iter: int = 0,
    init_MPI: bool = False,
    dump_callback: Callable[..., Any] | None = None,
    use_MPI: bool = True,
) -> None:
    """Samples, and writes MultiNest's files. docs/from-multinest.md says what each argument does here."""
    n_params = n_dims if n_params is None else n_params
    efficiency: Any = _EFFICIENCIES.get(str(sampling_efficiency), sampling_efficiency)
    root = os.path.expanduser(outputfiles_basename)
    longest = max(len(os.fsencode(os.path.basename(path))) for path in paths(root))
    refusals = {
        "outputfiles_basename": (longest > _LONGEST_NAME, "it makes the files' names too long"),
        "n_dims": (n_dims < 1, "it has to be at least 1"),
        "n_params": (n_params < n_dims, "it cannot be less than n_dims"),
        "n_clustering_params": (n_clustering_params is not None and n_clustering_params < 1, "it has to be at least 1"),
        "wrapped_params": (wrapped_params is not None and len(wrapped_params) < n_dims, "it needs a flag for each dimension"),
        "n_live_points": (n_live_points < 2 * n_dims + 8, f"{n_dims} dimensions need at least {2 * n_dims + 8}"),
        "evidence_tolerance": (not evidence_tolerance > 0, "it has to be above 0"),
        "sampling_efficiency": (isinstance(efficiency, str) or not efficiency > 0, "it has to be above 0"),
        "const_efficiency_mode": (
            const_efficiency_mode and not isinstance(efficiency, str) and efficiency > 1,
            "it needs a sampling_efficiency of at most 1",
        ),
    }
    for name, (refused, reason) in refusals.items():
        if refused:
            raise InputError(f"{name} cannot be honoured: {reason}")

    space, likelihood = _problem(
        LogLikelihood, Prior, n_dims, n_params, [] if wrapped_params is None else wrapped_params, log_zero
    )
    block = {
        "live_points": int(n_live_points),
        "efficiency": efficiency,
        "constant_efficiency": bool(const_efficiency_mode),
        "tolerance": evidence_tolerance,
    }
    settings = {"method": "multinest", "multinest": block, "seed": int(seed) if seed >= 0 else None}
    clustering = n_clustering_params if n_clustering_params is not None and n_clustering_params < n_dims else None

    def finish(result: Result) -> None:
        if len(result.weights):
            job.publish(str(result.folder / "multinest" / "chain"))
        if verbose:
            print(result)
            if job.allowed.count:
                evidence, error = job.allowed.normalize(result.log_evidence, result.log_evidence_error)
                print(f"With the prior normalized above log_zero, as in the files, ln Z = {quoted_evidence(evidence, error)}")
        if result.status != "converged":  # bagpipes, for one, silences every warning.
            Display(True).say(f"do not rely on this ln Z or these samples: the run's status is {result.status}")
        warn_about(result, _in_pymultinest if max_iter > 0 else str)

    with tempfile.TemporaryDirectory(prefix="nestling-") as scratch:
        job = MultiNestJob(
            space,
            likelihood,
            settings,
            Path(root + "nestling" if write_output else scratch),
            bool(verbose),
            workers=0,
            root=root if write_output else None,
            layout=Layout(bool(importance_nested_sampling), bool(multimodal), mode_tolerance, clustering),
            n_dims=n_dims,
            max_iter=int(max_iter),
            dump_callback=dump_callback,
        )
        world, outputs = _mpi.world() if use_MPI else None, paths(root) if write_output else []
        if write_output and (world is None or world.rank == 0):
            remove_leftover(root)
        remedy = f"pass resume=False, or delete {root}resume.dat, to start afresh"
        run_job(job, world, bool(resume) and not was_removed(root), remedy, finish, outputs)


def multinest_complete(outputfiles_basename: str | os.PathLike[str] = "chains/1-") -> bool:
    """Whether a run has come to an end, and its script has then written ``params.json``."""
    root = os.path.expanduser(outputfiles_basename)
    names = [".txt", "post_equal_weights.dat", "stats.dat", "resume.dat", "params.json"]
    return all(os.path.exists(root + name) for name in names) and was_finished(root)


def _in_pymultinest(message: str) -> str:
    """max_iter reaches the binary as a limit on calls."""
    return re.sub(r"The run reached max_calls.*", "The run reached max_iter. Run it again with resume=True to go on.", message)


def _problem(
    log_like: Callable[..., Any],
    prior: Callable[..., Any] | None,
    n_dims: int,
    n_params: int,
    wrapped: Sequence[int],
    log_zero: float,
) -> tuple[Space, Likelihood]:
    """Either function may write to the cube, so the parameters are whatever it holds after both."""
    buffer = np.zeros(n_params)
    cube = buffer.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    try:
        extra = [log_zero] if len(inspect.getfullargspec(log_like).args) - inspect.ismethod(log_like) == 4 else []
        inspect.signature(log_like).bind(cube, n_dims, n_params, *extra)
    except (TypeError, ValueError):
        extra = []

    def transform(unit_cube: Array) -> Array:
        buffer[:n_dims], buffer[n_dims:] = unit_cube, 0
        if prior is not None:
            prior(cube, n_dims, n_params)
        return buffer[:n_dims]

    def evaluate(unit_cube: Array) -> tuple[float, Array]:
        transform(unit_cube)
        value = np.asarray(log_like(cube, n_dims, n_params, *extra)).item()
        return value if value > log_zero else -np.inf, buffer  # As in MultiNest, NaN excludes the point.

    names = [f"p{i + 1}" for i in range(n_params)]
    periodic = [name for name, flag in zip(names[:n_dims], wrapped, strict=False) if flag]
    space = make_space(names[:n_dims], transform, names[n_dims:], periodic)
    if prior is None:  # The likelihood is then likely to apply the prior itself.
        for entry in space.entries[:n_dims]:
            entry["prior"] = {"dist": "worker"}
    return space, Likelihood(evaluate, None, identity=space.identity)
