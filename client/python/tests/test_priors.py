"""Vectors, hierarchies and joint priors, against evidences that are known."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats
from support import SAME, check, check_moments

import nestling
from nestling._frames import Request
from nestling._likelihood import Likelihood
from nestling._priors import make_space

Y = np.array([2.8, 0.8, -1.3, 1.7])
GROUPS = {"theta": {"shape": 4, "dist": "norm", "loc": "mu", "scale": "tau"}, "mu": stats.norm(0, 2), "tau": stats.rayleigh()}
HERE = {**SAME, "workers": 0, "vectorized": True, "search": 0.01}


def groups(theta):
    return -((theta - Y) ** 2).sum(axis=-1) / 2 - 2 * math.log(2 * math.pi)


def given_tau(tau):
    return stats.multivariate_normal(np.zeros(4), 4 + (1 + tau**2) * np.eye(4)).pdf(Y)


def log_evidence_of_groups(tau=GROUPS["tau"]):
    return math.log(integrate.quad(lambda t: given_tau(t) * tau.pdf(t), 0, 20)[0])


def test_a_hierarchy_is_sampled_started_from_reweighted_and_compared():
    result = nestling.run(groups, GROUPS, **HERE)
    check(result, log_evidence_of_groups())
    assert np.array_equal(result["theta"][:, 2], result["theta_2"])
    assert result.to_arviz().posterior["theta"].shape[2:] == (4,)
    assert result.corner(["theta", "mu"])._repr_png_().startswith(b"\x89PNG")

    other = {**GROUPS, "tau": stats.rayleigh(scale=0.9)}
    truth = log_evidence_of_groups(other["tau"])
    check(nestling.run(groups, other, start_from=result, **HERE), truth)
    check(nestling.run(groups, other, reweight=result, **HERE), truth)

    nested = nestling.compare(result, savage_dickey={"tau": 1})[0]
    assert abs(nested.log_evidence - math.log(given_tau(1))) <= 4 * nested.log_evidence_error
    with pytest.raises(nestling.InputError, match="not separable"):
        nestling.compare(result, savage_dickey={"theta_0": 1})


def test_joint_priors_with_a_constraint_and_a_derived_vector():
    alpha, counts, cov = np.array([0.7, 2, 3]), np.array([9, 3, 20]), np.array([[1, 0.8], [0.8, 1]])
    params = {
        "w": stats.dirichlet(alpha),
        "v": stats.multivariate_normal([1, 2], cov),
        "t": {"shape": 2, "sorted": True, "prior": (0, 1)},
        "twice": {"shape": 2, "derived": True},
    }

    def loglike(w, v, t):
        return np.log(w) @ counts + stats.norm.logpdf(v).sum(axis=1) + np.log(t[:, 0]), {"twice": 2 * v}

    result = nestling.run(loglike, params, constraints=["t_1 < 0.5"], **HERE)
    of_counts = special.gammaln([*(alpha + counts), alpha.sum()]).sum() - special.gammaln([*alpha, (alpha + counts).sum()]).sum()
    check(result, of_counts + stats.multivariate_normal([1, 2], cov + np.eye(2)).logpdf([0, 0]) + math.log(0.5 / 3))
    last = stats.beta(23, 14.7)
    check_moments(result["w"][:, 2], result.weights, last.mean(), last.std())
    assert np.allclose(result["w"].sum(axis=1), 1) and np.allclose(result["twice"], 2 * result["v"])
    assert (np.diff(result["t"]) >= 0).all() and result["t"].max() < 0.5


def test_gp_emulates_a_hierarchy_and_its_calls_are_reused():
    def loglike(x):
        return stats.norm.logpdf(x, 1, 0.5)

    settings = {**SAME, "parallel": 1, "workers": 0, "method": "gp"}
    result = nestling.run(loglike, {"mu": stats.norm(), "x": stats.norm("mu", 2)}, **settings)
    check(result, stats.norm.logpdf(1, 0, math.sqrt(5.25)))
    predicted = result.emulator.predict([0.3, 1.2])
    assert np.allclose([*predicted.log_likelihood, *predicted.gradient[0]], [loglike(1.2), 0, -0.8], atol=0.05)
    again = nestling.run(loglike, {"mu": stats.norm(), "x": stats.norm("mu", 1)}, gp={"reuse": result.folder}, **settings)
    check(again, stats.norm.logpdf(1, 0, 1.5))


def test_terms_take_vectors_and_need_no_parents():
    terms = {"first": lambda theta: groups(theta) / 2, "second": lambda theta: groups(theta) / 2}
    check(nestling.run(terms, GROUPS, **{**HERE, "workers": 1}), log_evidence_of_groups())


def answer(function, space, **options):
    names = make_space(GROUPS).inputs
    return Likelihood(function, space, **options).answer(Request(0, names, 0, np.arange(12.0).reshape(2, 6), True))


@pytest.mark.parametrize(
    ("function", "want"),
    [
        (lambda theta: (theta.sum(), 2 * theta), [6, 30, 0, 2, 4, 6, 0, 0]),
        (lambda tau, theta: (tau, {"theta": theta, "tau": 7}), [5, 11, 0, 1, 2, 3, 0, 7]),
        (lambda a, b, c: (a[1] + b, (a, 8, 9)), [5, 17, 0, 1, 2, 3, 8, 9]),
        (lambda **p: (p["theta"][3], [1, 2, 3, 4, 5, 6]), [3, 9, 1, 2, 3, 4, 5, 6]),
        (lambda p: (p[5], p), [5, 11, 0, 1, 2, 3, 4, 5]),
    ],
)
def test_the_ways_to_take_a_vector_and_give_its_gradient(function, want):
    assert answer(function, make_space(GROUPS), gradient=True).values[:8].tolist() == want


def test_a_worker_without_params_finds_vectors_by_their_names():
    assert answer(lambda mu, tau, theta: theta[3] + mu, None).values.tolist() == [7, 19]
    assert answer(lambda theta: theta[5], None).values.tolist() == [5, 11]


@pytest.mark.parametrize("loc", [["a_0", "a_0", "a_1"], np.array(["a_0", "a_0", "a_1"]), ("a_0", 2, "a_0")])
def test_groups_within_groups_need_no_parents(loc):
    space = make_space({"a": {"shape": 2, "prior": (0, 1)}, "b": stats.norm(loc, 1), "c": (0, 1)})
    assert space.entries[1] == {"name": "b", "shape": 3, "prior": {"dist": "norm", "loc": list(loc), "scale": 1}}
    likelihood = Likelihood(lambda b, c: (c, {"b": b, "c": 7}), space, gradient=True)
    assert likelihood.answer(Request(0, space.inputs, 0, np.arange(6.0)[None], True)).values.tolist() == [5, 0, 0, 2, 3, 4, 7]


def test_only_native_families_take_names():
    for prior in stats.laplace(0, "s"), stats.laplace(loc=["s", 1]):
        with pytest.raises(nestling.InputError, match="only these distributions take: beta, cauchy"):
            make_space({"s": (1, 2), "x": prior})


@pytest.mark.filterwarnings("error")
def test_a_misspelled_argument_is_warned_of():
    with pytest.warns(UserWarning, match="thetas gets all the values.*name it theta"):
        Likelihood(lambda thetas: 0.0, make_space(GROUPS))
    Likelihood(lambda beta: 0.0, make_space(GROUPS))
    Likelihood(lambda thetas: 0.0, make_space({"theta": {"shape": 2, "prior": (0, 1)}}))


def test_a_wrong_gradient_is_told_at_once_and_in_a_stopped_result(capfd):
    def loglike(theta):
        return groups(theta), (Y - theta) * [1, 1, -1, 1]

    result = nestling.run(loglike, GROUPS, **{**HERE, "gradient": True, "max_calls": 300, "progress": True})
    blame = "gradient is wrong for theta_2: a small step in theta_2"
    assert sum(blame in warning for warning in result.warnings) == 1
    printed = "".join(capfd.readouterr())
    assert f"nestling: the likelihood's {blame}" in printed
    assert "provisional" not in printed


def test_an_argument_that_could_be_a_vector_or_all_is_refused():
    with pytest.raises(nestling.InputError, match="takes only theta, but the parameters are theta, mu, tau, noise"):
        Likelihood(groups, make_space({**GROUPS, "noise": (0, 1)}))
    with pytest.raises(nestling.InputError, match="length of a vector"):
        make_space({"x": {"shape": (2, 3), "prior": (0, 1)}})


@pytest.mark.parametrize(
    ("given", "entry"),
    [
        (stats.t(3, scale="s"), {"prior": {"dist": "t", "df": 3, "scale": "s"}}),
        (stats.t(np.inf), {"prior": {"dist": "worker"}}),
        (stats.vonmises(2, 1), {"prior": {"dist": "vonmises", "kappa": 2, "loc": 1}}),
        (stats.cosine(), {"prior": {"dist": "worker", "min": -math.pi, "max": math.pi}}),
        (stats.halfcauchy(0, np.array([1, 2])), {"shape": 2, "prior": {"dist": "halfcauchy", "loc": 0, "scale": [1, 2]}}),
        ((0, "m1"), {"prior": {"min": 0, "max": "m1"}}),
        ({"shape": (3,), "min": 0, "max": 1}, {"shape": 3, "prior": {"min": 0, "max": 1}}),
    ],
)
def test_scipy_priors_become_native_where_they_can(given, entry):
    assert make_space({"x": given}).entries == [{"name": "x", **entry}]


def test_the_worker_maps_each_element_of_a_vector():
    space = make_space({"a": 1, "x": {"shape": 2, "prior": stats.laplace()}})
    assert space.mapped == [1, 2]
    assert np.allclose(space.mapping(np.array([[1, 0.25, 0.75]])), [[1, -math.log(2), math.log(2)]])
