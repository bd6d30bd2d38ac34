"""Times OpenBLAS for main.go: reads an operation and an order on each line, and prints the seconds taken."""

import functools
import sys
import time

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_info


@functools.cache
def matrices(n: int) -> list[NDArray[np.float64]]:
    """Two positive definite matrices and room for a result, in Fortran's order so that SciPy copies none."""
    noise = np.random.default_rng(1).random((n, n))
    return [np.array(noise + noise.T + 2 * n * np.eye(n), order="F") for _ in range(3)]


def seconds(operation: str, n: int) -> float:
    a, b, out = matrices(n)
    out[:] = a
    start = time.perf_counter()
    if operation == "product":
        result = blas.dgemm(1.0, a, b, c=out, overwrite_c=True)
    else:
        result, status = lapack.dpotrf(out, lower=operation == "lower", clean=False, overwrite_a=True)
        assert status == 0
    elapsed = time.perf_counter() - start
    assert np.shares_memory(result, out)
    return elapsed


libraries = {f"{found['internal_api']} {found['version']}" for found in threadpool_info() if found["user_api"] == "blas"}
print(", ".join(sorted(libraries)), flush=True)
for line in sys.stdin:
    operation, order = line.split()
    # The two triangles differ in speed, and the quicker is the one to match.
    variants = ["lower", "upper"] if operation == "Cholesky" else [operation]
    print(min(seconds(variant, int(order)) for variant in variants), flush=True)
