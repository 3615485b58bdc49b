"""`compare` against loops that are written out."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rtree_py as rt

FOREST = partial(rt.random_forest, num_trees=20, seed=1)
BOOST = partial(rt.boost, num_trees=20)


@pytest.fixture
def table():
    random, n = np.random.default_rng(0), 240
    x = random.normal(size=n)
    years = random.uniform(0.2, 3, n)
    columns = {
        "x": np.where(random.random(n) < 0.1, np.nan, x),
        "shop": ["alone", *random.choice(list("abc"), n - 1)],
        "y": 2 * x + random.normal(size=n),
        "two": np.where(x + random.normal(size=n) > 0.5, "yes", "no"),
        "three": pd.cut(x + random.normal(size=n), [-9, -1, 1, 9], labels=["lo", "mid", "hi"]),
        "years": years,
        "claims": random.poisson(years * np.exp(x)),
        "w": random.integers(1, 5, n),
        "my fold": np.arange(n) % 3,
    }
    return pd.DataFrame(columns, index=np.arange(n)[::-1] // 2)


def by_hand(fit, formula, table, type=None, **options):
    folds, parts = table["my fold"].to_numpy(), []
    for fold in range(3):
        model = fit(formula, table[folds != fold], **options)
        parts.append(model.predict(table[folds == fold], type=type).to_numpy())
    return np.concatenate(parts)[folds.argsort(kind="stable").argsort()]


@pytest.mark.parametrize("weights", [None, "w"])
def test_numbers_are_scored_as_a_loop_would(table, weights):
    models = {"tree": rt.tree, "forest": FOREST, "boost": BOOST}
    contest = rt.compare(models, "y ~ x + shop", table, rand="my fold", weights=weights)
    scores, w = contest.to_frame(), table["w"] if weights else None
    for name, fit in models.items():
        with pytest.warns(UserWarning, match="never seen"):
            predicted = by_hand(fit, "y ~ x + shop", table, weights=weights)
        np.testing.assert_array_equal(contest.predictions[name], predicted)
        expected = metrics.mean_squared_error(table["y"], predicted, sample_weight=w)
        assert scores.loc[name, "loss"] == pytest.approx(expected)
    constant = by_hand(rt.tree, "y ~ 1", table, weights=weights)
    np.testing.assert_allclose(contest.predictions["constant"], constant)
    assert contest.predictions.index.equals(table.index)
    assert scores["loss"].is_monotonic_increasing
    assert (scores.index[0], scores.index[-1]) == (contest.best, "constant")
    assert (scores["seconds"].iloc[:-1] > 0).all()


@pytest.mark.parametrize("size", [1, 4])
def test_standard_errors_come_from_the_rows_or_groups_or_else_the_folds(table, size):
    units = np.arange(len(table)) // size
    groups = units if size > 1 else None
    contest = rt.compare({"tree": rt.tree}, "y ~ x", table, K=6, groups=groups, seed=1)
    losses = contest.predictions.sub(table["y"].to_numpy(), axis=0) ** 2
    losses["gap"] = losses["constant"] - losses["tree"]
    by_unit, by_fold = (losses.groupby(each).mean() for each in (units, contest.folds.to_numpy()))
    scores = contest.to_frame()
    found = [*scores["se"], scores.loc["constant", "gap_se"]]
    np.testing.assert_allclose(found, np.maximum(by_unit.sem(), by_fold.sem()))
    np.testing.assert_allclose(contest.fold_losses, by_fold[["tree", "constant"]])


@pytest.mark.parametrize("response", ["two", "three"])
def test_classes_get_log_loss_error_rate_and_auc(table, response):
    formula, w = f"{response} ~ x", table["w"].to_numpy()
    contest = rt.compare({"tree": rt.tree}, formula, table, rand="my fold", weights=w)
    shares, truth = contest.predictions["tree"], table[response].to_numpy(object)
    np.testing.assert_array_equal(shares, by_hand(rt.tree, formula, table, "prob", weights="w"))
    is_true = truth[:, None] == shares.columns.to_numpy(object)
    scores, shares = contest.to_frame(), shares.to_numpy()
    loss = np.average(-np.log(shares[is_true].clip(1e-3)), weights=w)
    wrong = by_hand(rt.tree, formula, table, weights="w") != truth
    areas = []
    for score, is_case in zip(shares.T, is_true.T, strict=True):
        pairs = np.outer(w * is_case, w * ~is_case) * np.equal.outer(
            *[contest.folds.to_numpy()] * 2
        )
        areas.append(np.average(np.sign(np.subtract.outer(score, score)) / 2 + 0.5, weights=pairs))
    expected = [loss, np.average(wrong, weights=w), np.mean(areas)]
    np.testing.assert_allclose(scores.loc["tree", ["loss", "error_rate", "auc"]], expected)
    assert scores.loc["constant", "auc"] == pytest.approx(0.5)


def test_a_trees_costs_choose_the_labels_that_are_counted(table):
    wary = partial(rt.tree, loss=[[0, 1], [20, 0]])
    contest = rt.compare({"wary": wary}, "two ~ x", table, rand="my fold")
    expected = np.mean(by_hand(wary, "two ~ x", table) != table["two"].to_numpy())
    assert contest.to_frame().loc["wary", "error_rate"] == pytest.approx(expected)


def test_each_fold_gets_its_share_of_a_rare_class(table):
    table["rare"] = np.arange(len(table)) < 10
    contest = rt.compare({"tree": rt.tree}, "rare ~ x", table, seed=1)
    assert sorted(contest.folds[:10]) == list(range(1, 11))
    assert set(contest.folds.value_counts()) == {24}


@pytest.mark.parametrize("formula", ["kind ~ x", "factor(kind) ~ x", "kind == 'odd' ~ x"])
def test_a_class_that_a_fold_lacks_has_no_probability_there(table, formula):
    table["kind"] = ["odd", *table["two"][1:]]
    models = {"tree": rt.tree, "forest": FOREST, "boost": BOOST}
    if formula == "kind ~ x":
        models["weighted"] = partial(FOREST, class_weights={"odd": 2})
    contest = rt.compare(models, formula, table, K=3, seed=1)
    for name in models:
        shares = contest.predictions[name]
        np.testing.assert_allclose(shares.sum(axis=1), 1)
        assert shares.to_numpy()[0, 1] < 1e-6
    assert np.isfinite(contest.to_frame()).all(axis=None)


@pytest.mark.parametrize("in_partials", [False, True])
def test_counts_are_scored_by_deviance_against_one_rate(table, in_partials):
    formula, poisson = "claims ~ x + offset(log(years))", {"distribution": "poisson"}
    models = {"tree": rt.tree, "forest": FOREST, "boost": BOOST}
    if in_partials:
        models, poisson = {name: partial(fit, **poisson) for name, fit in models.items()}, {}
    contest = rt.compare(models, formula, table, rand="my fold", weights="w", **poisson)
    for name, predicted in contest.predictions.items():
        expected = metrics.mean_poisson_deviance(
            table["claims"], predicted, sample_weight=table["w"]
        )
        assert contest.to_frame().loc[name, "loss"] == pytest.approx(expected)
    constant = "claims ~ offset(log(years))"
    expected = by_hand(rt.tree, constant, table, weights="w", distribution="poisson")
    np.testing.assert_allclose(contest.predictions["constant"], expected)


def test_survival_is_scored_as_if_no_row_were_censored():
    random, n = np.random.default_rng(0), 6000
    x = random.integers(0, 2, n)
    lives = np.ceil(random.exponential(np.where(x, 2, 8)))  # Whole days, so that many times tie.
    ends = np.ceil(random.exponential(8, n))
    table = pd.DataFrame({"x": x, "time": np.minimum(lives, ends), "died": lives <= ends})
    models = {"tree": rt.tree, "forest": FOREST, "boost": partial(BOOST, shrinkage=0.5)}
    contest = rt.compare(models, "Surv(time, died) ~ x", table, K=3, seed=1)
    times = table["time"].quantile(0.9) * (np.arange(30) + 0.5) / 30
    is_alive, scores = lives[:, None] > times, contest.to_frame()
    assert scores.loc["constant", "loss"] == pytest.approx(is_alive.var(axis=0).mean(), rel=0.03)
    best = np.mean([is_alive[x == each].var(axis=0) for each in (0, 1)])
    np.testing.assert_allclose(scores.loc[list(models), "loss"], best, rtol=0.03)
    whole = rt.tree("Surv(time, died) ~ x", table).concordance()
    np.testing.assert_allclose(scores["concordance"], [whole] * 3 + [0.5], atol=0.005)


def test_models_of_one_quantile_are_scored_on_it(table):
    upper = partial(BOOST, distribution="quantile", alpha=0.9)
    contest = rt.compare({"upper": upper}, "y ~ x", table, K=3, seed=1)
    expected = metrics.mean_pinball_loss(table["y"], contest.predictions["upper"], alpha=0.9)
    assert contest.to_frame().loc["upper", "loss"] == pytest.approx(expected)
    assert np.mean(table["y"] < contest.predictions["constant"]) == pytest.approx(0.9, abs=0.02)


def test_groups_stay_whole_and_reach_the_models_that_use_them(table):
    table["person"], fits = np.arange(len(table)) // 8, []

    def spy(formula, data, groups):
        fits.append(rt.random_forest(formula, data, groups=groups, num_trees=5))
        return fits[-1]

    models = {"spy": spy, "tree": rt.tree, "written": BOOST, "itself": rt.boost}
    models["any"] = lambda formula, data, **options: rt.tree(formula, data, **options)
    contest = rt.compare(models, "y ~ .", table[["y", "x", "person"]], groups="person", K=2)
    assert (contest.folds.groupby(table["person"].to_numpy()).nunique() == 1).all()
    assert "groups='person'" in fits[0].call


def test_the_dot_leaves_out_columns_that_are_arguments(table):
    def spy(formula, data, weights):
        fit = rt.tree(formula, data)
        assert (fit.terms, weights) == (["x"], "w")
        return fit

    columns = table[["y", "x", "w", "my fold"]]
    rt.compare({"spy": spy}, "y ~ .", columns, rand="my fold", weights="w", subset="w < 4")


def test_rows_without_a_response_or_a_weight_take_no_part(table):
    table = table.reset_index(drop=True)
    table.loc[:9, "y"], table.loc[10:19, "w"] = np.nan, 0
    run = partial(rt.compare, {"tree": rt.tree}, "y ~ x", weights="w", seed=1)
    pd.testing.assert_frame_equal(run(table).predictions, run(table[20:]).predictions)


def test_copies_of_a_row_share_a_fold(table):
    contest = rt.compare({"tree": rt.tree}, "y ~ x", table, subset=[*range(50)] * 2)
    np.testing.assert_array_equal(contest.folds[:50], contest.folds[50:])


def test_the_seed_repeats_the_contest_whoever_else_enters(table):
    forest = partial(rt.random_forest, num_trees=5)
    first = rt.compare({"forest": forest}, "y ~ x", table, K=3, seed=4)
    second = rt.compare({"other": forest, "forest": forest}, "y ~ x", table, K=3, seed=4)
    pd.testing.assert_series_equal(first.predictions["forest"], second.predictions["forest"])


def test_the_formula_sees_the_callers_names(table):
    def fold(x):
        return np.abs(x)

    rows = 0.5  # Both are also names inside compare.
    contest = rt.compare({"tree": rt.tree}, "y ~ fold(x - rows)", table, rand="my fold")
    expected = by_hand(rt.tree, "y ~ z", table.assign(z=fold(table["x"] - rows)))
    np.testing.assert_array_equal(contest.predictions["tree"], expected)


@pytest.mark.parametrize("library", ["dict", "polars", "pyarrow"])
def test_any_table_gives_the_same_scores(table, library):
    columns = {name: table[name].tolist() for name in ("two", "y", "shop")}
    if library != "dict":
        module = pytest.importorskip(library)
        columns = (module.DataFrame if library == "polars" else module.table)(columns)
    run = partial(rt.compare, {"tree": rt.tree}, "two ~ y + shop", K=3, seed=1)
    pd.testing.assert_frame_equal(run(columns).fold_losses, run(table).fold_losses)


def test_any_object_that_predicts_may_enter(table):
    class Line:
        def __init__(self, formula, data):
            self.line = np.polyfit(data["x"], data["y"], 1)

        def predict(self, new):
            return np.polyval(self.line, new["x"])

    contest = rt.compare({"tree": rt.tree, "line": Line}, "y ~ x", table, na_action="omit", seed=1)
    assert contest.best == "line"


def test_it_prints_draws_and_pickles(table):
    contest = rt.compare({"<b>$a$": BOOST, "twin": BOOST}, "two ~ x", table, K=4, seed=1)
    lines = repr(pickle.loads(pickle.dumps(contest))).splitlines()
    assert lines[0] == "two ~ x: held-out log loss, in 4 folds of 240 rows"
    assert lines[2].split() == ["loss", "se", "gap", "gap_se", "error_rate", "auc", "seconds"]
    assert "Within two standard errors of it: twin" in lines[-1]
    assert "<b>" not in contest._repr_html_()
    ax = contest.plot()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(contest.to_frame().index)
    (dots,) = (line for line in ax.lines if line.get_marker() == "o")
    assert sorted(dots.get_xdata()) == sorted(contest.fold_losses.to_numpy().ravel())


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([rt.tree], {}, "must be a dict"),
        ({}, {}, "is empty"),
        ({"constant": rt.tree}, {}, "baseline"),
        ({"a": 3}, {}, "must be a function"),
        ({"a": lambda f, d: rt.cv_tree(rt.tree(f, d))}, {}, "predict method"),
        ({"a": lambda f, d: rt.tree("abs(y) ~ x", d)}, {}, "left side"),
        ({"a": lambda f, d: rt.tree(f, d)}, {"weights": "w"}, "cannot be given the weights"),
        ({"a": partial(rt.tree, mincut=-1)}, {}, "model 'a', on fold 1"),
        ({"a": partial(rt.causal_forest, treatment="w", num_trees=100)}, {}, "treatment's effect"),
        ({"a": rt.tree}, {"K": 1}, "K must be at least 2"),
        ({"a": rt.tree}, {"K": 5, "rand": "my fold"}, "rand gives 3"),
        ({"a": rt.tree}, {"K": 5, "groups": "my fold"}, "only 3 groups"),
    ],
)
def test_mistakes_are_named(table, models, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rt.compare(models, "y ~ x", table, **options)
