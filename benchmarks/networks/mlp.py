"""Fits scikit-learn's MLP with Adam and with L-BFGS, and prints the better as JSON.

Usage: mlp.py TRAINING.npy VALIDATION.npy HIDDEN. The last column is the target.
"""

import json
import sys
import time
import warnings
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SETTINGS: dict[str, dict[str, Any]] = {"default": {}, "patient": {"max_iter": 2000, "tol": 1e-8, "n_iter_no_change": 100}}


def fit(solver: str, settings: str) -> dict[str, Any]:
    """The layers, the activation and the whitening are nestling's."""
    training, validation, hidden = np.load(sys.argv[1]), np.load(sys.argv[2]), json.loads(sys.argv[3])
    mlp = MLPRegressor(hidden_layer_sizes=hidden, activation="tanh", solver=solver, random_state=1, **SETTINGS[settings])
    model = TransformedTargetRegressor(make_pipeline(StandardScaler(), PCA(whiten=True), mlp), transformer=StandardScaler())
    start = time.process_time()
    model.fit(training[:, :-1], training[:, -1])
    seconds = time.process_time() - start
    rms = np.sqrt(np.mean((model.predict(validation[:, :-1]) - validation[:, -1]) ** 2))
    return {"solver": solver, "settings": settings, "rms": rms, "seconds": seconds}


warnings.simplefilter("ignore")
fit("lbfgs", "default")  # The first fit loads libraries.
print(json.dumps([min((fit(solver, name) for solver in ("adam", "lbfgs")), key=lambda f: f["rms"]) for name in SETTINGS]))
