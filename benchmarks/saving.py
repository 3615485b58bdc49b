"""Saving and loading forests of equal size: python benchmarks/saving.py [WORD ...]

A forest's first save also measures its permutation importance and its out-of-bag curve, which the
file holds. That takes about as long as the fit, and is not in these times.
"""

import tempfile
from functools import partial
from pathlib import Path

import joblib
from harness import THREADS, Case, run
from sklearn.ensemble import RandomForestRegressor
from tables import california, split_xy

import rtree_py as rt

TREES = 100


def ours(table):
    forest = rt.random_forest(
        "y ~ .", table, num_trees=TREES, min_node_size=1, seed=1, num_threads=THREADS
    )
    return forest, rt.ForestFit.save, rt.load


def scikit_learn(table):
    forest = RandomForestRegressor(TREES, max_features="sqrt", n_jobs=THREADS, random_state=1)
    return forest.fit(*split_xy(table)), joblib.dump, joblib.load


def prepare(table, library, step):
    model, save, load = library(table)
    folder = tempfile.TemporaryDirectory()  # It lives as long as the call that is returned.
    save(model, Path(folder.name, "model"))
    if step == "load":
        return lambda: load(Path(folder.name, "model"))
    return lambda: save(model, Path(folder.name, "model"))


CASES = [
    Case(
        f"California forest, {TREES} trees grown out: {step}",
        california,
        {
            "rtree_py": partial(prepare, library=ours, step=step),
            "joblib, scikit-learn": partial(prepare, library=scikit_learn, step=step),
        },
        target=1,  # Twice the peer is for fits and predictions.
    )
    for step in ("save", "load")
]

if __name__ == "__main__":
    run(CASES)
