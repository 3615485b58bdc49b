"""Factors of many levels: a meaningless one costs little, and one that matters is used."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

rng = np.random.default_rng
FITS = {
    "tree": lambda f, d, **more: rt.tree(f, d, mindev=0.003, **more),
    "forest": lambda f, d, **more: rt.random_forest(f, d, num_trees=40, seed=1, **more),
    "boost": lambda f, d, **more: rt.boost(f, d, num_trees=40, interaction_depth=4, **more),
}


def customers(n_levels, rows_each, seed, effect=0.0, n_classes=0):
    """y = a + noise, and `effect` times a normal value for each customer."""
    random, n = rng(seed), n_levels * rows_each
    level, a, b = np.arange(n) % n_levels, *random.normal(size=(2, n))
    y = a + random.normal(size=n) + effect * rng(99).normal(size=n_levels)[level]
    if n_classes:
        y = pd.qcut(y, n_classes, labels=False).astype(str)
    return pd.DataFrame({"id": pd.Categorical(level), "a": a, "b": b, "y": y})


def loss(fit, rows):
    if fit.classes is None:
        return ((fit.predict(rows) - rows.y) ** 2).mean()
    shares = fit.predict(rows, type="prob")
    return ((shares - pd.get_dummies(rows.y)[shares.columns]) ** 2).sum(axis=1).mean()


def ratio(model, train, test, **options):
    with_it, without = (FITS[model](f, train, **options) for f in ("y ~ a + b + id", "y ~ a + b"))
    return loss(with_it, test) / loss(without, test)


@pytest.mark.parametrize("model", FITS)
@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(("n_levels", "rows_each"), [(50, 40), (400, 5), (1000, 2)])
def test_a_meaningless_factor_costs_little(model, n_classes, n_levels, rows_each):
    train, test = (customers(n_levels, rows_each, seed, 0, n_classes) for seed in (0, 1))
    assert ratio(model, train, test) < 1.03


@pytest.mark.parametrize("model", FITS)
@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_factor_that_matters_is_used(model, n_classes):
    train, test = (customers(100, 30, seed, 2, n_classes) for seed in (0, 1))
    assert ratio(model, train, test) < (0.9 if n_classes else 0.5)


@pytest.mark.parametrize("model", FITS)
def test_one_level_among_hundreds_is_found(model):
    train, test = (customers(300, 15, seed) for seed in (0, 1))
    fit = FITS[model]("y ~ a + id", train.assign(y=train.y + 6 * (train.id == 7)))
    assert fit.predict(test[test.id == 7]).mean() > 3


@pytest.mark.parametrize("model", FITS)
@pytest.mark.parametrize("trouble", ["outliers", "weights", "offset"])
@pytest.mark.usefixtures("each_splitter")
def test_the_guard_is_not_defeated(model, trouble):
    train, test = (customers(500, 4, seed) for seed in (0, 1))
    formula, options = "y ~ a + id", {}
    if trouble == "outliers":
        train.loc[:9, "y"] += 30
    elif trouble == "weights":
        options["weights"] = rng(2).lognormal(0, 1.5, len(train))
    else:
        formula += " + offset(o)"
        for rows in train, test:
            rows["o"] = 10 * rng(3).normal(size=500)[rows.id.cat.codes]
            rows["y"] += rows.o
    fit, without = (
        FITS[model](f, train, **options) for f in (formula, formula.replace("+ id", ""))
    )
    assert loss(fit, test) < 1.05 * loss(without, test)


def test_there_is_no_cliff_past_65535_levels():
    fit = rt.boost("y ~ .", customers(65_600, 2, 0), num_trees=30, interaction_depth=2)
    assert fit.importance()["id"] < 0.001 * fit.importance()["a"]


@pytest.mark.parametrize("effect", [0, 1])
def test_estimates_of_error_stay_honest(effect):
    train, test = (customers(400, 10, seed, effect) for seed in (0, 1))
    forest = rt.random_forest("y ~ .", train, num_trees=150, seed=1)
    assert forest.oob_error == pytest.approx(loss(forest, test), rel=0.1)
    cv = rt.cv_tree(rt.tree("y ~ .", train), seed=1)
    assert cv.dev.min() / len(train) == pytest.approx(loss(cv.best_tree, test), rel=0.1)


def test_a_meaningless_factor_is_not_important():
    forest = rt.random_forest("y ~ .", customers(400, 5, 0), num_trees=60, seed=1)
    assert abs(forest.importance()["id"]) < 0.03 * forest.importance()["a"]
    assert forest.importance("impurity")["id"] < forest.importance("impurity")["b"]


def test_a_tree_keeps_the_search_of_r_up_to_32_levels():
    def both(n_levels):
        rows = customers(n_levels, 5, 0)
        return [rt.tree("y ~ id", rows, factor_split=each) for each in ("auto", "subsets")]

    guarded, free = both(32)
    assert guarded.frame.equals(free.frame)
    guarded, free = both(33)
    assert guarded.n_leaves == 1 < free.n_leaves


@pytest.mark.parametrize("n_classes", [0, 3])
def test_counts_give_the_guarded_tree_of_the_repeated_rows(n_classes):
    rows = customers(60, 5, 0, 1, n_classes).assign(n=rng(1).integers(1, 4, 300))
    counted = rt.tree("y ~ a + id", rows, counts="n")
    assert "id" in counted.summary().used
    assert str(counted) == str(rt.tree("y ~ a + id", rows.loc[rows.index.repeat(rows.n)]))


def test_missing_values_of_a_meaningless_factor_still_go_apart():
    rows = customers(200, 3, 0)
    rows.loc[:99, "id"], rows.loc[:99, "y"] = np.nan, rows.y[:100] + 5
    fit = rt.tree("y ~ id", rows)
    assert fit.n_leaves == 2
    assert fit.predict(rows[:1])[0] == pytest.approx(5, abs=0.3)


@pytest.mark.usefixtures("each_splitter")
def test_histograms_guard_as_sorted_rows_do():
    rows = customers(80, 10, 0, 0.7).round(1)
    binned, exact = (FITS["boost"]("y ~ .", rows, max_bins=each) for each in (255, None))
    assert_allclose(binned.predict(rows), exact.predict(rows), atol=1e-5)
