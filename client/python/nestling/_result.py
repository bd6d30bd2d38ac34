"""What a run has found, and its conversions."""

import functools
import json
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import _binary, _owned
from ._emulator import Emulator
from ._errors import InputError, NestlingError
from ._frames import Array
from ._vectors import places_of

# The chain files carry the best fit as a row of next to no weight.
_NO_WEIGHT = 2e-98
_LISTED, _LISTED_MODES = 50, 20  # The most parameters and modes that a result prints.
_LINE_WIDTH = 100


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _figures(summary: dict[str, Any], key: str) -> dict[str, float]:
    return {parameter["name"]: _number(parameter[key]) for parameter in summary["parameters"]}


def _weighty(table: Array) -> Array:
    return table[table[:, 0] > _NO_WEIGHT]


def _unpack_tables(packed: Array, columns: int) -> list[Array]:
    """The whole posterior, and then the modes, unless one has it all. A row of zeros ends each."""
    rows = packed.reshape(-1, columns)
    return [_weighty(table) for table in np.split(rows, np.flatnonzero(rows[:, 0] == 0)[:-1])]


def _read_tables(folder: Path, columns: int) -> list[Array]:
    """The same tables, from MultiNest's files."""
    if columns == 2:
        return [np.empty((0, 2))]
    whole = (folder / "multinest" / "chain.txt").read_text()
    modes = (folder / "multinest" / "chainpost_separate.dat").read_text().split("\n\n")[1:]
    texts = [whole] if modes == [whole] else [whole, *modes]
    return [_weighty(np.loadtxt(text.splitlines(), ndmin=2)) if text.strip() else np.empty((0, columns)) for text in texts]


@dataclass(frozen=True, eq=False)
class Mode:
    """One separate peak of the posterior. Its weights sum to one."""

    log_evidence: float
    log_evidence_error: float
    probability: float
    mean: dict[str, float]
    sd: dict[str, float]
    samples: Array = field(repr=False)
    weights: Array = field(repr=False)
    log_likelihoods: Array = field(repr=False)


class _Keeper:
    """A temporary folder lasts as long as anything holds this."""


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # Not in a fork.
        shutil.rmtree(folder, ignore_errors=True)


class Result:
    """The outcome of a run. Look at ``status`` first.

    Attributes:
        status: ``converged``, ``unverified``, ``out_of_calls`` or ``cancelled``; in a callback, ``running``.
        log_evidence_error: NaN while an unconverged estimate is too rough to have one.
        names: The sampled parameters, then the derived ones.
        samples: Weighted posterior samples: a row each, and a column for each name.
        weights: Their weights, which sum to one.
        modes: The separate peaks, by falling evidence.
        summary: The whole of ``result.json``.
    """

    def __init__(self, summary: dict[str, Any], folder: Path, temporary: bool = False, packed: Array | None = None) -> None:
        self._keeper = _Keeper()
        self._temporary = temporary
        if temporary:
            weakref.finalize(self._keeper, _remove, folder, os.getpid())
        self.summary, self._folder = summary, folder
        self.status: str = summary["status"]
        self.log_evidence = _number(summary["log_evidence"])
        self.log_evidence_error = _number(summary["log_evidence_error"])
        self.ess = _number(summary["ess"])
        self.calls: int = summary["calls"]
        self.failed_calls: int = summary["failed_calls"]
        self.failures: list[dict[str, Any]] = summary["failures"]
        self.warnings: list[str] = summary["warnings"]
        self.mean, self.sd, self.best_fit = (_figures(summary, key) for key in ("mean", "sd", "best_fit"))
        self.names = list(self.mean)
        self._places = places_of(self.names, [entry["vector"] for entry in summary["config"]["params"] if "vector" in entry])

        columns = 2 + len(self.names)
        whole, *of_modes = _read_tables(folder, columns) if packed is None else _unpack_tables(packed, columns)
        self.weights: Array = whole[:, 0]
        self.log_likelihoods: Array = whole[:, 1] / -2
        self.samples: Array = whole[:, 2:]
        self.modes = []
        for mode, table in zip(summary["modes"], of_modes or [whole.copy()], strict=False):
            evidence, error, share = (_number(mode[key]) for key in ("log_evidence", "log_evidence_error", "probability"))
            mean, sd = _figures(mode, "mean"), _figures(mode, "sd")
            self.modes.append(Mode(evidence, error, share, mean, sd, table[:, 2:], table[:, 0], table[:, 1] / -2))

    @property
    def folder(self) -> Path:
        """Where the output files are. A temporary folder gets its chains and plots when it is first asked for."""
        if self._temporary and len(self.weights) and not (self._folder / "table.tex").exists() and self._has_store():
            _owned.complete(self._folder)
        return self._folder

    def _has_store(self) -> bool:
        return (self._folder / "run.db").exists()

    def __getitem__(self, name: str) -> Array:
        """The weighted samples of one parameter. A vector has a column for each element."""
        return self.samples[:, self.names.index(name) if name in self.names else self._places[name]]

    def __repr__(self) -> str:
        evidence = quoted_evidence(self.log_evidence, self.log_evidence_error)
        lines = [f"{self.status}: ln Z = {evidence}, from {self.calls:,} calls"]
        lines += [f"  {name} = {_rounded(self.mean[name], self.sd[name])}" for name in self.names[:_LISTED]]
        if len(self.names) > _LISTED:
            lines.append(f"  and {len(self.names) - _LISTED} more, in .mean and .sd")
        if self.summary["posterior"] == "emulated":
            lines.append("The posterior is the emulator's.")
        if self.summary.get("exchangeable"):
            lines.append("Components that can be swapped are in one order; ln Z counts all orders.")
        if len(self.modes) > 1:
            lines += self._mode_lines()
        return "\n".join(lines + self.warnings)

    def _mode_lines(self) -> list[str]:
        separating = self.summary.get("separating_parameters", [])
        names = list(dict.fromkeys([*separating, *self.names]))
        lines = [f"{len(self.modes)} modes" + (", with the parameters that separate them first:" if separating else ":")]
        for number, mode in enumerate(self.modes[:_LISTED_MODES], 1):
            evidence = quoted_evidence(mode.log_evidence, mode.log_evidence_error)
            lines.append(f"  {number}: share {mode.probability:.3g}, ln Z = {evidence}")
            for name in names[:_LISTED]:
                value = f"{name} = {_rounded(mode.mean[name], mode.sd[name])}"
                lines[-1] += ","
                if len(lines[-1]) + len(value) + 2 > _LINE_WIDTH:
                    lines.append("    ")
                lines[-1] += f" {value}"
        if len(names) > _LISTED:
            lines.append(f"  and {len(names) - _LISTED} more parameters of each, in .modes")
        if len(self.modes) > _LISTED_MODES:
            lines.append(f"  and {len(self.modes) - _LISTED_MODES} more modes, in .modes")
        return lines

    def resample(self, size: int | None = None, seed: int = 0) -> "np.ndarray[Any, np.dtype[np.intp]]":
        """Picks rows of ``samples`` in proportion to their weights, in random order; by default ``ess`` of them."""
        self._need_samples()
        size = max(1, round(1 / float(self.weights @ self.weights))) if size is None else size
        generator, cumulative = np.random.default_rng(seed), self.weights.cumsum()
        # Evenly spaced draws add less noise than independent ones.
        draws = (np.arange(size) + generator.random()) / size * cumulative[-1]
        return generator.permutation(np.searchsorted(cumulative[:-1], draws, side="right"))

    @functools.cached_property
    def equal_weight_samples(self) -> Array:
        return self.samples.take(self.resample(), axis=0)

    @functools.cached_property
    def emulator(self) -> Emulator | None:
        """The likelihood as the run has learned it, or None if its method learns none."""
        path = self._folder / "emulator.nestling"
        return Emulator(path, self.summary["config"]["params"], self._keeper) if path.exists() else None

    def corner(self, params: Iterable[str] | None = None) -> "Plot":
        """The corner plot of some or all parameters. A notebook shows it, and ``savefig`` writes it."""
        self._need_samples()
        names = [params] if isinstance(params, str) else list(params or [])
        if unknown := [name for name in names if name not in self.names and name not in self._places]:
            raise InputError(f"there is no parameter {unknown[0]!r}; the run has {', '.join(self.names)}")
        return Plot(self, names)

    def to_pandas(self, equal_weights: bool = False) -> Any:
        """A DataFrame of the parameters, ``log_likelihood`` and, unless they are equal, ``weight``."""
        import pandas

        frame = pandas.DataFrame(self.samples, columns=self.names)
        for name, values in {
            "log_likelihood": self.log_likelihoods,
            **({} if equal_weights else {"weight": self.weights}),
        }.items():
            while name in frame:
                name += "_"
            frame[name] = values
        return frame.iloc[self.resample()].reset_index(drop=True) if equal_weights else frame

    def to_getdist(self) -> Any:
        """GetDist's MCSamples, with labels and ranges."""
        import getdist

        self._need_samples()
        return getdist.loadMCSamples(str(self.folder / "getdist" / "chain"), no_cache=True)

    def to_anesthetic(self, nested: bool = True) -> Any:
        """The exploration's NestedSamples. With ``nested=False``, or if there are none, the headline samples."""
        import anesthetic

        self._need_samples()
        explored = nested and (self.folder / "multinest" / "chaindead-birth.txt").exists()
        return anesthetic.read_chains(str(self.folder / ("multinest" if explored else "getdist") / "chain"))

    def to_arviz(self) -> Any:
        """The equally weighted samples as one ArviZ chain, with the evidence among its attributes."""
        import arviz

        posterior = {name: self.equal_weight_samples[np.newaxis, :, place] for name, place in self._places.items()}
        old = arviz.__version__.startswith("0.")
        data = arviz.from_dict(posterior=posterior) if old else arviz.from_dict({"posterior": posterior})
        data.posterior.attrs.update(log_evidence=self.log_evidence, log_evidence_error=self.log_evidence_error)
        return data

    def _need_samples(self) -> None:
        if len(self.weights) == 0:
            raise NestlingError(f"the run is {self.status}, and has no posterior samples yet")


def quoted_evidence(value: float, error: float) -> str:
    return f"{value:.1f} (error unknown)" if math.isfinite(value) and math.isnan(error) else _rounded(value, error)


def _rounded(value: float, error: float) -> str:
    decimals = max(0, 1 - math.floor(math.log10(error))) if 0 < error < math.inf else 0
    if 0 < error < 1e9 and decimals < 16:
        return f"{round(value, decimals) + 0.0:.{decimals}f} ± {error:.{decimals}f}"  # Adding zero drops the sign of -0.0.
    return f"{value:.6g} ± {error:.2g}"


@dataclass(frozen=True, repr=False)
class Plot:
    """A corner plot, drawn when it is shown or saved."""

    _result: Result
    _names: list[str]

    def savefig(self, path: str | os.PathLike[str]) -> None:
        """Writes a .png, .pdf or .svg file."""
        folder = self._result._folder
        if self._result._temporary and self._result._has_store():
            drawn = folder / f"saved{Path(path).suffix}"
            self._draw(drawn)
            _owned.save(drawn, os.fspath(path))
        elif self._result._has_store():
            self._draw(path)
        elif not self._names and Path(path).suffix.lower() == ".png":
            _owned.put(folder, {os.fspath(path): folder / "corner.png"})
        else:
            raise NestlingError("the run's store is with its service, so only the whole plot is here, as a .png")

    def _draw(self, path: str | os.PathLike[str]) -> None:
        _binary.call("plot", str(self._result._folder), f"--out={os.fspath(path)}", *_binary.list_flags("params", self._names))

    def _repr_png_(self) -> bytes:
        if not self._names and (drawn := self._result._folder / "corner.png").exists():
            return drawn.read_bytes()
        with tempfile.TemporaryDirectory() as scratch:
            self.savefig(Path(scratch, "corner.png"))
            return Path(scratch, "corner.png").read_bytes()


def load(folder: str | os.PathLike[str]) -> Result:
    """Reads the output folder of a run that has ended, however it was made."""
    path = Path(folder).expanduser().absolute()
    if not (path / "result.json").exists():
        raise InputError(f"{path} has no result.json; name a run's output folder, and resume the run if it was stopped")
    summary = json.loads((path / "result.json").read_bytes())
    if summary["parameters"] and not (path / "multinest").exists():
        raise InputError(f"the run in {path} was stopped before it wrote any samples; resume it")
    return Result(summary, path)
