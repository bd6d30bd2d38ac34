"""Likelihoods that cost next to nothing."""

from typing import Any


def plain(point: Any) -> Any:
    return -point[0]


def vectorized(points: Any) -> Any:
    return -points[:, 0]
