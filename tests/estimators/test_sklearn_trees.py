import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rtree_py.estimators import TreeClassifier, TreeRegressor


def test_the_breast_cancer_example():
    X, _, y, _ = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    path = TreeClassifier(random_state=0).cost_complexity_pruning_path(X, y)
    assert round(path.ccp_alphas[-1], 4) == 0.3273
    assert (path.ccp_alphas[0], path.impurities[0]) == (0, 0)
    pruned = [TreeClassifier(ccp_alpha=alpha).fit(X, y) for alpha in path.ccp_alphas]
    assert pruned[0].score(X, y) == 1
    assert (np.diff([each.get_n_leaves() for each in pruned]) < 0).all()
    assert (pruned[-1].get_n_leaves(), pruned[-1].get_depth()) == (1, 0)
    assert not pruned[-1].feature_importances_.any()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(TreeRegressor, DecisionTreeRegressor), (TreeClassifier, DecisionTreeClassifier)],
)
def test_shared_arguments_have_scikit_learns_defaults(ours, theirs):
    arguments = ours().get_params()
    del arguments["num_threads"]
    defaults = theirs().get_params()
    assert arguments == {name: defaults[name] for name in arguments}


@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 0.04},
        {"min_samples_split": 150, "min_samples_leaf": 20},
        {"max_leaf_nodes": 9},
        {"ccp_alpha": 0.01, "min_samples_leaf": 25},
    ],
    ids=str,
)
def test_without_ties_the_tree_and_its_path_are_scikit_learns(criterion, limits):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(900, 4)).astype(np.float32), random.uniform(1, 3, 900)
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=900)
    pair = TreeRegressor, DecisionTreeRegressor
    if criterion != "squared_error":
        y, pair = np.digitize(y, [-0.5, 0.7]), (TreeClassifier, DecisionTreeClassifier)
    ours, theirs = (kind(criterion=criterion, **limits).fit(X, y, weights) for kind in pair)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)
    path, expected = (each.cost_complexity_pruning_path(X, y, weights) for each in (ours, theirs))
    assert path.ccp_alphas == pytest.approx(expected.ccp_alphas)
    assert path.impurities == pytest.approx(expected.impurities)


@pytest.mark.parametrize(
    "bad",
    [
        {"criterion": "poisson"},
        {"ccp_alpha": -1},
        {"min_samples_split": 1},
        {"min_samples_leaf": 1.5},
        {"max_leaf_nodes": 1},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        TreeRegressor(**bad).fit([[0], [1]], [0, 1])
