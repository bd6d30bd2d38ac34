import math
from pathlib import Path

import numpy as np
import pymultinest as original
import pytest
from support import BOX_EVIDENCE, EXAMPLES, check_evidence, gaussian, python

import nestling
import nestling.pymultinest as pymultinest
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
    pymultinest.run(two_peaks, prior, 2, 3, seed=1, dump_callback=lambda *figures: dumps.append(figures))
    stats = stats_of("chains/1-")
    key = "nested importance sampling global log-evidence"
    check_evidence(stats[key], stats[key + " error"], BOX_EVIDENCE + math.log(4))
    assert [mode["mean"][2] for mode in stats["modes"]] == pytest.approx([10, -10], abs=0.3)
    assert [dump[7] for dump in dumps] == [stats["global evidence"]]
    assert Path("chains/1-ev.dat").exists() and Path("chains/1-phys_live.points").exists()

    pymultinest.run(two_peaks, prior, 2, 3, seed=1, multimodal=False)
    assert [mode["mean"][2] for mode in stats_of("chains/1-")["modes"]] == pytest.approx([5], abs=0.8)
    pymultinest.run(two_peaks, prior, 2, 3, seed=1, mode_tolerance=BOX_EVIDENCE + 0.5)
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
    check_evidence(stats["global evidence"], stats["global evidence error"], BOX_EVIDENCE - math.log(2))
    assert stats["marginals"][1]["sigma"] == pytest.approx(1, abs=0.1)


def test_solve(folder):
    found = solve(gaussian, lambda u: 20 * u - 10, 2, seed=1)
    check_evidence(found["logZ"], found["logZerr"], BOX_EVIDENCE)
    assert found["samples"].std(axis=0) == pytest.approx([1, 1], abs=0.08)
    assert [path.name for path in folder.rglob("*")] == ["tmp"]
    with pytest.raises(IndexError):
        solve(lambda x: x[2], lambda u: u, 2)


@pytest.mark.parametrize(
    ("name", "value"), [("max_iter", 10), ("n_clustering_params", 1), ("sampling_efficiency", 2), ("n_live_points", 5)]
)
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
