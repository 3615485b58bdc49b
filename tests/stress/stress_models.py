"""A table with every kind of term, and a quick fit of each model to it."""

from functools import partial

import numpy as np
import pandas as pd

import rtree_py as rt


def _fit(function, response="y", **options):
    def fit(data, threads=None):
        terms = " + ".join(name for name in ("x", "z", "level", "grade") if name in data)
        return function(f"{response} ~ {terms}", data, num_threads=threads, **options)

    return fit


LIVES = "Surv(time, died)"
_forest = partial(rt.random_forest, num_trees=4, seed=1)
_boost = partial(rt.boost, num_trees=4, interaction_depth=5, seed=1)
FITS = {
    "tree": _fit(rt.tree, mindev=0.0002),
    "forest": _fit(_forest, quantiles=True),
    "boost": _fit(_boost),
    "bart": _fit(rt.bart, num_trees=4, num_draws=4, burn_in=4, num_chains=2, seed=1),
    "optimal": _fit(rt.optimal_tree, max_depth=1, time_limit=None),
    "survival forest": _fit(_forest, LIVES),
    "Cox": _fit(_boost, LIVES),
    "honest": _fit(_forest, honest=True),
    "causal": _fit(rt.causal_forest, treatment="treated", propensity=0.5, num_trees=8, seed=1),
}
# The questions that have kernels of their own.
QUESTIONS = {
    "forest": lambda model, data: model.predict_quantiles(data),
    "boost": lambda model, data: model.explain(data).values,
    "survival forest": lambda model, data: model.predict_survival(data, [0.5, 1]),
    "Cox": lambda model, data: model.predict_survival(data, 1) * model.concordance(data),
    "honest": lambda model, data: model.predict_interval(data, kind="confidence"),
    "causal": lambda model, data: model.predict_interval(data),
}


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
            "time": random.exponential(np.exp(x / 2)),
            "died": random.random(n_rows) < 0.7,
            "treated": random.random(n_rows) < 0.5,
        }
    )


def answers(name, model, data):
    first = {column: data[column][:2000] for column in data}
    others = QUESTIONS[name](model, first) if name in QUESTIONS else []
    return np.append(model.predict(data), others)


def fit_and_predict(name, data, threads=None):
    return answers(name, FITS[name](data, threads), data)
