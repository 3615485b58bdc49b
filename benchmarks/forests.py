"""Random forests, out-of-bag error included: python benchmarks/forests.py [WORD ...]"""

import warnings
from functools import partial

from harness import THREADS, Case, InR, run
from tables import california, friedman, has_classes, nci60, split_xy

import rtree_py as rt


def ours(table, trees):
    return lambda: rt.random_forest("y ~ .", table, num_trees=trees, seed=1, num_threads=THREADS)


def scikit_learn(table, trees, intel=False):
    if intel:
        from sklearnex import ensemble
    else:
        from sklearn import ensemble
    warnings.simplefilter("ignore")
    options = {"max_features": "sqrt", "oob_score": True, "n_jobs": THREADS, "random_state": 1}
    x, y = split_xy(table)
    if has_classes(table):
        return lambda: ensemble.RandomForestClassifier(trees, **options).fit(x, y)
    return lambda: ensemble.RandomForestRegressor(trees, min_samples_split=6, **options).fit(x, y)


def predicting(table, fit, rows):
    return partial(fit(table, 200)().predict, split_xy(table)[0].iloc[:rows])


def fitting_case(name, table, trees, target):
    ranger = (
        f"ranger(x = x, y = d$y, num.trees = {trees}, num.threads = {THREADS}, verbose = FALSE)"
    )
    contenders = {
        "rtree_py": partial(ours, trees=trees),
        "intelex": partial(scikit_learn, trees=trees, intel=True),
        "scikit-learn": partial(scikit_learn, trees=trees),
        "ranger": InR("ranger", ranger, setup='x <- d[names(d) != "y"]'),
    }
    return Case(name, table, contenders, target)


def predicting_case(name, rows, target):
    contenders = {
        "rtree_py": partial(predicting, fit=ours, rows=rows),
        "scikit-learn": partial(predicting, fit=scikit_learn, rows=rows),
        "intelex": partial(predicting, fit=partial(scikit_learn, intel=True), rows=rows),
    }
    return Case(name, california, contenders, target)


CASES = [
    fitting_case("California forest, 200 trees", california, 200, 3),
    fitting_case("100k x 20, two classes, 50 trees", partial(friedman, 10**5, n_classes=2), 50, 2),
    fitting_case("NCI60, 500 trees", nci60, 500, 2),
    predicting_case("predict 20,640 rows", None, 4),
    predicting_case("predict one row", 1, 10),
]

if __name__ == "__main__":
    run(CASES)
