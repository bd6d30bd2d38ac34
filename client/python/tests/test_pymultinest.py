import json
import math
import re
import time
from pathlib import Path

import numpy as np
import pymultinest as original
import pytest
from support import BOX_EVIDENCE, EXAMPLES, check_evidence, gaussian, python, until

import nestling
import nestling.pymultinest as pymultinest
from nestling.pymultinest import _job
from nestling.pymultinest.solve import solve


def prior(cube, ndim, nparams):
    for i in range(ndim):
        cube[i] = 20 * cube[i] - 10


def two_peaks(cube, ndim, nparams, lnew):
    cube[2] = cube[0] + cube[1]
    x = np.ctypeslib.as_array(cube, (ndim,))
    return np.logaddexp(math.log(3) + gaussian(x - 5), gaussian(x + 5))


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == pytest.approx(theirs)


def stats_of(root):
    ours, theirs = pymultinest.Analyzer(3, root), original.Analyzer(3, root)
    assert_same(ours.get_stats(), theirs.get_stats())
    assert_same(ours.get_best_fit(), theirs.get_best_fit())
    assert (ours.get_equal_weighted_posterior() == theirs.get_equal_weighted_posterior()).all()
    return ours.get_stats()


def test_run_writes_what_both_analyzers_read():
    dumps = []
    pymultinest.run(
        two_peaks, prior, 2, 3, seed=1, importance_nested_sampling=False, dump_callback=lambda *figures: dumps.append(figures)
    )
    stats = stats_of("chains/1-")
    key = "nested sampling global log-evidence"
    check_evidence(stats[key], stats[key + " error"], BOX_EVIDENCE + math.log(4))
    assert [mode["mean"][2] for mode in stats["modes"]] == pytest.approx([10, -10], abs=0.3)
    assert dumps[-1][7] == stats["global evidence"]
    assert Path("chains/1-ev.dat").exists() and Path("chains/1-phys_live.points").exists()

    pymultinest.run(two_peaks, prior, 2, 3, seed=1, multimodal=False)
    assert [mode["mean"][2] for mode in stats_of("chains/1-")["modes"]] == pytest.approx([5], abs=0.8)
    pymultinest.run(two_peaks, prior, 2, 3, seed=1, importance_nested_sampling=False, mode_tolerance=BOX_EVIDENCE + 0.5)
    assert len(stats_of("chains/1-")["modes"]) == 1

    def other(cube, ndim, nparams):
        return gaussian(cube)

    with pytest.raises(nestling.InputError, match="resume=False"):
        pymultinest.run(other, prior, 2, 3, seed=1)
    pymultinest.run(other, prior, 2, 3, seed=1, resume=False)
    assert stats_of("chains/1-")["global evidence"] == pytest.approx(BOX_EVIDENCE, abs=0.05)


@pytest.mark.parametrize("importance", [False, True])
def test_analyzer_reads_what_multinest_wrote(importance):
    original.run(
        two_peaks, prior, 2, 3, importance_nested_sampling=importance, n_live_points=50, outputfiles_basename="a-", seed=1
    )
    assert stats_of("a-")["modes"]


def test_a_likelihood_that_applies_the_prior():
    def loglike(cube, ndim, nparams):
        prior(cube, ndim, nparams)
        return gaussian(cube) if cube[0] > 0 else -1e5

    pymultinest.run(loglike, None, 2, log_zero=-1e4, seed=1)
    stats = pymultinest.Analyzer(2).get_stats()
    check_evidence(stats["global evidence"], stats["global evidence error"], BOX_EVIDENCE)
    record = json.loads(Path("chains/1-nestling/allowed.json").read_text())
    check_evidence(record["whole_prior_log_evidence"], record["whole_prior_log_evidence_error"], BOX_EVIDENCE - math.log(2))
    assert stats["marginals"][1]["sigma"] == pytest.approx(1, abs=0.1)


def test_solve(folder):
    found = solve(gaussian, lambda u: 20 * u - 10, 2, seed=1)
    check_evidence(found["logZ"], found["logZerr"], BOX_EVIDENCE)
    assert found["samples"].std(axis=0) == pytest.approx([1, 1], abs=0.08)
    assert [path.name for path in folder.rglob("*")] == ["tmp"]
    with pytest.raises(IndexError):
        solve(lambda x: x[2], lambda u: u, 2)


@pytest.mark.parametrize(("name", "value"), [("n_clustering_params", 0), ("sampling_efficiency", 0), ("n_live_points", 5)])
def test_refusals_name_the_argument(name, value):
    with pytest.raises(ValueError, match=name):
        pymultinest.run(two_peaks, prior, 2, 3, **{name: value})


@pytest.mark.parametrize("ranks", [False, True])
def test_the_example(ranks):
    script = (EXAMPLES / "pymultinest-eggbox/eggbox.py").read_text()
    Path("eggbox.py").write_text(script.replace("n_live_points=", "seed=1, n_live_points="))
    assert python("eggbox.py", ranks=ranks).count("18 modes") == (3 if ranks else 1)
    stats = pymultinest.Analyzer(2, "eggbox.out/1-").get_mode_stats()
    check_evidence(stats["global evidence"], stats["global evidence error"], 235.8559)


def peak(cube, ndim, nparams):
    return gaussian(cube)


def evidence_of(root="chains/1-"):
    stats = pymultinest.Analyzer(2, root).get_mode_stats()
    return stats["global evidence"], stats["global evidence error"]


@pytest.mark.parametrize("ranks", [False, True])
def test_an_unedited_script_has_its_prior_normalized_above_log_zero(ranks):
    # A quarter of the cube is below log_zero. Another has no likelihood, but is part of the prior.
    Path("theirs.py").write_text("""
import sys
from pymultinest.solve import solve
def loglike(x):
    return -1e100 if x[0] < -5 else -1e90 if x[0] > 5 else -(x @ x) / 2
solve(loglike, lambda u: 20 * u - 10, 2, n_live_points=100, seed=1, outputfiles_basename=sys.argv[1])
""")
    python("-m", "nestling.pymultinest", "theirs.py", "a-", ranks=ranks)
    check_evidence(*evidence_of("a-"), BOX_EVIDENCE - math.log(0.75))
    assert evidence_of("a-")[1] > nestling.load("a-nestling").log_evidence_error


def test_install_comes_too_late_after_the_original():
    with pytest.raises(ImportError, match="before importing"):
        pymultinest.install()


def test_every_layout_is_multinest_s():
    def shape(path):
        return re.sub(r" *-?\d\.\d+E[+-]\d+", " x", path.read_text()) if path.exists() else None

    for importance in (False, True):
        for multimodal in (False, True):
            options = {"importance_nested_sampling": importance, "multimodal": multimodal, "n_live_points": 100, "seed": 1}
            original.run(peak, prior, 2, outputfiles_basename=(root := f"{importance}{multimodal}-"), **options)
            pymultinest.run(peak, prior, 2, outputfiles_basename="a-", **options)
            for name in ("stats.dat", "summary.txt"):
                assert shape(Path("a-" + name)) == shape(Path(root + name))
            assert Path("a-post_separate.dat").exists() == Path(root + "post_separate.dat").exists()


def test_removing_the_files_starts_afresh():
    for height in (0, 5):
        found = solve(lambda x, h=height: gaussian(x) + h, lambda u: 20 * u - 10, 2, outputfiles_basename="a-", seed=1)
        check_evidence(found["logZ"], found["logZerr"], BOX_EVIDENCE + height)
        for path in Path().glob("a-*"):
            if path.is_file():
                path.unlink()


def test_max_iter_cuts_a_run_short_and_a_resume_goes_on():
    options, dead = {"n_live_points": 100, "seed": 1, "sampling_efficiency": 1.5}, 0
    for _ in range(2):
        with pytest.warns(nestling.ResultWarning, match="out_of_calls"):
            pymultinest.run(peak, prior, 2, max_iter=120, **options)
        before, dead = dead, len(np.loadtxt("chains/1-ev.dat"))
        assert 120 <= dead - before <= 170  # The last step may be of 50 calls.
    pymultinest.run(peak, prior, 2, max_iter=1000, **options)
    assert nestling.load("chains/1-nestling").status == "converged"
    check_evidence(*evidence_of(), BOX_EVIDENCE)


def test_modes_are_told_apart_in_the_clustering_parameters():
    def four_peaks(cube, ndim, nparams):
        return gaussian([2 * (abs(cube[0]) - 5), 2 * (abs(cube[1]) - 5)])

    pymultinest.run(four_peaks, prior, 2, n_clustering_params=1, importance_nested_sampling=False, seed=1)
    modes = original.Analyzer(2).get_mode_stats()["modes"]
    assert sorted(mode["mean"][0] for mode in modes) == pytest.approx([-5, 5], abs=0.1)
    for mode in modes:
        check_evidence(mode["local log-evidence"], mode["local log-evidence error"], BOX_EVIDENCE - math.log(2))
        assert mode["sigma"] == pytest.approx([0.5, 5.02], rel=0.1)


def test_the_callback_and_the_files_are_updated_during_the_run(monkeypatch):
    class Seen(Exception):
        pass

    def slow_until_seen(cube, ndim, nparams):
        time.sleep(0.001)  # The store is written twice a second.
        return gaussian(cube)

    def dump(samples, live, count, *_):
        raise Seen(count)

    monkeypatch.setattr(_job, "_UPDATE_SECONDS", 0)
    monkeypatch.setattr(_job, "_UPDATE_SPACING", 1)
    with pytest.raises(Seen, match="2"):
        pymultinest.run(slow_until_seen, prior, 2, seed=1, dump_callback=dump)
    assert math.isfinite(evidence_of()[0])
    assert Path("chains/1-nestling/allowed.json").read_text() == ""  # It is filled when the run ends.


def test_the_progress_and_plotting_classes(capsys):
    from matplotlib import pyplot

    watchers = [kind(2, interval_ms=10) for kind in (pymultinest.ProgressPrinter, pymultinest.ProgressPlotter)]
    for watcher in watchers:
        watcher.start()
    pymultinest.run(peak, prior, 2, n_live_points=50, seed=1)
    live = len(np.loadtxt("chains/1-phys_live.points"))
    until(lambda: f"live points: {live}" in capsys.readouterr().out)
    until(Path("chains/1-phys_live.points.pdf").exists)
    for watcher in watchers:
        watcher.stop()
        watcher.join()

    pyplot.switch_backend("agg")
    analyzer = pymultinest.Analyzer(2)
    modes, plain = pymultinest.PlotMarginalModes(analyzer), pymultinest.PlotMarginal(analyzer)
    modes.plot_modes_marginal(0, cumulative=True, with_points=False)
    plain.plot_marginal(0)
    for line in pyplot.gca().lines:
        assert np.interp(1, *line.get_data()) == pytest.approx(0.841, abs=0.04)
    modes.plot_marginal(0)
    modes.plot_conditional(0, 1)
    assert pyplot.gca().collections[0].get_array().sum() == pytest.approx(1, abs=0.01)
    assert plain.plot_conditional(0, 1).get_array().sum() == len(analyzer.get_equal_weighted_posterior())
    pyplot.close()
