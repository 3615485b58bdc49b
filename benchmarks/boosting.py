"""Boosting, binning included: python benchmarks/boosting.py [WORD ...]"""

from functools import partial

from harness import THREADS, Case, run
from tables import california, friedman, has_classes, split_xy

import rtree_py as rt


def ours(table, trees, leaves):
    options = {"num_trees": trees, "interaction_depth": leaves - 1, "num_threads": THREADS}
    return lambda: rt.boost("y ~ .", table, **options)


def light_gbm(table, trees, leaves):
    import lightgbm

    x, y = split_xy(table)
    options = {"num_leaves": leaves, "min_data_in_leaf": 10, "num_threads": THREADS, "verbose": -1}
    options["objective"] = "binary" if has_classes(table) else "regression"
    return lambda: lightgbm.train(options, lightgbm.Dataset(x, y), trees)


def xg_boost(table, trees, leaves):
    import xgboost

    kind = xgboost.XGBClassifier if has_classes(table) else xgboost.XGBRegressor
    options = {"grow_policy": "lossguide", "max_leaves": leaves, "max_depth": 0, "n_jobs": THREADS}
    x, y = split_xy(table)
    return lambda: kind(n_estimators=trees, learning_rate=0.1, max_bin=255, **options).fit(x, y)


def ours_by_itself(table):
    return lambda: rt.boost("y ~ .", table, num_threads=THREADS)


def cat_boost(table):
    import catboost

    kind = catboost.CatBoostClassifier if has_classes(table) else catboost.CatBoostRegressor
    x, y = split_xy(table)
    return lambda: kind(thread_count=THREADS, verbose=0, allow_writing_files=False).fit(x, y)


def predicting(table, fit):
    return partial(fit(table, 1000, 7)().predict, split_xy(table)[0])


LIBRARIES = {"rtree_py": ours, "LightGBM": light_gbm, "XGBoost": xg_boost}


def fitting(trees, leaves):
    return {name: partial(fit, trees=trees, leaves=leaves) for name, fit in LIBRARIES.items()}


CASES = [
    Case("California, 1,000 trees of 7 leaves", california, fitting(1000, 7)),
    Case("1M x 20 numbers, 100 trees of 31 leaves", partial(friedman, 10**6), fitting(100, 31)),
    Case("1M x 20, two classes", partial(friedman, 10**6, n_classes=2), fitting(100, 31)),
    Case(
        "predict 20,640 rows",
        california,
        {name: partial(predicting, fit=fit) for name, fit in LIBRARIES.items()},
    ),
    *(
        Case(
            f"defaults, {n_rows:,} x 20, {response}",
            partial(friedman, n_rows, n_classes=n_classes),
            {"rtree_py": ours_by_itself, "CatBoost": cat_boost},
        )
        for response, n_classes in (("numbers", 0), ("two classes", 2))
        for n_rows in (2_000, 20_000, 200_000)
    ),
]

if __name__ == "__main__":
    run(CASES)
