"""A forest's trees, in 29 bytes a node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bagging import grow_bagged
from .columns import Columns
from .growing import Response, Settings, SortedTable
from .nodes import sum_upward
from .predict import sum_leaves, sum_shares
from .sampling import Sampler
from .store import FloatArray, IntArray, Tree, Trees, class_deviance, concatenate, largest_class

Marks = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Forest:
    """A leaf's value is its mean or, of two classes, the second one's share.

    With more classes it is the class of a pure leaf, or else `n_classes` plus its row of `shares`.
    """

    trees: Trees
    n_classes: int
    draws: NDArray[np.uint32]
    impurity: FloatArray  # Of two classes, half the Gini total: the sum of squares of 0 and 1.
    shares: FloatArray

    def select(self, first: int, end: int) -> "Forest":
        span = slice(self.trees.starts[first], self.trees.starts[end])
        trees = self.trees.select(first, end)
        return Forest(trees, self.n_classes, self.draws[span], self.impurity[span], self.shares)

    def sums(self, columns: Columns, threads: int, marks: Marks | None = None) -> FloatArray:
        """Each row's summed leaf values; with more than two classes, rows by classes."""
        if self.n_classes > 2:
            return sum_shares(self.trees, columns, threads, self.shares, marks=marks)
        sums: FloatArray = sum_leaves(self.trees, columns, threads, marks=marks)[0]
        return sums

    def means(self, sums: FloatArray, n_trees: FloatArray | int) -> FloatArray:
        """Values, or rows by classes of shares; NaN where no tree counted."""
        with np.errstate(invalid="ignore"):
            means: FloatArray = (sums.T / n_trees).T
        return np.column_stack([1 - means, means]) if self.n_classes == 2 else means

    def leaf_table(self) -> tuple[FloatArray, IntArray | None]:
        """The leaves' values, and each node's row of them if that is not its own position."""
        values = np.where(self.trees.nodes["offset"] == 0, self.trees.nodes["cut"], 0.0)
        if self.n_classes <= 2:
            return values, None
        return np.vstack([np.eye(self.n_classes), self.shares]), values.astype(np.int64)

    def leaf_predictions(self) -> FloatArray:
        """For each node that is a leaf, its value or its class."""
        table, rows = self.leaf_table()
        if self.n_classes == 0:
            return table
        classes = largest_class(self.means(table, 1)).astype(np.float64)
        return classes if rows is None else classes[rows]

    def removed_impurity(self) -> FloatArray:
        left = np.arange(len(self.draws)) + self.trees.nodes["offset"]
        removed = self.impurity - self.impurity[left] - self.impurity.take(left + 1, mode="clip")
        removed[self.trees.nodes["offset"] == 0] = 0
        scaled: FloatArray = removed * (2 if self.n_classes == 2 else 1)
        return scaled

    def tree(self, index: int) -> Tree:
        """One tree, with the inner nodes' values recovered from the leaves."""
        part = self.select(index, index + 1)
        trees, draws = part.trees, part.draws.astype(np.float64)
        table, rows = part.leaf_table()
        leaves = part.means(table if rows is None else table[rows], 1)
        totals = np.ascontiguousarray((leaves.T * draws * (trees.nodes["offset"] == 0)).T)
        sum_upward(trees, totals)
        walked = trees.nodes, trees.rules, trees.levels, trees.starts, trees.n_terms
        if self.n_classes:
            return Tree(*walked, draws, draws, class_deviance(totals.round()), totals.round())
        means = np.where(trees.nodes["offset"] == 0, leaves, totals / draws)
        return Tree(*walked, draws, draws, part.impurity, means)


class LeafRows(NamedTuple):
    """What quantile prediction keeps of the training rows."""

    responses: FloatArray  # Rising.
    weights: FloatArray | None
    members: NDArray[np.int32]  # For each tree, positions in `responses`, leaf by leaf.
    limits: NDArray[np.int32]  # Where each node's members end.


class ForestPlan(NamedTuple):
    table: SortedTable
    response: Response
    settings: Settings
    n_classes: int
    fraction: float
    replace: bool
    weights: FloatArray | None
    groups: NDArray[np.intp] | None


def grow_trees(plan: ForestPlan, seeds: Sequence[int]) -> tuple[Forest, Marks]:
    """A tree for each seed, and for each tree a bit per row that is out of its bag."""
    n_rows = plan.table.values.shape[1]
    sampler = Sampler(n_rows, plan.fraction, plan.replace, plan.weights, plan.groups)
    trees, draws, impurity, shares, out_of_bag = grow_bagged(
        plan.table, plan.response, plan.settings, sampler, np.array(seeds, np.uint64)
    )
    return Forest(trees, plan.n_classes, draws, impurity, shares), out_of_bag


def join_forests(parts: Sequence[Forest]) -> Forest:
    trees, n_classes = concatenate([part.trees for part in parts]), parts[0].n_classes
    n_nodes = n_shares = 0
    for part in parts:
        if n_shares and len(part.shares):
            nodes = trees.nodes[n_nodes : n_nodes + len(part.draws)]
            nodes["cut"][(nodes["offset"] == 0) & (nodes["cut"] >= n_classes)] += n_shares
        n_nodes += len(part.draws)
        n_shares += len(part.shares)
    return Forest(
        trees,
        n_classes,
        np.concatenate([part.draws for part in parts]),
        np.concatenate([part.impurity for part in parts]),
        np.concatenate([part.shares for part in parts]),
    )


def times_marked(marks: Marks, n_rows: int) -> FloatArray:
    """For each row, how many trees have its bit set."""
    total = np.zeros(n_rows)
    for first in range(0, len(marks), 255):
        count = np.zeros(n_rows, np.uint8)
        for bits in marks[first : first + 255]:
            count += np.unpackbits(bits, count=n_rows, bitorder="little")
        total += count
    return total
