"""Every model has the same members, wherever they make sense, and names its own keywords."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt
from rtree_py import estimators

FITS = {
    "tree": rt.tree,
    "optimal_tree": lambda f, d: rt.optimal_tree(f, d, max_depth=2),
    "random_forest": lambda f, d: rt.random_forest(f, d, num_trees=40, seed=1),
    "boost": lambda f, d: rt.boost(f, d, num_trees=30, cv_folds=3, seed=1),
    "bart": lambda f, d: rt.bart(f, d, num_trees=10, num_draws=30, seed=1),
    "causal_forest": lambda f, d: rt.causal_forest(f, d, treatment="US", num_trees=40, seed=1),
}
# A tree's leaves give no honest interval. BART's trees are not added one by one. No row shows its
# own effect, so a causal forest has neither residuals nor errors.
LACKS = {
    "summary": set(),
    "residuals": {"causal_forest"},
    "error_curve": {"bart", "causal_forest"},
    "predict_interval": {"tree", "optimal_tree"},
    "importance": set(),
    "explain": {"causal_forest"},
    "plot": set(),
}


@pytest.mark.parametrize("model", FITS)
def test_the_table_of_members(model, load):
    rows = load("carseats")
    fit = FITS[model]("Sales ~ Price + Age + ShelveLoc", rows)
    for member, lacking in LACKS.items():
        arguments = [rows] if member in ("error_curve", "predict_interval", "explain") else []
        if model not in lacking:
            assert getattr(fit, member)(*arguments) is not None
        elif hasattr(fit, member):
            with pytest.raises(ValueError, match="causal forest"):
                getattr(fit, member)(*arguments)
    assert "Price" in str(fit.summary()) or "tree" in model
    if model not in LACKS["residuals"]:
        assert_allclose(fit.residuals(), rows.Sales - fit.predict())
    if model not in LACKS["predict_interval"]:
        assert fit.predict_interval(rows, level=0.8).columns.tolist() == ["lower", "upper"]


@pytest.mark.parametrize("model", ["tree", "random_forest", "boost"])
def test_an_error_curve_ends_at_the_whole_models_error(model, load):
    rows = load("carseats")
    train, test = rows[::2], rows[1::2].assign(w=np.arange(200.0) % 3)
    fit = FITS[model]("Sales ~ Price + Age", train)
    whole = fit.predict(test, num_trees=30) if model == "boost" else fit.predict(test)
    test.loc[1, "Sales"] = np.nan
    error = np.average((whole - test.Sales)[1:] ** 2, weights=test.w[1:])
    assert fit.error_curve(test, weights="w").iloc[-1] == pytest.approx(error)


@pytest.mark.parametrize("model", ["tree", "random_forest", "boost", "bart"])
def test_residuals_of_classes(model, load):
    rows = load("carseats")
    fit = FITS[model]("US ~ Advertising + Price", rows)
    assert (fit.residuals() == (fit.predict().astype(str) != rows.US.astype(str))).all()
    shares = fit.predict(type="prob")
    assert_allclose(
        np.exp(-fit.residuals("deviance") / 2), shares.Yes.where(rows.US == "Yes", shares.No)
    )


@pytest.mark.parametrize("model", ["tree", "random_forest", "boost"])
def test_martingale_residuals_add_up_to_about_0(model, load):
    residuals = FITS[model]("Surv(Sales, Urban == 'Yes') ~ Price", load("carseats")).residuals()
    assert residuals.max() <= 1
    assert abs(residuals.mean()) < (
        0.15 if model == "random_forest" else 0.02
    )  # That one is out of bag.


@pytest.mark.parametrize(
    ("function", "theirs", "ours"),
    [
        (rt.tree, "min_bucket", "mincut"),
        (rt.tree, "minsplit", "minsize"),
        (rt.tree, "cp", "mindev"),
        (rt.tree, "mindv", "mindev"),
        (rt.optimal_tree, "cp", "k"),
        (rt.prune_tree, "cp", "k"),
        (rt.cv_tree, "xval", "K"),
        (rt.random_forest, "n_estimators", "num_trees"),
        (rt.random_forest, "num.trees", "num_trees"),
        (rt.random_forest, "mincut", "min_bucket"),
        (rt.random_forest, "class_weight", "class_weights"),
        (rt.boost, "learning_rate", "shrinkage"),
        (rt.boost, "max_depth", "interaction_depth"),
        (rt.boost, "n.trees", "num_trees"),
        (rt.bart, "ndpost", "num_draws"),
        (rt.causal_forest, "clusters", "groups"),
        (rt.compare, "cv_folds", "K"),
        (estimators.ForestRegressor, "n_estimators", "num_trees"),
        (estimators.BoostClassifier, "learning_rate", "shrinkage"),
        (estimators.TreeClassifier, "mincut", "min_samples_leaf"),
    ],
)
def test_a_foreign_keyword_gets_ours(function, theirs, ours):
    with pytest.raises(TypeError, match=rf"{function.__name__}\(\) has no .*'{theirs}'.* '{ours}'"):
        function(**{theirs: 1})


@pytest.mark.parametrize(
    ("function", "theirs", "advice"),
    [
        (rt.random_forest, "probability", 'type="prob"'),
        (rt.random_forest, "loss", "'class_weights'"),
        (rt.tree, "method", "'distribution'"),
        (rt.tree, "seed", "cv_tree"),
    ],
)
def test_a_keyword_whose_job_is_elsewhere_says_where(function, theirs, advice):
    with pytest.raises(TypeError, match=advice):
        function(**{theirs: 1})


def test_a_keyword_without_a_match_gets_no_advice():
    with pytest.raises(TypeError, match=r"no argument 'cp'\.$"):
        rt.bart("y ~ x", {}, cp=1)
