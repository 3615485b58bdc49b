"""A slow, plain grower and pruner, written from the documented rules, to check the core against."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

TIE = 1e-10
SUBSET_LIMIT = 16


def cut_between(low, high):
    middle = low / 2 + high / 2
    for digits in range(6, 18):
        cut = float(f"{middle:.{digits - 1}e}")
        if low < cut < high:
            return cut
    return high


@dataclass
class Split:
    term: str
    gain: float
    left: np.ndarray  # Masks of the node's rows.
    right: np.ndarray
    cut: float | None
    levels: tuple | None  # Those that go left, and right.
    missing_side: int | None

    def side(self, value):
        if np.isnan(value):
            return self.missing_side
        if self.levels is None:
            return int(value >= self.cut)
        return next((side for side in (0, 1) if value in self.levels[side]), None)


@dataclass
class Node:
    rows: np.ndarray
    n: float
    deviance: float
    fit: object  # The mean, or the class shares.
    best: Split | None = None
    children: list = field(default_factory=list)


def codes(column):
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.where(column.isna(), np.nan, column.cat.codes)
    return column.to_numpy(float)


class NaiveTree:
    """`nodes` maps node numbers to nodes. The response is the column y."""

    def __init__(self, table, *, weights=None, counts=None, **options):
        self.options = {
            "mincut": 1,
            "minsize": 2,
            "mindev": 0,
            "split": "deviance",
            "na_action": "keep",
            "factor_split": "subsets",
            "max_depth": np.inf,
            "max_leaves": np.inf,
        } | {name: value for name, value in options.items() if value is not None}
        self.types = table.drop(columns="y").dtypes
        self.x = {name: codes(table[name]) for name in self.types.index}
        self.y = codes(table["y"])
        self.n_classes = len(table["y"].cat.categories) if table["y"].dtype == "category" else 0
        self.counts = np.ones(len(table)) if counts is None else counts * 1.0
        self.weights = self.counts * (1 if weights is None else weights)
        used = self.weights > 0
        if self.options["na_action"] == "omit":
            used &= table.notna().all(axis=1).to_numpy()
        self.grow(np.flatnonzero(used))

    def fit(self, rows):
        y, weights = self.y[rows], self.weights[rows]
        if self.n_classes:
            totals = np.bincount(y.astype(int), weights, self.n_classes)
            return totals / totals.sum()
        return y[0] + weights @ (y - y[0]) / weights.sum()

    def loss(self, fit, y, weights, method="deviance"):
        if not self.n_classes:
            return weights @ (y - fit) ** 2
        if method == "misclass":
            return weights @ (y != np.argmax(fit >= fit.max() - TIE))
        shares = fit[y.astype(int)]
        return -2 * weights @ np.log(np.where(shares > 0, shares, 1e-3))

    def impurity(self, rows, fit=None):
        if len(rows) == 0:
            return 0.0
        if self.options["split"] == "gini":
            return self.weights[rows].sum() * (1 - (self.fit(rows) ** 2).sum())
        return self.loss(self.fit(rows) if fit is None else fit, self.y[rows], self.weights[rows])

    def grow(self, rows):
        self.nodes, self.least_gain = {}, self.options["mindev"] * self.impurity(rows)
        self.close_call = False  # Whether two leaves tied for the next split.
        waiting = self.add(1, rows)
        while waiting and (len(self.nodes) + 1) // 2 < self.options["max_leaves"]:
            waiting.sort(key=lambda number: self.nodes[number].best.gain)
            gains = [self.nodes[number].best.gain for number in waiting[-2:]]
            self.close_call |= len(gains) == 2 and gains[0] > gains[1] * (1 - 1e-8)
            node = self.nodes[number := waiting.pop()]
            node.children = [2 * number, 2 * number + 1]
            waiting += self.add(2 * number, node.rows[node.best.left])
            waiting += self.add(2 * number + 1, node.rows[node.best.right])

    def add(self, number, rows):
        fit, weights = self.fit(rows), self.weights[rows]
        node = Node(rows, weights.sum(), self.loss(fit, self.y[rows], weights), fit)
        self.nodes[number] = node
        shallow = number.bit_length() <= self.options["max_depth"]
        if shallow and self.counts[rows].sum() >= self.options["minsize"]:
            node.best = self.best_split(node)
        return [number] if node.best else []

    def best_split(self, node):
        rows, best = node.rows, None
        tolerance = TIE * self.impurity(rows)
        for term, column in self.x.items():
            for left, right, *rule in self.candidates(term, column[rows], rows):
                smaller = min(self.counts[rows[side]].sum() for side in (left, right))
                if smaller < self.options["mincut"]:
                    continue
                gain = self.impurity(rows[left | right], node.fit)
                gain -= self.impurity(rows[left]) + self.impurity(rows[right])
                if gain > (best.gain if best else 0) + tolerance:
                    best = Split(term, gain, left, right, *rule)
        return best if best and best.gain > self.least_gain + tolerance else None

    def candidates(self, term, x, rows):
        """Every split of one term, in the order in which ties are won."""
        missing = np.isnan(x)
        values, divisions = np.unique(x[~missing]), []
        kind = self.types[term]
        unordered = kind == "category" and not kind.ordered
        if unordered:
            for group in self.level_groups(values, x, rows):
                divisions.append((np.isin(x, group), None, (set(group), set(values) - set(group))))
        else:
            for low, high in pairwise(values):
                divisions.append((x <= low, cut_between(low, high), None))
        kept = missing.any() and self.options["na_action"] == "keep"
        for side in (1, 0) if kept else (None,):
            for left, *rule in divisions:
                right = ~left & ~missing
                yield left | missing & (side == 0), right | missing & (side == 1), *rule, side
        if kept:
            yield ~missing, missing, np.inf, None, 1

    def level_groups(self, levels, x, rows):
        """The sets of levels to try on the left."""
        if len(levels) <= 2:
            return [levels[:1]][: max(len(levels) - 1, 0)]
        if self.options["factor_split"] == "one_vs_rest":
            return [[level] for level in levels]
        if self.n_classes > 2:
            assert len(levels) <= SUBSET_LIMIT
            masks = range(1, 2 ** len(levels) - 1, 2)
            return [[level for i, level in enumerate(levels) if mask >> i & 1] for mask in masks]
        means = np.array([np.atleast_1d(self.fit(rows[x == level]))[-1] for level in levels])
        rising = np.sort(means)
        return [levels[means <= low] for low in rising[:-1][np.diff(rising) > 1e-9]]

    def preorder(self, number=1):
        yield number
        for child in self.nodes[number].children:
            yield from self.preorder(child)

    def where(self, table, collapsed=()):
        columns, ends = {name: codes(table[name]) for name in self.x}, []
        for row in range(len(table)):
            number = 1
            while self.nodes[number].children and number not in collapsed:
                split = self.nodes[number].best
                if (side := split.side(columns[split.term][row])) is None:
                    break
                number = 2 * number + side
            ends.append(number)
        return ends

    def loss_on(self, table, weights, collapsed, method):
        y, ends = codes(table["y"]), np.array(self.where(table, collapsed))
        return sum(
            self.loss(self.nodes[end].fit, y[ends == end], weights[ends == end], method)
            for end in set(ends.tolist())
        )

    def subtree(self, number, collapsed, method):
        """The training loss and the number of leaves below a node."""
        node = self.nodes[number]
        children = [] if number in collapsed else node.children
        ended = node.rows[~(node.best.left | node.best.right)] if children else node.rows
        below = [self.subtree(child, collapsed, method) for child in children]
        own = self.loss(node.fit, self.y[ended], self.weights[ended], method)
        return own + sum(loss for loss, _ in below), sum(size for _, size in below) or 1

    def prune(self, method="deviance"):
        """For each subtree of the weakest-link sequence: k, collapsed nodes, loss and size."""
        collapsed = set()
        path = [(-np.inf, set(), *self.subtree(1, collapsed, method))]
        while path[-1][-1] > 1:
            strengths = {}
            for number, node in self.nodes.items():
                if node.children and not any(number >> up in collapsed for up in range(64)):
                    alone = self.subtree(number, {number}, method)[0]
                    loss, size = self.subtree(number, collapsed, method)
                    strengths[number] = (alone - loss) / (size - 1) * (alone - loss > TIE * alone)
            k = min(strengths.values())
            collapsed |= {number for number, each in strengths.items() if each <= k * (1 + 1e-9)}
            path.append((k, set(collapsed), *self.subtree(1, collapsed, method)))
        return path
