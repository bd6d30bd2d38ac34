"""The reference problems for samplers that run in Python, as in internal/problems."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LogLike = Callable[[Sequence[float]], float]


@dataclass(frozen=True)
class Problem:
    """A likelihood with a uniform prior on a box."""

    low: list[float]
    high: list[float]
    log_like: LogLike


def log_normal(x: float, mean: float, sd: float) -> float:
    return -0.5 * ((x - mean) / sd) ** 2 - math.log(sd * math.sqrt(2 * math.pi))


def log_add(a: float, b: float) -> float:
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


def eggbox(v: Sequence[float]) -> float:
    return (2 + math.cos(v[0] / 2) * math.cos(v[1] / 2)) ** 5


def shells(v: Sequence[float]) -> float:
    left, right = (math.hypot(v[0] + center, *v[1:]) for center in (-3.5, 3.5))
    return log_add(log_normal(left, 2, 0.1), log_normal(right, 2, 0.1))


def gauss(v: Sequence[float]) -> float:
    total, previous = log_normal(v[0], 0, 1), v[0]
    for i in range(1, len(v)):
        scale = 10 ** (-i / (len(v) - 1))
        total += log_normal(v[i], 0.9 * previous * scale, math.sqrt(0.19) * scale)
        previous = v[i] / scale
    return total


def bent(v: Sequence[float]) -> float:
    scales = [10 ** (-i / (len(v) - 1)) for i in range(len(v))]
    return gauss([x + 0.2 * scales[i] * ((v[i - 1] / scales[i - 1]) ** 2 - 1) if i % 2 else x for i, x in enumerate(v)])


def rosenbrock(v: Sequence[float]) -> float:
    return -sum(100 * (y - x * x) ** 2 + (1 - x) ** 2 for x, y in zip(v, v[1:], strict=False))


def rastrigin(v: Sequence[float]) -> float:
    return -sum(10 + x * x - 10 * math.cos(2 * math.pi * x) for x in v)


def loggamma(v: Sequence[float]) -> float:
    def skewed(x: float, location: float) -> float:
        return 30 * (x - location) - math.exp(30 * (x - location)) + math.log(30)

    def normal(x: float, location: float) -> float:
        return log_normal(x, location, 1 / 30)

    total = sum(log_add(f(x, 1 / 3), f(x, 2 / 3)) - math.log(2) for f, x in ((skewed, v[0]), (normal, v[1])))
    return total + sum((skewed if 2 * i < len(v) + 2 else normal)(v[i], 2 / 3) for i in range(2, len(v)))


def funnel(v: Sequence[float]) -> float:
    return log_normal(v[0], 0, 1) + sum(log_normal(x, 0, math.exp(v[0] / 2)) for x in v[1:])


# DESI DR2 (arXiv:2503.14738): z, DM/rd and its sd, DH/rd and its sd, and their correlation.
DESI = np.array(
    [
        [0.510, 13.588, 0.168, 21.863, 0.429, -0.452],
        [0.706, 17.351, 0.180, 19.455, 0.334, -0.395],
        [0.934, 21.576, 0.162, 17.641, 0.201, -0.347],
        [1.321, 27.601, 0.325, 14.176, 0.225, -0.398],
        [1.484, 30.512, 0.764, 12.817, 0.518, -0.494],
        [2.330, 38.989, 0.532, 8.632, 0.101, -0.431],
    ]
).T
REDSHIFTS = np.append(DESI[0], 0.295)
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


def desi(v: Sequence[float]) -> float:
    def radial(z: np.ndarray) -> np.ndarray:
        return np.asarray(2997.92458 / v[1] / np.sqrt(v[0] * (1 + z) ** 3 + 1 - v[0]))

    dh, dm = radial(REDSHIFTS), radial(np.outer(REDSHIFTS, (NODES + 1) / 2)) @ WEIGHTS * REDSHIFTS / 2
    a, b, r = (dm[:-1] - DESI[1]) / DESI[2], (dh[:-1] - DESI[3]) / DESI[4], DESI[5]
    isotropic = (np.cbrt(0.295 * dm[-1] ** 2 * dh[-1]) - 7.942) / 0.076
    return float(-(np.sum((a * a - 2 * r * a * b + b * b) / (1 - r * r)) + isotropic**2) / 2)


def desi_union3_w0wa() -> Problem:
    """Evolving dark energy, from the data in NESTLING_DATA or beside the repository."""
    folder = Path(os.environ.get("NESTLING_DATA", Path(__file__).parents[3] / "shared" / "data"))
    bao = np.genfromtxt(folder / "desi-dr2/desi_gaussian_bao_ALL_GCcomb_mean.txt", dtype=str)
    bao_z, bao_values, kinds = bao[:, 0].astype(float), bao[:, 1].astype(float), bao[:, 2]
    bao_precision = np.linalg.inv(np.loadtxt(folder / "desi-dr2/desi_gaussian_bao_ALL_GCcomb_cov.txt"))
    sn_z, moduli = np.loadtxt(folder / "union3/lcparam_full.txt", usecols=(1, 4), unpack=True)
    sn_precision = np.linalg.inv(np.loadtxt(folder / "union3/mag_covmat.txt")[1:].reshape(len(sn_z), -1))

    def log_like(v: Sequence[float]) -> float:
        matter, hrd, w0, wa, offset = v
        if w0 + wa >= 0:
            return -math.inf

        def slowness(z: np.ndarray) -> np.ndarray:
            dark = (1 + z) ** (3 * (1 + w0 + wa)) * np.exp(-3 * wa * z / (1 + z))
            return np.asarray((matter * (1 + z) ** 3 + (1 - matter) * dark) ** -0.5)

        def distance(z: np.ndarray) -> np.ndarray:
            return np.asarray(slowness(np.outer(z, (NODES + 1) / 2)) @ WEIGHTS * z / 2)

        dh, dm = 2997.92458 / hrd * slowness(bao_z), 2997.92458 / hrd * distance(bao_z)
        a = np.select([kinds == "DH_over_rs", kinds == "DM_over_rs"], [dh, dm], np.cbrt(bao_z * dm**2 * dh)) - bao_values
        b = 5 * np.log10((1 + sn_z) * distance(sn_z) * 299792.458 / 70) + 25 + offset - moduli
        return float(-(a @ bao_precision @ a + b @ sn_precision @ b) / 2)

    return Problem([0.01, 10, -3, -3, -1], [0.99, 1000, 1, 2, 1], log_like)


FAMILIES: dict[str, tuple[float, float, LogLike]] = {
    "eggbox": (0, 10 * math.pi, eggbox),
    "shells": (-6, 6, shells),
    "gauss": (-10, 10, gauss),
    "rosenbrock": (-5, 5, rosenbrock),
    "rastrigin": (-5.12, 5.12, rastrigin),
    "loggamma": (0, 1, loggamma),
    "funnel": (-10, 10, funnel),
}


def find(name: str) -> Problem:
    if name == "desi-lcdm":
        return Problem([0.01, 10], [0.99, 1000], desi)
    if name == "desi-union3-w0wa":
        return desi_union3_w0wa()
    family, _, suffix = name.partition("-")
    low, high, log_like = FAMILIES[family]
    dimensions = int(suffix or 2)
    return Problem([low] * dimensions, [high] * dimensions, log_like)
