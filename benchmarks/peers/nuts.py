"""Count the gradient calls and the seconds that nestling and NumPyro's NUTS take to reach the same ESS.

    python benchmarks/peers/nuts.py [--seeds N] [--ess N ...]

The model is posteriordb's radon_variable_intercept: 85 counties' intercepts and 4 other parameters. It needs Go or
NESTLING_BINARY, the nestling package, and posteriordb/data.json in the data folder (see radon).
Both samplers call one JAX function, in double precision.

NUTS runs in the centered and the non-centered form, as one chain with the default adaptation, so that it warms up only
once. It stops when the least bulk ESS of the 89 parameters reaches the target, and those checks are not timed.
Its calls are its leapfrog steps, with the warm-up's. nestling's ESS is that of its weights, and it also finds ln Z.
Each figure is a median over the seeds. The command fails if a run does not converge or the posteriors differ.
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import problems
from arviz_stats.base import array_stats
from numpyro import distributions
from numpyro.infer.reparam import LocScaleReparam
from scipy import stats

import nestling

numpyro.enable_x64()

DATA = Path(os.environ.get("NESTLING_DATA") or problems.ROOT.parent / "shared" / "data", "posteriordb", "data.json")
COUNTIES, WARM_UP, BLOCK = 85, 1000, 100  # NUTS is compiled for a block of transitions.
BATCH = (128, COUNTIES + 4)  # JAX would compile anew for each shape, so nestling's batches are cut or padded to one.
NAMES = ["alpha", "beta", "sigma_y", "mu", "sigma_alpha"]  # The likelihood takes the first three, as one array.
MOST_ERRORS = 5  # By chance, about one mean or sd in a million differs by more.

LogLike = Callable[[jax.Array], jax.Array]


class Clock:
    """Adds up the wall and CPU time of its with blocks. The CPU time includes that of the children that have ended."""

    seconds = cpu = 0.0

    def __enter__(self) -> None:
        self.seconds -= time.perf_counter()
        self.cpu -= sum(os.times()[:4])

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter()
        self.cpu += sum(os.times()[:4])


@dataclass
class Run:
    calls: int
    ess: float
    sampling: Clock
    compiling: Clock
    samples: np.ndarray
    weights: np.ndarray


def radon() -> LogLike:
    """Under "radon" and "data", the file has sums over the homes of posteriordb's radon_mn.

    With x the floor and y the log radon, they are n, x and y for each county, and xx, xy and yy for all.
    """
    sums = {name: np.array(value, float) for name, value in json.loads(DATA.read_text())["radon"]["data"].items()}

    def log_like(point: jax.Array) -> jax.Array:
        alpha, beta, sigma = point[:COUNTIES], point[COUNTIES], point[COUNTIES + 1]
        squares = alpha @ (sums["n"] * alpha + 2 * beta * sums["x"] - 2 * sums["y"])
        squares += sums["yy"] + beta * (beta * sums["xx"] - 2 * sums["xy"])
        return jnp.asarray(-(squares / sigma**2 + sums["n"].sum() * jnp.log(2 * np.pi * sigma**2)) / 2)

    return log_like


def run_nestling(log_like: LogLike, seed: int, ess: int) -> Run:
    sampling, compiling, calls = Clock(), Clock(), 0
    with compiling:
        compiled = jax.jit(jax.vmap(jax.value_and_grad(log_like))).lower(np.empty(BATCH)).compile()

    def with_gradient(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal calls
        calls += len(points)
        parts = [compiled(np.resize(points[first:], BATCH)) for first in range(0, len(points), BATCH[0])]
        values, gradients = (np.concatenate(part)[: len(points)] for part in zip(*parts, strict=True))
        return values, gradients

    params = {
        "alpha": {"shape": COUNTIES, "prior": stats.norm("mu", "sigma_alpha")},
        "beta": stats.norm(0, 10),
        "sigma_y": stats.halfnorm(),
        "mu": stats.norm(0, 10),
        "sigma_alpha": stats.halfnorm(),
    }
    settings: dict[str, Any] = {"cost": "10ms", "target": {"ess": ess}, "seed": seed, "workers": 0, "progress": False}
    with sampling:
        result = nestling.run(with_gradient, params, gradient=True, vectorized=True, **settings)
    if result.status != "converged":
        sys.exit(f"With seed {seed}, nestling ended {result.status}.")
    samples = np.column_stack([result[name] for name in NAMES])
    return Run(calls, result.ess, sampling, compiling, samples, result.weights)


def run_nuts(log_like: LogLike, seed: int, ess: int, centered: bool) -> Run:
    def model() -> None:
        beta, mu = (numpyro.sample(name, distributions.Normal(0, 10)) for name in ("beta", "mu"))
        sigma_y, sigma_alpha = (numpyro.sample(name, distributions.HalfNormal(1)) for name in ("sigma_y", "sigma_alpha"))
        with numpyro.plate("counties", COUNTIES):
            alpha = numpyro.sample("alpha", distributions.Normal(mu, sigma_alpha))
        numpyro.factor("homes", log_like(jnp.hstack([alpha, beta, sigma_y])))

    kernel = numpyro.infer.NUTS(model if centered else numpyro.handlers.reparam(model, {"alpha": LocScaleReparam(0)}))

    # NumPyro's own loop compiles again whenever a chain is extended.
    def transition(state: Any, _: None) -> tuple[Any, tuple[jax.Array, jax.Array]]:
        state = kernel.sample(state, (), {})
        values = kernel.postprocess_fn((), {})(state.z)
        return state, (jnp.hstack([values[name] for name in NAMES]), state.num_steps)

    sampling, compiling, key = Clock(), Clock(), jax.random.key(seed)
    with compiling:
        start = jax.jit(lambda key: kernel.init(key, WARM_UP)).lower(key).compile()
    with sampling:
        state = start(key)
        state.i.block_until_ready()
    with compiling:
        advance = jax.jit(lambda state: jax.lax.scan(transition, state, length=BLOCK)).lower(state).compile()
    blocks, calls, reached, more = [], 0, 0.0, WARM_UP + ess / 2
    while reached < ess:
        with sampling:
            for _ in range(math.ceil(more / BLOCK)):
                state, (block, steps) = advance(state)
                blocks.append(np.asarray(block))
                calls += int(np.asarray(steps).sum())
        draws = np.concatenate(blocks)[WARM_UP:]
        reached = float(array_stats.ess(draws.T[:, None], chain_axis=1, draw_axis=2, method="bulk").min())
        # It aims short of the target, so as not to be charged for going past it.
        more = len(draws) * min(1, max(0.01, 0.7 * (ess / reached - 1)))
    weights = np.full(len(draws), 1 / len(draws))
    return Run(calls, reached, sampling, compiling, draws, weights)


def moments(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """The means and the variances, and the squares of their errors, as if every parameter had the run's ESS."""
    mean = run.weights @ run.samples
    squares = (run.samples - mean) ** 2
    variance = run.weights @ squares
    return np.array([mean, variance]), np.array([variance, run.weights @ (squares - variance) ** 2]) / run.ess


def differences(ours: Run, theirs: Run) -> list[float]:
    """The largest difference of a mean in sds, of an sd as a share of it, and of either in errors."""
    (a, a_error), (b, b_error) = moments(ours), moments(theirs)
    apart = [(a[0] - b[0]) / np.sqrt(b[1]), np.sqrt(a[1] / b[1]) - 1, (a - b) / np.sqrt(a_error + b_error)]
    return [float(np.abs(values).max()) for values in apart]


def row(sampler: str, target: int, runs: list[Run]) -> str:
    figures = [
        (run.ess, run.calls, run.sampling.seconds + run.compiling.seconds, run.sampling.seconds, run.sampling.cpu) for run in runs
    ]
    ess, calls, seconds, without, cpu = map(statistics.median, zip(*figures, strict=True))
    spread = f"{min(run.calls for run in runs):,} to {max(run.calls for run in runs):,}"
    return f"| {sampler} | {target:,} | {ess:,.0f} | {calls:,.0f} | {spread} | {seconds:.1f} | {without:.1f} | {cpu:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    parser.add_argument("--ess", type=int, nargs="+", default=[2_000, 20_000], help="the targets")
    options = parser.parse_args()
    if options.seeds < 1 or min(options.ess) < BLOCK:
        parser.error(f"give at least one seed, and an ESS of at least {BLOCK}")
    if not DATA.exists():
        print(f"Skipped: there is no {DATA}. Set NESTLING_DATA to the folder that holds posteriordb/.")
        return
    if "NESTLING_BINARY" not in os.environ:
        os.environ["NESTLING_BINARY"] = problems.build("./cmd/nestling")
    log_like, seeds, apart = radon(), range(1, options.seeds + 1), []

    def afresh(sampler: Callable[..., Run], *settings: object) -> list[Run]:
        runs = []
        for seed in seeds:
            jax.clear_caches()  # type: ignore[no-untyped-call]
            runs.append(sampler(log_like, seed, *settings))
        return runs

    print(f"NumPyro {numpyro.__version__}, JAX {jax.__version__}\n")
    print("| Sampler | Target | ESS | Gradient calls | Their range | Seconds | Without compiling | CPU, without compiling |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for target in options.ess:
        ours = afresh(run_nestling, target)
        print(row("nestling", target, ours), flush=True)
        for form, centered in {"centered": True, "non-centered": False}.items():
            theirs = afresh(run_nuts, target, centered)
            print(row(f"NUTS, {form}", target, theirs), flush=True)
            apart += [(target, differences(*pair)) for pair in zip(ours, theirs, strict=True)]
    print()
    for target in options.ess:
        means, sds, errors = np.max([found for ess, found in apart if ess == target], axis=0)
        print(f"At {target:,}, means differ by at most {means:.3f} sd, sds by {sds:.1%}, and either by {errors:.1f} errors.")
    if not all(found[2] <= MOST_ERRORS for _, found in apart):
        sys.exit(f"The posteriors differ by more than {MOST_ERRORS} errors.")


if __name__ == "__main__":
    main()
