"""BART: python benchmarks/bart.py [WORD ...] [--peers NAME ...]

A fit is one chain of 200 trees and 1,100 sweeps. bart_mixing.py adds accuracy and mixing.
"""

from functools import partial

from harness import Case, InR, run
from tables import friedman, split_xy

import rtree_py as rt

# dbarts is spared the training fits, and keeps its trees only where it has to predict.
SETUP = 'x <- d[names(d) != "y"]; y <- if (is.factor(d$y)) as.integer(d$y) - 1 else d$y'
DBARTS = "bart(x, y, keeptrainfits = FALSE, verbose = FALSE, keeptrees = {})"


def ours(table):
    return lambda: rt.bart("y ~ .", table, seed=1, num_threads=1)


def ours_predicting(table, method):
    sample, new = ours(table)(), friedman(len(table), 10, seed=1)

    def predict():
        vars(sample).pop("_mean_trees", None)  # Time a model's first prediction.
        return getattr(sample, method)(new)

    return predict


def stochtree(table):
    from stochtree import BARTModel

    x, y = (part.to_numpy() for part in split_xy(table))
    return lambda: BARTModel().sample(x, y, num_gfr=0, num_burnin=100, num_mcmc=1000)


def dbarts_predicting(code):
    return InR("dbarts", code, f"{SETUP}; fit <- {DBARTS.format('TRUE')}")


FITS = {"rtree_py": ours, "dbarts": InR("dbarts", DBARTS.format("FALSE"), SETUP)}
CASES = [
    Case("fit 500 rows", partial(friedman, 500, 10), FITS | {"stochtree": stochtree}),
    Case("fit 5,000 rows", partial(friedman, 5000, 10), FITS | {"stochtree": stochtree}),
    Case("fit 50,000 rows", partial(friedman, 50_000, 10), FITS),
    Case("probit, 5,000 rows", partial(friedman, 5000, 10, n_classes=2), FITS),
    Case(
        "predict the means of 5,000 rows, one thread",
        partial(friedman, 5000, 10),
        {
            "rtree_py": partial(ours_predicting, method="predict"),
            "dbarts": dbarts_predicting("colMeans(predict(fit, x))"),
        },
    ),
    Case(
        "predict the draws of 5,000 rows, one thread",
        partial(friedman, 5000, 10),
        {
            "rtree_py": partial(ours_predicting, method="predict_draws"),
            "dbarts": dbarts_predicting("predict(fit, x)"),
        },
    ),
]

if __name__ == "__main__":
    run(CASES)
