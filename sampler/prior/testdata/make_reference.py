"""Print reference.json: scipy's quantiles, log densities and supports."""

import json
import math
from typing import Any

from scipy import stats  # type: ignore[import-untyped]

PRIORS: list[tuple[str, dict[str, Any]]] = [
    ("uniform", {"loc": -2, "scale": 7}),
    ("norm", {"loc": 100, "scale": 5}),
    ("halfnorm", {"loc": 1, "scale": 2}),
    ("lognorm", {"s": 1.5, "scale": 3}),
    ("loguniform", {"a": 1e-12, "b": 1e4}),
    ("loguniform", {"a": 1, "b": 10, "loc": 2, "scale": 3}),
    ("expon", {"scale": 4}),
    ("cauchy", {"loc": 1, "scale": 0.5}),
    ("randint", {"low": -3, "high": 10, "loc": 1}),
    ("gamma", {"a": 0.5, "scale": 2}),
    ("gamma", {"a": 7}),
    ("gamma", {"a": 5000, "loc": -1}),
    ("beta", {"a": 0.5, "b": 3}),
    ("beta", {"a": 8, "b": 4, "scale": 10}),
    ("beta", {"a": 2, "b": 3000}),
    ("beta", {"a": 900, "b": 700}),
    ("truncnorm", {"a": -1, "b": 2, "loc": 3, "scale": 2}),
    ("truncnorm", {"a": 0.5, "b": 0.6}),
    ("truncnorm", {"a": 9, "b": 10}),
    ("truncnorm", {"a": 50}),
    ("truncnorm", {"a": -301, "b": -300}),
    ("truncnorm", {"b": 1}),
    ("t", {"df": 3, "loc": 1, "scale": 2.5}),
    ("t", {"df": 0.7}),
    ("t", {"df": 400}),
    ("halfcauchy", {"scale": 5}),
    ("rayleigh", {"scale": 2}),
    ("invgamma", {"a": 5, "scale": 5}),
    ("invgamma", {"a": 0.5}),
    ("powerlaw", {"a": 3, "scale": 100}),
    ("powerlaw", {"a": 0.4, "loc": 1}),
    ("powerlaw", {"alpha": -2.35, "min": 5, "max": 80}),
    ("powerlaw", {"alpha": -1.2, "min": 1, "max": 3}),
    ("powerlaw", {"alpha": 2, "min": 1, "max": 30}),
    ("cosine", {}),
    ("sine", {}),
    ("vonmises", {"kappa": 0.3, "loc": 1}),
    ("vonmises", {"kappa": 4}),
    ("table", {"x": [-1, 0, 2, 3, 6, 7], "pdf": [0, 0, 5, 5, 0, 0]}),
]
QUANTILES = [1e-40, 1e-18, 1e-6, 0.1, 0.4, 0.55, 0.9, 1 - 1e-6, 1 - 2**-50]


def scipy_law(name: str, arguments: dict[str, Any]) -> Any:
    """Some of nestling's families have other names in scipy."""
    if "alpha" in arguments:
        return stats.truncpareto(-1 - arguments["alpha"], arguments["max"] / arguments["min"], scale=arguments["min"])
    if name in ("sine", "cosine"):
        return stats.anglit(loc=math.pi / 2 if name == "sine" else 0, scale=2)
    if name == "table":
        return stats.trapezoid(2 / 6, 3 / 6, scale=6)
    return getattr(stats, "vonmises_line" if name == "vonmises" else name)(**arguments)


rows = []
for name, arguments in PRIORS:
    open_cuts = {"a": -math.inf, "b": math.inf} if name == "truncnorm" else {}
    law = scipy_law(name, open_cuts | arguments)
    log_density = law.logpmf if name == "randint" else law.logpdf
    points = []
    # scipy's own formulas for these have too few digits in the tails.
    for u in QUANTILES[3:-2] if name in ("sine", "cosine", "vonmises", "table") else QUANTILES:
        x = law.ppf(u) if u < 0.5 or name == "randint" else law.isf(1 - u)
        if name == "truncnorm" and u > 0.5:
            # scipy keeps its digits only in the lower tail, so take the mirror image.
            cut = open_cuts | arguments
            x = cut.get("loc", 0) - cut.get("scale", 1) * stats.truncnorm.ppf(1 - u, -cut["b"], -cut["a"])
        inside = 1e-6 <= u <= 0.9
        points.append({"u": u, "x": x} | ({"log": log_density(x)} if inside else {}))
    bounds = [float(b) if math.isfinite(b) else None for b in law.support()]
    row = {"prior": {"dist": name} | arguments, "bounds": bounds, "points": points}
    rows.append(json.dumps(row))
print("[" + ",\n".join(rows) + "]")
