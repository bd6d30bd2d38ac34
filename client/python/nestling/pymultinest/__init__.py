"""PyMultiNest's interface, on nestling: ``import nestling.pymultinest as pymultinest``."""

from typing import TYPE_CHECKING

from .analyse import Analyzer
from .run import run
from .solve import Solver, solve

__all__ = ["Analyzer", "Solver", "run", "solve"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise AttributeError(
            f"nestling.pymultinest has no {name}; it has {', '.join(__all__)}, and draws a corner plot by itself"
        )
