"""Sums, reweighting, chains, constraints and quick parameters."""

import functools
import math

import cobaya
import numpy as np
import pytest

import nestling

BOX = {"x": (-5, 5), "y": (-5, 5)}
SAME = {"seed": 1, "parallel": 256, "progress": False}


def normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2) / 2 - math.log(sd * math.sqrt(2 * math.pi))


def first(x, y):
    return normal(x, 0, 0.5) + normal(y, 1, 0.3)


def has_evidence(result, truth):
    assert result.status == "converged"
    assert result.log_evidence == pytest.approx(truth, abs=4 * result.log_evidence_error)


def test_a_new_term_is_reweighted():
    old = nestling.run(first, BOX, workers=0, **SAME)
    second = nestling.Term(lambda x: (normal(x[0], 0.2, 1), 2 * x[0]), ["x", "twice"])
    new = nestling.run({"first": first, "second": second}, BOX, derived="twice", reweight=old, workers=1, **SAME)
    has_evidence(new, normal(0.2, 0, math.hypot(0.5, 1)) - math.log(100))
    assert new.summary["verification"]["calls"] == 0
    assert new.mean["twice"] == pytest.approx(2 * new.mean["x"])
    np.testing.assert_allclose(new["chi2_first"] + new["chi2_second"], -2 * new.log_likelihoods, atol=1e-6)


def test_an_emulator_is_a_term():
    old = nestling.run(first, BOX, method="gp", workers=0, seed=1, parallel=1, progress=False)
    with pytest.warns(nestling.ResultWarning, match="saved emulator"):
        new = nestling.run({"old": old.emulator, "new": lambda z: normal(z, 0, 1)}, {**BOX, "z": (-5, 5)}, workers=1, **SAME)
    assert new.summary["posterior"] == "emulated"
    assert new.log_evidence == pytest.approx(-math.log(1000), abs=4 * math.hypot(old.log_evidence_error, new.log_evidence_error))


def test_a_constraint_is_shown_by_compare():
    cut = nestling.run(first, BOX, constraints=["x > 0"], workers=0, **SAME)
    has_evidence(cut, -math.log(100))
    assert nestling.compare(nestling.run(first, BOX, workers=0, **SAME), cut)[1].prior["allowed_fraction"] == pytest.approx(
        0.5, abs=0.004
    )


def test_the_cache_answers_quick_changes():
    @functools.lru_cache(maxsize=1)
    def slow(x):
        return normal(x, 0, 0.5)

    result = nestling.run(lambda x, y: slow(x) + normal(y, x, 0.3), BOX, quick="y", workers=0, **SAME)
    has_evidence(result, -math.log(100))
    assert slow.cache_info().misses == pytest.approx(result.summary["slow_calls"], abs=5)
    assert result.summary["slow_calls"] < result.calls / 3


def test_a_cobaya_chain_gets_its_evidence_and_its_speeds_count(tmp_path):
    slow_calls = []
    info = {
        "params": {name: {"prior": list(ends), "ref": 0, "proposal": 0.3} for name, ends in BOX.items()},
        "likelihood": {
            "slow": {"external": lambda x: slow_calls.append(x) or normal(x, 0, 0.5), "speed": 1},
            "quick": {"external": lambda x, y: normal(y, x, 0.3), "speed": 100},
        },
    }
    mcmc = {"seed": 1, "max_samples": 1500, "measure_speeds": False, "oversample_power": 0}
    cobaya.run({**info, "sampler": {"mcmc": mcmc}, "output": str(tmp_path / "old")})
    slow_calls.clear()
    settings = {"start_from": str(tmp_path / "old")}
    result = cobaya.run({**info, "sampler": {"nestling": {**SAME, "settings": settings}}})[1].products()["result"]
    has_evidence(result, -math.log(100))
    assert len(slow_calls) < min(4000, result.calls / 5)
