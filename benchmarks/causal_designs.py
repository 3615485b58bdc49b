"""Simulated studies whose effects are known. The first three are Wager and Athey's (2018).

Each gives a table with the outcome `y` and the treatment `w`, and its rows' true effects.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

GROUP_SIZE = 10


def uniform_table(random, n_rows, n_terms):
    return pd.DataFrame(random.random((n_rows, n_terms))).add_prefix("x")


def observe(random, table, baseline, propensity, effect):
    w = (random.random(len(table)) < propensity).astype(int)
    return table.assign(w=w, y=baseline + (w - 0.5) * effect + random.normal(size=len(table)))


def bump(x):
    """A chance of treatment from 0.25 to 0.78."""
    return (1 + 20 * x * (1 - x) ** 3) / 4


def smooth_effect(table):
    return (1 + expit(20 * (table.x0 - 1 / 3))) * (1 + expit(20 * (table.x1 - 1 / 3)))


def confounded(random, n_rows, n_terms=6):
    table = uniform_table(random, n_rows, n_terms)
    return observe(random, table, 2 * table.x0 - 1, bump(table.x0), 0), 0 * table.x0


def smooth(random, n_rows, n_terms=6):
    table = uniform_table(random, n_rows, n_terms)
    return observe(random, table, 0, 0.5, smooth_effect(table)), smooth_effect(table)


def sharp(random, n_rows, n_terms=6):
    table = uniform_table(random, n_rows, n_terms)
    effect = 4 * expit(12 * (table.x0 - 0.5)) * expit(12 * (table.x1 - 0.5))
    return observe(random, table, 0, 0.5, effect), effect


def grouped(random, n_rows, n_terms=6):
    """Each group has its own level and its own shift of the effect, and shares one predictor."""
    table, group = uniform_table(random, n_rows, n_terms), np.arange(n_rows) // GROUP_SIZE
    level, shift = random.normal(size=(2, group[-1] + 1))[:, group]
    table["x2"] = table.x2.to_numpy()[group * GROUP_SIZE]
    effect = table.x0 + table.x2
    return observe(random, table, level, 0.5, effect + shift / 2).assign(group=group), effect


def messy(random, n_rows, n_terms=6):
    """Factors of 5 and of 40 levels, and a fifth of two terms missing, which itself matters."""
    table = uniform_table(random, n_rows, n_terms)
    kind, gone = random.integers(5, size=n_rows), random.random((2, n_rows)) < 0.2
    effect = kind % 2 + np.where(gone[0], 1, table.x0)
    baseline = table.x2 + (kind == 2) + gone[1] / 2
    table = observe(random, table, baseline, 0.35 + 0.2 * (kind == 2) + 0.2 * table.x2, effect)
    table["x0"], table["x1"] = table.x0.mask(gone[0]), table.x1.mask(gone[1])
    table["kind"] = pd.Categorical.from_codes(kind, list("abcde"))
    table["town"] = pd.Categorical.from_codes(
        random.integers(40, size=n_rows), [f"t{i}" for i in range(40)]
    )
    return table, pd.Series(effect)


def dose(random, n_rows, n_terms=6):
    table = uniform_table(random, n_rows, n_terms)
    w, effect = table.x2 + random.normal(size=n_rows) * (0.5 + table.x0 / 2), 2 * table.x0
    return table.assign(w=w, y=table.x2 + w * effect + random.normal(size=n_rows)), effect


DESIGNS = {each.__name__: each for each in (confounded, smooth, sharp, grouped, messy, dose)}
