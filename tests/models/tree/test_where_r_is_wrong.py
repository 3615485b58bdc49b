"""One test for each input on which R's tree 1.0-45 goes wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt


@pytest.fixture
def mcycle(load):
    return load("mcycle")


def cuts(fit):
    return fit.frame["cutleft"].to_dict()


def test_folds_are_grown_with_the_trees_own_limits(mcycle):
    fit, folds = rt.tree("accel ~ times", mcycle, minsize=2, mindev=0), np.arange(133) % 5
    own, as_in_r = (rt.cv_tree(fit, rand=folds, control=c) for c in (None, rt.tree_control()))
    assert len(set(as_in_r.dev[as_in_r.size > 20])) == 1
    parts = [(mcycle[folds != fold], mcycle[folds == fold]) for fold in range(5)]
    errors = [
        held["accel"] - rt.tree(fit.formula, kept, control=fit.control).predict(held)
        for kept, held in parts
    ]
    assert own.dev[0] == pytest.approx((pd.concat(errors) ** 2).sum())


def test_a_cut_separates_timestamps():
    table = {"t": 1_700_000_001 + np.arange(100), "y": np.repeat([0.0, 1.0], 50)}
    fit = rt.tree("y ~ t", table)
    assert "t < 1700000050.5" in str(fit)
    assert fit.predict(table).tolist() == table["y"].tolist()


def test_gini_first_parts_the_setosa(load):
    first = rt.tree("Species ~ .", load("iris"), split="gini").frame.loc[2]
    assert first[["n", "dev", "yval"]].tolist() == [50, 0, "setosa"]


def test_row_order_has_no_effect_with_unequal_weights(mcycle):
    table = mcycle.assign(w=np.random.default_rng(0).uniform(0.5, 2, 133))
    fit = rt.tree("accel ~ times", table, weights="w")
    for seed in range(5):
        shuffled = rt.tree("accel ~ times", table.sample(frac=1, random_state=seed), weights="w")
        assert str(shuffled) == str(fit)


def test_a_large_constant_in_the_response_changes_no_cut(mcycle):
    fit = rt.tree("I(accel + 1e10) ~ times", mcycle)
    assert (fit.n_leaves, cuts(fit)) == (8, cuts(rt.tree("accel ~ times", mcycle)))


def test_a_small_response_has_the_whole_pruning_sequence(mcycle):
    path = rt.prune_tree(rt.tree("I(accel * 1e-5) ~ times", mcycle))
    assert path.size.tolist() == [8, 7, 6, 5, 4, 3, 2, 1]


def test_links_of_nearly_equal_strength_are_snipped_apart(load):
    path = rt.prune_tree(rt.tree("ShelveLoc ~ .", load("carseats")))
    assert path.k[10:12].round(4).tolist() == [14.6413, 14.6428]


def test_limits_count_rows_when_weights_sum_to_one(mcycle):
    fit = rt.tree("accel ~ times", mcycle, weights=np.full(133, 1 / 133))
    assert cuts(fit) == cuts(rt.tree("accel ~ times", mcycle))
    assert (fit.frame["n"][1], fit.summary().df) == (pytest.approx(1), 125)


def test_an_ordered_factor_is_cut_between_neighbours():
    x = pd.Categorical(np.repeat(["lo", "mid", "hi"], 10), ["lo", "mid", "hi"], ordered=True)
    fit = rt.tree("y ~ x", {"x": x, "y": np.repeat([0.0, 9.0, 1.0], 10)}, max_depth=1)
    assert fit.where.tolist() == [2] * 10 + [3] * 20


def test_a_text_column_is_a_factor():
    table = {"x": ["b", "a", "c"] * 10, "y": [0.0, 5.0, 5.0] * 10}
    assert rt.tree("y ~ x", table).predict(table).tolist() == table["y"]


def test_mindev_zero_grows_on(california):
    assert rt.tree("logMedVal ~ .", california, mincut=10, mindev=0).n_leaves == 1600


def test_mindev_zero_splits_nodes_of_tiny_deviance():
    table = {"x": np.arange(30), "y": np.repeat([0, 1e-4, 1e3], 10)}
    assert rt.tree("y ~ x", table, mindev=0).n_leaves == 3


@pytest.mark.parametrize("labels", [["a", "b"] * 3, ["b", "a"] * 3])
def test_a_class_tie_goes_to_the_first_level(labels):
    table = {"x": np.zeros(6), "y": pd.Categorical(labels, ["b", "a"])}
    fit = rt.tree("y ~ x", table, weights=[0.1, 0.2, 0.2, 0.3, 0.3, 0.1])
    assert {fit.frame["yval"][1], *fit.predict(table)} == {"b"}


def test_depth_above_thirty():
    table = {"x": np.arange(80), "y": np.arange(80) % 2}
    fit = rt.tree("y ~ x", table, minsize=2, mindev=0)
    assert fit.where.max() == 2**80 - 1
    assert rt.snip_tree(fit, 2**70 - 1).n_leaves == 70


@pytest.mark.parametrize("n_levels", [27, 32, 33, 100])
def test_many_levels_are_grown_on_and_predicted(n_levels):
    level = np.repeat(np.arange(n_levels), 5)
    table = {"x": [f"level{i:03}" for i in level], "y": 1.0 * (level % 3 == 0)}
    fit = rt.tree("y ~ x", table)
    assert (fit.n_leaves, fit.predict(table).tolist()) == (2, table["y"].tolist())


def test_a_one_node_tree_is_pruned_and_cross_validated(mcycle):
    fit = rt.tree("accel ~ times", mcycle, mindev=1)
    assert rt.prune_tree(fit).size.tolist() == [1]
    assert rt.prune_tree(fit, best=1).n_leaves == rt.cv_tree(fit, seed=0).best_size == 1


def test_an_offset_counts_in_predictions_and_in_losses_on_new_rows(load):
    boston = load("boston")
    fit = rt.tree("medv ~ rm + offset(lstat)", boston)
    plain = rt.tree("I(medv - lstat) ~ rm", boston)
    assert_allclose(fit.predict(boston), plain.predict(boston) + boston["lstat"])
    assert_allclose(rt.prune_tree(fit, newdata=boston).dev, rt.prune_tree(fit).dev)
    assert_allclose(rt.cv_tree(fit, seed=0).dev, rt.cv_tree(plain, seed=0).dev)


def test_the_folds_of_a_pruned_tree_are_pruned_to_its_size(load):
    data, folds = load("boston"), np.arange(506) % 4
    pruned = rt.prune_tree(rt.tree("medv ~ .", data), best=3)
    expected = 0
    for fold in range(4):
        fit, held = rt.prune_tree(rt.tree("medv ~ .", data[folds != fold]), best=3), folds == fold
        expected += ((fit.predict(data[held]) - data["medv"][held]) ** 2).sum()
    cv = rt.cv_tree(pruned, rand=folds)
    assert cv.size[0] == 3
    assert cv.dev[0] == pytest.approx(expected)


def test_cross_validation_never_chooses_a_tree_that_is_worse_than_the_root():
    n_misleading = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        d = pd.DataFrame(random.normal(size=(150, 8)), columns=list("abcdefgh"))
        fit = rt.tree("y ~ .", d.assign(y=random.choice(["no", "yes"], 150)))
        cv = rt.cv_tree(fit, seed=1)
        assert cv.root_dev == pytest.approx(rt.cv_tree(fit, seed=1, k=[1e9]).dev[0])
        assert cv.best_size == 1 or cv.dev.min() < cv.root_dev
        n_misleading += cv.root_dev < cv.dev.min() < cv.dev[-1]
    assert n_misleading
