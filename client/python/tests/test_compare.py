import math

import pytest
from support import SAME

import nestling


def test_evidences_and_savage_dickey_give_the_same_factor(folder):
    def loglike(x, y):
        return -(x**2 + (y - 1) ** 2) / 2

    nested = nestling.run(loglike, {"x": (-6, 6), "y": 0}, workers=0, **SAME)
    full = nestling.run(loglike, {"x": (-6, 6), "y": (-5, 7)}, workers=0, **SAME)
    want = math.log(math.sqrt(2 * math.pi) / 12) + 0.5
    by_runs = nestling.compare(nested, full.folder, labels=["y, fixed", "free"], prior_odds=[1, 3], plot="both.png")
    for model in by_runs[1], nestling.compare(full, savage_dickey={"y": 0})[1]:
        assert abs(model.log_bayes_factor - want) < 4 * model.log_bayes_factor_error
    assert (by_runs[0].name, by_runs[0].prior_probability) == ("y, fixed", pytest.approx(0.25))
    assert (folder / "both.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(nestling.InputError, match="too few samples"):
        nestling.compare(full, savage_dickey={"y": 6.5})
