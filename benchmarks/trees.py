"""Single trees: python benchmarks/trees.py [WORD ...] [--peers NAME ...]"""

from functools import partial

from harness import THREADS, Case, InR, run
from tables import california, friedman, has_classes, mcycle, split_xy

import rtree_py as rt


def ours(table, **limits):
    return lambda: rt.tree("y ~ .", table, num_threads=THREADS, **limits)


def ours_with_cv(table, **limits):
    return lambda: rt.cv_tree(ours(table, **limits)(), K=10, seed=1)


def ours_predicting(table, **limits):
    return partial(ours(table, **limits)().predict, table)


def scikit_learn(table, mincut=5):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = (
        partial(DecisionTreeClassifier, criterion="entropy")
        if has_classes(table)
        else DecisionTreeRegressor
    )
    x, y = split_xy(table)
    return lambda: kind(min_samples_leaf=mincut).fit(x, y)


def scikit_learn_predicting(table):
    return partial(scikit_learn(table)().predict, split_xy(table)[0])


def yggdrasil(table, mincut=5):
    import ydf

    ydf.verbose(0)
    task = ydf.Task.CLASSIFICATION if has_classes(table) else ydf.Task.REGRESSION
    table = table.astype({"y": str}) if has_classes(table) else table
    options = {"min_examples": mincut, "max_depth": -1, "validation_ratio": 0.0}
    return lambda: ydf.CartLearner(label="y", task=task, num_threads=THREADS, **options).train(
        table
    )


def rpart(xval):
    options = "minbucket = 10, minsplit = 20, cp = 0, maxcompete = 0, maxsurrogate = 0"
    return InR("rpart", f"rpart(y ~ ., d, {options}, xval = {xval})")


GROWN_OUT = {"rtree_py": partial(ours, mindev=0), "YDF": yggdrasil, "scikit-learn": scikit_learn}
CASES = [
    Case(
        "mcycle tree",
        mcycle,
        {
            "rtree_py": ours,
            "R tree": InR("tree", "tree(y ~ times, d)"),
            "scikit-learn": scikit_learn,
        },
    ),
    Case(
        "California tree, mincut=10, mindev=0",
        california,
        {
            "rtree_py": partial(ours, mincut=10, mindev=0),
            "YDF": partial(yggdrasil, mincut=10),
            "rpart": rpart(xval=0),
            "scikit-learn": partial(scikit_learn, mincut=10),
            "R tree": InR("tree", "tree(y ~ ., d, mincut = 10, mindev = 0)"),
        },
        target=5,
    ),
    Case(
        "California tree and its 10-fold cross-validation",
        california,
        {"rtree_py": partial(ours_with_cv, mincut=10, mindev=0), "rpart": rpart(xval=10)},
        target=10,
    ),
    Case("1M x 20 tree, mindev=0", partial(friedman, 10**6), GROWN_OUT, target=5),
    Case(
        "200k x 20 tree, five classes", partial(friedman, 200_000, n_classes=5), GROWN_OUT, target=3
    ),
    Case(
        "predict 1M rows with their tree",
        partial(friedman, 10**6),
        {"rtree_py": partial(ours_predicting, mindev=0), "scikit-learn": scikit_learn_predicting},
        target=3,
    ),
]

if __name__ == "__main__":
    run(CASES)
