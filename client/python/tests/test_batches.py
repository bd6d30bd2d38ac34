"""Calling conventions and priors, with no server."""

import numpy as np
import pytest
from scipy import stats

from nestling._frames import Request
from nestling._likelihood import Likelihood
from nestling._priors import make_space

POINTS = np.array([[1.0, 2.0], [3.0, 4.0]])


def answer(function, derived=(), parameters=("x", "y"), **options):
    space = make_space({"x": (0, 9), "y": (0, 9)}, derived=derived)
    return Likelihood(function, space, **options).answer(Request(0, list(parameters), len(derived), POINTS))


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: (x - y, x, 2 * y),
        lambda y, x=0: (x - y, [x, 2 * y]),
        lambda p, q: (p - q, {"b": 2 * q, "a": p}),
        lambda **v: (v["x"] - v["y"], v["x"], 2 * v["y"]),
        lambda x: (x[..., 0] - x[..., 1], x * [1, 2]),
    ],
)
def test_conventions(function, vectorized):
    got = answer(function, ["a", "b"], vectorized=vectorized)
    assert got.header["errors"] == []
    assert got.values.tolist() == [-1, -1, 1, 4, 3, 8]


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (lambda x: None, {}, "returned None"),
        (lambda x: x, {}, "one number"),
        (lambda x: 1j, {}, "complex"),
        (lambda x: (0, 1), {}, "derived="),
        (lambda x: 0.0, {"derived": ["a"]}, "derived="),
        (lambda x: (0, {"b": 1}), {"derived": ["a"]}, "'a'"),
        (lambda x: (0, [1]), {"gradient": True}, "2 derivatives"),
        (lambda x: exit(3), {}, "SystemExit"),
    ],
)
def test_a_wrong_answer_is_a_failed_call(function, options, words):
    got = answer(function, **options)
    assert [words in error["message"] for error in got.header["errors"]] == [True, True]
    assert np.isnan(got.values[:2]).all()


def test_a_function_for_one_point_is_not_taken_for_a_vectorized_one():
    assert "given 2 rows" in answer(lambda x: -np.sum(x**2), vectorized=True).header["refused"]


@pytest.mark.parametrize(
    ("function", "derived"),
    [(lambda p: p[:, 0] - np.mean(p[:, 1:]), []), (lambda p: (p[:, 0], p[:, 1] / p.sum()), ["a"]), (lambda p: p[0] + p[1], [])],
)
def test_mixed_rows_are_refused(function, derived):
    assert "axis=1" in answer(function, derived, vectorized=True).header["refused"]


def test_noise_is_not_taken_for_mixed_rows():
    random = np.random.default_rng(1)
    for _ in range(300):
        assert "refused" not in answer(lambda p: p[:, 0] + random.normal(size=len(p)), vectorized=True).header


def test_the_rows_are_checked_once():
    sizes = []
    likelihood = Likelihood(lambda p: sizes.append(len(p)) or p[:, 0], None, vectorized=True)
    for _ in range(3):
        likelihood.answer(Request(0, ["x", "y"], 0, POINTS))
    assert sizes == [2, 1, 2, 2]


@pytest.mark.parametrize(("given", "words"), [(stats.norm, "arguments"), (stats.multivariate_t([0, 0]), "prior_transform")])
def test_unusable_distributions(given, words):
    with pytest.raises(ValueError, match=words):
        make_space({"x": given})


def test_names_are_matched():
    assert answer(lambda v: v[0], parameters=["y", "x"]).values.tolist() == [2, 4]
    assert "x, z" in answer(lambda v: v[0], parameters=["x", "z"]).header["refused"]


@pytest.mark.parametrize(
    ("given", "prior"),
    [
        (stats.uniform(1, 2), {"dist": "uniform", "loc": 1, "scale": 2}),
        (stats.truncnorm(-1, np.inf, 5, scale=2), {"dist": "truncnorm", "a": -1, "loc": 5, "scale": 2}),
        (stats.reciprocal(1, 9), {"dist": "loguniform", "a": 1, "b": 9}),
        (stats.randint(0, 3), {"dist": "randint", "low": 0, "high": 3}),
        (stats.maxwell(2), {"dist": "worker", "min": 2}),
        (stats.Normal(mu=1, sigma=2), {"dist": "worker"}),
        ({"min": 0, "max": 1}, {"min": 0, "max": 1}),
    ],
)
def test_priors(given, prior):
    assert make_space({"x": given}).entries == [{"name": "x", "prior": prior}]


def test_a_transform_for_one_point_is_not_given_a_batch():
    def transform(u):
        u[0] *= 10
        return u

    assert make_space(2, transform, vectorized=True).mapping(POINTS.copy()).tolist() == [[10, 2], [30, 4]]


def test_an_end_at_zero_is_exact():
    assert make_space(1, lambda u: 2 * np.pi * u).entries[0]["prior"]["min"] == 0


def test_a_narrow_prior_far_from_zero_has_its_own_identity():
    identities = {make_space(1, lambda u, width=width: 1126259462.4 + width * u).identity for width in (0.1, 0.2)}
    assert len(identities) == 2


@pytest.mark.parametrize("vectorized", [False, True])
def test_gradients_follow_the_order_of_the_request(vectorized):
    space = make_space({"x": (0, 9), "y": (0, 9)})
    likelihood = Likelihood(lambda x, y: (x * x + 5 * y, [2 * x, 5 + 0 * y]), space, vectorized, gradient=True)
    values = likelihood.answer(Request(0, ["y", "x"], 0, POINTS, gradients=True)).values
    assert values.tolist() == [9, 31, 5, 4, 5, 8]


def cube_gradients(space, slopes, points):
    """Those of a likelihood that is linear in the values."""
    likelihood = Likelihood(lambda x: (x @ slopes, slopes), space, gradient=True)
    values = likelihood.answer(Request(0, space.inputs, len(space.mapped), points, gradients=True)).values
    return values[-points.size :].reshape(points.shape)


def test_gradients_pass_through_a_mapped_distribution():
    prior = stats.logistic(3, 2)
    units = np.array([1e-30, 0.3, 1 - 1e-9])
    got = cube_gradients(make_space({"x": (0, 9), "y": prior}), np.array([5.0, 7.0]), np.column_stack([[1, 2, 3], units]))
    np.testing.assert_allclose(got, np.column_stack([[5, 5, 5], 7 / prior.pdf(prior.ppf(units))]), rtol=1e-5)


def test_gradients_pass_through_a_hierarchy_in_a_few_calls():
    calls = []

    def transform(u):
        calls.append(u)
        return [u[0], *(u[0] * u[1:])]

    slopes, point = np.arange(1.0, 21), np.linspace(0.1, 0.9, 20)
    likelihood = Likelihood(lambda x: (x @ slopes, slopes), make_space(20, transform), gradient=True)
    for _ in range(2):
        calls.clear()
        got = likelihood.answer(Request(0, likelihood.inputs, 20, point[None], gradients=True)).values[-20:]
    np.testing.assert_allclose(got, [1 + slopes[1:] @ point[1:], *(point[0] * slopes[1:])], rtol=1e-8)
    assert len(calls) == 5


def test_gradients_pass_through_a_sort():
    got = cube_gradients(make_space(3, np.sort), np.array([1.0, 2.0, 3.0]), np.array([[0.5, 0.9, 0.1], [0.3, 0.2, 0.4]]))
    np.testing.assert_allclose(got, [[2, 3, 1], [2, 1, 3]], rtol=1e-8)


def test_a_gradient_of_nan_is_not_taken_for_none():
    likelihood = Likelihood(lambda x: (0.0, [np.nan, np.nan]), None, gradient=True)
    assert np.isinf(likelihood.answer(Request(0, ["x", "y"], 0, POINTS, gradients=True)).values[2:]).all()
