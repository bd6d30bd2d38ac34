"""Times the start of a run, and a run with a 10 ms CPU-bound likelihood on one worker and on two."""

import statistics
import subprocess
import sys
import time
import warnings
from typing import Any

import nestling

# The first call hands the time back in an exception.
FIRST_CALL = """
import time
started = time.time()
import nestling

def loglike(x):
    raise TimeoutError(time.time())

try:
    nestling.run(loglike, {"x": (0, 1), "y": (0, 1)}, on_failure="stop", progress=False)
except TimeoutError as first:
    print(first.args[0] - started)
"""
CALLS = 2000


def busy(x: Any) -> Any:
    end = time.process_time() + 0.01
    while time.process_time() < end:
        sum(range(200))
    return -x @ x / 2


def whole_run(workers: int) -> float:
    started = time.perf_counter()
    nestling.run(busy, {"x": (-10, 10), "y": (-10, 10)}, workers=workers, max_calls=CALLS, seed=1, progress=False)
    return time.perf_counter() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore", nestling.ResultWarning)
    starts = [float(subprocess.check_output([sys.executable, "-c", FIRST_CALL])) for _ in range(9)]
    print(
        f"From import to the first call: {statistics.median(starts):.2f} s (median of {len(starts)}; longest {max(starts):.2f} s)"
    )
    one, two = whole_run(1), whole_run(2)
    print(f"{CALLS} calls of 10 ms: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times as fast")
