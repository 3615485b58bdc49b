"""The rows that an optimal tree is sought for, and what a tree costs on them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.columns import Columns
from ..data.presort import sort_columns
from ..grow.settings import Settings, SortedTable, Targets, Terms
from ..grow.single_tree import grow_tree
from ..nodes.node import sum_upward
from ..nodes.pruning import NodeLoss, weakest_links
from ..nodes.store import HEAVY_RIGHT, TIE, FloatArray, IntArray, Tree, Trees, class_deviance
from ..nodes.weakest_links import squared_errors
from ..predict.predict import find_nodes
from ..runtime.thread_team import Team


class SearchProblem(NamedTuple):
    """`targets` and `settings` grow the greedy tree, and give the depth and the least leaf size."""

    values: FloatArray
    terms: Terms
    targets: Targets
    settings: Settings
    weights: FloatArray  # In the loss, counts included.
    costs: FloatArray | None  # True classes by predicted, each row's least being 0; or squares.
    k: float
    left_out: tuple[int, ...] = ()  # Factors that only the greedy tree may split on.

    def take(self, rows: IntArray) -> "SearchProblem":
        if len(rows) == len(self.weights):
            return self
        y, labels, weights, counts = (_taken(each, rows) for each in self.targets[:4])
        return self._replace(
            values=self.values.take(rows, axis=1),
            targets=Targets(y, labels, weights, counts),
            weights=self.weights[rows],
        )

    def greedy_tree(self, depth: int, team: Team) -> Trees:
        """Grown to this depth, and pruned to its least costly subtree."""
        order = sort_columns(self.values, self.terms.kinds, team)
        table = SortedTable(self.values, self.terms, order)
        settings = self.settings._replace(max_depth=depth)
        tree = self.describe(grow_tree(table, self.targets, settings, team))
        losses = self.node_losses(tree)
        sequence = weakest_links(tree, NodeLoss(losses, losses * tree.is_leaf))
        return sequence.subtree(int(sequence.steps_at(np.array(self.k))))

    def describe(self, trees: Trees) -> Tree:
        """The tree with what these rows show at each node."""
        ends = find_nodes(trees, Columns(self.values, len(self.weights)), 1, stop=True)[0]
        y, labels, n_nodes = self.targets.y, self.targets.labels, len(trees.nodes)

        def totals(cells: Any, values: FloatArray | None, *shape: int) -> FloatArray:
            ending = np.bincount(cells, values, n_nodes * int(np.prod(shape)))
            passing = ending.astype(np.float64).reshape(n_nodes, *shape)
            sum_upward(trees, passing)
            return passing

        weight, count = totals(ends, self.weights), totals(ends, self.targets.counts)
        if labels is not None:
            n_classes = self.settings.n_classes
            value = totals(ends.astype(np.intp) * n_classes + labels, self.weights, n_classes)
            return _with_heavier_sides(
                trees.with_details(weight, count, class_deviance(value), value)
            )
        assert y is not None
        mean = totals(ends, self.weights * y) / weight
        # A second pass gives a leaf of equal values their value, to the last digit.
        mean += np.bincount(ends, self.weights * (y - mean[ends]), n_nodes) / weight
        tree = trees.with_details(weight, count, weight, mean)
        deviance = squared_errors(tree, ends, y, self.weights)[0]
        return _with_heavier_sides(replace(tree, deviance=deviance))

    def node_losses(self, tree: Tree) -> FloatArray:
        losses: FloatArray = (
            tree.deviance if self.costs is None else (tree.value @ self.costs).min(1)
        )
        return losses

    def measure(self, trees: Trees) -> "Measured":
        tree = self.describe(trees)
        losses = self.node_losses(tree)
        return Measured(tree, losses[tree.is_leaf].sum(), int(tree.is_leaf.sum()), losses[0])

    def better(self, first: "Measured", second: "Measured") -> "Measured":
        """The tree that costs less, or else is smaller, or else the first."""
        costs = [each.loss + self.k * each.n_leaves for each in (first, second)]
        if abs(costs[0] - costs[1]) > TIE * max(costs):
            return first if costs[0] < costs[1] else second
        return first if first.n_leaves <= second.n_leaves else second


class Measured(NamedTuple):
    tree: Tree
    loss: float
    n_leaves: int
    root_loss: float


def _taken(values: Any, rows: IntArray) -> Any:
    return None if values is None else values[rows]


def _with_heavier_sides(tree: Tree) -> Tree:
    splits = np.flatnonzero(~tree.is_leaf)
    left, right = tree.weight[tree.left[splits]], tree.weight[tree.left[splits] + 1]
    rules = tree.rules & ~np.uint8(HEAVY_RIGHT)
    rules[splits[right > left * (1 + TIE)]] |= HEAVY_RIGHT
    return replace(tree, rules=rules)
