"""Carries a gradient back through a prior that the worker maps."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ._frames import Array

_STEP = 1e-4  # Of the way to the nearer face of the cube.
_TRIALS = 8


@dataclass
class _Group:
    moved: dict[int, list[int]] = field(default_factory=dict)  # For each coordinate, the values that it moves.
    taken: set[int] = field(default_factory=set)  # All of those values.


class ChainRule:
    """Takes the mapping's slopes by central differences, along all at once of the coordinates that move no value in common.

    Independent priors thus cost two calls of the mapping, and a hierarchy two more for each parent.
    """

    def __init__(self, mapping: Callable[[Array], Array], mapped: list[int], inputs: int):
        self._mapping, self._mapped, self._inputs = mapping, mapped, inputs

    def by_inputs(self, inputs: Array, by_values: Array) -> Array:
        """Turns rows of derivatives by the mapped values into ones by the inputs. They are NaN if the mapping fails."""
        gradients = by_values.copy()
        gradients[:, self._mapped] = np.nan
        with np.errstate(all="ignore"), contextlib.suppress(Exception):
            for group in self._groups:
                columns, above, below = list(group.moved), inputs.copy(), inputs.copy()
                units = inputs[:, columns]
                steps = np.maximum(_STEP * np.minimum(units, 1 - units), np.spacing(units))
                above[:, columns], below[:, columns] = np.minimum(units + steps, np.nextafter(1, 0)), units - steps
                high, low = np.split(self._mapping(np.concatenate([above, below])), 2)
                rises, spans = by_values * (high - low), above - below
                for column, moved in group.moved.items():
                    gradients[:, column] = rises[:, moved].sum(axis=1) / spans[:, column]
        return gradients

    @functools.cached_property
    def _groups(self) -> list[_Group]:
        points = np.random.default_rng(1).uniform(0.01, 0.99, (_TRIALS, self._inputs))
        values = self._mapping(points.copy())
        groups: list[_Group] = []
        for column in self._mapped:
            others = points.copy()
            others[:, column] = 1 - points[:, column]
            changed = self._mapping(others) != values
            # If the values that it moves differ from place to place, as under a sort, it may move any.
            moved = np.flatnonzero(changed[0]).tolist() if (changed == changed[0]).all() else self._mapped
            if (group := next((group for group in groups if group.taken.isdisjoint(moved)), None)) is None:
                groups.append(group := _Group())
            group.moved[column] = moved
            group.taken.update(moved)
        return groups
