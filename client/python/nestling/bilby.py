"""A bilby sampler: ``bilby.run_sampler(..., sampler="nestling")``."""

import contextlib
import math
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from bilby.core.prior import Constraint
from bilby.core.sampler.base_sampler import NestedSampler
from bilby.core.utils import logger, random

from . import _mpi
from ._dropin import run_job
from ._frames import Array
from ._likelihood import Likelihood
from ._priors import make_space
from ._run import Job, warn_about

_SETTINGS = ("method", "seed", "target", "max_calls", "verify", "multinest", "gp", "cost", "timeout", "on_failure")
_FLAGS = ("parallel", "max_time")
# Draws for the share of the prior that meets the constraints: the hits that give it to 0.3%, and the most to try.
_ENOUGH_HITS, _MOST_DRAWS, _DRAWS_AT_ONCE = 100_000, 10_000_000, 100_000


class Nestling(NestedSampler):  # type: ignore[misc]
    """Takes a run file's settings as keywords, with ``nlive``, ``dlogz``, ``npool`` and ``resume`` as bilby spells them."""

    sampler_name = "nestling"
    sampling_seed_key = "seed"
    default_kwargs = {
        **dict.fromkeys([*_SETTINGS, *_FLAGS, "settings", "nlive", "dlogz", "threads_per_worker"]),
        "resume": True,
        "progress": True,
    }

    def _translate_kwargs(self, kwargs: dict[str, Any]) -> None:
        super()._translate_kwargs(kwargs)
        for alias in self.npoints_equiv_kwargs:
            if alias in kwargs:
                kwargs.setdefault("nlive", kwargs.pop(alias))
        for alias in self.npool_equiv_kwargs:
            self._npool: int | None = kwargs.pop(alias, self._npool)

    def _time_likelihood(self, n_evaluations: int = 100) -> float:
        """A hundred calls may be more than a whole run by emulation needs."""
        return math.nan

    def _check_cached_result(self, result_class: Any = None) -> None:
        """The store gives a finished run back, and unlike the result file it notices other priors or data."""
        self.cached_result = None

    def run_sampler(self) -> Any:
        try:
            with _interruptible():
                return self._sample()
        except _Signalled as interruption:  # The run has been saved on the way here.
            self._log_interruption(signum=interruption.args[0])
            sys.exit(self.exit_code)

    def _sample(self) -> Any:
        keys, world = list(self.search_parameter_keys), _mpi.world()
        periodic = [key for key in keys if self.priors[key].boundary == "periodic"]
        labels = {key: label.strip("$") for key in keys if _is_formula(label := self.priors[key].latex_label)}
        space = make_space(keys, self._transform, periodic=periodic, labels=labels)
        settings = {name: self.kwargs[name] for name in (*_SETTINGS, *_FLAGS) if self.kwargs[name] is not None}
        settings.update(self.kwargs["settings"] or {})
        if self.kwargs["nlive"] is not None:
            settings["multinest"] = {"live_points": self.kwargs["nlive"], **settings.get("multinest", {})}
        if self.kwargs["dlogz"] is not None:
            settings["multinest"] = {"tolerance": math.expm1(self.kwargs["dlogz"]), **settings.get("multinest", {})}
        job = Job(space, Likelihood(self._log_like, space), settings, Path(self.outdir, f"nestling_{self.label}"))
        job.progress, job.threads_per_worker = self.kwargs["progress"], self.kwargs["threads_per_worker"]
        job.workers = self.npool if self.npool and self.npool > 1 else 0
        job.model = self._model()
        found = run_job(job, world, self.kwargs["resume"], "pass resume=False to start afresh", warn_about)

        with _seeded(found.summary["seed"]):
            share = self._allowed_share() if world is None or world.rank == 0 else (0.0, 0.0)
        log_share, share_error = share if world is None else world.bcast(share)
        if math.isfinite(log_share):
            with _seeded(found.summary["seed"]):  # Bilby keeps this estimate for the posterior's log_prior.
                self.priors.normalize_constraint_factor(tuple(keys))
        result, rows = self.result, found.resample()
        result.samples, result.log_likelihood_evaluations = found.samples[rows], found.log_likelihoods[rows]
        result.log_evidence = found.log_evidence - log_share
        result.log_evidence_err = math.hypot(found.log_evidence_error, share_error)
        result.information_gain = found.summary["information_gain"] + log_share
        result.num_likelihood_evaluations = found.calls
        weighted = pandas.DataFrame(found.samples, columns=keys)
        result.nested_samples = weighted.assign(weights=found.weights, log_likelihood=found.log_likelihoods)
        result.meta_data = {**(result.meta_data or {}), "nestling": {"status": found.status, "log_allowed_share": log_share}}
        if world is not None and world.rank > 0:
            # Bilby goes on to save on every rank, and they would write over each other.
            result.__class__ = _unsaved(type(result))
        return result

    def _model(self) -> Any:
        """The likelihood and the priors, without the random point at which bilby has tried them."""
        fields = {name: value for name, value in vars(self.likelihood).items() if name.lstrip("_") != "parameters"}
        priors = {key: repr(prior) for key, prior in self.priors.items()}
        return type(self.likelihood), fields, priors, self.priors.conversion_function, self.use_ratio

    def _transform(self, unit_cube: Array) -> Array:
        return np.hstack(self.prior_transform(unit_cube))

    def _log_like(self, point: Array, /) -> Any:
        return self.log_likelihood(point)

    def _allowed_share(self) -> tuple[float, float]:
        """The log of the share of the prior that meets the constraints, and its error. Bilby normalises within them."""
        if not any(isinstance(prior, Constraint) for prior in self.priors.values()):
            return 0.0, 0.0
        hits = draws = 0
        while hits < _ENOUGH_HITS and draws < _MOST_DRAWS:
            sample = self.priors.sample_subset(self.search_parameter_keys, size=_DRAWS_AT_ONCE)
            hits += int(np.count_nonzero(np.broadcast_to(self.priors.evaluate_constraints(sample), _DRAWS_AT_ONCE)))
            draws += _DRAWS_AT_ONCE
        if hits == 0:
            logger.warning(f"None of {draws} draws from the prior met its constraints, so the evidence cannot be normalised")
            return math.nan, math.nan
        return math.log(hits / draws), math.sqrt(1 / hits - 1 / draws)


class _Signalled(KeyboardInterrupt):
    """Bilby's own handler raises SystemExit, which inside the likelihood would count as a failed call."""


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Takes the signals on which bilby's samplers save and exit. Only the main thread can."""

    def interrupt(number: int, _: object) -> None:
        raise _Signalled(number)

    with contextlib.ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
                handlers.callback(signal.signal, number, signal.signal(number, interrupt) or signal.SIG_DFL)
        yield


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Lends bilby another generator. Seeding its own would make the script's later draws the same after every run."""
    own, random.Generator.rng = random.Generator.rng, np.random.default_rng(seed)
    try:
        yield
    finally:
        random.Generator.rng = own


def _is_formula(label: Any) -> bool:
    return isinstance(label, str) and label.count("$") == 2 and label[0] == label[-1] == "$" and label.isprintable()


def _unsaved(result_class: type) -> type:
    def save_to_file(*_: Any, **__: Any) -> None:
        """Rank 0 writes the file."""

    return type(result_class.__name__, (result_class,), {"save_to_file": save_to_file})
