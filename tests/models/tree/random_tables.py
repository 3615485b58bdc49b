"""Small tables full of ties, holes and factors, and the options to grow on them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

KINDS = ["smooth", "tied", "last_bits", "factor", "wide_factor", "ordered", "wide_ordered", "copy"]


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def column_of(kind, n_rows, random):
    if kind == "smooth":
        return pd.Series(random.normal(size=n_rows))
    if kind == "last_bits":
        start = random.choice([1.0, -3e5, 1e-200])
        return pd.Series(start + np.spacing(start) * random.integers(12, size=n_rows))
    if kind in ("tied", "copy"):
        return pd.Series(random.integers(-2, 3, n_rows) * 1.0)
    n_levels = 70 if "wide" in kind else random.integers(2, 7)
    levels = [f"level{i}" for i in random.permutation(n_levels)]
    return pd.Series(pd.Categorical(random.choice(levels, n_rows), levels, "ordered" in kind))


def random_table(random, n_rows, kinds, n_classes=0, missing=0.0, whole=False):
    table = pd.DataFrame(index=range(n_rows))
    signal = random.normal(size=n_rows)
    for j, kind in enumerate(kinds):
        column = column_of(kind, n_rows, random)
        signal += np.sin(pd.factorize(column, sort=True)[0] * 5 / column.nunique())
        copied = kind == "copy" and j > 0
        table[f"x{j}"] = table["x0"] if copied else column.mask(random.random(n_rows) < missing)
    if not n_classes:
        return table.assign(y=signal.round() if whole else signal)
    labels = signal.argsort().argsort() * n_classes // n_rows
    return table.assign(y=pd.Categorical.from_codes(labels, list("abcdefgh"[:n_classes])))


class Problem(NamedTuple):
    table: pd.DataFrame
    options: dict
    new: pd.DataFrame
    seed: int

    def __repr__(self):
        return f"problem_from({self.seed})"


def problem_from(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    n_rows, n_classes, mincut = pick(12, 25, 45, 70), pick(0, 0, 2, 3, 5), pick(1, 1, 2, 5)
    options = {
        "mincut": mincut,
        "minsize": 2 * mincut + pick(0, 0, 5),
        "mindev": pick(0, 0.01, 0.05),
        "split": pick("deviance", "gini") if n_classes else "deviance",
        "na_action": pick("keep", "keep", "pass", "omit"),
        "factor_split": pick("subsets", "subsets", "one_vs_rest"),
        "max_depth": pick(None, None, 0, 2, 4, None),
        "max_leaves": pick(None, None, None, 2, 6),
        "weights": pick(None, None, random.random(n_rows), random.integers(4, size=n_rows) * 0.7),
        "counts": pick(None, None, random.integers(4, size=n_rows)),
    }
    exhaustive = n_classes > 2 and options["factor_split"] == "subsets"
    kinds = [kind for kind in KINDS if not (exhaustive and kind == "wide_factor")]
    kinds = random.choice(kinds, pick(1, 2, 3))
    missing = pick(0, 0.05) if options["na_action"] == "omit" else pick(0, 0.1, 0.3)
    table = random_table(random, n_rows + 25, kinds, n_classes, missing, pick(True, False))
    return Problem(table[:n_rows], options, table[n_rows:], seed)


problems = st.integers(0, 2**32).map(problem_from)
