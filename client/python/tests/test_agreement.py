"""Workers compute the caller's own likelihood, or the run stops."""

import decimal
import functools
import itertools
import json
import math
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from support import BOX, BOX_EVIDENCE, SAME, address_of, check, check_evidence, gaussian, python

import nestling
from nestling._agreement import Call, Referee, Selection
from nestling._frames import Answer, Request
from nestling._likelihood import Likelihood

PACKAGE = """
width, options, _offset = 1, {"shift": 0}, 0
def set_offset(value):
    global _offset
    _offset = value
def shape(x): return x @ x
def loglike(x): return -shape(x / width) / 2 + options["shift"] + _offset
def peak(x): return -x @ x / 2 + (_offset if x @ x < 4 else 0)
"""


@pytest.fixture
def package(folder, monkeypatch):
    """Unlike a single file, a package is imported afresh by each worker."""
    Path("physics").mkdir()
    Path("physics/__init__.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(folder)
    import physics

    yield physics
    del sys.modules["physics"]


def test_jax_keeps_its_double_precision():
    Path("script.py").write_text(
        "import jax, numpy as np, nestling\njax.config.update('jax_enable_x64', True)\n"
        "epoch = jax.numpy.array([2459000.4])\ncore = jax.jit(lambda t: -(((t - epoch) / 0.01) ** 2).sum() / 2)\n"
        "r = nestling.run(lambda t: float(core(t)), [(2459000, 2459001)], workers=1, seed=1, parallel=64)\n"
        "print(r.log_evidence, r.log_evidence_error)"
    )
    check_evidence(*map(float, python("script.py").split()), math.log(0.01 * math.sqrt(2 * math.pi)))


def test_what_a_script_assigns_in_a_package_is_carried_over(package):
    Path("script.py").write_text(
        "import warnings, mpmath, nestling, physics\nphysics.width = 2\nphysics.options['shift'] = 3\n"
        "physics.shape = lambda x: 4 * x @ x\nmpmath.mp.prec = 100\nwarnings.simplefilter('error', UserWarning)\n"
        "def loglike(x):\n  import mpmath\n  try:\n    warnings.warn('x')\n  except UserWarning:\n"
        "    return physics.loglike(x) + mpmath.mp.prec\n"
        f"r = nestling.run(loglike, {BOX}, workers=1, seed=1, parallel=64)\nprint(r.log_evidence, r.log_evidence_error)"
    )
    check_evidence(*map(float, python("script.py").split()), BOX_EVIDENCE + 103)


def test_a_worker_imports_only_what_it_uses_and_late_imports_are_changed_too(package):
    Path("script.py").write_text(
        "import mpmath, nestling, physics as p\np.options['shift'] = 3\n"
        "def loglike(x):\n  import physics, sys\n  return physics.loglike(x), 'mpmath' in sys.modules\n"
        f"r = nestling.run(loglike, {BOX}, derived='loaded', workers=1, seed=1, parallel=64)\n"
        "assert not r['loaded'].any()\nprint(r.log_evidence, r.log_evidence_error)"
    )
    check_evidence(*map(float, python("script.py").split()), BOX_EVIDENCE + 3)


@pytest.mark.parametrize("threads", [False, True])
def test_the_state_of_the_thread_is_carried_over(threads):
    def loglike(x):
        try:
            np.sqrt(x[0])
        except FloatingPointError:
            return -math.inf
        return gaussian(x) + decimal.getcontext().prec

    with ThreadPoolExecutor(1) as executor, np.errstate(invalid="raise"), decimal.localcontext(decimal.Context(5)):
        result = nestling.run(loglike, BOX, workers=1, executor=executor if threads else None, **SAME)
    check(result, BOX_EVIDENCE - math.log(2) + 5)


@pytest.mark.parametrize("way", ["workers", "timeout", "terms", "executor", "serve", "peak", "derived"])
def test_a_difference_stops_the_run(way, package, binary):
    package.set_offset(0.5)
    loglike, options = package.loglike, {"workers": 1, "out": "out", **SAME}
    with ProcessPoolExecutor(1, get_context("spawn")) as executor, pytest.raises(nestling.InputError, match="another likelihood"):
        match way:
            case "workers":
                nestling.run(loglike, BOX, **options)
            case "timeout":
                nestling.run(loglike, BOX, timeout="10m", **options)
            case "terms":
                nestling.run({"a": gaussian, "b": loglike}, BOX, **options)
            case "executor":
                nestling.run(loglike, BOX, executor=executor, **options)
            case "peak":
                nestling.run(package.peak, BOX, **options)
            case "derived":
                nestling.run(lambda x: (gaussian(x), loglike(0 * x)), BOX, derived="d", **options)
            case "serve":
                Path("run.yaml").write_text("likelihood: {pool: p}\nparams: {x: [0, 1]}")
                command = [binary, "run", "run.yaml", "--out=out", "--listen=127.0.0.1:0"]
                with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
                    try:
                        nestling.serve(loglike, server=address_of(run.stdout), pool="p")
                    finally:
                        run.terminate()
    assert not Path("out/result.json").exists() or json.loads(Path("out/result.json").read_text())["status"] == "cancelled"


def test_ranks_that_differ_from_the_first_stop_the_run():
    Path("script.py").write_text(
        "import nestling\nfrom mpi4py import MPI\nwidth = 1 if MPI.COMM_WORLD.rank else 2\n"
        f"try:\n  nestling.run(lambda x: -x @ x / width, {BOX}, mpi=True)\nexcept nestling.InputError as error:\n  print(error)"
    )
    assert python("script.py", ranks=True).count("another likelihood") == 3


def test_a_noisy_likelihood_is_accepted():
    random = np.random.default_rng(1)
    check(nestling.run(lambda x: gaussian(x) + random.normal(-0.005, 0.1), BOX, workers=1, **SAME), BOX_EVIDENCE)


def noises(random):
    yield lambda x: random.normal()
    yield functools.lru_cache(lambda x: random.normal())
    yield lambda x: random.standard_cauchy()
    yield lambda x: float(random.random() < 0.05)
    yield lambda x: -math.inf if random.random() < 0.1 else 0.0
    yield lambda x: 1 / (random.random() > 0.1)


def test_no_kind_of_noise_is_taken_for_a_difference():
    random = np.random.default_rng(1)
    for here, there in zip(noises(random), noises(random), strict=True):
        own, other = (Likelihood(lambda x, noise=noise: noise(x[0]), None) for noise in (here, there))
        referee = Referee(own, "")
        for point in random.random((300, 1, 1)):
            request = Request(0, ["x"], 0, point)
            referee.compare([Call.of(request, other.answer(request))], other.answer)


def test_slow_calls_are_seldom_repeated():
    selection, request = Selection(), Request(0, ["x"], 0, np.zeros((1, 1)))
    answers = (Answer({"seconds": 60, "errors": []}, np.array([float(i)])) for i in range(500))
    repeats = list(itertools.accumulate(len(selection.add(request, answer)[1]) for answer in answers))
    assert repeats[0] == repeats[62] == 1 and repeats[-1] == 2
