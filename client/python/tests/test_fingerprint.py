"""A fingerprint is the same in every session, and changes with the code and the data."""

import sys
import threading
from pathlib import Path

import pytest
from support import execute

from nestling._fingerprint import fingerprint

MODEL = """
import dataclasses, functools, logging, numpy as np
from scipy import interpolate, stats
DATA, LOG, RANDOM = {"y": np.array([1.0, 2.0]), "tags": {"a", "b", "c"}}, logging.getLogger("m"), np.random.default_rng()
SPLINE, PRIOR = interpolate.CubicSpline([0, 1, 2], [0, 1, 11]), stats.norm(0, 12)

@functools.lru_cache
def helper(x, k=3):
    return k * x

@dataclasses.dataclass
class Model:
    scale: float
    def __call__(self, x):
        LOG, RANDOM, x in {"p", "q", "r"}
        return self.scale * sum(helper(y - x) + 5 for y in DATA["y"]) + SPLINE(x) + PRIOR.logpdf(x)

def make(c):
    model = Model(6.0)
    return functools.partial(lambda x, d: model(x) + c + d, d=7)

f = make(4)
"""


def of(source):
    variables = {"__name__": __name__ + "_model"}
    module = sys.modules[variables["__name__"]] = type(sys)(variables["__name__"])
    module.__file__ = "model.py"
    try:
        exec(compile(source, "model.py", "exec"), vars(module))
        return fingerprint(module.f)
    finally:
        del sys.modules[module.__name__]


@pytest.mark.parametrize("old", ["2.0]", '"c"', "11]", "12)", "k=3", "+ 5", "(6.0", "d=7", "make(4"])
def test_a_change_shows(old):
    new = old.translate(str.maketrans("c1234567", "z9999999"))
    assert of(MODEL) == of("# A comment.\n" + MODEL) != of(MODEL.replace(old, new))


def test_it_is_the_same_in_another_session():
    Path("model.py").write_text(MODEL)
    script = "import model, nestling._fingerprint as n; print(n.fingerprint(lambda x: model.f(x)))"

    def session(seed):
        return execute("env", f"PYTHONHASHSEED={seed}", sys.executable, "-B", "-c", script)

    before = session(1)
    assert session(2) == before
    Path("model.py").write_text(MODEL.replace("k * x", "k / x"))
    assert session(1) != before


def test_it_ends_and_never_raises():
    class Hostile:
        def __getattribute__(self, name):
            raise RuntimeError(name)

    loop, deep = [], []
    loop.append(loop)
    for _ in range(300_000):
        deep = [deep]
    assert fingerprint(Hostile(), loop, threading.Lock(), 10**5000, "\ud800", deep)
