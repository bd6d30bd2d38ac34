"""A Cobaya sampler: ``sampler: {nestling: }``."""

import contextlib
import importlib
import itertools
import math
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from cobaya import mpi
from cobaya.collection import SampleCollection
from cobaya.log import LoggedError
from cobaya.model import get_model
from cobaya.sampler import Sampler
from cobaya.tools import find_with_regexp
from cobaya.yaml import yaml_dump_file

from . import _owned
from ._dropin import run_job
from ._errors import InputError
from ._frames import Array
from ._likelihood import Likelihood
from ._priors import make_space
from ._result import Mode, Result
from ._run import Job

_SETTINGS = ("method", "seed", "target", "max_calls", "verify", "multinest", "gp", "cost", "timeout", "on_failure", "parallel")
# A component that declares no speed is taken to be quick, in seconds. A smaller ratio than this does not repay blocks.
_UNKNOWN_COST, _LEAST_RATIO = 1e-3, 4


class Nestling(Sampler):  # type: ignore[misc]
    """Evidence and posterior by nestling. The options are those of a run file."""

    sampler_type: str = "nested"
    supports_periodic_params = True

    method: str | None = None
    seed: int | None = None
    target: dict[str, Any] | None = None
    max_calls: float | None = None
    verify: bool | None = None
    multinest: dict[str, Any] | None = None
    gp: dict[str, Any] | None = None
    cost: float | str | None = None
    timeout: float | str | None = None
    on_failure: str | None = None
    parallel: int | None = None
    max_time: float | str | None = None
    settings: dict[str, Any] | None = None  # Any other key of a run file.
    workers: int = 0
    threads_per_worker: int | None = None
    progress: bool = True

    _at_resume_prefer_new = [
        *Sampler._at_resume_prefer_new,
        *("target", "max_calls", "verify", "timeout", "on_failure", "parallel", "max_time"),
        *("workers", "threads_per_worker", "progress"),
    ]

    def run(self) -> None:
        model, parameterization = self.model, self.model.parameterization
        labels, infos = parameterization.labels(), parameterization.sampled_params_info()
        quick, cost_ratio = self._blocks()
        params = {
            name: {
                "prior": prior,
                "periodic": bool(infos[name].get("periodic")),
                "quick": name in quick,
                **self._guess(infos[name]),
            }
            for name, prior in zip(model.prior.params, model.prior.pdf, strict=True)
        }
        # The terms travel as derived values, so that the chain can have Cobaya's columns.
        terms = [f"minuslogprior__{name}" for name in model.prior] + [f"chi2__{name}" for name in model.likelihood]
        derived = list(parameterization.derived_params())
        names = _distinct([*params, *derived, *terms])
        own = {new: labels[old] for new, old in zip(names, [*params, *derived], strict=False) if labels.get(old)}
        space = make_space(dict(zip(names, params.values(), strict=False)), derived=names[len(params) :], labels=own)
        settings = {name: value for name in (*_SETTINGS, "max_time") if (value := getattr(self, name)) is not None}
        settings.update({"cost_ratio": cost_ratio} if quick else {}, **self.settings or {})
        likelihood = Likelihood(_Integrand(model, self.packages_path), space)
        job = Job(space, likelihood, settings, self._folder(self.output), self.progress, self.workers, self.threads_per_worker)
        job.model = _blocks_of(model), _components(model)
        world = mpi.get_mpi_comm() if mpi.more_than_one_process() else None
        remedy = "use force: True to start afresh"
        try:
            self.result: Result = run_job(job, world, self.output.is_resuming(), remedy, self._write, self._paths())
        except InputError as error:
            raise LoggedError(self.log, "%s", error) from None
        self.logZ, self.logZstd = self.result.log_evidence, self.result.log_evidence_error

    def _blocks(self) -> tuple[set[str], float]:
        """Cuts the parameters in two where the cost of changing one jumps most.

        The costs are the components' declared speeds, since timings would make a run depend on its machine.
        """
        costs = {
            name: sum(1 / speed if (speed := part.get_speed()) > 0 else _UNKNOWN_COST for part in parts)
            for name, parts in self.model.sampled_dependence.items()
            if parts
        }
        levels = sorted(set(costs.values()))
        ratio, cheap = max(((high / low, low) for low, high in itertools.pairwise(levels)), default=(1.0, 0.0))
        return ({name for name, cost in costs.items() if cost <= cheap} if ratio >= _LEAST_RATIO else set()), ratio

    @staticmethod
    def _guess(info: dict[str, Any]) -> dict[str, float]:
        """Passes on where to look first, if Cobaya's ref names a center."""
        ref = info.get("ref")
        center = ref.get("loc") if isinstance(ref, dict) and ref.get("dist") == "norm" else ref
        width = info.get("proposal") or (ref.get("scale") if isinstance(ref, dict) else None)
        if not isinstance(center, int | float):
            return {}
        return {"ref": center, "proposal": width} if isinstance(width, int | float) else {"ref": center}

    def _paths(self) -> list[str]:
        """The chain and the evidence, and then any other chains, which Cobaya's readers would mix with this one."""
        if not self.output:
            return []
        root = os.path.join(self.output.folder, self.output.prefix)
        chains = find_with_regexp(self.output.collection_regexp(name=None), self.output.folder)
        return list(dict.fromkeys(map(os.path.abspath, [root + ".1.txt", root + ".logZ", *chains])))

    def _write(self, result: Result) -> None:
        if self.output and len(result.weights) > 0:
            with tempfile.TemporaryDirectory(prefix="nestling-") as drafts:
                chain, evidence = Path(drafts, "chain.txt"), Path(drafts, "evidence.yaml")
                self._collect(result, chain).out_update()
                figures = {"logZ": result.log_evidence, "logZstd": result.log_evidence_error, "status": result.status}
                yaml_dump_file(str(evidence), figures)
                _owned.put(result.folder, dict(zip(self._paths(), (chain, evidence), strict=False)))
        self.log.info("%s", f"{result.status}: ln Z = {result.log_evidence:.3f} ± {result.log_evidence_error:.3f}")
        if result.status != "converged":
            self.log.warning("%s", "\n".join([f"The run's status is {result.status}.", *result.warnings]))

    def _collect(self, part: Result | Mode, file: Path | None = None) -> Any:
        model = self.model
        written = {"output": self.output, "file_name": str(file)} if file else {}
        collection = SampleCollection(model, **written, name="1", sample_type="nested", cache_size=max(1, len(part.weights)))
        cuts = np.cumsum([model.prior.d(), len(model.parameterization.derived_params()), len(list(model.prior))])
        for row, weight in zip(part.samples, part.weights, strict=True):
            point, derived, minus_log_priors, chi2 = np.split(row, cuts)
            collection.add(point, weight=weight, derived=derived, logpriors=-minus_log_priors, loglikes=-chi2 / 2)
        return collection

    def samples(self, combined: bool = False, skip_samples: float = 0, to_getdist: bool = False) -> Any:
        """The weighted samples. Every rank has them all, and none is burn-in."""
        return self._convert(self.result, to_getdist)

    def _convert(self, part: Result | Mode, to_getdist: bool) -> Any:
        collection = self._collect(part)
        return collection.to_getdist(model=self.model) if to_getdist else collection

    def products(self, combined: bool = False, skip_samples: float = 0, to_getdist: bool = False) -> dict[str, Any]:
        """What Cobaya's PolyChord gives, and nestling's own result."""
        clusters = {
            number: {"sample": self._convert(mode, to_getdist), "logZ": mode.log_evidence, "logZstd": mode.log_evidence_error}
            for number, mode in enumerate(self.result.modes, 1)
        }
        sample = self.samples(to_getdist=to_getdist)
        return {"sample": sample, "logZ": self.logZ, "logZstd": self.logZstd, "clusters": clusters, "result": self.result}

    @staticmethod
    def _folder(output: Any) -> Path | None:
        return Path(output.folder, output.prefix + "_nestling") if output else None

    @classmethod
    def output_files_regexps(cls, output: Any, info: Any = None, minimal: bool = False) -> list[tuple[Any, str | None]]:
        """With minimal, what shows an earlier run. Otherwise what Cobaya is to delete: nothing, as it cannot tell whose it is."""
        earlier = [(re.compile(r"run\.db$"), str(cls._folder(output))), (output.collection_regexp(name=None), None)]
        return earlier if minimal else []


def _distinct(names: list[str]) -> list[str]:
    """Cobaya allows names that a run file does not."""
    found: list[str] = []
    for name in (re.sub(r"[\s*?]", "_", name)[:120] for name in names):
        while name in found or name in ("prior", "ref", "proposal", "latex", "renames"):
            name += "_"
        found.append(name)
    return found


class _Integrand:
    """The posterior over the one-dimensional priors, which the unit cube already stands for.

    Theory codes cannot be pickled, so another process builds its own model from the input.
    """

    def __init__(self, model: Any, packages_path: str | None) -> None:
        self._model, self._packages_path = model, packages_path

    def __reduce__(self) -> tuple[Any, ...]:
        # The input's own stop_at_error is in none of these blocks.
        strict = [name for name, part in _components(self._model).items() if part.stop_at_error]
        return _rebuild, (_blocks_of(self._model), self._packages_path, strict)

    def __call__(self, point: Array, /) -> Any:
        with _errors_raised(self._model):
            at = self._model.logposterior(point)
        if at.logpost == -math.inf:
            return -math.inf
        # The sum of the terms keeps digits that subtracting the first would lose.
        return sum(at.logpriors[1:]) + sum(at.loglikes), [*at.derived, *np.negative(at.logpriors), *np.multiply(at.loglikes, -2)]


def _rebuild(info: dict[str, Any], packages_path: str | None, strict: list[str]) -> _Integrand:
    # Cobaya looks for a class's files beside its module, which a class that was sent by value has not imported.
    for kind in ("theory", "likelihood"):
        for options in (info.get(kind) or {}).values():
            if isinstance(given := (options or {}).get("external"), type) and given.__module__ not in sys.modules:
                importlib.import_module(given.__module__)
    model = get_model(info, packages_path=packages_path)
    for name, part in _components(model).items():
        part.stop_at_error = name in strict
    return _Integrand(model, packages_path)


def _blocks_of(model: Any) -> dict[str, Any]:
    return {key: block for key, block in model.info().items() if key in ("params", "prior", "likelihood", "theory")}


def _components(model: Any) -> dict[str, Any]:
    return {f"{kind} {name}": part for kind in ("theory", "likelihood") for name, part in getattr(model, kind).items()}


@contextlib.contextmanager
def _errors_raised(model: Any) -> Iterator[None]:
    """Raises the exception that Cobaya would turn into a likelihood of zero.

    Setting stop_at_error would not do: CAMB and CLASS then raise for the points that they otherwise reject on purpose.
    """
    errors: list[Exception] = []

    def watched(calculate: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            try:
                return calculate(*arguments, **keywords)
            except Exception as error:
                errors.append(error)
                raise

        return call

    with contextlib.ExitStack() as undo:
        for part in _components(model).values():
            if "calculate" in vars(part):
                undo.callback(setattr, part, "calculate", part.calculate)
            else:
                undo.callback(delattr, part, "calculate")
            part.calculate = watched(part.calculate)
        yield
    if errors:
        raise errors[0]
