"""Model selection, by the binary's compare command."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _binary
from ._errors import ResultWarning
from ._result import Result


@dataclass(frozen=True)
class Model:
    """One model of a comparison. Its Bayes factor is against the first."""

    name: str
    log_evidence: float
    log_evidence_error: float
    log_bayes_factor: float
    log_bayes_factor_error: float
    prior_probability: float
    probability: float
    probability_error: float
    jeffreys: str = ""
    prior: dict[str, Any] | None = None  # The constraints and their allowed fraction, if there are any.


def compare(
    *runs: Result | str | os.PathLike[str],
    prior_odds: Iterable[float] | None = None,
    savage_dickey: Mapping[str, float] | None = None,
    labels: Iterable[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    params: Iterable[str] | None = None,
) -> list[Model]:
    """Weighs models against the first. A run that is unverified or emulated gives a ResultWarning.

    Args:
        runs: Results, or output folders.
        prior_odds: A number for each model. They are even by default.
        savage_dickey: The parameters' values in a model nested in the one run. That model comes first.
        labels: The runs' names. By default they are their folders.
        plot: A .png, .pdf or .svg file for the overlaid corner plot.
        params: The parameters to plot.
    """
    flags = _binary.list_flags("labels", labels or [])
    flags += _binary.list_flags("params", [params] if isinstance(params, str) else params or [])
    flags += _binary.list_flags("savage-dickey", [f"{name}={float(value)!r}" for name, value in (savage_dickey or {}).items()])
    if prior_odds is not None:
        flags.append("--prior-odds=" + ":".join(repr(float(odds)) for odds in prior_odds))
    if plot is not None:
        flags.append(f"--plot={os.path.expanduser(plot)}")
    folders = [os.path.expanduser(run._folder if isinstance(run, Result) else run) for run in runs]
    comparison = json.loads(_binary.call("compare", "--json", *flags, "--", *folders))
    for message in comparison["warnings"]:
        warnings.warn(message, ResultWarning, stacklevel=2)
    return [Model(**model) for model in comparison["models"]]
