import sqlite3

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

FORMULA = "n ~ age + area + noise + offset(log(years))"


def policies(n_rows, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": random.integers(18, 80, n_rows).astype(float),
            "area": random.choice(list("abcde"), n_rows),
            "noise": random.normal(size=n_rows),
            "years": random.uniform(0.1, 2, n_rows),
        }
    )
    rows["rate"] = 0.1 * np.exp(1.2 * (rows.age < 30) + 0.7 * rows.area.isin(["b", "d"]))
    return rows.assign(n=random.poisson(rows.rate * rows.years))


def deviance(y, expected):
    return 2 * (y * np.log(np.maximum(y, 1) / expected) - (y - expected))


def tree(rows, **options):
    return rt.tree(FORMULA, rows, distribution="poisson", **options)


def forest(rows, **options):
    return rt.random_forest(FORMULA, rows, distribution="poisson", num_trees=60, seed=1, **options)


@pytest.mark.parametrize("seed", range(10))
def test_the_first_split_is_the_best_by_brute_force(seed):
    rows = policies(150, seed).assign(w=np.random.default_rng(seed).uniform(0.5, 2, 150))

    def loss(side):
        expected = side.years * (side.w * side.n).sum() / (side.w * side.years).sum()
        return (side.w * deviance(side.n, expected + 1e-300)).sum()

    cuts = np.sort(rows.noise)[5:-4]
    best = min(cuts, key=lambda cut: loss(rows[rows.noise < cut]) + loss(rows[rows.noise >= cut]))
    formula = "n ~ noise + offset(log(years))"
    fit = rt.tree(formula, rows, distribution="poisson", weights="w", mindev=0, max_depth=1)
    assert ((fit.where == 2) == (rows.noise < best)).all()


@pytest.mark.parametrize("na_action", ["keep", "pass"])
def test_deviances_equal_a_recount(na_action):
    rows = policies(1500, 0)
    rows.loc[::7, "age"] = np.nan
    fit = tree(rows, mindev=0.002, na_action=na_action)
    assert fit.frame.yval.min() > 0
    total = deviance(rows.n, fit.predict(rows)).sum()
    assert rt.prune_tree(fit).dev[0] == pytest.approx(total)
    assert (fit.residuals("deviance") ** 2).sum() == pytest.approx(total)
    assert_allclose(rt.prune_tree(fit, newdata=rows).dev, rt.prune_tree(fit).dev)
    assert fit.frame.loc[1, ["n", "events"]].tolist() == pytest.approx([1500, rows.n.sum()])
    measured = fit.predict(rows[:100], type="tree").frame
    assert measured.exposure[1] == pytest.approx(rows.years[:100].sum())


def test_cross_validation_finds_the_true_tree_and_its_loss():
    train, test = policies(8000, 0), policies(40_000, 1)
    cv = rt.cv_tree(tree(train, mindev=0.001), seed=1)
    assert cv.best_size in (3, 4)
    held_out = deviance(test.n, cv.best_tree.predict(test)).mean()
    assert cv.dev.min() / len(train) == pytest.approx(held_out, rel=0.05)


def test_weights_and_counts_mean_what_they_do_for_numbers():
    rows = policies(800, 0).assign(k=np.tile([1, 3], 400))
    repeated = tree(rows.loc[rows.index.repeat(rows.k)])
    assert_allclose(tree(rows, counts="k").frame.yval, repeated.frame.yval)
    light, heavy = (tree(rows, weights=rows.k * scale) for scale in (1e-6, 1e6))
    assert_allclose(light.frame.yval, heavy.frame.yval)


def test_a_forest_finds_the_rates_and_knows_its_error():
    train, test = policies(10_000, 0), policies(40_000, 1)
    fit, truth = forest(train), test.rate * test.years
    predicted, constant = fit.predict(test), test.years * train.n.sum() / train.years.sum()
    best, ours, worst = (deviance(test.n, each).mean() for each in (truth, predicted, constant))
    assert ours - best < 0.2 * (worst - best)
    assert predicted.sum() == pytest.approx(truth.sum(), rel=0.06)
    assert fit.oob_error == pytest.approx(ours, rel=0.05)
    assert fit.importance().index.tolist() == ["age", "area", "noise"]
    assert "mean deviance" in str(fit)
    first = fit.predict(test, per_tree=True)[0]
    assert_allclose(fit.get_tree(0).predict(test), first)


@pytest.mark.parametrize("model", [tree, forest])
def test_it_works_with_everything(model, tmp_path):
    rows = policies(1000, 0)
    fit = model(rows)
    predicted = fit.predict(rows)
    assert_allclose(fit.predict(rows.assign(years=2 * rows.years)), 2 * predicted)
    why = fit.explain(rows)
    assert_allclose(why.values.sum(axis=1) + why.base, predicted)
    average = fit.partial_dependence("age", grid=[20.0])[20]
    assert average == pytest.approx(fit.predict(rows.assign(age=20.0)).mean())
    fit.save(tmp_path / "model")
    loaded = rt.load(tmp_path / "model")
    assert loaded.predict(rows).equals(predicted)
    assert str(loaded) == str(fit)
    fit.plot()
    database = sqlite3.connect(":memory:")
    rows.to_sql("policies", database)
    found = database.execute(f"SELECT {fit.to_sql('sqlite')} FROM policies").fetchall()
    database.close()
    assert_allclose(np.ravel(found), predicted)


@pytest.mark.parametrize("model", [rt.tree, rt.random_forest, rt.boost, rt.bart])
@pytest.mark.parametrize("offset", ["log(years)", "np.log(years)", "log_years"])
def test_an_exposure_is_never_added_to_a_count(model, offset):
    rows = policies(50, 0).assign(log_years=lambda each: np.log(each.years))
    with pytest.raises(ValueError, match=r"'poisson'.*I\(n - "):
        model(f"n ~ age + offset({offset})", rows)


def test_a_logarithm_may_be_added_to_a_logarithm_or_on_request():
    rows = policies(50, 0)
    assert rt.tree("log(n + 1) ~ age + offset(log(years))", rows).n_leaves
    assert rt.tree(FORMULA, rows, distribution="gaussian").n_leaves


@pytest.mark.parametrize(
    ("change", "message"),
    [({"n": -1}, "negative"), ({"n": 0}, "needs events"), ({"n": "a"}, "does not suit")],
)
@pytest.mark.parametrize("model", [tree, forest])
def test_what_is_not_a_count_is_refused(model, change, message):
    with pytest.raises(ValueError, match=message):
        model(policies(50, 0).assign(**change))
