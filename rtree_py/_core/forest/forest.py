"""A forest's trees, in 29 bytes a node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.columns import Columns
from ..data.sampling import Sampler
from ..grow.settings import Settings, SortedTable, Targets
from ..nodes.node import sum_upward
from ..nodes.store import (
    FloatArray,
    IntArray,
    Tree,
    Trees,
    class_deviance,
    copy_nodes,
    largest_class,
)
from ..predict.predict import sum_leaves, sum_shares
from .bagging import grow_bagged
from .honesty import HonestSampler

OobMasks = NDArray[np.uint8]  # For each tree, a bit for each row that is out of its bag.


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
    totals: FloatArray | None = None  # Of rates: each node's events and exposure.

    def select(self, first: int, end: int) -> "Forest":
        span = slice(self.trees.starts[first], self.trees.starts[end])
        trees = self.trees.select(first, end)
        by_node = self.draws[span], self.impurity[span]
        totals = None if self.totals is None else self.totals[span]
        return Forest(trees, self.n_classes, *by_node, self.shares, totals)

    def sums(self, columns: Columns, threads: int, oob_masks: OobMasks | None = None) -> FloatArray:
        """Each row's summed leaf values; with more than two classes, rows by classes."""
        if self.n_classes > 2:
            return sum_shares(self.trees, columns, threads, self.shares, oob_mask=oob_masks)
        sums: FloatArray = sum_leaves(self.trees, columns, threads, oob_mask=oob_masks)[0]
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
        if self.n_classes:
            return trees.with_details(draws, draws, class_deviance(totals.round()), totals.round())
        means = np.where(trees.nodes["offset"] == 0, leaves, totals / draws)
        return trees.with_details(draws, draws, part.impurity, means)


class LeafLosses(NamedTuple):
    """A leaf's loss on a row is ``intercept - slope * y``, and a term that no leaf changes.

    If `rows` is given, it has each node's row of both, and `y` picks the column of `slopes`.
    """

    intercepts: FloatArray
    slopes: FloatArray
    rows: IntArray | None
    y: FloatArray


class ForestPlan(NamedTuple):
    table: SortedTable
    targets: Targets
    settings: Settings
    n_classes: int
    fraction: float
    replace: bool
    weights: FloatArray | None
    groups: NDArray[np.intp] | None
    keeps_totals: bool = False
    honest: bool = False


def grow_trees(plan: ForestPlan, seeds: Sequence[int]) -> tuple[Forest, OobMasks]:
    """A tree for each seed."""
    n_rows = plan.table.values.shape[1]
    sampler = (
        HonestSampler(n_rows, plan.fraction, plan.weights, plan.groups)
        if plan.honest
        else Sampler(n_rows, plan.fraction, plan.replace, plan.weights, plan.groups)
    )
    states = np.array(seeds, np.uint64)
    trees, draws, impurity, shares, totals, oob_masks = grow_bagged(
        plan.table, plan.targets, plan.settings, sampler, states, plan.keeps_totals
    )
    return Forest(trees, plan.n_classes, draws, impurity, shares, totals), oob_masks


class ForestJoiner:
    """Takes in batches of trees as they arrive, so that their memory can serve the next ones."""

    def __init__(self, n_trees: int) -> None:
        self._n_trees = n_trees
        self._starts = [0]
        self._by_node: list[NDArray[Any]] = []
        self._levels: list[NDArray[np.int32]] = []
        self._shares: list[FloatArray] = []
        self._oob_masks: list[OobMasks] = []

    def add(self, batch: tuple[Forest, OobMasks]) -> None:
        part, oob_masks = batch
        arrays: list[NDArray[Any]] = [part.trees.nodes, part.trees.rules, part.draws, part.impurity]
        arrays += [] if part.totals is None else [part.totals]
        first = self._starts[-1]
        self._starts += (part.trees.starts[1:] + first).tolist()
        end, n_done = self._starts[-1], len(self._starts) - 1
        expected = end + int(1.1 * end / n_done * (self._n_trees - n_done))
        if not first:
            self._by_node = [np.empty((expected, *each.shape[1:]), each.dtype) for each in arrays]
        for whole in self._by_node:
            if end > len(whole) or n_done == self._n_trees:
                whole.resize((expected, *whole.shape[1:]), refcheck=False)
        nodes = self._by_node[0][first:end]
        copy_nodes(part.trees, nodes, sum(map(len, self._levels)))
        for whole, array in zip(self._by_node[1:], arrays[1:], strict=True):
            whole[first:end] = array
        if len(part.shares):
            leaves = np.flatnonzero(nodes["offset"] == 0)
            mixed = leaves[nodes["cut"][leaves] >= part.n_classes]
            nodes["cut"][mixed] += sum(map(len, self._shares))
        self._levels.append(part.trees.levels)
        self._shares.append(part.shares)
        self._oob_masks.append(oob_masks)

    def finish(self, n_terms: int, n_classes: int) -> tuple[Forest, OobMasks]:
        nodes, rules, draws, impurity, *totals = self._by_node
        starts = np.array(self._starts, np.int64)
        trees = Trees(nodes, rules, np.concatenate(self._levels), starts, n_terms)
        forest = Forest(trees, n_classes, draws, impurity, np.concatenate(self._shares), *totals)
        return forest, np.concatenate(self._oob_masks)


def times_out_of_bag(oob_masks: OobMasks, n_rows: int) -> FloatArray:
    """For each row, how many trees it is out of bag for."""
    total = np.zeros(n_rows)
    for first in range(0, len(oob_masks), 255):
        count = np.zeros(n_rows, np.uint8)
        for bits in oob_masks[first : first + 255]:
            count += np.unpackbits(bits, count=n_rows, bitorder="little")
        total += count
    return total
