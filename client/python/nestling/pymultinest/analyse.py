"""pymultinest.Analyzer"""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from .._frames import Array

_NESTED, _IMPORTANCE = "nested sampling global log-evidence", "nested importance sampling global log-evidence"
# The central masses that PyMultiNest gives these names.
_INTERVALS = {"1sigma": 0.6826, "2sigma": 0.95, "3sigma": 0.9973, "5sigma": 0.9999994}
_EVIDENCE = re.compile(r"(?im)^(.*log-evidence)[ :]+(\S+) +\+/- +(\S+)")
_TABLE = re.compile(r"(?m)^Dim No\..*\n((?: *\d+ .*\n?)+)")


def loadtxt2d(intext: Any) -> Array:
    return np.loadtxt(intext, ndmin=2)


class Analyzer:
    """Reads the files of a run, whether nestling or MultiNest wrote them."""

    def __init__(self, n_params: int, outputfiles_basename: str | os.PathLike[str] = "chains/1-", verbose: bool = True) -> None:
        root = os.fspath(outputfiles_basename)
        self.n_params, self.outputfiles_basename = n_params, root
        self.data_file, self.stats_file = root + ".txt", root + "stats.dat"
        self.post_file, self.equal_weighted_file = root + "post_separate.dat", root + "post_equal_weights.dat"
        if verbose:
            print(f"  reading {self.data_file}")

    def get_data(self) -> Array:
        """Rows of weight, -2 ln L and the parameters."""
        if not hasattr(self, "data"):
            self.data: Array = loadtxt2d(self.data_file)
        return self.data

    def get_equal_weighted_posterior(self) -> Array:
        """Rows of the parameters and ln L."""
        if not hasattr(self, "equal_weighted_posterior"):
            self.equal_weighted_posterior: Array = loadtxt2d(self.equal_weighted_file)
        return self.equal_weighted_posterior

    def get_best_fit(self) -> dict[str, Any]:
        _, chi2, *parameters = self.get_data()[self.get_data()[:, 1].argmin()].tolist()
        return {"log_likelihood": -chi2 / 2, "parameters": parameters}

    def get_mode_stats(self) -> dict[str, Any]:
        """The evidence and each mode's figures. In nestling's files, every global evidence is the verified one."""
        head, *blocks = re.split(r"(?m)^Mode *\d+ *$", Path(self.stats_file).read_text())
        stats = _evidences(head)
        for suffix in ("", " error"):
            stats["global evidence" + suffix] = stats.setdefault(_IMPORTANCE + suffix, stats[_NESTED + suffix])
        stats["modes"] = []
        for index, block in enumerate(blocks or [head] * ("Dim No." in head)):
            moments, best, heaviest = (loadtxt2d(rows.splitlines()).T.tolist() for rows in _TABLE.findall(block))
            mode = {
                "index": index,
                "mean": moments[1],
                "sigma": moments[2],
                "maximum": best[1],
                "maximum a posterior": heaviest[1],
            }
            for key in ("local log-evidence", "strictly local log-evidence"):
                for suffix in ("", " error"):
                    mode[key + suffix] = _evidences(block).get(key + suffix, stats["global evidence" + suffix])
            stats["modes"].append(mode)
        return stats

    def get_stats(self) -> dict[str, Any]:
        """The same, with the quantiles of each parameter as ``marginals``."""
        weights, _, *columns = self.get_data().T
        return {**self.get_mode_stats(), "marginals": [_marginal(column, weights) for column in columns]}


def _evidences(text: str) -> dict[str, Any]:
    found = {}
    for label, value, error in _EVIDENCE.findall(text):
        found[label.lower()], found[label.lower() + " error"] = float(value), float(error)
    return found


def _marginal(values: Array, weights: Array) -> dict[str, Any]:
    order = values.argsort(kind="stable")
    ordered, below = values[order], weights[order].cumsum()

    def quantile(share: float) -> float:
        return float(np.interp(share, below, ordered))

    figures: dict[str, Any] = {name: [quantile((1 - mass) / 2), quantile((1 + mass) / 2)] for name, mass in _INTERVALS.items()}
    figures |= {f"q{percent:02d}%": quantile(percent / 100) for percent in (1, 10, 25, 75, 90, 99)}
    return {"median": quantile(0.5), "sigma": (figures["1sigma"][1] - figures["1sigma"][0]) / 2, **figures}
