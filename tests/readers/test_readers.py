"""The real GetDist, anesthetic and PyMultiNest get nestling's figures from its files."""

import math

import numpy as np
import pytest
from likelihoods import LIKELIHOODS

anesthetic = pytest.importorskip("anesthetic")
getdist = pytest.importorskip("getdist")
pymultinest = pytest.importorskip("pymultinest")


def same(values):
    return pytest.approx(values, rel=1e-9, abs=0)


def load_getdist(run):
    # A user's habitual burn-in must not cut weighted samples.
    return getdist.loadMCSamples(run.root("getdist"), no_cache=True, settings={"ignore_rows": 0.3})


def analyzer(run):
    return pymultinest.Analyzer(len(run.result["parameters"]), run.root("multinest"), verbose=False)


@pytest.mark.filterwarnings("error")
def test_numpy_loads_every_numeric_file(run):
    paths = [
        path
        for path in run.folder.glob("*/chain*")
        if path.suffix in {".txt", ".dat", ".points"} and path.name != "chainstats.dat"
    ]
    assert len(paths) == 9
    for path in paths:
        assert np.isfinite(np.loadtxt(path)).all(), path


def test_getdist_moments_and_description(run):
    samples = load_getdist(run)
    names = samples.getParamNames()
    assert names.list() == run.column("name")
    assert [p.isDerived for p in names.names] == [p.get("derived", False) for p in run.result["parameters"]]
    assert names.parWithName("x").label == r"\Omega_\mathrm{m}"
    assert (samples.ranges.getLower("x"), samples.ranges.getUpper("x")) == (-5, 5)
    assert samples.sampler == "nested"
    assert list(samples.getMeans()) == same(run.column("mean"))
    assert list(np.sqrt(samples.getVars())) == same(run.column("sd"))


def test_getdist_intervals(run):
    samples = load_getdist(run)
    assert samples.getMargeStats().parWithName("x").limits[0].limitType() == "two tail"
    for index, parameter in enumerate(run.result["parameters"]):
        for level in (68, 95):
            interval = parameter[f"interval_{level}"]
            assert interval["kind"] == "two_sided"
            limits = samples.twoTailLimits(index, level / 100)
            assert list(limits) == same([interval["lower"], interval["upper"]])


def test_getdist_second_column_is_minus_log_posterior(run):
    samples = load_getdist(run)
    log_likes = [LIKELIHOODS[run.problem](x, y)[0] for x, y in samples.samples[:, :2]]
    assert samples.loglikes == pytest.approx(math.log(100) - np.array(log_likes))


def test_anesthetic_rebuilds_the_nested_estimate(run):
    samples = anesthetic.read_chains(run.root("multinest"))
    assert isinstance(samples, anesthetic.NestedSamples)
    record = run.result["nested_sampling"]
    assert len(samples) > record["dead_points"]
    # The points are the same, and only the rules for summing them differ.
    nested = run.result["estimates"]["nested"]
    assert samples.logZ() == pytest.approx(nested["log_evidence"], abs=nested["log_evidence_error"] / 2)
    for parameter in run.result["parameters"]:
        error = math.hypot(parameter["sd"] / math.sqrt(samples.neff(beta=2)), parameter["mean_error"])
        assert samples[parameter["name"]].mean() == pytest.approx(parameter["mean"], abs=4 * error)


def test_anesthetic_reads_the_getdist_chain(run):
    samples = anesthetic.read_chains(run.root("getdist"))
    assert [samples[name].mean() for name in run.column("name")] == same(run.column("mean"))


def test_pymultinest_evidence_and_modes(run):
    stats = analyzer(run).get_stats()
    assert stats["global evidence"] == run.result["log_evidence"]
    assert stats["global evidence error"] == run.result["log_evidence_error"]
    assert len(stats["modes"]) == (3 if run.problem == "three_modes" else 1)
    for got, mode in zip(stats["modes"], run.result["modes"], strict=True):
        assert got["local log-evidence"] == mode["log_evidence"]
        assert got["local log-evidence error"] == mode["log_evidence_error"]
        for theirs, ours in [
            ("mean", "mean"),
            ("sigma", "sd"),
            ("maximum", "best_fit"),
        ]:
            assert got[theirs] == [parameter[ours] for parameter in mode["parameters"]]
    for marginal, parameter in zip(stats["marginals"], run.result["parameters"], strict=True):
        # PyMultiNest interpolates between neighbouring samples.
        assert marginal["median"] == pytest.approx(parameter["median"], abs=0.05 * parameter["sd"])


def test_pymultinest_best_fit(run):
    best = analyzer(run).get_best_fit()
    assert best["log_likelihood"] == run.result["max_log_likelihood"]
    if run.problem != "plateaus":  # There the best point is one of many.
        assert best["parameters"] == run.column("best_fit")


def test_pymultinest_equal_weights(run):
    rows = analyzer(run).get_equal_weighted_posterior()
    assert len(rows) >= 0.99 * run.result["ess"]
    for values, parameter in zip(rows.T, run.result["parameters"], strict=False):
        assert values.mean() == pytest.approx(parameter["mean"], abs=4 * parameter["sd"] / math.sqrt(len(rows)))
