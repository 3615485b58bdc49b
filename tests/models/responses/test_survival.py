import itertools
import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt
from rtree_py._core.survival.concordance import concordance

FORMULA = "Surv(time, status) ~ x + g + noise"
MODELS = {
    "tree": lambda f, d, **more: rt.tree(f, d, **more),
    "forest": lambda f, d, **more: rt.random_forest(f, d, num_trees=50, seed=1, **more),
    "boost": lambda f, d, **more: rt.boost(f, d, num_trees=60, interaction_depth=2, **more),
    "boost that sets itself": rt.boost,
}


def lives(n_rows, seed, whole=False):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["x", "noise"])
    rows["g"] = random.choice(list("abc"), n_rows)
    rows["rate"] = np.exp(1.2 * (rows.x > 0) + 0.8 * (rows.g == "b")) / 10
    event, censoring = random.exponential(1 / rows.rate), random.exponential(10, n_rows)
    time = np.minimum(event, censoring)
    return rows.assign(time=np.floor(time) if whole else time, status=event <= censoring)


def nelson_aalen(rows):
    """At each row's time."""
    times = np.unique(rows.time[rows.status])
    rises = [(rows.status & (rows.time == t)).sum() / (rows.time >= t).sum() for t in times]
    return np.append(0, np.cumsum(rises))[np.searchsorted(times, rows.time, side="right")]


@pytest.mark.parametrize("seed", range(8))
def test_the_concordance_counts_every_pair(seed):
    random = np.random.default_rng(seed)
    times, risks, weights = random.integers(1, 6, (3, 40)).astype(float)
    status = random.random(40) < 0.6
    agreeing = pairs = 0
    for i, j in itertools.permutations(range(40), 2):
        if status[i] and (times[i] < times[j] or (times[i] == times[j] and not status[j])):
            pairs += weights[i] * weights[j]
            agreeing += weights[i] * weights[j] * (np.sign(risks[i] - risks[j]) + 1) / 2
    assert concordance(times, status.view(np.uint8), risks, weights) == pytest.approx(
        agreeing / pairs
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sorting_ratio", [1, 10])
def test_a_forest_splits_by_the_log_rank_of_each_node(seed, sorting_ratio, monkeypatch):
    monkeypatch.setattr("rtree_py._models.forest.growing.SORTING_RATIO", sorting_ratio)
    rows = lives(120, seed, whole=seed % 2)
    whole = {"replace": False, "sample_fraction": 1, "min_bucket": 8, "min_node_size": 1}
    forest = rt.random_forest("Surv(time, status) ~ x", rows, num_trees=1, max_depth=2, **whole)

    def best_cut(node):
        expected = nelson_aalen(node)

        def score(cut):
            left = (node.x < cut).to_numpy()
            surplus = node.status[left].sum() - expected[left].sum()
            return surplus**2 / max(expected[left].sum() * expected[~left].sum(), 1e-12)

        return max(np.sort(node.x)[8:-7], key=score)

    ends, left = forest.get_tree(0).predict(rows, type="where"), rows.x < best_cut(rows)
    assert (ends.isin([2, 4, 5]) == left).all()
    if left.sum() >= 16:
        assert ((ends[left] == 4) == (rows.x[left] < best_cut(rows[left]))).all()


def test_a_step_of_cox_boosting_is_newtons():
    rows = lives(300, 0, whole=True)
    fit = rt.boost("Surv(time, status) ~ I(x > 0)", rows, num_trees=1, shrinkage=1)
    sums = (
        rows.assign(expected=nelson_aalen(rows)).groupby(rows.x > 0)[["status", "expected"]].sum()
    )
    steps = (rows.x > 0).map(sums.status / sums.expected - 1)
    assert_allclose(fit.predict(rows, type="link"), steps, atol=1e-7)


def test_cox_boosting_reaches_the_greatest_partial_likelihood():
    rows = lives(200, 1, whole=True).assign(w=np.tile([1, 2], 100))

    def deviance(effect):
        scores, failed = effect * (rows.x > 0), rows[rows.status]
        stakes = [(rows.w * np.exp(scores))[rows.time >= time].sum() for time in failed.time]
        at_risk = np.array([rows.w[rows.time >= time].sum() for time in failed.time])
        return (
            2 * (failed.w * (np.log(stakes / at_risk) - scores[rows.status])).sum() / rows.w.sum()
        )

    fit = rt.boost("Surv(time, status) ~ I(x > 0)", rows, weights="w", num_trees=300, shrinkage=0.5)
    effect = np.diff(fit.predict({"x": [-1, 1]}, type="link"))[0]
    assert fit.train_error.iloc[-1] == pytest.approx(deviance(effect))
    assert deviance(effect) < min(deviance(effect - 1e-3), deviance(effect + 1e-3))


@pytest.mark.parametrize("model", MODELS)
def test_risks_and_curves_are_near_the_truth(model):
    train, test = lives(2500, 0), lives(2000, 1)
    fit, times = MODELS[model](FORMULA, train), np.array([5, 1, 2.5])
    truth = concordance(test.time.values, test.status.values.view(np.uint8), test.rate.values, None)
    assert fit.concordance(test) > truth - 0.015
    curves = fit.predict_survival(test, times=times)
    assert curves.columns.tolist() == times.tolist()
    assert np.abs(curves - np.exp(-np.outer(test.rate, times))).to_numpy().mean() < 0.06
    assert fit.importance().index[0] == "x"
    if model == "forest":
        assert 1 - fit.oob_error == pytest.approx(fit.concordance())
        assert fit.concordance() == pytest.approx(fit.concordance(test), abs=0.025)
        assert "concordance" in str(fit)


def test_cross_validation_finds_the_true_tree():
    cv = rt.cv_tree(rt.tree(FORMULA, lives(3000, 0), mindev=0.001), seed=1)
    assert cv.best_size == 4
    assert "events, relative risk" in str(cv.best_tree)


@pytest.mark.parametrize("model", MODELS)
def test_it_works_with_everything(model, tmp_path):
    rows = lives(400, 0, whole=True)
    rows.loc[::9, "x"] = np.nan
    fit = MODELS[model](FORMULA, rows)
    risks, curves = fit.predict(rows), fit.predict_survival(rows)
    assert (np.diff(curves.to_numpy()) <= 0).all()
    assert fit.predict_survival(times=3).shape == (400, 1)
    assert fit.predict_survival(rows[:0], times=[1, 2]).shape == (0, 2)
    why = fit.explain(rows)
    assert_allclose(why.values.sum(axis=1) + why.base, np.log(risks) if "boost" in model else risks)
    assert why.scale.endswith("predicted relative risk")
    assert risks.name == fit.plot_partial_dependence("g").get_xlabel() == "relative risk"
    average = fit.partial_dependence("x", grid=[1.0])[1.0]
    assert average == pytest.approx(fit.predict(rows.assign(x=1.0)).mean())
    fit.save(tmp_path / "model")
    for copy in rt.load(tmp_path / "model"), pickle.loads(pickle.dumps(fit)):
        assert copy.predict_survival(rows).equals(curves)
        assert (copy.concordance(rows), str(copy)) == (fit.concordance(rows), str(fit))
    assert len(fit.plot_survival(rows[:3]).lines) == 3
    assert len(fit.plot_survival().lines) == (fit.n_leaves if model == "tree" else 4)
    fit.plot()
    database = sqlite3.connect(":memory:")
    rows.to_sql("lives", database)
    found = database.execute(f"SELECT {fit.to_sql('sqlite')} FROM lives").fetchall()
    database.close()
    assert_allclose(np.ravel(found), risks)


def test_the_partition_is_drawn_on_the_scale_of_the_leaves_risks():
    fit = rt.tree("Surv(time, status) ~ x", lives(400, 0))
    ax = rt.partition_tree(fit)
    assert ax.get_ylabel() == "relative risk"
    assert ax.get_ylim()[1] < 1.2 * fit.predict().max()


def test_a_pruned_or_loaded_trees_curves_are_those_of_its_new_leaves(tmp_path):
    rows = lives(500, 0)
    rt.tree(FORMULA, rows, mindev=0).save(tmp_path / "model")
    pruned = rt.prune_tree(rt.load(tmp_path / "model"), best=2)
    stump = rt.tree(FORMULA, rows, max_depth=1)
    assert_allclose(pruned.predict_survival(rows), stump.predict_survival(rows))
    assert len(pruned.plot(style="survival").lines) == 2


@pytest.mark.parametrize("model", ["tree", "boost"])
def test_whole_weights_are_repeated_rows(model):
    rows = lives(300, 0, whole=True).assign(k=np.tile([1, 3], 150))
    options = {"counts": "k"} if model == "tree" else {"weights": "k", "min_bucket": 1}
    exact = {} if model == "tree" else {"min_bucket": 1}
    weighted = MODELS[model]("Surv(time, status) ~ g + I(x > 0)", rows, **options)
    repeated = MODELS[model](weighted.formula, rows.loc[rows.index.repeat(rows.k)], **exact)
    assert_allclose(weighted.predict_survival(rows), repeated.predict_survival(rows), atol=1e-6)


def test_threads_and_executors_do_not_change_a_forest():
    rows = lives(6000, 0)
    with ThreadPoolExecutor(2) as pool:
        ways = {"num_threads": 1}, {"num_threads": 3}, {"executor": pool}
        fits = [rt.random_forest(FORMULA, rows, num_trees=6, seed=1, **way) for way in ways]
    assert all(fit.predict(rows).equals(fits[0].predict(rows)) for fit in fits)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(time=0.0),
        lambda rows: rows.assign(status=rows.index == 3),
        lambda rows: rows.assign(status=rows.time == rows.time.max()),
        lambda rows: rows.assign(time=rows.time * 1e12, status=True),
    ],
)
def test_degenerate_times_give_finite_curves(model, change):
    rows = change(lives(60, 0))
    fit = MODELS[model](FORMULA, rows)
    assert np.isfinite(fit.predict(rows)).all()
    assert fit.predict_survival(rows).stack().between(0, 1).all()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Surv(time - 1, status) ~ x", "negative"),
        ("Surv(time, x > 9) ~ noise", "no event"),
        ("Surv(time, g) ~ x", "status"),
        ("Surv(time, time + 1, status) ~ x", "start"),
        ("Surv(time, status) ~ x + offset(noise)", "offset"),
    ],
)
def test_bad_survival_data_is_refused_by_name(model, formula, message):
    with pytest.raises(ValueError, match=message):
        MODELS[model](formula, lives(50, 0))


def test_survival_methods_and_other_responses_refuse_each_other():
    rows = lives(50, 0)
    with pytest.raises(ValueError, match="Surv"):
        rt.tree("time ~ x", rows).predict_survival(rows)
    with pytest.raises(ValueError, match="times must"):
        rt.tree(FORMULA, rows).predict_survival(rows, times=[-1])
    for model in rt.tree, rt.random_forest, rt.boost:
        with pytest.raises(ValueError, match="does not suit"):
            model(FORMULA, rows, distribution="poisson")
