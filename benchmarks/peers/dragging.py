"""Count the slow calls of nestling and of Cobaya's mcmc with dragging, at a cost ratio of 100.

    python benchmarks/peers/dragging.py [--seed N] [--steps N]

The problem is bent-27, with the first six parameters slow. It needs Go, and cobaya from PyPI. Cobaya starts
at the peak with the true covariance. Its ESS is that of its worst slow parameter, by GetDist.
"""

import argparse
from typing import Any

import cobaya
import numpy as np
import problems
import runs

DIMENSIONS, SLOW, COST_RATIO = 27, 6, 100


def run_cobaya(covariance: np.ndarray, seed: int, steps: int) -> tuple[int, float]:
    names = [f"x{i}" for i in range(DIMENSIONS)]
    slow, slow_calls, problem = names[:SLOW], 0, problems.Problem(f"bent-{DIMENSIONS}")

    def theory(**_: float) -> float:
        nonlocal slow_calls
        slow_calls += 1
        return 0.0

    def data(**values: float) -> float:
        return problem.log_like([values[name] for name in names])

    info: dict[str, Any] = {
        "params": {name: {"prior": {"min": -10, "max": 10}, "ref": 0} for name in names},
        "likelihood": {
            "theory": {"external": theory, "input_params": slow, "speed": 1},
            "data": {"external": data, "input_params": names, "speed": COST_RATIO},
        },
        "sampler": {
            "mcmc": {
                **{"drag": True, "measure_speeds": False, "learn_proposal": False, "Rminus1_stop": 0},
                **{"covmat": covariance, "covmat_params": names, "max_samples": steps, "seed": seed},
            }
        },
        "debug": 40,
    }
    samples = cobaya.run(info)[1].samples(to_getdist=True)
    return slow_calls, min(samples.getEffectiveSamples(samples.index[name]) for name in slow)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=10_000, help="Cobaya's accepted steps")
    options = parser.parse_args()
    ours = runs.nestling(f"bent-{DIMENSIONS}", seed=options.seed, slow=SLOW)
    print("| Sampler | ln Z − truth | Slow calls | ESS | Slow calls for that of nestling |\n|---|---|--:|--:|--:|")
    print(f"| nestling | {runs.miss(ours)} | {ours['slow_calls']:,} | {ours['ess']:,.0f} | {ours['slow_calls']:,} |", flush=True)
    calls, ess = run_cobaya(np.reshape(ours["covariance"], (DIMENSIONS, DIMENSIONS)), options.seed, options.steps)
    print(f"| Cobaya {cobaya.__version__} | none | {calls:,} | {ess:,.0f} | {calls * ours['ess'] / ess:,.0f} |")


if __name__ == "__main__":
    main()
