"""Costs of errors, and weights of classes."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

LOSS = [[0, 10], [1, 0]]  # Calling a bad loan good costs 10.
MODELS = {
    "tree": lambda rows, **more: rt.tree("y ~ .", rows, **more),
    "forest": lambda rows, **more: rt.random_forest("y ~ .", rows, num_trees=80, seed=1, **more),
}


def loans(n_rows, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    is_bad = rows.a + 0.5 * rows.b + random.logistic(size=n_rows) > 3.4
    return rows.assign(y=np.where(is_bad, "bad", "good"))


def cost(fit, rows):
    wrong = fit.predict(rows).astype(str) != rows.y
    return (wrong * np.where(rows.y == "bad", 10, 1)).sum()


def test_a_tree_is_labelled_and_pruned_by_cost_and_prints_the_data():
    rows = loans(3000, 0)
    fit = rt.tree("y ~ .", rows, loss=LOSS)
    leaves = rows.groupby(fit.where).y.agg(n="size", bad=lambda y: (y == "bad").mean())
    assert fit.frame.n[leaves.index].tolist() == leaves.n.tolist()
    assert_allclose(fit.yprob.bad[leaves.index], leaves.bad)
    assert_allclose(fit.predict(type="prob").bad, leaves.bad[fit.where])
    assert ((fit.frame.yval[leaves.index] == "bad") == (leaves.bad >= 1 / 11)).all()
    path = rt.prune_tree(fit)
    assert path.dev[0] == cost(fit, rows)
    assert (path.k[1:] >= 0).all()
    assert cost(rt.prune_tree(fit, best=path.size[-2]), rows) == path.dev[-2]


def test_cross_validation_estimates_the_cost_and_lowers_it():
    train, test = loans(6000, 0), loans(30_000, 1)
    cv = rt.cv_tree(rt.tree("y ~ .", train, loss=LOSS), seed=1)
    assert cv.dev.min() / len(train) == pytest.approx(cost(cv.best_tree, test) / len(test), rel=0.1)
    assert cost(cv.best_tree, test) < 0.85 * 10 * (test.y == "bad").sum()


def test_a_tables_labels_are_matched_by_name():
    rows = loans(1000, 0)
    named = pd.DataFrame({"bad": {"good": 1, "bad": 0}, "good": {"good": 0, "bad": 10}})
    assert rt.tree("y ~ .", rows, loss=named).frame.equals(rt.tree("y ~ .", rows, loss=LOSS).frame)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("class_weights", ["balanced", {"bad": 18}])
def test_class_weights_move_the_decisions(model, class_weights):
    train, test = loans(4000, 0), loans(10_000, 1)
    plain, weighted = (MODELS[model](train, class_weights=each) for each in (None, class_weights))
    found, found_plainly = (
        (fit.predict(test)[test.y == "bad"] == "bad").mean() for fit in (weighted, plain)
    )
    assert found > 0.55 > 0.1 > found_plainly
    assert (weighted.predict(test) == weighted.predict(test, type="prob").idxmax(axis=1)).all()


def test_a_weighted_tree_prints_the_data_and_predicts_as_with_row_weights():
    rows = loans(2000, 0)
    fit = rt.tree("y ~ .", rows, class_weights={"bad": 7.5})
    assert fit.frame.n[1] == 2000
    assert fit.yprob.bad[1] == (rows.y == "bad").mean()
    by_rows = rt.tree("y ~ .", rows, weights=np.where(rows.y == "bad", 7.5, 1))
    assert_allclose(fit.predict(rows, type="prob"), by_rows.predict(rows, type="prob"))


@pytest.mark.parametrize("options", [{"loss": LOSS}, {"class_weights": "balanced"}])
def test_costs_are_saved_exported_and_explained(options, tmp_path):
    rows = loans(1500, 0)
    fit = rt.tree("y ~ .", rows, **options)
    fit.save(tmp_path / "model")
    loaded = rt.load(tmp_path / "model")
    assert str(loaded) == str(fit)
    assert_allclose(rt.prune_tree(loaded).dev, rt.prune_tree(fit).dev)
    assert loaded.predict(rows, type="prob").equals(fit.predict(rows, type="prob"))
    assert fit.predict(rows, split=True).equals(fit.predict(rows))
    why = fit.explain(rows, target="bad")
    assert_allclose(
        why.values.sum(axis=1) + why.base, fit.predict(rows, type="prob").bad, atol=1e-12
    )
    database = sqlite3.connect(":memory:")
    rows.to_sql("loans", database)
    found = database.execute(f"SELECT {fit.to_sql('sqlite')} FROM loans").fetchall()
    database.close()
    assert np.ravel(found).tolist() == fit.predict(rows).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": [[0, 1, 1]]}, "2 x 2"),
        ({"loss": [[0, 0], [1, 0]]}, "some error on bad"),
        ({"loss": LOSS, "class_weights": "balanced"}, "not both"),
        ({"class_weights": "equal"}, "'balanced' or a dict"),
        ({"class_weights": {"worse": 2}}, "'worse', which is not a class"),
        ({"class_weights": {"bad": 0}}, r"class_weights\['bad'\]"),
    ],
)
def test_bad_costs_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rt.tree("y ~ .", loans(200, 0), **options)


@pytest.mark.parametrize("model", [rt.tree, rt.random_forest])
def test_numbers_have_no_class_weights(model):
    with pytest.raises(ValueError, match="class_weights needs a response of classes"):
        model("a ~ b", loans(50, 0), class_weights="balanced")
