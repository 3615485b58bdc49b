"""Predictions, out-of-bag scores, importance and quantiles, recomputed from the trees."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

N_ROWS = 90


@pytest.fixture
def table():
    x, z, noise = np.random.default_rng(0).random((3, N_ROWS))
    return pd.DataFrame({"x": x, "z": z, "y": x + noise}, index=np.arange(N_ROWS) + 10)


def each_tree(forest, table, type=None):
    return np.array([forest.get_tree(i).predict(table, type) for i in range(forest.num_trees)])


def test_out_of_bag_results_use_only_the_trees_that_did_not_see_a_row(table):
    forest = rt.random_forest("y ~ .", table, num_trees=5, min_node_size=1, seed=0)
    fits, y = forest.predict(table, per_tree=True), table["y"]
    unseen = fits.mask(np.isclose(fits, y.to_numpy()[:, None], rtol=1e-12))  # A seen row is a leaf.
    expected = unseen.mean(axis=1)
    assert expected.isna().any()
    assert_allclose([forest.oob_predictions, forest.predict()], [expected] * 2)
    assert_allclose(forest.predict(num_trees=2), unseen.iloc[:, :2].mean(axis=1))
    curve = [((unseen.iloc[:, :count].mean(axis=1) - y) ** 2).mean() for count in range(1, 6)]
    assert forest.oob_curve().to_dict() == pytest.approx(dict(enumerate(curve, 1)))
    assert (forest.oob_error, forest.r_squared) == pytest.approx(
        (curve[-1], 1 - curve[-1] / y.var())
    )
    ax = forest.plot()
    assert_allclose(ax.lines[0].get_ydata(), curve)
    plt.close(ax.figure)


@pytest.mark.parametrize("response", ["US", "ShelveLoc"])
def test_confusion_matrix_counts_the_rows_that_were_out_of_bag(load, response):
    seats = load("carseats")
    forest = rt.random_forest(f"{response} ~ .", seats, num_trees=4, seed=0)
    predicted = forest.oob_predictions
    assert predicted.isna().equals(forest.predict(type="prob").isna().all(axis=1))
    assert 0 < predicted.isna().sum() < 100
    assert_allclose(forest.confusion_matrix, pd.crosstab(seats[response], predicted))
    error = (predicted != seats[response])[predicted.notna()].mean()
    assert_allclose([forest.oob_error, forest.oob_curve()[4]], error)


def test_without_rows_out_of_bag_there_is_no_score(table):
    forest = rt.random_forest("y ~ .", table, num_trees=3, replace=False, sample_fraction=1)
    assert np.isnan([forest.oob_error, *forest.oob_predictions, *forest.oob_curve()]).all()
    with pytest.raises(ValueError, match="out of bag"):
        forest.importance()


def test_a_prediction_is_the_mean_of_the_trees(load):
    seats = load("carseats")
    forest = rt.random_forest("Sales ~ .", seats[:100], num_trees=9, seed=0)
    new = seats.assign(Price=seats["Price"].mask(seats.index % 3 == 0))
    fits = each_tree(forest, new)
    assert_allclose(forest.predict(new, per_tree=True), fits.T)
    assert_allclose(forest.predict(new), fits.mean(axis=0))
    assert_allclose(forest.predict(new, num_trees=4), fits[:4].mean(axis=0))


@pytest.mark.parametrize("response", ["US", "ShelveLoc"])
@pytest.mark.parametrize("min_node_size", [1, 30])
def test_probabilities_are_mean_leaf_shares_and_the_label_is_the_largest(
    load, response, min_node_size
):
    seats = load("carseats")
    options = {"num_trees": 8, "min_node_size": min_node_size, "seed": 0}
    forest = rt.random_forest(f"{response} ~ .", seats[:200], **options)
    shares, votes = forest.predict(seats, "prob"), forest.predict(seats, per_tree=True)
    assert_allclose(shares, each_tree(forest, seats, "prob").mean(axis=0), atol=1e-12)
    assert forest.predict(seats).tolist() == shares.round(9).idxmax(axis=1).tolist()
    assert (votes.to_numpy() == each_tree(forest, seats).T).all()


@pytest.mark.parametrize("response", ["Sales", "US", "ShelveLoc"])
def test_impurity_importance_is_the_mean_impurity_removed(load, response):
    forest = rt.random_forest(f"{response} ~ .", load("carseats"), num_trees=4, max_depth=4, seed=0)
    removed = dict.fromkeys(forest.terms, 0.0)
    for tree in map(forest.get_tree, range(4)):
        frame = tree.frame
        impurity = frame["n"] * (1 - (tree.yprob**2).sum(axis=1)) if tree.classes else frame["dev"]
        for node, term in frame["var"][frame["var"] != "<leaf>"].items():
            removed[term] += (impurity[node] - impurity[2 * node] - impurity[2 * node + 1]) / 4
    assert forest.importance("impurity").to_dict() == pytest.approx(removed)


@pytest.mark.parametrize(("n_classes", "rise"), [(0, 2 / 12), (2, 1 / 2), (3, 2 / 3)])
def test_permutation_importance_is_the_rise_in_error(n_classes, rise):
    x, z = np.random.default_rng(0).random((2, 2000))
    table = {"x": x, "z": z, "y": pd.Categorical(x * n_classes // 1) if n_classes else x}
    importance = rt.random_forest("y ~ .", table, num_trees=30, mtry=2, seed=0).importance()
    assert importance.to_dict() == pytest.approx({"x": rise, "z": 0}, abs=0.015)


def test_permutation_importance_does_not_favour_many_values():
    random = np.random.default_rng(0)
    flag, level = random.integers(2, size=500), random.normal(size=500)
    table = {"flag": flag, "level": level, "y": flag / 2 + random.normal(size=500)}
    forest = rt.random_forest("y ~ .", table, num_trees=100, seed=0)
    assert (forest.importance().index[0], forest.importance("impurity").index[0]) == (
        "flag",
        "level",
    )


def test_california_matches_the_figures_of_ranger(california):
    """Those of the lecture notes, from 200 trees."""
    forest = rt.random_forest("logMedVal ~ .", california, num_trees=200, seed=0)
    assert forest.oob_error == pytest.approx(0.0526, abs=0.001)
    assert forest.r_squared == pytest.approx(0.838, abs=0.003)
    terms = ["medianIncome", "latitude", "longitude"]
    assert_allclose(forest.importance("impurity")[terms], [2470, 1040, 970], rtol=0.06)
    assert_allclose(forest.importance("permutation")[terms], [0.21, 0.21, 0.17], atol=0.02)


def test_quantiles_cover_new_rows_and_rows_out_of_bag():
    random = np.random.default_rng(0)
    x = random.random(4000)
    table = pd.DataFrame({"x": x, "y": (1 + 4 * (x > 0.5)) * random.normal(size=4000)})
    train, new = table[:2000], table[2000:]
    forest = rt.random_forest("y ~ x", train, num_trees=50, min_bucket=40, quantiles=True, seed=0)
    for rows, given in (new, new), (train, None):
        band = forest.predict_quantiles(given, [0.9, 0.1, 0.5])
        for half in rows["x"] < 0.5, rows["x"] > 0.5:
            assert_allclose(band.gt(rows["y"], axis=0)[half].mean(), band.columns, atol=0.05)
    assert forest.predict_quantiles(new[:0]).shape == (0, 3)


def test_quantiles_of_unsplit_trees_are_those_of_the_response(table):
    forest = rt.random_forest("y ~ .", table, num_trees=3, min_node_size=N_ROWS, quantiles=True)
    levels = np.array([0, 0.25, 0.5, 0.9, 1])
    found = forest.predict_quantiles(table[:1], levels, calibrate=False).iloc[0]
    assert_allclose([(table["y"] <= each).mean() for each in found], levels, atol=1.01 / N_ROWS)
    assert (found[0], found[1]) == (table["y"].min(), table["y"].max())


def test_misuse_of_a_forest_names_the_argument(table):
    forest = rt.random_forest("y ~ .", table, num_trees=3, quantiles=True)
    for name, call in [
        ("num_trees", lambda: forest.predict(table, num_trees=4)),
        ("per_tree", lambda: forest.predict(per_tree=True)),
        ("index", lambda: forest.get_tree(3)),
        ("quantiles", lambda: forest.predict_quantiles(table, [50])),
        ("quantiles", lambda: rt.random_forest("y ~ .", table).predict_quantiles(table)),
        ("quantiles", lambda: rt.random_forest("y > 1 ~ .", table, quantiles=True)),
    ]:
        with pytest.raises(ValueError, match=name):
            call()
