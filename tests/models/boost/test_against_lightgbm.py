"""With a bin for each value, LightGBM grows the same trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

pytestmark = pytest.mark.usefixtures("each_splitter")


@pytest.mark.parametrize("l2", [0, 20])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"distribution": "gaussian"}, {"objective": "regression"}),
        ({"distribution": "bernoulli"}, {"objective": "binary"}),
        ({"distribution": "huber", "delta": 0.7}, {"objective": "huber", "alpha": 0.7}),
        ({"distribution": "gamma"}, {"objective": "gamma"}),
        (
            {"distribution": "tweedie", "power": 1.3},
            {"objective": "tweedie", "tweedie_variance_power": 1.3},
        ),
    ],
    ids=lambda options: next(iter(options.values())),
)
def test_the_same_steps_from_the_same_start(ours, theirs, l2):
    lightgbm = pytest.importorskip("lightgbm")
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.integers(30, size=(3000, 3)), columns=list("abc")) / 30
    y, weights = random.gamma(2, np.exp(x["a"] * x["b"] - x["c"])), random.uniform(5, 9, 3000) * 300
    y = {"bernoulli": 1.0 * (y > 1), "tweedie": y * (y > 1)}.get(ours["distribution"], y)
    options = {"num_trees": 20, "interaction_depth": 4, "min_bucket": 1, "l2": 2000 * l2}
    boosted = rt.boost("y ~ . + offset(a / 2)", x.assign(y=y), weights=weights, **options, **ours)
    start = boosted.predict(type="link", num_trees=0)
    options = {"num_leaves": 5, "min_data_in_leaf": 1, "lambda_l2": 2000 * l2, "num_threads": 1}
    rows = lightgbm.Dataset(x, y, weight=weights, init_score=start)
    peer = lightgbm.train(options | theirs | {"verbose": -1}, rows, 20)
    assert_allclose(
        boosted.predict(type="link"), start + peer.predict(x, raw_score=True), atol=1e-5
    )


@pytest.mark.parametrize("distribution", ["huber", "gamma", "tweedie"])
def test_the_start_is_the_best_constant(distribution):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"o": random.random(200), "w": random.random(200)})
    table["y"] = random.lognormal(size=200)
    options = {"distribution": distribution, "num_trees": 1, "shrinkage": 1, "weights": "w"}
    boosted = rt.boost("y ~ offset(o)", table, **options)
    assert_allclose(boosted.predict(), boosted.predict(num_trees=0), rtol=1e-9)


@pytest.mark.parametrize(("mtry", "expected"), [(1, 0.25), (0.5, 0.5), (3, 0.75), (1.0, 1)])
def test_mtry_is_the_chance_that_a_split_sees_a_term(mtry, expected):
    table = pd.DataFrame(np.random.default_rng(0).random((300, 4)), columns=list("abcd"))
    options = {"num_trees": 1000, "shrinkage": 1e-6, "mtry": mtry, "seed": 0}
    shares = rt.boost("y ~ .", table.assign(y=table["c"]), **options).importance("splits")
    assert shares["c"] == pytest.approx(expected, abs=0.04)


def test_random_cuts_fall_evenly():
    table = {"x": np.arange(100), "y": np.arange(100) ** 2}
    options = {"num_trees": 2000, "shrinkage": 1e-6, "min_bucket": 1, "seed": 0}
    nodes = rt.boost("y ~ x", table, random_cuts=True, **options)._boosted.trees.nodes
    cuts = nodes["cut"][nodes["offset"] > 0]
    assert np.unique(cuts).tolist() == list(np.arange(99) + 0.5)
    assert cuts.mean() == pytest.approx(49.5, abs=2)
