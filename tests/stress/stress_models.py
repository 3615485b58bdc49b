"""A table with every kind of term, and a quick fit of each model to it."""

import numpy as np
import pandas as pd

import rtree_py as rt

FITS = {
    "tree": lambda formula, data, threads=None: rt.tree(
        formula, data, mindev=0.0002, num_threads=threads
    ),
    "forest": lambda formula, data, threads=None: rt.random_forest(
        formula, data, num_trees=4, seed=1, num_threads=threads
    ),
    "boost": lambda formula, data, threads=None: rt.boost(
        formula, data, num_trees=4, interaction_depth=5, seed=1, num_threads=threads
    ),
    "bart": lambda formula, data, threads=None: rt.bart(
        formula, data, num_trees=4, num_draws=4, burn_in=4, num_chains=2, seed=1,
        num_threads=threads,
    ),
}  # fmt: skip


def mixed_table(n_rows, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, n_rows))
    level = random.integers(0, 40, n_rows)
    return pd.DataFrame(
        {
            "y": x + z * (level % 3) + random.normal(size=n_rows),
            "x": np.where(random.random(n_rows) < 0.1, np.nan, x),
            "z": z,
            "level": pd.Categorical(level),
            "grade": pd.Categorical(level % 5, ordered=True),
        }
    )


def fit_and_predict(name, data, threads=None):
    return FITS[name]("y ~ .", data, threads).predict(data).to_numpy()
