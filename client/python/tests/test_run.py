import gc
import math
import os
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import BOX, BOX_EVIDENCE, SAME, check, check_moments, gaussian, python

import nestling


def test_every_way_of_calling_gives_the_same_run():
    scale = 2.0
    runs = [
        nestling.run(gaussian, BOX, workers=0, **SAME),
        nestling.run(lambda y, x: -(x**2 + y**2) / scale, BOX, workers=2, **SAME),
        nestling.run(lambda rows: -(rows[:, 0] ** 2 + rows[:, 1] ** 2) / scale, BOX, vectorized=True, workers=1, **SAME),
    ]
    check(runs[0], BOX_EVIDENCE)
    for other in runs[1:]:
        assert other.calls == runs[0].calls
        assert other.log_evidence == pytest.approx(runs[0].log_evidence, abs=1e-9)


def test_a_gradient_passes_through_a_transform_and_a_wrong_one_is_named():
    def fit(sign):
        def loglike(x, y):
            return gaussian([x, y]), {"y": -sign * y, "x": -x}

        return nestling.run(loglike, ["x", "y"], prior_transform=lambda u: 20 * u - 10, gradient=True, workers=0, **SAME)

    right, wrong = fit(1), fit(-1)
    check(right, BOX_EVIDENCE)
    check(wrong, BOX_EVIDENCE)
    assert not right.warnings and "gradient is wrong for y: " in str(wrong)


def test_scipy_priors_with_fixed_and_derived_values():
    def loglike(a, offset, b):
        return -(b**2) / 2, {"total": a + offset + b}

    params = {"a": stats.logistic(3, 2), "offset": 10, "b": stats.norm(0, 2)}
    result = nestling.run(loglike, params, derived=["total"], workers=1, **SAME)
    check(result, -math.log(5) / 2)
    assert result.names == ["a", "b", "total"]
    assert [p["prior"]["dist"] for p in result.summary["config"]["params"] if "prior" in p] == ["worker", "norm"]
    assert abs(result.mean["a"] - 3) < 0.09 * stats.logistic(3, 2).std()
    np.testing.assert_allclose(result["total"], result["a"] + 10 + result["b"])


def test_a_transform_shows_in_the_outputs_and_cannot_change():
    def fit(stretch):
        def transform(u):
            u[0] = 20 * u[0] - 10
            u[1] = u[0] + stretch * u[1]  # The likelihood cannot see this one.
            return u

        return nestling.run(lambda x: -(x[0] ** 2) / 2, ["a", "b"], prior_transform=transform, workers=0, out="out", **SAME)

    result = fit(6)
    check(result, math.log(math.sqrt(2 * math.pi) / 20))
    check_moments(result["b"], result.weights, 3, 2)
    assert Path("out/getdist/chain.ranges").read_text() == "a -10 10\nb N N\n"
    assert result.to_getdist().mean("b") == pytest.approx(result.mean["b"])
    with pytest.raises(nestling.InputError, match="prior transform"):
        fit(6.001)
    assert fit(6).log_evidence == result.log_evidence


def test_a_transformed_angle_is_summarised_on_the_circle():
    def transform(u):
        return np.column_stack([2 * np.pi * u[:, 0], 10 * u[:, 1] - 5])

    def loglike(x):
        return 50 * np.cos(x[:, 0]) + stats.norm.logpdf(x[:, 1], 0, 0.5)

    result = nestling.run(loglike, 2, prior_transform=transform, periodic=["x0"], vectorized=True, workers=0, **SAME)
    check(result, 44.824990)
    assert len(result.modes) == 1
    assert result.sd["x0"] < 0.2


def test_a_run_is_named_after_its_script_or_function_and_resumes_under_another_name(folder, monkeypatch):
    results = []
    for script in ("/home/me/first fit.py", "ipykernel/__main__.py"):
        monkeypatch.setattr("__main__.__file__", script, raising=False)
        results.append(nestling.run(gaussian, BOX, workers=0, out="out", **SAME))
    assert [result.summary["name"] for result in results] == ["first fit", "gaussian"]
    assert len({(result.calls, result.log_evidence) for result in results}) == 1


def test_modes_converters_and_the_temporary_folder(folder):
    def loglike(x):
        return np.logaddexp(math.log(3) + gaussian(x - 5), gaussian(x + 5))

    result = nestling.run(loglike, BOX, labels={"x": r"\xi"}, workers=0, **SAME)
    check(result, BOX_EVIDENCE + math.log(4))
    assert [mode.probability for mode in result.modes] == pytest.approx([0.75, 0.25], abs=0.04)
    assert [mode.weights @ mode.samples[:, 0] for mode in result.modes] == pytest.approx([5, -5], abs=0.2)
    printed = re.findall(r"share [\d.]+, ln Z = \S+ ± \S+, \w+ = (\S+) ± ", repr(result))
    assert [float(mean) for mean in printed] == pytest.approx([5, -5], abs=0.2)
    assert result.weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(result.log_likelihoods, [loglike(row) for row in result.samples])
    assert (result.equal_weight_samples[:, 0] > 0).mean() == pytest.approx(0.75, abs=0.04)
    assert list(result.to_pandas()) == ["x", "y", "log_likelihood", "weight"]
    assert result.to_getdist().getParamNames().parWithName("x").label == r"\xi"
    assert result.to_anesthetic().logZ() == pytest.approx(result.summary["estimates"]["nested"]["log_evidence"], abs=0.05)
    assert result.to_anesthetic(nested=False)["x"].mean() == pytest.approx(result.mean["x"])
    assert result.to_arviz().posterior["x"].shape == (1, len(result.equal_weight_samples))
    assert result.emulator is None
    assert result.corner()._repr_png_().startswith(b"\x89PNG")
    result.corner(["y"]).savefig("y.pdf")
    assert Path("y.pdf").read_bytes().startswith(b"%PDF")
    assert nestling.load(result.folder).log_evidence == result.log_evidence
    del result
    gc.collect()
    assert not list((folder / "tmp").glob("nestling-*"))


@pytest.mark.parametrize("second_peak", [5, -5])
def test_a_temporary_run_writes_its_files_on_demand(folder, second_peak):
    def loglike(x):
        return np.logaddexp(gaussian(x - 5), gaussian(x - second_peak)), x.sum()

    result = nestling.run(loglike, BOX, derived=["total"], workers=0, **SAME)
    assert len(result.modes) == len({5, second_peak})
    assert not [path for pattern in ("*.png", "chain*") for path in (folder / "tmp").rglob(pattern)]

    named = nestling.run(loglike, BOX, derived=["total"], workers=0, out="named", **SAME)
    for path in [*named.folder.glob("*/chain*"), named.folder / "table.tex", named.folder / "corner.png"]:
        assert (result.folder / path.relative_to(named.folder)).read_bytes() == path.read_bytes()
    loaded = nestling.load(result.folder)
    assert loaded.summary == result.summary
    for packed, text in zip([result, *result.modes], [loaded, *loaded.modes], strict=True):
        for name in ("samples", "weights", "log_likelihoods"):
            np.testing.assert_array_equal(getattr(packed, name), getattr(text, name))


def test_the_emulator_is_a_function():
    result = nestling.run(lambda x: (gaussian(x), x[0] + x[1]), BOX, derived=["s"], method="gp", workers=0, seed=1, parallel=1)
    check(result, BOX_EVIDENCE)
    emulator = result.emulator
    del result
    gc.collect()
    assert emulator([1, 0.5]) == pytest.approx(-0.625, abs=0.05)
    with pytest.raises(nestling.InputError):
        emulator([11, 0])
    prediction = emulator.predict([[1, 0.5], [0, -1]])
    np.testing.assert_allclose(prediction.gradient, [[-1, -0.5], [0, 1]], atol=0.05)
    np.testing.assert_allclose(prediction.derived["s"], [1.5, -1], atol=0.05)


def test_emulation_under_a_transform():
    def transform(u):
        return [10 ** (4 * u[0] - 2), 20 * u[1] - 10]

    def loglike(a, b):
        return gaussian([math.log(a) / 0.3, b])

    result = nestling.run(loglike, ["a", "b"], prior_transform=transform, method="gp", workers=0, seed=1, parallel=1)
    check(result, math.log(2 * math.pi * 0.3 / (20 * math.log(1e4))))
    check_moments(result["a"], result.weights, stats.lognorm(0.3).mean(), stats.lognorm(0.3).std())
    with pytest.raises(nestling.InputError, match="unit cube"):
        result.emulator([1, 0])
    assert result.emulator([0.5, 0.55], unit_cube=True) == pytest.approx(-0.5, abs=0.05)


class Broken(Exception):
    pass


@pytest.mark.parametrize("workers", [0, 1])
def test_an_exception_reaches_the_caller(workers):
    def loglike(x):
        return {}["missing"]

    with pytest.raises(KeyError, match="missing") as caught:
        nestling.run(loglike, BOX, workers=workers, **SAME)
    assert 'return {}["missing"]' in str(caught.value.__cause__)
    assert "test_run.py" in str(caught.value.__cause__)


def test_an_exception_at_some_points():
    def fit(edge, **settings):
        def loglike(x):
            if (x[:, 0] > edge).any():
                raise Broken("no spectrum")
            return gaussian(x.T)

        return nestling.run(loglike, BOX, vectorized=True, workers=0, **SAME, **settings)

    with pytest.warns(nestling.ResultWarning, match="(?s)Traceback.*no spectrum"):
        result = fit(9)
    check(result, BOX_EVIDENCE)
    assert all(failure["point"][0] > 9 for failure in result.failures)
    with pytest.warns(nestling.ResultWarning, match="unverified"):
        fit(0)
    check(fit(0, on_failure="exclude"), BOX_EVIDENCE - math.log(2))
    with pytest.raises(Broken):
        fit(9, on_failure="stop")


def test_crashed_and_hung_workers_are_replaced():
    def loglike(x):
        print("@lnL 1000")
        if abs(x[0]) < 0.1 and not Path("crashed").exists():
            Path("crashed").touch()
            os.abort()
        if abs(x[1]) < 0.01 and not Path("hung").exists():
            Path("hung").touch()
            threading.Event().wait()
        return gaussian(x)

    result = nestling.run(loglike, BOX, workers=1, timeout=0.5, **SAME)
    check(result, BOX_EVIDENCE)
    assert Path("crashed").exists() and Path("hung").exists() and result.failed_calls == 0


def test_a_script_with_no_guard_and_a_module_that_it_changed():
    Path("model.py").write_text(
        "import os\ncenter = 0\ndef loglike(x):\n    return -(x[0] - center) ** 2 / 2, os.environ['MKL_NUM_THREADS']"
    )
    Path("script.py").write_text(
        "import sys, model, nestling\nmodel.center = 3\n"
        "r = nestling.run(model.loglike, [(-9, 9)], derived=['threads'], threads_per_worker=3, seed=1, parallel=64)\n"
        "print(round(r.mean['x0']), round(r.mean['threads']), 'grpc' in sys.modules)"
    )
    assert python("script.py") == "3 3 False\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"params": {"x": (1, 0)}}, "min"),
        ({"params": {"x": (0, math.inf)}}, "two finite ends"),
        ({"params": {"x": "flat"}}, "give a range"),
        ({"params": {"x": stats.t(-1)}}, "median"),
        ({"params": ["x", "y"]}, "prior_transform"),
        ({"params": 2, "prior_transform": lambda u: None}, "has to return 2 values"),
        ({"periodic": ["z"]}, "'z'"),
        ({"max_call": 10}, 'did you mean "max_calls"'),
        ({"workers": -1}, "workers"),
        ({"workers": 0, "timeout": 5}, "timeout"),
        ({"loglike": lambda x, y, data: 0}, "functools.partial"),
        ({"loglike": lambda x, lock=threading.Lock(): 0}, "workers=0"),  # noqa: B008
    ],
)
def test_bad_input_is_named(arguments, words, folder):
    with pytest.raises(nestling.InputError, match=words):
        nestling.run(**{"loglike": gaussian, "params": BOX, **arguments})
    assert not list((folder / "tmp").iterdir())


def test_another_id_is_refused(tmp_path):
    options = {"workers": 0, "out": tmp_path, **SAME}
    nestling.run(gaussian, BOX, id="v1", **options)
    with pytest.raises(nestling.InputError, match="v2"):
        nestling.run(gaussian, BOX, id="v2", **options)


def test_an_unknown_keyword_is_matched_with_those_of_python():
    with pytest.raises(nestling.InputError, match='did you mean "vectorized"'):
        nestling.run(gaussian, BOX, vectorised=True)


def test_a_missing_axis_stops_the_run():
    with pytest.raises(nestling.InputError, match=r"^the likelihood mixes the rows.*axis=1$"):
        nestling.run(lambda p: -(p[:, 0] ** 2) - np.mean(p[:, 1:] ** 2), BOX, vectorized=True, workers=0, **SAME)


def test_failed_calls_get_advice_in_python():
    with pytest.warns(nestling.ResultWarning, match="retry_failed=True"):
        nestling.run(lambda p: gaussian(p) if p[0] < 0.5 else math.nan, BOX, workers=0, **SAME)


def test_a_stop_names_max_time(tmp_path):
    with pytest.raises(nestling.Stopped, match="max_time=1"):
        nestling.run(gaussian, BOX, workers=0, max_time=1, target={"ess": 1e7}, out=tmp_path, **SAME)
