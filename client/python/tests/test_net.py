import pickle

import numpy as np
import pytest

import nestling
from nestling import net


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_regression_gives_values_errors_and_slopes(rng, folder):
    x = rng.uniform(-2, 2, (400, 2))
    network = net.train(x, np.sin(x[:, 0]) + x[:, 1] / 2 + rng.normal(0, 0.05, 400), hidden=6, starts=1)
    values, errors = network.predict([[0, 1], [1, 0]], errors=True)
    assert values == pytest.approx([0.5, np.sin(1)], abs=0.03)
    assert errors == pytest.approx([0.05, 0.05], rel=0.2)
    assert network.gradient([0, 0]) == pytest.approx(np.array([[[1, 0.5]]]), abs=0.1)

    network.save("saved")
    for copy in net.load("saved"), pickle.loads(pickle.dumps(network)):
        assert copy.predict([[0, 1], [1, 0]]).tolist() == values.tolist()
    assert net.train(x, x[:, 0], start=network, iterations=20).predict([1, 0]) == pytest.approx([1], abs=0.01)
    assert not list((folder / "tmp").iterdir())


def test_classes_keep_their_labels_and_columns_their_names(rng, folder):
    a, b = rng.normal(size=(2, 200))
    network = net.train({"Ω": a, "b, it's": b}, np.where(a > 0, "=up", "down"), hidden=[], out="kept")
    assert network.predict({"b, it's": [0, 0], "Ω": [2, -2]}).tolist() == ["=up", "down"]
    assert network.probabilities([[2, 0]])[0, list(network.classes).index("=up")] > 0.95
    assert network.summary["accuracy"] > 0.9 and (folder / "kept/confusion.csv").exists()
    assert net.train(a, 7 * (a > 0), task="classification", hidden=[]).predict([2, -2]).tolist() == [7, 0]


def test_autoencoder_takes_a_stack_of_images(rng):
    images = (rng.normal(size=(200, 2)) @ rng.normal(size=(2, 12))).reshape(200, 3, 4)
    network = net.train(images, hidden=[])
    features = network.encode(images)
    assert features.shape == (200, 2)
    assert network.decode(features).reshape(images.shape) == pytest.approx(images, abs=1e-4)


def test_bad_data_are_named(rng):
    x = rng.normal(size=(20, 2))
    missing = "the data: row 4, column 3 .y.: the value is missing"
    for y, message in [
        ([0, 1, 2, None, *range(16)], missing),
        (np.ma.masked_equal(np.arange(20), 3), missing),
        (["a", "b", "a", None] * 5, missing),
        (np.arange(19), "shapes"),
    ]:
        with pytest.raises(nestling.InputError, match=message):
            net.train(x, y)
    with pytest.raises(nestling.InputError, match="takes 2"):
        net.train(x, x[:, 0], iterations=1).predict(np.ones((4, 3)))
