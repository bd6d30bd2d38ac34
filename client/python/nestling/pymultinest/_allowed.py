"""Measures the share of the prior above log_zero, over which MultiNest normalizes it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._errors import NestlingError
from .._frames import Array

_FIRST_DRAWS, _LARGEST_BATCH, _MOST_DRAWS = 500, 20_000, 20_000_000
_TARGET = 0.03  # In the logarithm, as for the evidence.


@dataclass
class Allowed:
    """How many of some draws from the whole prior were allowed."""

    count: int = 0
    draws: int = 0

    @property
    def log_fraction(self) -> float:
        return math.log(self.count / self.draws)

    @property
    def error(self) -> float:
        """Of the logarithm. One more excluded draw is assumed, since seeing none does not show that there are none."""
        return math.sqrt((self.draws - self.count + 1) / (self.draws * self.count)) if self.count else math.inf

    def normalize(self, log_evidence: float, error: float) -> tuple[float, float]:
        return log_evidence - self.log_fraction, math.hypot(error, self.error)

    def measure(self, log_likes: Callable[[Array], Array], n_dims: int, seed: int | None, exists: bool) -> None:
        """Draws until the error meets the target. Unless an allowed point is known to exist, one batch has to show it."""
        while self.error > _TARGET and self.draws < _MOST_DRAWS and (exists or self.count or not self.draws):
            size = min(max(_FIRST_DRAWS, self.draws // 4), _LARGEST_BATCH)
            generator = np.random.default_rng(None if seed is None else [seed, self.draws])
            self.count += int((log_likes(generator.random((size, n_dims))) > -np.inf).sum())
            self.draws += size
        if exists and not self.count:
            raise NestlingError(
                f"none of {self.draws:,} draws from the prior is above log_zero, so it cannot be normalized there; "
                "map the cube to the allowed region in the prior's function"
            )
