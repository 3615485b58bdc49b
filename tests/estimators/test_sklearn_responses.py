"""Weights of classes, times to an event, and the leaves that rows reach."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from rtree_py import estimators

X = np.random.default_rng(0).normal(size=(600, 3)).astype(np.float32)
NOISE = np.random.default_rng(1).logistic(size=600)


@pytest.mark.parametrize("class_weight", ["balanced", {False: 1, True: 6}])
def test_a_weighted_tree_is_scikit_learns(class_weight):
    y, options = X[:, 0] + NOISE > 2, {"class_weight": class_weight, "ccp_alpha": 0.01}
    ours = estimators.TreeClassifier(min_samples_leaf=20, **options).fit(X, y)
    theirs = DecisionTreeClassifier(min_samples_leaf=20, **options).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert len(set(zip(ours.apply(X), theirs.apply(X), strict=True))) == ours.get_n_leaves()


def test_a_forest_gives_each_trees_leaf():
    forest = estimators.ForestRegressor(4, max_depth=2, random_state=1).fit(X, NOISE)
    leaves, values = (
        forest.apply(X),
        forest.model_.get_tree(3).predict(dict(zip(["x0", "x1", "x2"], X.T, strict=True))),
    )
    assert leaves.shape == (600, 4)
    assert values.groupby(leaves[:, 3]).nunique().tolist() == [1] * 4


@pytest.mark.parametrize(
    "estimator",
    [
        estimators.TreeRegressor(max_depth=2),
        estimators.ForestRegressor(30, random_state=1),
        estimators.BoostRegressor(30),
    ],
)
def test_a_regressor_takes_scikit_survivals_records(estimator):
    y = np.empty(600, [("died", bool), ("days", float)])
    y["died"], y["days"] = np.arange(600) % 4 > 0, np.exp(NOISE / 2 - 2 * X[:, 0])
    assert cross_val_score(estimator, X, y, cv=3).min() > 0.75
    assert estimator.fit(X, y).score(X, y) == estimator.model_.concordance(
        dict(zip(["x0", "x1", "x2"], X.T, strict=True), time=y["days"], event=y["died"])
    )
    with pytest.raises(ValueError, match="boolean event"):
        estimator.fit(X, y[["days", "died"]])
