"""Writes reference.json beside this file: scikit-learn's decision values, and SciPy's depths."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import chi2, norm
from sklearn.svm import SVC

random = np.random.default_rng(1)
fits = []
for count, dimensions, noise, penalty, gamma in [
    (80, 2, 0, 1e7, 1),
    (200, 2, 0.5, 3, 0.5),
    (150, 5, 0, 1e4, 0.2),
    (30, 1, 1, 0.01, 2),
]:
    points = random.normal(size=(count + 20, dimensions)).round(2)
    labels = ((points**2).sum(axis=1) + noise * random.normal(size=len(points)) < dimensions)[:count]
    classifier = SVC(C=penalty, gamma=gamma, tol=1e-8).fit(points[:count], labels)
    fits.append(
        {
            "settings": {"c": penalty, "gamma": gamma},
            "points": points[:count].tolist(),
            "labels": labels.tolist(),
            "probes": points[count:].tolist(),
            "decisions": classifier.decision_function(points[count:]).round(6).tolist(),
        }
    )
depths = [
    {"d": d, "sigmas": sigmas, "depth": chi2.isf(2 * norm.sf(sigmas), d) / 2}
    for d in (1, 2, 5, 24, 100, 1000)
    for sigmas in (0.5, 1, 5, 20, 37)
]
Path(__file__).with_name("reference.json").write_text(json.dumps({"fits": fits, "depths": depths}, separators=(",", ":")) + "\n")
