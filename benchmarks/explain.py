"""Exact Shapley values on California: python benchmarks/explain.py [WORD ...]

Each library explains its own model of the same size. XGBoost's fast method came with version 3.4,
which needs Python 3.12. Woodelf is `woodelf-explainer`.
"""

from functools import partial

from harness import THREADS, Case, run
from tables import california, split_xy

import rtree_py as rt

FOREST_TREES, FOREST_ROWS = 50, 200


def ours(table, trees, leaves):
    options = {"num_trees": trees, "interaction_depth": leaves - 1, "num_threads": THREADS}
    return partial(rt.boost("y ~ .", table, **options).explain, table)


def fit_xgboost(table, trees, **options):
    import xgboost

    x, y = split_xy(table)
    options |= {"grow_policy": "lossguide", "max_depth": 0, "nthread": THREADS, "eta": 0.1}
    return xgboost.train(options, xgboost.DMatrix(x, y), trees), x


def explain_by_xgboost(model, x):
    import xgboost

    return lambda: model.predict(xgboost.DMatrix(x), pred_contribs=True)


def xg_boost(table, trees, leaves):
    return explain_by_xgboost(*fit_xgboost(table, trees, max_leaves=leaves))


def fit_lightgbm(table, trees, leaves):
    import lightgbm

    x, y = split_xy(table)
    options = {"num_leaves": leaves, "min_data_in_leaf": 10, "num_threads": THREADS, "verbose": -1}
    return lightgbm.train(options, lightgbm.Dataset(x, y), trees), x


def light_gbm(table, trees, leaves):
    model, x = fit_lightgbm(table, trees, leaves)
    return partial(model.predict, x, pred_contrib=True, num_threads=THREADS)


def woodelf(table, trees, leaves):
    from woodelf.explainer import WoodelfExplainer

    model, x = fit_lightgbm(table, trees, leaves)
    return lambda: WoodelfExplainer(model).shap_values(x, verbose=False)


def our_forest(table):
    forest = rt.random_forest("y ~ .", table, num_trees=FOREST_TREES, seed=1, num_threads=THREADS)
    return partial(forest.explain, table[:FOREST_ROWS])


def xgboost_forest(table):
    """These settings give 280,000 leaves, where ours has 340,000."""
    options = {"subsample": 0.632, "colsample_bynode": 0.34, "lambda": 0, "min_child_weight": 2}
    model, x = fit_xgboost(table, 1, num_parallel_tree=FOREST_TREES, **options)
    return explain_by_xgboost(model, x[:FOREST_ROWS])


def shap_forest(table):
    import shap
    from sklearn.ensemble import RandomForestRegressor

    x, y = split_xy(table)
    options = {"max_features": 3, "min_samples_split": 5, "n_jobs": THREADS, "random_state": 1}
    explainer = shap.TreeExplainer(RandomForestRegressor(FOREST_TREES, **options).fit(x, y))
    return partial(explainer.shap_values, x[:FOREST_ROWS], check_additivity=False)


def boosted(trees, leaves):
    libraries = {"rtree_py": ours, "Woodelf": woodelf, "XGBoost": xg_boost, "LightGBM": light_gbm}
    calls = {name: partial(call, trees=trees, leaves=leaves) for name, call in libraries.items()}
    return Case(f"{trees:,} trees of {leaves} leaves, 20,640 rows", california, calls, target=5)


FORESTS = {"rtree_py": our_forest, "XGBoost": xgboost_forest, "shap": shap_forest}
CASES = [
    boosted(1000, 7),
    boosted(300, 31),
    Case("a grown-out forest of 50 trees, 200 rows", california, FORESTS, target=5),
]

if __name__ == "__main__":
    run(CASES)
