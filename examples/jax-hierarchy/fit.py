"""Counts of events at eight sites, whose log rates scatter by tau around mu."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import poisson
from numpy.typing import NDArray
from scipy import stats

import nestling

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]

SITES, BATCH = 8, 128
rng = np.random.RandomState(1)
days = rng.randint(5, 30, SITES)
counts = rng.poisson(days * np.exp(rng.normal(1.0, 0.5, SITES)))


@jax.jit
@jax.vmap
@jax.value_and_grad
def with_gradient(log_rate: jax.Array) -> jax.Array:
    return poisson.logpmf(counts, days * jnp.exp(log_rate)).sum()


def loglike(log_rate: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    # JAX compiles anew for each size of batch, so the rows are cut or repeated to one size.
    rows = len(log_rate)
    parts = [with_gradient(np.resize(log_rate[first:], (BATCH, SITES))) for first in range(0, rows, BATCH)]
    values, gradients = zip(*parts, strict=True)
    return np.concatenate(values)[:rows], np.concatenate(gradients)[:rows]


params = {"mu": stats.norm(0, 2), "tau": stats.halfnorm(0, 1), "log_rate": {"shape": SITES, "prior": stats.norm("mu", "tau")}}

if __name__ == "__main__":
    print(nestling.run(loglike, params, vectorized=True, gradient=True, workers=0, out="fit.out"))
