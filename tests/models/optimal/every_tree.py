"""The best tree by brute force, and small tables of every kind to try it on."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

TOLERANCE = 1e-9


def left_sides(column):
    """Every set of rows that a split on this column may send left, as the bits of a number."""
    missing = column.isna().to_numpy()
    if column.dtype == "category" and not column.cat.ordered:
        levels = column.dropna().unique().tolist()
        subsets = (each for n in range(len(levels)) for each in combinations(levels, n + 1))
        sides = [column.isin(subset).to_numpy() for subset in subsets]
    else:
        sides = [(column <= value).to_numpy() for value in column.dropna().unique()]
    sides += [side | missing for side in sides]
    return {sum(1 << row for row in np.flatnonzero(side).tolist()) for side in sides}


def leaf_loss(y, weights, costs):
    if costs is None:
        return weights @ (y - np.average(y, weights=weights)) ** 2
    return (weights @ costs[y]).min()


def best_by_brute_force(data, *, max_depth, mincut, k, weights, counts, loss=None):
    """The least loss plus `k` for each leaf, and the fewest leaves that reach it."""
    splits = set().union(*(left_sides(data[name]) for name in data.columns.drop("y")))
    y, costs = coded(data.y, loss)

    @cache
    def best(rows, depth):
        chosen = [row for row in range(len(y)) if rows >> row & 1]
        if counts[chosen].sum() < mincut:
            return np.inf, 1
        found = leaf_loss(y[chosen], (weights * counts)[chosen], costs) + k, 1
        for left in {rows & split for split in splits if depth} - {0, rows}:
            sides = best(left, depth - 1), best(rows ^ left, depth - 1)
            cost, size = sides[0][0] + sides[1][0], sides[0][1] + sides[1][1]
            if cost < found[0] - TOLERANCE or (cost < found[0] + TOLERANCE and size < found[1]):
                found = cost, size
        return found

    return best((1 << len(y)) - 1, max_depth)


def coded(y, loss):
    if y.dtype != "category":
        return y.to_numpy(), None
    return y.cat.codes.to_numpy(), 1 - np.eye(len(y.cat.categories)) if loss is None else loss


def loss_of(fit, data, weights=1.0, loss=None):
    """From the tree's predictions, so that its cuts and labels are tested too."""
    (y, costs), predicted = coded(data.y, loss), fit.predict(data)
    if costs is None:
        return (weights * (y - predicted) ** 2).sum()
    return (weights * costs[y, pd.Categorical(predicted, data.y.cat.categories).codes]).sum()


def random_column(random, n):
    kind = random.choice(["number", "tied", "factor", "ordered"])
    if kind in ("number", "tied"):
        column = pd.Series(
            random.normal(size=n) if kind == "number" else random.integers(4, size=n)
        )
    else:
        codes = random.integers(random.integers(2, 6), size=n)
        column = pd.Series(pd.Categorical.from_codes(codes, list("abcde"), kind == "ordered"))
    return column.mask(random.random(n) < random.choice([0, 0, 0.25]))


def random_problem(seed):
    """A table, and the arguments to search it with."""
    random = np.random.default_rng(seed)
    depth = int(random.choice([1, 2, 2, 3, 3, 3, 4]))
    n = int(random.integers(8, 15 if depth == 4 else 28))
    data = pd.DataFrame({f"x{i}": random_column(random, n) for i in range(random.integers(1, 4))})
    options = {
        "max_depth": depth,
        "mincut": int(random.choice([1, 1, 2, 3, 5])),
        "k": float(random.choice([0, 0, 0.4, 1])),
        "weights": [np.ones(n), random.uniform(0.1, 3, n), np.full(n, 2.22222)][random.integers(3)],
        "counts": random.integers(1, random.choice([2, 2, 4]), n).astype(float),
    }
    if n_classes := random.choice([0, 0, 2, 3, 4]):
        codes = random.integers(n_classes, size=n)
        data["y"] = pd.Categorical.from_codes(codes, list("pqrs")[:n_classes])
        if random.random() < 0.4:
            costs = random.integers(2, 7, (n_classes, n_classes)) * (1 - np.eye(n_classes))
            options["loss"] = costs + np.diag(random.integers(2, size=n_classes))
    else:
        data["y"] = random.normal(size=n) if random.random() < 0.5 else random.integers(3, size=n)
    return data, options
