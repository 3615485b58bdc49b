"""Bins, bags, monotone terms, cross-validation, threads and reports."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

pytestmark = pytest.mark.usefixtures("each_splitter")

ONE_STEP = {"num_trees": 1, "shrinkage": 1}
RESPONSES = {
    "gaussian": "y",
    "laplace": "y",
    "quantile": "y",
    "poisson": "round(exp(y / 2))",
    "bernoulli": "y > 0",
    "multinomial": "cut(y, c(-99, -1, 1, 99))",
}


def wavy(n_rows):
    random = np.random.default_rng(0)
    x, z, w, hole = random.random((4, n_rows))
    level = random.integers(40, size=n_rows)
    y = np.sin(12 * x) + 2 * x * z - z + np.cos(level) + random.normal(size=n_rows)
    table = {"x": x, "z": np.where(hole < 0.1, np.nan, z), "level": pd.Categorical(level)}
    return pd.DataFrame(table | {"w": w, "y": y, "fold": np.arange(n_rows) % 3})


def test_defaults_and_report(load):
    mcycle = load("mcycle")
    boosted = rt.boost("accel ~ times", mcycle, num_trees=100)
    spelled = {"num_trees": 100, "interaction_depth": 1, "shrinkage": 0.1, "min_bucket": 10}
    twin = rt.boost("accel ~ times", mcycle, bag_fraction=1, max_bins=255, seed=5, **spelled)
    assert boosted.predict().equals(twin.predict())
    assert (boosted.cv_error, boosted.best_num_trees) == (None, None)
    assert "Distribution: gaussian Number of trees: 100" in " ".join(str(boosted).split())


@pytest.mark.parametrize("max_bins", [None, 255])
def test_interaction_depth_counts_splits_and_min_bucket_rows(max_bins):
    table = wavy(500)
    options = {"max_bins": max_bins, "weights": "w"} | ONE_STEP
    assert rt.boost("y ~ x + z", table, interaction_depth=5, **options).predict().nunique() == 6
    sizes = rt.boost("y ~ x + z", table, interaction_depth=99, **options).predict().value_counts()
    assert sizes.min() == 10


@pytest.mark.parametrize(("max_bins", "n_leaves"), [(2, 2), (10, 10), (300, 300), (None, 600)])
def test_bins_are_of_about_equal_size(max_bins, n_leaves):
    table = {"x": np.arange(600) ** 3, "y": np.arange(600)}
    options = {"interaction_depth": 999, "min_bucket": 1, "max_bins": max_bins} | ONE_STEP
    sizes = rt.boost("y ~ x", table, **options).predict(table).value_counts()
    assert len(sizes) == n_leaves
    assert np.ptp(sizes) <= 1


def test_a_common_value_leaves_the_other_bins_to_the_rest():
    x = np.concatenate([-np.arange(1, 301), np.zeros(9000), np.arange(1, 301)])
    options = {"interaction_depth": 99, "min_bucket": 1, "max_bins": 21} | ONE_STEP
    fitted = rt.boost("y ~ x", {"x": x, "y": x}, **options).predict()
    assert min(fitted[x < 0].nunique(), fitted[x > 0].nunique()) >= 8


@pytest.mark.parametrize("max_bins", [None, 255])
def test_each_tree_is_grown_on_a_fresh_bag(max_bins):
    table = {"x": np.arange(100), "y": np.random.default_rng(0).random(100)}
    options = {"interaction_depth": 999, "min_bucket": 1, "bag_fraction": 0.3, "shrinkage": 1}
    boosted = rt.boost("y ~ x", table, num_trees=2, max_bins=max_bins, seed=0, **options)
    bags = [abs(boosted.predict(num_trees=count) - table["y"]) < 1e-7 for count in (1, 2)]
    assert bags[0].sum() == 30
    assert (bags[1] & ~bags[0]).sum() > 10


@pytest.mark.parametrize("max_bins", [None, 255])
@pytest.mark.parametrize("distribution", list(RESPONSES)[:-1])
def test_monotone_terms_hold_for_every_row(distribution, max_bins):
    table = wavy(600)
    boosted = rt.boost(
        f"{RESPONSES[distribution]} ~ x + z + level",
        table,
        distribution=distribution,
        monotone={"x": 1, "z": -1},
        num_trees=40,
        interaction_depth=8,
        bag_fraction=0.7,
        max_bins=max_bins,
        seed=0,
    )
    repeated = table.loc[table.index[:40].repeat(50)]
    for term, direction in ("x", 1), ("z", -1):
        swept = repeated.assign(**{term: np.tile(np.linspace(0, 1, 50), 40)})
        rises = direction * np.diff(boosted.predict(swept, "link").to_numpy().reshape(40, 50))
        assert rises.min() >= -1e-12
        assert rises.max() > 0.01


def test_a_monotone_term_that_the_data_obey_costs_nothing():
    table = {"x": np.arange(200), "y": np.arange(200) ** 2}
    free, bound = (
        rt.boost("y ~ x", table, interaction_depth=7, monotone=each, **ONE_STEP).predict()
        for each in (None, {"x": 1})
    )
    assert_allclose(bound, free)


@pytest.mark.parametrize("distribution", RESPONSES)
def test_weights_and_offsets_follow_their_rows_into_the_folds(distribution):
    table = wavy(300)
    table.loc[::11, "y"] = np.nan
    formula = f"{RESPONSES[distribution]} ~ x + z" + " + offset(x)" * (
        distribution != "multinomial"
    )
    options = {"distribution": distribution, "weights": "w", "interaction_depth": 4, "max_bins": 30}
    options["num_trees"] = 100
    boosted = rt.boost(formula, table, rand="fold", **options)
    total, table = 0, table.dropna(subset="y")
    for _, held in table.groupby("fold"):
        fit = rt.boost(formula, table.drop(held.index), **options)
        total += fit.error_curve(held, weights="w") * held["w"].sum()
    assert_allclose(boosted.cv_error, total / table["w"].sum())
    assert boosted.best_num_trees == total.idxmin() < 100


def test_the_best_number_of_trees_is_used_unless_told_otherwise():
    table, options = wavy(300), {"num_trees": 100, "interaction_depth": 6, "shrinkage": 0.3}
    boosted = rt.boost("y ~ x + z", table, cv_folds=5, seed=0, **options)
    short = rt.boost("y ~ x + z", table, **options | {"num_trees": boosted.best_num_trees})
    assert_allclose(boosted.predict(table), short.predict(table))
    assert_allclose(boosted.importance(), short.importance())
    assert_allclose(boosted.partial_dependence("x"), short.partial_dependence("x"))
    whole = rt.boost("y ~ x + z", table, **options)
    assert_allclose(boosted.predict(table, num_trees=100), whole.predict(table))
    ax = boosted.plot(table[:50])
    drawn = [list(line.get_ydata()) for line in ax.lines]
    plt.close(ax.figure)
    for curve in boosted.train_error, boosted.cv_error, boosted.error_curve(table[:50]):
        assert curve.tolist() in drawn


def test_groups_keep_repeats_out_of_each_others_folds():
    firms = wavy(60).assign(firm=range(60), y=np.random.default_rng(1).normal(size=60))
    panel = firms.loc[firms.index.repeat(15)].reset_index()
    options = {"num_trees": 100, "cv_folds": 4, "interaction_depth": 6, "seed": 0}
    assert rt.boost("y ~ x + w", panel, **options).best_num_trees == 100
    assert rt.boost("y ~ x + w", panel, groups="firm", **options).best_num_trees < 20


def test_a_class_that_a_fold_lacks_has_a_finite_loss():
    table = {"x": np.arange(61), "y": ["a"] * 30 + ["b"] * 30 + ["c"]}
    assert np.isfinite(rt.boost("y ~ x", table, num_trees=100, cv_folds=3, seed=0).cv_error).all()


@pytest.mark.parametrize("distribution", RESPONSES)
@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w", "bag_fraction": 0.5, "mtry": 2, "l2": 1}, {"max_bins": None}],
    ids=str,
)
def test_threads_do_not_change_the_boosted_model(distribution, options):
    table, formula = wavy(21_001), f"{RESPONSES[distribution]} ~ x + z + level"
    options = {"distribution": distribution, "num_trees": 4, "interaction_depth": 7} | options
    first, *others = (rt.boost(formula, table, num_threads=n, seed=0, **options) for n in (1, 2, 3))
    for other in others:
        assert other.predict(table, "link").equals(first.predict(table, "link"))
        assert other.train_error.equals(first.train_error)


@pytest.mark.parametrize("n_classes", [2, 5, 6])
def test_nor_do_threads_that_share_out_the_terms_or_the_classes(n_classes):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2500, 30))).add_prefix("x")
    level = random.integers(0, 50, len(table))
    table["y"] = pd.qcut(table["x0"] + table["x29"] + level % 3, n_classes, labels=False)
    table["level"] = pd.Categorical(level)
    options = {"num_trees": 5, "interaction_depth": 7, "bag_fraction": 0.8, "seed": 0}
    options |= {"mtry": 0.5, "random_cuts": n_classes == 6}
    first, *others = (rt.boost("factor(y) ~ .", table, num_threads=n, **options) for n in (1, 2, 3))
    assert first.importance()["level"] > 0
    for other in others:
        assert other.predict(table, "link").equals(first.predict(table, "link"))
        assert other.importance().equals(first.importance())
        assert other.error_curve(table).equals(first.error_curve(table))


def test_an_executor_gives_the_same_curve():
    table, options = wavy(300), {"num_trees": 100, "cv_folds": 3, "bag_fraction": 0.5, "seed": 0}
    with ThreadPoolExecutor(2) as executor:
        elsewhere = rt.boost("y ~ x", table, executor=executor, **options)
    assert elsewhere.cv_error.equals(rt.boost("y ~ x", table, **options).cv_error)


def test_the_progress_bar_counts_the_folds_too(capsys):
    rt.boost("y ~ x", wavy(100), num_trees=100, cv_folds=2, progress=True)
    assert "300/300" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("distribution", "normal"),
        ("distribution", "bernoulli"),
        ("distribution", "multinomial"),
        ("distribution", "poisson"),
        ("num_trees", 0),
        ("interaction_depth", 0),
        ("shrinkage", 0),
        ("bag_fraction", 1.5),
        ("min_bucket", 0),
        ("alpha", 0.5),
        ("monotone", {"x": 2}),
        ("monotone", {"level": 1}),
        ("monotone", ["x"]),
        ("max_bins", 1),
        ("max_bins", "many"),
        ("mtry", 3),
        ("mtry", 0.0),
        ("mtry", 1.5),
        ("l2", -1),
        ("random_cuts", 1),
        ("power", 1.5),
        ("delta", 1),
        ("cv_folds", 1),
        ("cv_folds", 51),
        ("groups", "fold"),
        ("rand", [0, 1]),
        ("na_action", "pass"),
    ],
)
def test_a_bad_boosting_argument_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        rt.boost("y ~ x + level", wavy(50), **{"num_trees": 100, name: value})


def test_a_factor_of_many_small_levels_does_not_fit_noise():
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    table = pd.DataFrame({"x": x, "y": x + random.normal(size=4000)})
    table["noise"] = pd.Categorical(np.tile(random.integers(700, size=2000), 2))
    errors = [
        rt.boost(formula, table[:2000], num_trees=100).error_curve(table[2000:])[100]
        for formula in ("y ~ x", "y ~ x + noise")
    ]
    assert errors[1] < 1.01 * errors[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv_folds": np.arange(133) % 3}, "cv_folds.*rand"),
        ({"cv_folds": 2, "rand": np.arange(133) % 5}, "rand gives 5"),
        ({"executor": "dask"}, "need cv_folds"),
    ],
)
def test_fold_arguments_must_agree(load, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rt.boost("accel ~ times", load("mcycle"), num_trees=100, **options)


@pytest.mark.parametrize("max_bins", [None, 255])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("if_missing", [-10, 0.5, 10])
def test_missing_values_have_no_direction(max_bins, direction, if_missing):
    x = np.linspace(0, 1, 2000)
    y = direction * x
    x[::7], y[::7] = np.nan, if_missing
    options = {"num_trees": 200, "monotone": {"x": direction}, "max_bins": max_bins}
    boosted = rt.boost("y ~ x", {"x": x, "y": y}, **options)
    assert boosted.train_error.iloc[-1] < 0.01
    assert (direction * boosted.predict()[~np.isnan(x)]).is_monotonic_increasing


def test_the_printout_names_the_class_that_the_link_is_for(load):
    boosted = rt.boost("US ~ Advertising", load("carseats"), num_trees=5)
    assert "bernoulli, for the log-odds of Yes against No" in str(boosted)


def test_one_large_factor_does_not_enlarge_the_other_columns():
    def peak_memory(n_levels):
        random = np.random.default_rng(0)
        table = {f"x{i}": random.random(20_000) < 0.5 for i in range(100)}
        table |= {"g": pd.Categorical(np.arange(20_000) % n_levels), "y": random.random(20_000)}
        tracemalloc.start()
        rt.boost("y ~ .", table, num_trees=1, num_threads=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_memory(17_000) < 1.5 * peak_memory(200)
