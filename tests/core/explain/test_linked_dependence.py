"""Partial dependence through a link walks few trees again, yet equals predicting every row."""

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt

MODELS = {
    "bernoulli": lambda data: rt.boost("two ~ x + z + level", data, weights="w", num_trees=30),
    "multinomial": lambda data: rt.boost("three ~ x + z + level", data, weights="w", num_trees=9),
    "poisson": lambda data: rt.boost(
        "count ~ x + z + level + offset(log(w))", data, distribution="poisson", weights="w"
    ),
    "probit": lambda data: rt.bart(
        "two ~ x + z + level", data, num_trees=10, num_draws=40, burn_in=20, seed=1
    ),
}
GRIDS = {"x": [0.5, -1.0, -1.0, 9.0, 10.0, 0.0], "level": [3, 0, 39, 4]}


@pytest.fixture(scope="module")
def data():
    random, n_rows = np.random.default_rng(0), 9000  # More than one task takes.
    x, z, noise = random.normal(size=(3, n_rows))
    level = random.integers(0, 40, n_rows)
    signal = x * (z > 0) + level % 2 + noise / 2
    return pd.DataFrame(
        {
            "x": np.where(random.random(n_rows) < 0.1, np.nan, x),
            "z": z,
            "level": pd.Categorical(level),
            "w": random.uniform(0.5, 2, n_rows),
            "two": signal > 0.5,
            "three": pd.qcut(signal, 3, labels=list("abc")),
            "count": random.poisson(np.exp(signal / 2)),
        }
    )


@pytest.mark.parametrize("terms", [["x"], ["level"], ["level", "x"]], ids=" and ".join)
@pytest.mark.parametrize("name", MODELS)
def test_it_is_the_mean_prediction(data, name, terms):
    model = MODELS[name](data)
    found = model.partial_dependence(terms, grid={term: GRIDS[term] for term in terms})
    weights = None if name == "probit" else data["w"]
    expected = [
        np.average(
            model.predict(data.assign(**point), "prob" if model.classes else None), 0, weights
        )
        for point in found.index.to_frame().to_dict("records")
    ]
    assert np.ptp(expected, axis=0).max() > 0.01
    np.testing.assert_allclose(found, expected, rtol=1e-11)
