"""Out-of-bag scores under weights, and quantiles that cover what they say."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

rng = np.random.default_rng


def rare_class(n_rows, seed):
    random = rng(seed)
    rows = pd.DataFrame(random.normal(size=(n_rows, 4)), columns=list("abcd"))
    return rows.assign(y=1.5 * rows.a + random.logistic(size=n_rows) > 4.2)


@pytest.mark.parametrize("options", [{}, {"replace": False}, {"sample_fraction": 0.3}])
def test_heavy_rows_are_scored_out_of_bag_by_their_weight(options):
    train, test = rare_class(3000, 1), rare_class(20_000, 2)
    weights = 1 / train.groupby("y").y.transform("size")
    forest = rt.random_forest("y ~ .", train, weights=weights, num_trees=100, seed=1, **options)
    assert forest.oob_predictions.notna().all()
    balanced = (forest.predict(test) != test.y).groupby(test.y).mean().mean()
    assert forest.oob_error == pytest.approx(balanced, rel=0.2)
    assert forest.oob_curve().iloc[-1] == pytest.approx(forest.oob_error)
    assert forest.importance().index[0] == "a"


def test_scores_of_numbers_follow_the_weights():
    x, z, side = rng(0).random((3, 1000))
    rows = pd.DataFrame({"x": x, "z": z, "side": side, "y": np.where(side < 0.5, x, z)})
    weights = np.where(side < 0.5, 20, 1)
    forest = rt.random_forest("y ~ .", rows, weights=weights, num_trees=50, seed=1)
    error = np.average((forest.oob_predictions - rows.y) ** 2, weights=weights)
    assert forest.oob_error == pytest.approx(error)
    assert forest.importance()["x"] > 8 * forest.importance()["z"]


def test_equal_weights_change_nothing():
    rows = rare_class(300, 0)
    plain, weighted = (
        rt.random_forest("a ~ .", rows, weights=each, num_trees=10, seed=1)
        for each in (None, np.full(300, 0.3))
    )
    assert plain.predict(rows).equals(weighted.predict(rows))


def test_the_printout_counts_the_rows_that_were_in_every_bag():
    few, many = (
        rt.random_forest("y ~ .", rare_class(500, 0), num_trees=n, seed=1) for n in (3, 60)
    )
    assert f"{few.oob_predictions.isna().sum()} of 500, which were in every bag" in str(few)
    assert "every bag" not in str(many)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_importance_sees_a_rare_class_though_no_label_changes(n_classes):
    random = rng(0)
    rows = pd.DataFrame(random.random((3000, 4)) < 0.5, columns=["a", "b", "c", "smoker"])
    ill = random.random(3000) < np.where(rows.smoker, 0.25, 0.01)
    rows["y"] = (ill * random.integers(1, n_classes, 3000)).astype(str)
    importance = rt.random_forest("y ~ .", rows, num_trees=100, seed=1).importance()
    assert importance.smoker > 5 * importance.drop("smoker").abs().max() > 0


def test_an_estimator_prefers_a_flag_that_matters_to_noise():
    estimators = pytest.importorskip("rtree_py.estimators")
    x = pd.DataFrame(rng(0).random((1000, 3))).add_prefix("noise").assign(flag=np.arange(1000) % 2)
    y = rng(1).random(1000) < 0.25 + 0.5 * x.flag
    assert estimators.ForestClassifier(100, random_state=1).fit(x, y).feature_importances_[3] > 0.8


def test_groups_and_weights_without_replacement_draw_no_repeats():
    rows = pd.DataFrame({"x": np.arange(200.0), "y": rng(0).normal(size=200)})
    options = {"groups": np.arange(200) // 4, "weights": rng(1).uniform(1, 9, 200)}
    forest = rt.random_forest("y ~ x", rows, replace=False, min_node_size=1, **options, num_trees=5)
    assert {forest.get_tree(i).rules().n.max() for i in range(5)} == {1}


@pytest.mark.parametrize("model", [rt.tree, rt.random_forest])
@pytest.mark.parametrize("weight", [1e2, 1e5, 1e9, 1e12, 1e20])
def test_one_heavy_row_is_fitted_or_refused(model, weight):
    x = np.linspace(0, 1, 300)
    rows = pd.DataFrame({"x": x, "y": 10 * x + rng(0).normal(size=300) / 10})
    weights = np.where(np.arange(300) == 5, weight, 1)
    options = {"mindev": 0} if model is rt.tree else {"num_trees": 30}
    if weight > (1e10 if model is rt.tree else 1e4):
        with pytest.raises(ValueError, match="weights"):
            model("y ~ x", rows, weights=weights, **options)
    else:
        fit = model("y ~ x", rows, weights=weights, **options)
        assert (fit.predict(rows) - rows.y).abs().median() < 0.15


def noisy(n_rows, n_terms, seed):
    """With one term a plain quantile forest is too narrow, and with many, too wide."""
    x = rng(seed).random((n_rows, n_terms))
    noise = (0.2 + x[:, 0]) * rng(seed + 10).normal(size=n_rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=5 * x.sum(axis=1) + noise)


@pytest.mark.parametrize("n_terms", [1, 8])
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_what_they_say(n_terms, level):
    train, test = noisy(2000, n_terms, 0), noisy(4000, n_terms, 1)
    forest = rt.random_forest("y ~ .", train, num_trees=200, quantiles=True, seed=1)
    band = forest.predict_interval(test, level=level)
    assert test.y.between(band.lower, band.upper).mean() == pytest.approx(level, abs=0.03)
    tails = [(1 - level) / 2, (1 + level) / 2]
    assert_allclose(forest.predict_quantiles(test, tails), band)
    plain = forest.predict_quantiles(test, tails, calibrate=False).to_numpy()
    assert abs(test.y.between(*plain.T).mean() - level) > 0.05
    if n_terms == 1:
        assert (band.upper - band.lower).corr(test.x0) > 0.4


@pytest.mark.parametrize("kind", ["ratings", "list prices"])
def test_intervals_keep_their_level_where_responses_tie(kind):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(6000, 3)), columns=list("abc"))
    noise = random.normal(size=6000)
    if kind == "ratings":
        table["y"] = (table["a"] / 2 + noise).round().clip(-2, 2)
    else:  # Most rows have exactly the price of their kind.
        table["y"] = table["a"].round() + noise * (random.random(6000) < 0.6)
    forest = rt.random_forest("y ~ .", table[:3000], num_trees=200, seed=1)
    for level in 0.5, 0.8, 0.9:
        band = forest.predict_interval(table[3000:], level=level)
        inside = table["y"][3000:].between(band["lower"], band["upper"])
        assert inside.mean() == pytest.approx(level, abs=0.03)


def test_calibrated_quantiles_keep_their_order_and_the_range():
    rows = noisy(300, 1, 0).assign(y=lambda each: np.maximum(each.y - 2, 0))
    forest = rt.random_forest("y ~ .", rows, num_trees=50, quantiles=True, seed=1)
    found = forest.predict_quantiles(rows, np.linspace(0, 1, 34)).to_numpy()
    assert (np.diff(found) >= 0).all()
    assert found.min() == 0


def test_out_of_bag_quantiles_leave_out_the_whole_group():
    group = np.repeat(np.arange(200), 10)
    rows = pd.DataFrame(rng(0).normal(size=(200, 3))[group], columns=["a", "b", "y"])
    forest = rt.random_forest("y ~ .", rows, groups=group, quantiles=True, num_trees=60, seed=1)
    assert forest.predict_quantiles(None, 0.5)[0.5].corr(rows.y) < 0.25


@pytest.mark.parametrize("weighted", [False, True])
def test_large_leaves_give_the_quantiles_of_their_rows(weighted):
    y = rng(0).permutation(5000) / 5000
    weights = y + 0.01 if weighted else None
    rows = pd.DataFrame({"x": 0.0, "y": y})
    forest = rt.random_forest("y ~ x", rows, weights=weights, num_trees=30, quantiles=True)
    wanted, order = [0.01, 0.3, 0.5, 0.99], np.argsort(y)
    reached = np.cumsum(np.ones(5000) if weights is None else weights[order])
    exact = y[order][np.searchsorted(reached / reached[-1], wanted)]
    found = forest.predict_quantiles(rows[:1], wanted, calibrate=False)
    assert_allclose(found.iloc[0], exact, atol=0.002)
