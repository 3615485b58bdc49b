"""Boosting without `num_trees`, held-out rows, and intervals."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt
from rtree_py import estimators


def smooth(n_rows, seed=0):
    """The noise has the standard deviation `sd`, and its mean square is about 0.3."""
    random = np.random.default_rng(seed)
    x, z, noise, w = random.random((4, n_rows))
    mean, sd = np.sin(6 * x) + 2 * x * z, 0.1 + 0.8 * z
    y = mean + sd * random.normal(size=n_rows)
    return pd.DataFrame({"x": x, "z": z, "noise": noise, "w": w, "mean": mean, "y": y})


FORMULA = "y ~ x + z + noise"


@pytest.fixture(scope="module")
def boosted():
    return rt.boost(FORMULA, smooth(1000))


def test_it_beats_the_textbook_and_knows_its_error(boosted):
    new, stumps = smooth(20_000, 1), rt.boost(FORMULA, smooth(1000), num_trees=100)
    excess = [((fit.predict(new) - new["mean"]) ** 2).mean() for fit in (boosted, stumps)]
    assert excess[0] < 0.5 * excess[1]
    error = ((boosted.predict(new) - new["y"]) ** 2).mean()
    assert boosted.cv_error.min() == pytest.approx(error, rel=0.15)
    assert boosted.cv_error.idxmin() == boosted.best_num_trees < boosted.num_trees


def test_it_prints_what_it_chose(boosted):
    printed = " ".join(str(boosted).split())
    assert (
        "Interaction depth: {interaction_depth} Shrinkage: {shrinkage}".format(**boosted.options)
        in printed
    )
    assert "mean of 6 folds" in printed
    assert "grow more" not in printed
    training = float(printed.partition("Training mean squared error: ")[2].split()[0])
    assert training == pytest.approx((boosted.residuals() ** 2).mean(), rel=1e-5)


def test_the_result_is_one_list_of_trees(boosted, tmp_path):
    table = smooth(1000)
    steps = sum(boosted.get_tree(index).predict(table) for index in range(12))
    assert_allclose(boosted.predict(num_trees=0) + steps, boosted.predict(table, num_trees=12))
    assert_allclose(boosted.train_error, boosted.error_curve(table))
    why = boosted.explain(table[:5])
    assert_allclose(why.values.sum(axis=1) + why.base, boosted.predict(table[:5]))
    boosted.save(tmp_path / "model")
    for copy in rt.load(tmp_path / "model"), pickle.loads(pickle.dumps(boosted)):
        assert copy.predict(table).equals(boosted.predict(table))
        assert copy.predict_interval(table).equals(boosted.predict_interval(table))
        assert (str(copy), str(copy.get_tree(3))) == (str(boosted), str(boosted.get_tree(3)))


def test_it_is_repeatable_wherever_it_runs(boosted):
    with ThreadPoolExecutor(2) as executor:
        for options in {"num_threads": 1}, {"num_threads": 3}, {"executor": executor}:
            assert rt.boost(FORMULA, smooth(1000), **options).predict().equals(boosted.predict())
    assert not rt.boost(FORMULA, smooth(1000), seed=1).predict().equals(boosted.predict())


def test_what_is_written_is_kept():
    written = {"interaction_depth": 2, "shrinkage": 0.3, "bag_fraction": 1, "min_bucket": 30}
    written |= {"mtry": 3, "l2": 0, "random_cuts": False, "max_bins": None}
    boosted = rt.boost(FORMULA, smooth(300), cv_folds=3, monotone={"x": -1}, **written)
    assert written.items() < boosted.options.items()
    assert "mean of 3 folds" in str(boosted)
    assert boosted.partial_dependence("x").is_monotonic_decreasing
    assert boosted.get_tree(0).frame["n"].min() >= 30


@pytest.mark.parametrize("n_rows", [20, 300, 9000])
@pytest.mark.parametrize("response", ["y", "y > 1", "cut(y, c(-9, -1, 1, 9))"])
def test_pure_noise_gives_the_constant(n_rows, response):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 4)), columns=list("abcy"))
    boosted = rt.boost(f"{response} ~ a + b + c", table)
    assert boosted.predict(type="link").equals(boosted.predict(type="link", num_trees=0))
    assert "the model is a constant" in str(boosted)
    assert not boosted.explain(table[:3], target=(boosted.classes or [None])[0]).values.any(
        axis=None
    )


@pytest.mark.parametrize("response", ["I(0.08 * a + noise)", "a + 2 * noise > 6.3"])
def test_a_faint_signal_in_a_long_table_is_found(response):
    normal = np.random.default_rng(0).normal(size=(20_000, 3))
    table = pd.DataFrame(normal, columns=["a", "b", "noise"])
    assert rt.boost(f"{response} ~ a + b", table).predict(type="link").corr(table["a"]) > 0.6


def test_twenty_rows_are_enough_for_a_clear_signal():
    x = np.linspace(0, 1, 20)
    assert np.corrcoef(rt.boost("y ~ x", {"x": x, "y": x}).predict(), x)[0, 1] > 0.98


@pytest.mark.parametrize(
    "distribution", ["gaussian", "laplace", "quantile", "huber", "poisson", "gamma", "tweedie"]
)
def test_every_loss_follows_weights_and_offsets(distribution):
    table, is_log = smooth(600), distribution in ("poisson", "gamma", "tweedie")
    truth = table["x"] + table["z"]
    y = np.where(table["w"] < 0.5, 2 - truth, truth)  # The light rows say the opposite.
    table = table.assign(y=np.exp(y) if is_log else y, w=np.where(table["w"] < 0.5, 1, 1e4))
    boosted = rt.boost("y ~ x + offset(z)", table, distribution=distribution, weights="w")
    assert abs(boosted.predict(type="link") - truth).mean() < 0.03


def test_the_weights_scale_does_not_matter():
    table = smooth(200)
    small, large = (rt.boost(FORMULA, table, weights=table["w"] * 2.0**k) for k in (-40, 40))
    assert_allclose(small.predict(), large.predict())


def test_one_heavy_row_does_not_choose_the_model():
    table = smooth(300)
    boosted = rt.boost(FORMULA, table, weights=np.where(table.index == 5, 1e9, 1))
    assert abs(boosted.predict() - table["mean"]).median() < 0.25


@pytest.mark.parametrize("distribution", ["poisson", "tweedie"])
def test_the_units_of_an_amount_hardly_matter(distribution):
    table = smooth(300).assign(y=lambda rows: np.exp(rows["y"]))
    for unit in 1e-6, 1e6:
        boosted = rt.boost(FORMULA, table.assign(y=unit * table["y"]), distribution=distribution)
        assert abs(boosted.predict(type="link") - np.log(unit) - table["mean"]).median() < 0.25


def test_outliers_do_not_hide_the_median():
    table = smooth(400)
    table.loc[::50, "y"] = 1e9
    assert rt.boost(FORMULA, table, distribution="laplace").predict().corr(table["mean"]) > 0.9


@pytest.mark.parametrize("argument", ["groups", "rand"])
def test_repeated_rows_are_held_out_together(argument):
    firms = smooth(60).assign(y=np.random.default_rng(1).normal(size=60), groups=range(60))
    panel = firms.loc[firms.index.repeat(10)].assign(rand=lambda rows: rows["groups"] % 4)
    assert rt.boost(FORMULA, panel, **{argument: argument}).cv_error.min() > 0.8 * panel["y"].var()


def test_a_class_that_a_fold_lacks_keeps_its_share():
    table = {"x": np.arange(61) % 60, "y": ["a"] * 30 + ["b"] * 30 + ["c"]}
    assert rt.boost("y ~ x", table).predict(type="prob")["c"].mean() > 0.002


@pytest.mark.parametrize("num_trees", [None, 300])
def test_validation_rows_choose_the_number_of_trees(num_trees):
    early, late = smooth(400), smooth(300, 1)
    options = {"num_trees": num_trees, "interaction_depth": 6, "weights": "w"}
    boosted = rt.boost(FORMULA, early, validation=late, **options)
    assert_allclose(boosted.validation_error, boosted.error_curve(late, weights="w"))
    assert boosted.best_num_trees == boosted.validation_error.idxmin() < boosted.num_trees
    assert boosted.cv_error is None
    assert (boosted.predict_interval(late).diff(axis=1)["upper"] > 0).all()
    ax = boosted.plot()
    plt.close(ax.figure)
    assert list(ax.lines[-1].get_xdata()) == [boosted.best_num_trees] * 2
    with pytest.raises(ValueError, match="validation takes the place"):
        rt.boost(FORMULA, early, validation=late, cv_folds=3, **options)


def test_validation_rows_stay_out_of_the_call():
    boosted = rt.boost("y ~ x", smooth(50), num_trees=5, validation={"x": [0.5], "y": [123.0]})
    assert boosted.call == "boost('y ~ x', data, num_trees=5, validation=...)"


@pytest.mark.parametrize("options", [{}, {"num_trees": 50}], ids=str)
def test_class_weights_are_weights_of_rows(options, tmp_path):
    table = smooth(400).assign(y=lambda rows: rows["y"] > 1.7)
    weights = np.where(table["y"], 8, 1)
    by_class = rt.boost(FORMULA, table, class_weights={True: 8}, **options)
    by_row = rt.boost(FORMULA, table, weights=weights, **options)
    assert by_class.predict(type="prob").equals(by_row.predict(type="prob"))
    by_class.save(tmp_path / "model")
    for curve in by_class.train_error, rt.load(tmp_path / "model").error_curve(table):
        assert_allclose(curve, by_row.train_error)
    balanced = estimators.BoostClassifier(class_weight="balanced", **options)
    shares = balanced.fit(table[["noise"]], table["y"]).predict_proba(table[["noise"]])[:, 1]
    assert pd.Series(shares).groupby(table["y"]).mean().mean() == pytest.approx(0.5, abs=0.02)
    with pytest.raises(ValueError, match="class_weights"):
        rt.boost("x ~ z", table, class_weights="balanced", **options)


def test_the_printout_says_when_to_grow_more():
    assert "grow more" in str(rt.boost(FORMULA, smooth(300), num_trees=5, validation=smooth(99, 1)))


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_and_follow_the_noise(boosted, level):
    new = smooth(20_000, 1)
    band = boosted.predict_interval(new, level=level)
    inside, noisy = new["y"].between(band["lower"], band["upper"]), new["z"] > 0.5
    assert inside.mean() == pytest.approx(level, abs=0.03)
    assert_allclose(inside.groupby(noisy).mean(), level, atol=0.06)
    width = band["upper"] - band["lower"]
    assert width[noisy].mean() > 1.6 * width[~noisy].mean()


def test_intervals_for_counts_follow_their_exposure():
    random = np.random.default_rng(0)
    table = smooth(6000).assign(years=10 ** random.uniform(0, 3, 6000))
    table["y"] = random.poisson(table["years"] * (1 + table["x"]))
    options = {"distribution": "poisson", "num_trees": 100, "cv_folds": 3, "seed": 0}
    new = table[2000:]
    band = rt.boost("y ~ x + offset(log(years))", table[:2000], **options).predict_interval(new)
    inside = new["y"].between(band["lower"], band["upper"])
    assert_allclose(inside.groupby(new["years"] > 30).mean(), 0.9, atol=0.04)
    assert band["lower"].min() == 0


@pytest.mark.parametrize(("formula", "cause"), [("y ~ x", "held-out"), ("y > 0 ~ x", "numbers")])
def test_intervals_say_what_they_need(formula, cause):
    with pytest.raises(ValueError, match=cause):
        rt.boost(formula, smooth(50), num_trees=5).predict_interval()


def test_each_class_has_its_own_tree(load):
    iris = load("iris")
    boosted = rt.boost("Species ~ .", iris, num_trees=3, interaction_depth=2)
    step = boosted.predict(iris, "link", num_trees=3) - boosted.predict(iris, "link", num_trees=2)
    for species in boosted.classes:
        tree = boosted.get_tree(-1, target=species)
        assert_allclose(tree.predict(iris), step[species])
        assert tree.frame["n"][1] == 150
    with pytest.raises(ValueError, match="target"):
        boosted.get_tree(0, target="rose")


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_estimators_set_themselves_and_show_their_stages(n_classes):
    table = smooth(200)
    X, y = table[["x", "z"]], table["y"]
    estimator = estimators.BoostClassifier() if n_classes else estimators.BoostRegressor()
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    model = estimator.fit(X, y).model_
    function = rt.boost("factor(y) ~ ." if n_classes else "y ~ .", X.assign(y=y))
    assert_allclose(model.predict(X, "link"), function.predict(X, "link"))
    stages = list(estimator.staged_predict(X))
    assert len(stages) == model.best_num_trees
    assert np.array_equal(stages[-1], estimator.predict(X))
    assert_allclose(stages[6], model.predict(X, num_trees=7).astype(float))
    shape = {0: (), 2: (1,), 3: (3,)}[n_classes]
    assert estimator.apply(X).shape == (200, len(stages), *shape)
    first_leaves = estimator.apply(X).reshape(200, -1)[:, 0]
    assert model.get_tree(0).predict(X).groupby(first_leaves).nunique().eq(1).all()
    if n_classes:
        assert_allclose(estimator.decision_function(X), model.predict(X, "link"))
        assert_allclose(list(estimator.staged_predict_proba(X))[-1], estimator.predict_proba(X))
