"""Causal forests beside grf: python benchmarks/causal.py [WORD ...]

With fewer trees than the default, both sides also grow fewer for centring: a quarter, or 50. The
large table has few trees and a known propensity, so that grf takes about a minute.
"""

from functools import partial

import numpy as np
from causal_designs import smooth
from harness import THREADS, Case, InR, run

import rtree_py as rt

COLUMNS = 'x <- as.matrix(d[setdiff(names(d), c("y", "w"))])'
NEW_ROWS = 5000


def study(n_rows, n_terms):
    return smooth(np.random.default_rng(0), n_rows, n_terms)[0]


def fitting(table, trees, propensity):
    options = {"treatment": "w", "num_trees": trees, "seed": 1, "num_threads": THREADS}
    return lambda: rt.causal_forest("y ~ .", table, propensity=propensity, **options)


def predicting(table, trees, propensity):
    return partial(fitting(table, trees, propensity)().predict_interval, table[:NEW_ROWS])


def cases(n_rows, n_terms, trees, propensity=None):
    table, size = partial(study, n_rows, n_terms), f"{n_rows:,} x {n_terms}, {trees:,} trees"
    options = f"W.hat = {propensity or 'NULL'}, num.trees = {trees}, num.threads = {THREADS}"
    fit = f"causal_forest(x, d$y, d$w, {options})"
    predict = f"predict(fit, x[1:{NEW_ROWS}, ], estimate.variance = TRUE, num.threads = {THREADS})"
    for name, ours, theirs in [
        ("fit", fitting, InR("grf", fit, COLUMNS)),
        ("predict", predicting, InR("grf", predict, f"{COLUMNS}; fit <- {fit}")),
    ]:
        yield Case(
            f"{name} {size}",
            table,
            {"rtree_py": partial(ours, trees=trees, propensity=propensity), "grf": theirs},
            10,
        )


CASES = [*cases(10**4, 10, 2000), *cases(10**5, 25, 20, propensity=0.5), *cases(1000, 6, 2000)]

if __name__ == "__main__":
    run(CASES)
