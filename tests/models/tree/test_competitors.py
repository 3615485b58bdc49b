import numpy as np
import pytest

import rtree_py as rt


def test_the_gains_are_the_best_of_every_cut(load):
    boston = load("boston")
    rows = boston[boston["rm"] < 6.941]
    found = rt.tree("medv ~ .", boston).competitors(2)
    assert found["gain"].is_monotonic_decreasing
    assert found.iloc[0].tolist() == ["lstat < 14.4", found["gain"].max(), 1]
    for term, gain in found["gain"].items():
        x, y = rows[term].to_numpy(), rows["medv"].to_numpy()
        sides = [(y[x < cut], y[x >= cut]) for cut in np.unique(x)]
        left = [sum(len(s) * s.var() for s in pair) for pair in sides if min(map(len, pair)) >= 5]
        assert gain == pytest.approx(len(y) * y.var() - min(left))
    assert len(found) == 13


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Sales ~ .", {"weights": "Population", "na_action": "pass"}),
        ("Sales > 8 ~ .", {"counts": "Education"}),
        ("ShelveLoc ~ .", {"weights": "tiny", "mincut": 20}),
        ("Advertising ~ . + offset(log(Income))", {"distribution": "poisson"}),
    ],
)
def test_the_first_competitor_is_the_trees_own_split(formula, options, load):
    shops = load("carseats")
    shops = shops.assign(
        Price=shops["Price"].mask(shops.index % 9 == 0),
        tiny=shops["Age"] * 1e-9,
        town=(shops["Sales"] * 3).round().add(shops.index % 7).map("town {}".format),
    )
    fit = rt.tree(formula, shops, max_depth=3, **options)
    frame = fit.frame
    for node, row in frame[frame["var"] != "<leaf>"].iterrows():
        best = fit.competitors(node).iloc[0]
        assert best["split"].replace(" ", "") == (row["var"] + row["cutleft"]).replace(" ", "")
        removed = row["dev"] - frame["dev"][[2 * node, 2 * node + 1]].sum()
        if {"na_action", "distribution"} & set(options):
            continue  # The children's deviances leave out stopped rows, or are of shrunken rates.
        if row["var"] == "town":  # The guard discounts it.
            assert 0 < best["gain"] < removed * (1 + 1e-9)
        else:
            assert best["gain"] == pytest.approx(removed)


def test_gini_gains_are_rparts_improvements(load):
    """From summary(rpart(Species ~ ., iris))."""
    found = rt.tree("Species ~ .", load("iris"), split="gini").competitors(1)
    assert list(found.index) == ["Petal.Length", "Petal.Width", "Sepal.Length", "Sepal.Width"]
    np.testing.assert_allclose(found["gain"], [50, 50, 34.16405, 19.03851], rtol=1e-6)


def test_a_leaf_shows_what_was_not_worth_splitting_and_a_pure_one_nothing(load):
    fit = rt.tree("accel ~ times", load("mcycle"))
    assert 0 < fit.competitors(7)["gain"].item() < 0.01 * fit.frame["dev"][1]
    iris = rt.tree("Species ~ .", load("iris"))
    assert iris.competitors(2).shape == (0, 3)
    with pytest.raises(ValueError, match="4, which is not a node"):
        iris.competitors(4)
    with pytest.raises(ValueError, match="needs the training rows"):
        rt.random_forest("Species ~ .", load("iris"), num_trees=1).get_tree(0).competitors(1)
