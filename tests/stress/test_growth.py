"""The memory of a call grows with its input and its answer, and not with their product."""

import tracemalloc

import numpy as np
from stress_models import LIVES, mixed_table

import rtree_py as rt
from rtree_py._models.causal.regression import regress


def peak_bytes(work):
    """Of Python and NumPy, which holds the kernels' working arrays too."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_survival_forest_keeps_no_curve_for_each_leaf():
    table = mixed_table(30_000)

    def fit(response):
        return rt.random_forest(f"{response} ~ x + z", table, num_trees=4, num_threads=1)

    assert peak_bytes(lambda: fit(LIVES)) < 3 * peak_bytes(lambda: fit("y"))


def test_errors_for_small_groups_keep_no_matrix_for_each():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2000, 100)), random.normal(size=2000)
    groups = random.integers(0, 1000, 2000)
    assert peak_bytes(lambda: regress(x, y, None, groups)) < 10 * x.nbytes
