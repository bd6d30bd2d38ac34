"""Small likelihoods on the line protocol. The first argument names one."""

import math
import sys
from collections.abc import Callable


def log_normal(x: float, mean: float, sd: float) -> float:
    return -0.5 * ((x - mean) / sd) ** 2 - math.log(sd * math.sqrt(2 * math.pi))


def one_mode(x: float, y: float) -> list[float]:
    return [log_normal(x, 1, 0.3) + log_normal(y, 2, 0.4), x + y, 1e-120 * x]


def three_modes(x: float, y: float) -> list[float]:
    terms = [
        math.log(share) + log_normal(x, at_x, 0.2) + log_normal(y, at_y, 0.2)
        for share, at_x, at_y in [(0.5, -3, -3), (0.3, 3, -2), (0.2, 0, 3)]
    ]
    peak = max(terms)
    return [peak + math.log(sum(math.exp(term - peak) for term in terms))]


def mostly_excluded(x: float, y: float) -> list[float]:
    square = x * x + y * y
    return [-square / 2, square] if square < 4 else [-math.inf, 0]


def plateaus(x: float, y: float) -> list[float]:
    return [-math.floor(2 * max(abs(x), abs(y)))]


LIKELIHOODS: dict[str, Callable[[float, float], list[float]]] = {
    f.__name__: f for f in (one_mode, three_modes, mostly_excluded, plateaus)
}

if __name__ == "__main__":
    likelihood = LIKELIHOODS[sys.argv[1]]
    for line in sys.stdin:
        print("@lnL", *likelihood(*map(float, line.split())), flush=True)
