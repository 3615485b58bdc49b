"""A response of counts: a node predicts a rate of events for each unit of exposure.

The exposure is ``exp(offset)``. Each rate is drawn toward the root's by a gamma prior that is
worth one event, as in rpart, so that none is 0.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..._core.forest.forest import Forest, LeafLosses
from ..._core.grow.settings import Targets
from ..._core.nodes.node import sum_upward
from ..._core.nodes.pruning import NodeLoss, weakest_links
from ..._core.nodes.store import FloatArray, IntArray, Tree, Trees
from ..._core.split.criteria.poisson import Poisson
from ..._frame import Frame, NewRows, Schema
from ..._storage import Section
from ..common.saved_trees import LARGEST_WEIGHT
from ..common.training import product
from .base import Growth, Response, RoutedRows, Scored, Scoring
from .numbers import Numbers

LARGEST_OFFSET, LARGEST_COUNT = 100, 1e50  # Products of rates and exposures then fit in a double.
RATES = 1e-300, 1e300
# A forest splits only nodes that hold about this many events: a rate from fewer is mostly noise.
EVENTS_TO_SPLIT = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class RateTree(Tree):
    """Its `value` is each node's rate."""

    events: FloatArray
    exposure: FloatArray

    title: ClassVar[str] = "Poisson regression"
    value_name: ClassVar[str] = "rate"

    @property
    def extra_columns(self) -> dict[str, FloatArray]:
        return {"events": self.events, "exposure": self.exposure}

    def deviance_under(self, nodes: IntArray, values: FloatArray) -> FloatArray:
        change = _misfit(self.events[nodes], self.exposure[nodes], values)
        change -= _misfit(self.events[nodes], self.exposure[nodes], self.value[nodes])
        return self.deviance[nodes] + change


class Counts(Response):
    kind, title, link = "counts", RateTree.title, "rate"
    split_rule, error_name = "poisson", "mean deviance"
    keeps_totals = True
    tree_type: ClassVar[type[RateTree]] = RateTree

    @classmethod
    def suits(cls, schema: Schema) -> bool:
        return Numbers.suits(schema)

    def learn(self, frame: Frame) -> Self:
        if not frame.y.any():
            raise ValueError(f"a rate needs events, and {self.outcome.name} is 0 in every row")
        self.scored(frame)
        return self

    def scored(self, rows: Frame | NewRows) -> Scored:
        assert rows.y is not None
        if (wrong := (rows.y < 0) | (rows.y > LARGEST_COUNT)).any():
            raise ValueError(
                f"distribution='poisson' needs counts, and {self.outcome.name} has negative or "
                f"huge values, such as {rows.y[wrong][0]:g}"
            )
        if rows.offset is None:
            return Scored(rows.y)
        if (np.abs(rows.offset) > LARGEST_OFFSET).any():
            raise ValueError(
                f"the offset must be the logarithm of an exposure above 0, and it reaches "
                f"{rows.offset[np.nanargmax(np.abs(rows.offset))]:g}; write offset(log(exposure))"
            )
        exposure = np.exp(rows.offset)
        return Scored(rows.y / exposure, exposure)

    def with_offset(self, fitted: FloatArray, offset: FloatArray | None) -> FloatArray:
        return fitted if offset is None else fitted * np.exp(np.minimum(offset, 600))

    def averaged(
        self, average: Callable[[FloatArray | None], FloatArray], frame: Frame, weights: Any
    ) -> FloatArray:
        exposure = None if frame.offset is None else np.exp(frame.offset)
        scale = 1.0 if exposure is None else np.average(exposure, weights=weights)
        return average(product(weights, exposure))[:, 0] * scale

    def tree_growth(self, frame: Frame, scored: Scored, split: str) -> Growth:
        return Growth(Poisson, Targets(scored.y, weights=scored.exposure))

    def finish(self, tree: Tree, unit: float, rows: Callable[[], RoutedRows]) -> Tree:
        return self.without_losses(self.shrink_grown(tree, unit, rows()))

    def shrink_grown(self, tree: Tree, unit: float, rows: RoutedRows) -> RateTree:
        events, exposure = tree.value * tree.weight * unit, tree.weight * unit
        weight = rows.totals(tree, rows.weights)
        return self._shrunken(tree, weight, tree.deviance * unit, events, exposure)

    def without_losses(self, tree: Tree) -> Tree:
        """Shrinking can cost a split more than it gained; such splits are taken back."""
        sequence = weakest_links(tree, self.training_loss(tree, Scoring()))
        step = int(sequence.steps_at(np.array(0.0)))
        return sequence.subtree(step) if step else tree

    def _shrunken(
        self,
        tree: Tree,
        weight: FloatArray,
        deviance: FloatArray,
        events: FloatArray,
        exposure: FloatArray,
    ) -> RateTree:
        """`deviance` is about the observed rates."""
        one_event = weight[0] / tree.count[0]  # So that the scale of the weights does not matter.
        rates = _shrink(events, exposure, one_event, events[0] / exposure[0])
        observed = np.maximum(events / exposure, RATES[0])
        deviance = deviance + _misfit(events, exposure, rates) - _misfit(events, exposure, observed)
        details = weight, tree.count, np.maximum(deviance, 0), rates
        return self.tree_type(*tree.arrays, *details, events=events, exposure=exposure)

    def held_out_loss(self, tree: Tree, rows: RoutedRows, scoring: Scoring) -> NodeLoss:
        exposure = product(rows.weights, rows.exposure)
        exposure = np.ones(len(rows.y)) if exposure is None else exposure
        events = rows.y * exposure
        best = _misfit(events, exposure, np.maximum(rows.y, RATES[0]))
        sums = [np.bincount(rows.ends, each, len(tree.nodes)) for each in (events, exposure, best)]
        ending = np.column_stack(sums).astype(np.float64)
        passing = ending.copy()
        sum_upward(tree, passing)
        return NodeLoss(
            *(_misfit(at[:, 0], at[:, 1], tree.value) - at[:, 2] for at in (passing, ending))
        )

    def remeasure(self, tree: Tree, rows: RoutedRows) -> Tree:
        measured, exposure = super().remeasure(tree, rows), product(rows.weights, rows.exposure)
        assert isinstance(measured, RateTree)
        events = rows.totals(tree, product(exposure, rows.y))
        return replace(measured, events=events, exposure=rows.totals(tree, exposure))

    def residuals(self, frame: Frame, predicted: FloatArray, type: str) -> FloatArray:
        return count_residuals(frame.y, predicted, type)

    def forest_node_size(self, frame: Frame) -> int:
        rows_per_event = 1 / np.average(frame.y > 0, weights=frame.weights)
        return max(min(math.ceil(EVENTS_TO_SPLIT * rows_per_event), len(frame.y) // 20), 5)

    def finish_forest(self, forest: Forest) -> Forest:
        leaves = np.flatnonzero(forest.trees.nodes["offset"] == 0)
        forest.trees.nodes["cut"][leaves] = forest_rates(forest, leaves)
        return forest

    def forest_tree(self, forest: Forest, index: int) -> Tree:
        tree, totals = forest.tree(index), forest.select(index, index + 1).totals
        assert totals is not None
        return self._shrunken(tree, tree.weight, tree.deviance, *totals.T)

    def error(self, fitted: FloatArray, scored: Scored, weights: FloatArray | None) -> float:
        deviances = product(unit_deviances(scored.y, fitted), scored.exposure)
        return float(np.average(np.asarray(deviances), weights=weights))

    def leaf_losses(self, forest: Forest, y: FloatArray) -> LeafLosses:
        rates = np.maximum(forest.leaf_table()[0], RATES[0])
        return LeafLosses(2 * rates, 2 * np.log(rates), None, y)

    def write_nodes(self, tree: Tree) -> dict[str, Any]:
        assert isinstance(tree, RateTree)
        return {"value": tree.value, "events": tree.events, "exposure": tree.exposure}

    def read_nodes(self, saved: Section, trees: Trees, *details: FloatArray) -> Tree:
        rates = saved.array("value", len(trees.nodes), low=RATES[0], high=RATES[1])
        events, exposure = (
            saved.array(key, len(rates), low=0, high=LARGEST_WEIGHT)
            for key in ("events", "exposure")
        )
        weight, count, deviance = details
        return self.tree_type(
            *trees.arrays, weight, count, deviance, rates, events=events, exposure=exposure
        )


def forest_rates(forest: Forest, nodes: IntArray | slice = slice(None)) -> FloatArray:
    """Each tree's root is its prior."""
    assert forest.totals is not None
    events, exposure = forest.totals.T
    roots, sizes = forest.trees.starts[:-1], np.diff(forest.trees.starts)
    priors = np.repeat(events[roots] / exposure[roots], sizes)
    return _shrink(events[nodes], exposure[nodes], 1.0, priors[nodes])


def count_residuals(events: FloatArray, expected: FloatArray, type: str) -> FloatArray:
    surplus, expected = events - expected, np.maximum(expected, RATES[0])
    if type == "deviance":
        return np.sign(surplus) * np.sqrt(unit_deviances(events, expected))
    return surplus / np.sqrt(expected) if type == "pearson" else surplus


def _shrink(events: FloatArray, exposure: FloatArray, one_event: float, prior: Any) -> FloatArray:
    """A sample without any event has a prior of 0, and keeps the least rate."""
    rates: FloatArray = prior * (events + one_event) / (prior * exposure + one_event)
    return np.maximum(rates, RATES[0])


def _misfit(events: FloatArray, exposure: Any, rates: FloatArray) -> FloatArray:
    """The part of the deviance that depends on the rate."""
    misfit: FloatArray = 2 * (rates * exposure - events * np.log(rates))
    return misfit


def unit_deviances(observed: FloatArray, rates: FloatArray) -> FloatArray:
    """For each unit of exposure."""
    best = _misfit(observed, 1.0, np.maximum(observed, RATES[0]))
    return np.maximum(_misfit(observed, 1.0, rates) - best, 0)
