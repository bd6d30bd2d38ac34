import inspect
import json
import math
import re
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pymultinest as original
import pytest
from support import BOX_EVIDENCE, EXAMPLES, check_evidence, execute, gaussian, python, until

import nestling
import nestling.pymultinest as pymultinest
from nestling.pymultinest import _job
from nestling.pymultinest.run import multinest_complete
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
    Path("a-params.json").touch()
    assert multinest_complete("a-")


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


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_clustering_params", 0), ("sampling_efficiency", 0), ("n_live_points", 5), ("outputfiles_basename", 300 * "a")],
)
def test_refusals_name_the_argument(name, value):
    with pytest.raises(ValueError, match=name):
        pymultinest.run(two_peaks, prior, 2, 3, **{name: value})


def test_a_constant_efficiency_above_one_is_refused():
    with pytest.raises(ValueError, match="const_efficiency_mode.*at most 1"):
        pymultinest.run(two_peaks, prior, 2, 3, const_efficiency_mode=True, sampling_efficiency=1.5)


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


def test_an_unedited_likelihood_does_not_count_as_changed(capsys):
    for _ in range(2):
        pymultinest.run(peak, prior, 2, n_live_points=50, seed=1, verbose=True)
    said = capsys.readouterr().err
    assert "resuming" in said and "has changed" not in said


def test_emptying_a_folder_that_is_the_root_starts_afresh():
    def fit_and_empty(height):
        found = solve(lambda x: gaussian(x) + height, lambda u: 20 * u - 10, 2, outputfiles_basename="out/", seed=1)
        check_evidence(found["logZ"], found["logZerr"], BOX_EVIDENCE + height)
        execute("sh", "-c", "rm -r out/*")

    fit_and_empty(0)
    fit_and_empty(5)
    Path("out/.txt").write_text("mine")
    with pytest.raises(nestling.InputError, match=r"out/\.txt is in the way"):
        fit_and_empty(0)
    assert Path("out/.txt").read_text() == "mine"


def test_max_iter_cuts_a_run_short_and_a_resume_goes_on():
    options, dead = {"n_live_points": 100, "seed": 1, "sampling_efficiency": 1.5}, 0
    for _ in range(2):
        with pytest.warns(nestling.ResultWarning, match="(?s)out_of_calls.*max_iter.*resume=True"):
            pymultinest.run(peak, prior, 2, max_iter=120, **options)
        before, dead = dead, len(np.loadtxt("chains/1-ev.dat"))
        assert 120 <= dead - before <= 170  # The last step may be of 50 calls.
    pymultinest.run(peak, prior, 2, max_iter=1000, **options)
    assert nestling.load("chains/1-nestling").status == "converged"
    assert nestling.load("chains/1-nestling").summary["config"]["multinest"]["efficiency"] == 1.5
    check_evidence(*evidence_of(), BOX_EVIDENCE)


def interrupted_at(call):
    calls = iter(range(call - 1))

    def log_like(x):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return gaussian(x)

    return log_like


def test_an_interrupted_run_says_what_to_do_and_holds_nothing_of_a_removed_one(capsys):
    options = {"Prior": lambda u: 20 * u - 10, "n_dims": 2, "n_live_points": 50, "seed": 1}
    with pytest.raises(KeyboardInterrupt):
        solve(interrupted_at(700), **options)
    assert "nothing is stored" in capsys.readouterr().err

    options["outputfiles_basename"] = "a-"
    solve(lambda x: gaussian(x) + 5, **options)
    for path in Path().glob("a-*.*"):
        path.unlink()
    with pytest.raises(KeyboardInterrupt):
        solve(interrupted_at(700), **options)
    assert "resume=True goes on from a-resume.dat" in capsys.readouterr().err
    kept = {path.name for path in Path("a-nestling").rglob("[!.]*") if path.is_file() and path.stat().st_size}
    assert kept == {"run.db", "result.json"} and json.loads(Path("a-nestling/result.json").read_text())["status"] == "cancelled"

    found = solve(gaussian, **options)
    check_evidence(found["logZ"], found["logZerr"], BOX_EVIDENCE)
    assert not multinest_complete("a-")
    Path("a-params.json").touch()
    assert multinest_complete("a-")


def test_a_package_that_silences_warnings_does_not_hide_a_failed_run(capsys):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pymultinest.run(peak, prior, 2, n_live_points=50, max_iter=50, seed=1)
    assert "do not rely on this ln Z" in capsys.readouterr().err


def test_the_interface_has_all_of_the_original_s_names():
    def arguments(function):  # juliet finds the arguments in this way.
        return function.__code__.co_varnames[: function.__code__.co_argcount]

    assert arguments(pymultinest.run) == arguments(original.run)
    assert pymultinest.run.__defaults__ == original.run.__defaults__
    for part in ("analyse", "plot", "solve", "watch"):
        ours, theirs = (sys.modules[f"{package.__name__}.{part}"] for package in (pymultinest, original))
        for name, kind in vars(theirs).items():
            if getattr(kind, "__module__", None) == theirs.__name__:
                assert hasattr(ours, name)
                for method, function in vars(kind).items():
                    if inspect.isfunction(function) and (method == "__init__" or not method.startswith("_")):
                        assert arguments(getattr(getattr(ours, name), method)) == arguments(function)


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
    Path("chains/1-params.json").touch()
    assert not multinest_complete()


def test_the_progress_and_plotting_classes(capsys):
    from matplotlib import pyplot
    from matplotlib.collections import PolyCollection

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
    assert isinstance(pyplot.colorbar().mappable, PolyCollection)

    # Over the other axis of a unit Gaussian, the highest L is at its middle, and the posterior's mean L is 1/√2 of that.
    for kind, height in (("max", 1), ("mean", 0.5**0.5)):
        pyplot.clf()
        modes.plot_marginal(0, marginalization_type=kind, grid_points=15)
        assert pyplot.gca().patches[0].get_data().values[7] == pytest.approx(height, abs=0.05)
    modes.plot_conditional(0, 1, marginalization_type="count", only_interpolate=True)
    assert pyplot.gci().get_array().sum() > 0.9 * len(analyzer.get_data())
    pyplot.close()
