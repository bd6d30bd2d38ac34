"""The likelihood of a straight line through five points with Gaussian noise."""

import math
import sys

POINTS = [(0, 1.1), (1, 2.8), (2, 5.3), (3, 6.9), (4, 9.2)]

for line in sys.stdin:
    slope, intercept, noise = map(float, line.split())
    chi2 = sum(((y - slope * x - intercept) / noise) ** 2 for x, y in POINTS)
    log_like = -chi2 / 2 - len(POINTS) * math.log(noise * math.sqrt(2 * math.pi))
    print("@lnL", log_like, slope * 5 + intercept, flush=True)
