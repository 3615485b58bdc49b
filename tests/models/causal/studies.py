"""Small simulated studies, and a quick fit."""

import numpy as np
import pandas as pd

import rtree_py as rt


def study(n_rows=600, seed=0, propensity=lambda d: 0.3 + 0.4 * d.x, noise=1.0):
    """The effect is 2 where z is above a half, and else 0; x moves the outcome and the chances."""
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.random((n_rows, 3)), columns=["x", "z", "idle"])
    d["w"] = (random.random(n_rows) < propensity(d)).astype(int)
    d["y"] = 3 * d.x + 2 * d.w * (d.z > 0.5) + noise * random.normal(size=n_rows)
    return d


def fit(d, formula="y ~ .", **options):
    defaults = {"treatment": "w", "num_trees": 100, "seed": 1, "num_threads": 1}
    return rt.causal_forest(formula, d, **defaults | options)


def messy(n_rows=600, seed=0):
    random, d = np.random.default_rng(seed + 1000), study(n_rows, seed)
    d["kind"] = pd.Series(random.choice([*"abcd"], n_rows)).mask(random.random(n_rows) < 0.1)
    d["town"] = pd.Categorical(random.integers(50, size=n_rows))
    d["y"] += 2 * d.w * (d.kind == "b")
    d["z"] = d.z.mask(random.random(n_rows) < 0.15)
    return d
