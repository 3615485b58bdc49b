from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt
from rtree_py._models.common.folds import assign_folds, deal_counts


@pytest.fixture
def seats(load):
    return load("carseats")[:300].assign(fold=np.arange(300) % 5)


def losses_by_fold(formula, table, k, options, scoring):
    return np.array(
        [
            rt.prune_tree(
                rt.tree(formula, table.drop(held.index), **options), newdata=held, k=k, **scoring
            ).dev
            for _, held in table.groupby("fold")
        ]
    )


@pytest.mark.parametrize(
    ("response", "options", "scoring"),
    [
        ("Sales", {"mincut": 2, "mindev": 0.002}, {}),
        ("Sales", {"max_leaves": 6, "factor_split": "one_vs_rest"}, {}),
        ("US", {"split": "gini", "max_depth": 4}, {"method": "misclass"}),
        ("US", {}, {"loss": [[0, 1], [4, 0]]}),
    ],
)
def test_curve_errors_and_choices_are_those_of_the_loop(seats, response, options, scoring):
    formula = f"{response} ~ . - fold"
    fit = rt.tree(formula, seats, **options)
    cv = rt.cv_tree(fit, rand="fold", **scoring)
    losses = losses_by_fold(formula, seats, rt.prune_tree(fit, **scoring).k, options, scoring)
    dev, se = losses.sum(axis=0), losses.std(axis=0, ddof=1) * np.sqrt(5)
    assert_allclose([cv.dev, cv.se], [dev, se])
    best = np.flatnonzero(np.isclose(dev, dev.min()))[-1]
    assert cv.best_size == cv.size[best]
    assert cv.best_size_1se == cv.size[dev <= dev[best] + se[best]].min()
    for tree, size in (cv.best_tree, cv.best_size), (cv.best_tree_1se, cv.best_size_1se):
        assert tree.frame.equals(rt.prune_tree(fit, best=size, **scoring).frame)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_standard_errors_scale_with_the_weights(seats, scale):
    plain, scaled = (
        rt.cv_tree(rt.tree("Sales ~ Price", seats, weights=np.full(300, each)), seed=0)
        for each in (1, scale)
    )
    assert_allclose(scaled.se / scale, plain.se)


def test_control_and_k_replace_the_trees_own(seats):
    fit, k = rt.tree("Sales ~ . - fold", seats), [90, 5, 40]
    cv = rt.cv_tree(fit, rand="fold", k=k, control=rt.tree_control(mincut=20))
    assert_allclose(cv.dev, losses_by_fold(fit.formula, seats, k, {"mincut": 20}, {}).sum(axis=0))


def test_labels_of_dropped_rows_are_ignored(seats):
    holed = seats.assign(Sales=seats["Sales"].mask(seats.index % 7 == 0))
    expected = rt.cv_tree(rt.tree("Sales ~ Price", holed.dropna()), rand="fold").dev
    fit, labels = rt.tree("Sales ~ Price", holed), seats["fold"].where(holed["Sales"].notna())
    for rand in ("fold", labels.to_numpy(), labels[::-1], seats["fold"].astype(str).tolist()):
        assert_allclose(rt.cv_tree(fit, rand=rand).dev, expected)


def test_one_seed_gives_one_curve_wherever_it_runs(seats):
    fit = rt.tree("Sales ~ .", seats)
    with ThreadPoolExecutor(2) as executor:
        elsewhere = rt.cv_tree(fit, seed=1, executor=executor)
    assert elsewhere.dev.tolist() == rt.cv_tree(fit, seed=1).dev.tolist()
    assert elsewhere.dev.tolist() != rt.cv_tree(fit, seed=2).dev.tolist()


def test_changing_the_table_does_not_change_the_curve(seats):
    table = {name: seats[name].to_numpy(float, copy=True) for name in ("Sales", "Price", "fold")}
    fit = rt.tree("Sales ~ Price", table)
    before = [rt.cv_tree(fit, seed=1).dev, rt.cv_tree(fit, rand="fold").dev]
    for column in table.values():
        column[:] = np.arange(300) // 100
    assert_allclose([rt.cv_tree(fit, seed=1).dev, rt.cv_tree(fit, rand="fold").dev], before)


def test_groups_keep_repeats_from_leaking():
    random = np.random.default_rng(0)
    firms = pd.DataFrame({"firm": range(60), "x": random.random(60), "y": random.normal(size=60)})
    fit = rt.tree("y ~ x", firms.loc[firms.index.repeat(10)].reset_index(), mindev=0)
    assert rt.cv_tree(fit, seed=0).best_size > 30
    assert rt.cv_tree(fit, seed=0, groups="firm").best_size_1se == 1


def test_folds_are_balanced_and_keep_groups_whole():
    random, groups = np.random.default_rng(0), np.arange(103) % 20
    assert np.ptp(np.bincount(assign_folds("K", 10, 103, None, None, random))) == 1
    folds = assign_folds("K", 4, 103, None, groups, random)
    assert len(set(zip(groups, folds, strict=True))) == 20
    assert np.ptp(np.bincount(folds)) <= 1


@pytest.mark.parametrize("scale", [1, 10**9])
def test_counts_are_dealt_case_by_case(scale):
    counts = np.array([500, 3, 0, 250], np.int64) * scale
    dealt = np.array(deal_counts(counts * 1.0, 10, np.random.default_rng(0)))
    assert dealt.sum(axis=0).tolist() == counts.tolist()
    assert np.ptp(dealt.sum(axis=1)) <= max(1, scale / 1000)
    assert dealt[:, 0].min() > 0


def test_an_aggregated_table_cross_validates_like_its_cases():
    cells = pd.DataFrame({"x": list("aabb"), "y": list("pqpq"), "n": [400, 100, 100, 400]})
    cv = rt.cv_tree(rt.tree("y ~ x", cells, counts="n"), seed=0)
    cases = cells.loc[cells.index.repeat(cells["n"])].reset_index()
    assert cv.best_size == 2
    assert cv.dev[0] == pytest.approx(rt.cv_tree(rt.tree("y ~ x", cases), seed=0).dev[0], rel=0.01)


def test_the_cp_table_has_rparts_columns_and_scale(load):
    """The recorded rows are from rpart(accel ~ times, mcycle, minsplit = 10, minbucket = 5)."""
    fit = rt.tree("accel ~ times", load("mcycle"))
    cv = rt.cv_tree(fit, seed=1)
    table, root = cv.cp_table(), fit.frame["dev"][1]
    assert list(table.columns) == ["CP", "nsplit", "rel error", "xerror", "xstd"]
    recorded = [
        [0.350721, 0, 1],
        [0.271788, 1, 0.649279],
        [0.095322, 2, 0.377491],
        [0.038295, 3, 0.28217],
        [0.023638, 4, 0.243874],
        [0.017449, 5, 0.220236],
        [0.011296, 6, 0.202787],
        [0.01, 7, 0.191491],
    ]
    np.testing.assert_allclose(table.iloc[:, :3], recorded, atol=1e-6)
    np.testing.assert_allclose(table[["xerror", "xstd"]][::-1].T * root, [cv.dev, cv.se])
    for cp, nsplit in zip(table["CP"], table["nsplit"], strict=True):
        assert rt.prune_tree(fit, k=cp * root).n_leaves == nsplit + 1


def test_the_cp_table_counts_errors_when_they_were_cross_validated(load):
    fit = rt.tree("Species ~ .", load("iris"))
    table = rt.cv_tree(fit, method="misclass", seed=1).cp_table()
    expected = [[0.5, 0, 1], [0.44, 1, 0.5], [0.02, 2, 0.06], [0, 3, 0.04], [0, 5, 0.04]]
    np.testing.assert_allclose(table.iloc[:, :3], expected, atol=1e-12)
    assert rt.cv_tree(rt.snip_tree(fit, 1), seed=1).cp_table()["rel error"].tolist() == [1]
