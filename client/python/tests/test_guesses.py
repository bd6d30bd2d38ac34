import types

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import BOX, SAME, gaussian

import nestling
from nestling._guesses import guess_tables
from nestling._priors import make_space


@pytest.mark.filterwarnings("ignore::nestling.ResultWarning")
def test_guesses_reach_the_run(capsys):
    params = {"x": (-10, 10), "y": {"prior": stats.laplace(), "ref": 0}, "z": stats.maxwell()}
    guesses = [{"x": np.array([1.5, 4]), "y": np.log(2)}, {"z": -3}]
    result = nestling.run(gaussian, params, guesses=guesses, max_calls=200, workers=0, **{**SAME, "progress": True})
    config = result.summary["config"]
    assert config["guesses"][0] == {"x": [1.5, 4], "y": [pytest.approx(0.75)]}
    assert config["params"][1]["ref"] == 0.5
    assert "guesses at z outside its prior are ignored: 1 of 1" in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    "guesses",
    [
        {"x": (1, 3), "y": np.array([2, 4], np.float32)},
        [{"x": range(1, 4, 2), "y": pd.Series([2, 4])}],
        pd.DataFrame({"x": [1, 3], "y": [2, 4]}),
        np.array([(2, 1), (4, 3)], [("y", float), ("x", int)]),
        np.array([[1, 2], [3, 4]]),
        [(1, 2), (3, 4)],
    ],
)
def test_containers(guesses):
    assert guess_tables(make_space({"fixed": 7, **BOX}), guesses) == [{"x": [1, 3], "y": [2, 4]}]


@pytest.mark.parametrize("prior", [stats.logistic(5), stats.poisson(4), stats.rv_histogram(([1, 3], [0, 4, 8]))])
def test_the_worker_maps_a_guess_back_to_its_value(prior):
    space = make_space({"x": prior})
    (table,) = guess_tables(space, [0, 3, 7])
    assert space.mapping(np.array([table["x"]]).T).ravel() == pytest.approx([0, 3, 7], abs=1e-6)


def test_the_ref_of_a_mapped_prior():
    (entry,) = make_space({"x": {"prior": stats.logistic(), "ref": (0, 0.01)}}).entries
    assert (entry["ref"], entry["proposal"]) == pytest.approx((0.5, 0.0025), rel=1e-3)
    with pytest.warns(UserWarning, match="ref of 'x' is ignored"):
        (entry,) = make_space({"x": {"prior": stats.logistic(), "ref": {"min": 0, "max": 1}}}).entries
    assert "ref" not in entry


@pytest.mark.parametrize(
    ("params", "settings", "complaint"),
    [
        (["x", "y"], {"prior_transform": lambda u: u, "guesses": {"x": 0.5}}, "no known inverse"),
        ({**BOX, "x": types.SimpleNamespace(ppf=np.sqrt)}, {"guesses": {"x": 0.5}}, "no known inverse"),
        (BOX, {"guesses": np.array([1.5, 4, 7])}, "a value for each of x, y"),
        (BOX, {"guesses": {"x": "peaks"}}, "must be numbers"),
        (BOX, {"guesses": {"x": [1, np.nan]}}, "must be finite"),
        (BOX, {"guesses": {"z": 1}}, "not a sampled parameter"),
    ],
)
def test_bad_guesses(params, settings, complaint):
    with pytest.raises(nestling.InputError, match=complaint):
        nestling.run(gaussian, params, workers=0, **settings, **SAME)
