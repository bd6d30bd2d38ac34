"""Run `auto` beside dynesty's slice sampler, in many dimensions.

    python benchmarks/peers/slices.py [--sample rslice] [--seed N] [PROBLEM...]

It needs Go, and dynesty from PyPI. `rslice` is the slice sampler that dynesty picks by itself here.
"""

import argparse

import dynesty
import numpy as np
import problems
from single import Single


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["gauss-32", "loggamma-30"])
    parser.add_argument("--sample", default="rslice", choices=["slice", "rslice"])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"| Problem | nestling: ln Z − truth | calls | dynesty {dynesty.__version__}, `{options.sample}` | calls | Ratio |")
    print("|---|---|--:|---|--:|--:|")
    with Single() as single:
        for name in options.problems:
            ours, problem = single.run(name, seed=options.seed, parallel=16), problems.find(name)
            low, width = np.array(problem.low), np.subtract(problem.high, problem.low)
            peer = dynesty.NestedSampler(
                lambda x, problem=problem: problem.log_like(x.tolist()),
                lambda u, low=low, width=width: low + u * width,
                len(low),
                sample=options.sample,
                rstate=np.random.default_rng(options.seed),
            )
            peer.run_nested(print_progress=False)
            miss, error = peer.results.logz[-1] - ours["truth"], peer.results.logzerr[-1]
            print(
                f"| `{name}` | {ours['log_evidence'] - ours['truth']:+.3f} ± {ours['error']:.3f} | {ours['calls']:,} "
                f"| {miss:+.2f} ± {error:.2f} | {peer.ncall:,} | {peer.ncall / ours['calls']:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
