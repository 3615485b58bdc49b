import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    estimator_checks_generator,
)

import rtree_py as rt
from rtree_py import estimators

BART = {"num_trees": 20, "num_draws": 40, "burn_in": 40, "random_state": 1}
ESTIMATORS = [
    estimators.TreeRegressor(),
    estimators.TreeClassifier(),
    estimators.ForestRegressor(20, random_state=1),
    estimators.ForestClassifier(20, random_state=1),
    estimators.BoostRegressor(100, random_state=1),
    estimators.BoostClassifier(100, random_state=1),
    estimators.BartRegressor(**BART),
    estimators.BartClassifier(**BART),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)

REPEATS = "check_sample_weight_equivalence_on_dense_data"
#: The checks that cannot pass, by family, with the reasons.
EXCEPTIONS = {
    "Forest": {REPEATS: "weights are chances of being drawn, and repeats enlarge the sample"},
    "Boost": {REPEATS: "min_bucket and the bins count rows, whatever they weigh"},
    "Bart": {REPEATS: "weights are precisions, and the draws are random"},
}


@each_estimator
def test_scikit_learns_checks(estimator):
    name = type(estimator).__name__
    exceptions = EXCEPTIONS.get(name.removesuffix("Regressor").removesuffix("Classifier"), {})
    n_passed = 0
    for instance, check in estimator_checks_generator(estimator):
        if check.func.__name__ in exceptions:
            with pytest.raises(AssertionError):
                check(instance)
        elif check.func.__name__ != "check_array_api_input":  # It skips itself by default.
            check(instance)
            n_passed += 1
    assert n_passed > 40
    check_dataframe_column_names_consistency(name, estimator)


@pytest.fixture
def table():
    table = rt.datasets.load("carseats")
    return table.assign(
        Price=table["Price"].mask(table.index % 11 == 0),
        Urban=table["Urban"].astype(object).mask(table.index % 7 == 0),
    )


def split(table, estimator):
    y = table["Sales"]
    if is_classifier(estimator):
        y = pd.Series(np.where(y > 7.5, "high", "low"))
    return table.drop(columns="Sales"), y


def fitted_values(estimator, X):
    return estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X)


@each_estimator
def test_a_table_with_factors_and_missing_values_in_any_library(estimator, table):
    X, y = split(table.astype({"ShelveLoc": object, "US": object}), estimator)
    fitted = clone(estimator).fit(X, y)
    expected = fitted_values(fitted, X)
    assert fitted.predict(X).tolist() == fitted.model_.predict(X).tolist()
    assert fitted.feature_names_in_.tolist() == fitted.model_.terms == X.columns.tolist()
    assert fitted.feature_importances_.sum() == pytest.approx(1)
    assert {"Price", "ShelveLoc"} <= set(X.columns[np.argsort(-fitted.feature_importances_)[:3]])
    polars, pyarrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    arrow = pyarrow.Table.from_pandas(X)
    for other in X.to_numpy(), X.to_numpy().tolist(), arrow, polars.from_arrow(arrow):
        assert np.array_equal(fitted_values(clone(estimator).fit(other, y), other), expected)


@each_estimator
def test_pipelines_and_searches(estimator, table):
    X, y = split(table, estimator)
    scaling = make_column_transformer((StandardScaler(), ["Age"]), remainder="passthrough")
    pipeline = make_pipeline(scaling, clone(estimator))
    assert cross_val_score(pipeline, X, y, cv=3).mean() > (0.6 if is_classifier(estimator) else 0.1)
    name = "max_leaf_nodes" if "Tree" in type(estimator).__name__ else "num_trees"
    search = GridSearchCV(estimator, {name: [2, 16]}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {name: 16}


@pytest.mark.parametrize(
    ("estimator", "function"),
    [
        (estimators.ForestRegressor, rt.random_forest),
        (estimators.BoostRegressor, rt.boost),
        (estimators.BartRegressor, rt.bart),
    ],
)
def test_an_ensemble_is_its_function_with_the_same_defaults(estimator, function, table):
    X, y = split(table, estimator())
    weights = table["Age"].to_numpy()
    model = function("Sales ~ .", table, weights=weights, num_trees=7, seed=3)
    fitted = estimator(7, random_state=3).fit(X, y, sample_weight=weights)
    assert np.array_equal(fitted.predict(X), model.predict(table))
    assert estimator().num_trees == function.__kwdefaults__["num_trees"]


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([7, -2], np.int8),
        np.array([2.0, 1.0]),
        np.array(["b", "a"]),
        np.array(["b", "a"], object),
    ],
    ids=str,
)
def test_labels_keep_their_type(labels, tmp_path):
    X, y = np.arange(8.0)[:, None], labels.repeat(4)
    fitted = estimators.TreeClassifier().fit(X, y)
    assert fitted.classes_.tolist() == sorted(labels.tolist())
    assert (fitted.predict(X).tolist(), fitted.predict(X).dtype) == (y.tolist(), y.dtype)
    fitted.model_.save(tmp_path / "model")
    assert rt.load(tmp_path / "model").predict({"x0": X[:, 0]}).tolist() == y.tolist()


def test_columns_go_by_position_whatever_their_names():
    X = pd.DataFrame({"y": [0.0, 0, 1, 1], "y_": [0.0, 1, 0, 1], "a + `b`": 1})
    before, y = X.copy(), pd.Series([0.0, 1, 2, 3], index=[3, 2, 1, 0])
    fitted = estimators.TreeRegressor().fit(X, y)
    assert fitted.predict(X).tolist() == y.tolist()
    assert X.equals(before)
    with pytest.warns(UserWarning, match="feature names"):
        assert fitted.predict(X.to_numpy()).tolist() == y.tolist()
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(X[["y_", "y", "a + `b`"]])


def test_masked_values_are_missing():
    X = np.ma.masked_greater([[1.0], [1.0], [5.0], [5.0]], 4)
    fitted = estimators.TreeRegressor().fit(X, [0, 0, 1, 1])
    assert fitted.predict([[5.0], [np.nan]]).tolist() == [0, 1]


def test_a_failed_fit_leaves_no_stale_model():
    fitted = estimators.TreeRegressor().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="max_depth"):
        fitted.set_params(max_depth=0).fit([[0, 1], [1, 0]], [0, 1])
    with pytest.raises(NotFittedError):
        fitted.predict([[0, 1]])


def test_scikit_learn_is_loaded_only_for_the_estimators():
    script = (
        "import sys, rtree_py\n"
        "assert 'sklearn' not in sys.modules\n"
        "sys.modules['sklearn'] = None\n"
        "import rtree_py.estimators"
    )
    root = Path(rt.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    assert "rtree_py[sklearn] installs" in done.stderr.splitlines()[-1]
