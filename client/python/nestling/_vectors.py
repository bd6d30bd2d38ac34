"""A vector is a run of scalar parameters, theta_0, theta_1 and so on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._frames import Array

# For each name as the user declared it, its column, or the columns of its elements.
Places = dict[str, int | slice]


def elements(entry: Mapping[str, Any]) -> list[str]:
    """The scalar parameters of a run file's entry."""
    name, shape = entry["name"], entry.get("shape")
    return [name] if shape is None else [f"{name}_{i}" for i in range(shape)]


def places_of(names: Sequence[str], vectors: Iterable[str] | None = None) -> Places:
    """Gathers the elements of the given vectors, or of all that the names suggest."""
    places: Places = {}
    vectors = {name[:-2] for name in names if name.endswith("_0")} - set(names) if vectors is None else set(vectors)
    for column, name in enumerate(names):
        vector, _, index = name.rpartition("_")
        so_far = places.get(vector, slice(column, column))
        if vector in vectors and isinstance(so_far, slice) and so_far.stop == column and index == str(column - so_far.start):
            places[vector] = slice(so_far.start, column + 1)
        else:
            places[name] = column
    return places


def joined(pieces: Iterable[Any], rows: tuple[int, ...]) -> Array:
    """Puts numbers and vectors side by side, for one point or for rows of them."""
    return np.concatenate([np.reshape(np.asarray(piece, float), (*rows, -1)) for piece in pieces], axis=-1)
