"""PyMultiNest's interface, on nestling: ``import nestling.pymultinest as pymultinest``."""

import sys

from .analyse import Analyzer
from .plot import PlotMarginal, PlotMarginalModes
from .run import run
from .solve import Solver, solve
from .watch import ProgressPlotter, ProgressPrinter, ProgressWatcher

__all__ = ["Analyzer", "Solver", "install", "run", "solve"]
__all__ += ["PlotMarginal", "PlotMarginalModes", "ProgressPlotter", "ProgressPrinter", "ProgressWatcher"]


def install() -> None:
    """Makes every later ``import pymultinest`` in this process give this package."""
    if sys.modules.get("pymultinest") not in (None, sys.modules[__name__]):
        raise ImportError("PyMultiNest itself has been imported; call install() before importing anything that uses it")
    for part in ("", ".analyse", ".plot", ".run", ".solve", ".watch"):
        sys.modules["pymultinest" + part] = sys.modules[__name__ + part]
