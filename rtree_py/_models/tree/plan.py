"""All that growing takes besides the table, so that a fold can be grown as the tree was."""

from typing import NamedTuple

import numpy as np

from ..._core.data.columns import Columns
from ..._core.grow.settings import ALONE, Settings, SortedTable, Targets
from ..._core.grow.single_tree import grow_stump, grow_tree
from ..._core.nodes.store import TIE, BoolArray, FloatArray, Tree
from ..._core.predict.predict import find_nodes
from ..._core.runtime.thread_team import Team
from ..._frame import Frame
from ..common.running import Advance
from ..common.training import product, weight_unit
from ..responses.base import Response, RoutedRows, Scored
from .options import TreeOptions

R_LEVELS = 32  # The most that R's tree accepts in a factor.
# Beside a much heavier row, the others' weights are lost in the rounding of a node's totals.
HEAVIEST = 1e10


class TreePlan(NamedTuple):
    settings: Settings
    targets: Targets  # Their weights are in units of `unit`, and without the counts.
    unit: float
    response: Response
    scored: Scored
    weights: FloatArray | None  # The user's.

    @classmethod
    def of(cls, frame: Frame, response: Response, options: TreeOptions) -> "TreePlan":
        if options.split == "gini":
            response.refuse_classes_only("split='gini'")
        unit, scored = weight_unit(frame.weights), response.scored(frame)
        criterion, targets, n_classes, _ = response.tree_growth(frame, scored, options.split)
        if frame.weights is not None:
            _refuse_outsized(frame.weights)
            targets = targets._replace(weights=product(frame.weights / unit, targets.weights))
        weights = product(targets.weights, frame.counts)
        total = len(frame.y) if weights is None else float(weights.sum())
        settings = Settings(
            criterion,
            n_classes,
            *options.control,
            min_weight=options.min_weight_share * total * (1 - TIE),
            max_depth=options.max_depth,
            max_leaves=options.max_leaves,
            pass_missing=options.na_action == "pass",
            one_vs_rest=options.factor_split == "one_vs_rest",
            list_ordered=True,
            guard_above=R_LEVELS if options.factor_split == "auto" else None,
        )
        return cls(settings, targets, unit, response, scored, frame.weights)

    def grow(
        self,
        table: SortedTable,
        counts: FloatArray | None,
        included: BoolArray | None = None,
        *,
        team: Team = ALONE,
        advance: Advance = id,
    ) -> Tree:
        grown = grow_tree(table, self._targets(counts, included), self.settings, team, advance)
        return self.response.finish(
            grown, self.unit, lambda: self.route(grown, table, counts, included)
        )

    def stump(
        self, table: SortedTable, counts: FloatArray | None, included: BoolArray
    ) -> tuple[Tree, float]:
        """The best split of the `included` rows, and its gain."""
        stump, gain = grow_stump(table, self._targets(counts, included), self.settings)
        return stump, gain * self.unit

    def _targets(self, counts: FloatArray | None, included: BoolArray | None) -> Targets:
        weights = product(self.targets.weights, counts)
        return self.targets._replace(weights=weights, counts=counts, included=included)

    def route(
        self, tree: Tree, table: SortedTable, counts: FloatArray | None, chosen: BoolArray | None
    ) -> RoutedRows:
        """Send the `chosen` training rows, or all, down a tree."""
        rows = slice(None) if chosen is None else np.flatnonzero(chosen)
        values = table.values if chosen is None else table.values.compress(chosen, 1)
        ends = find_nodes(tree, Columns(values, values.shape[1]), 1, stop=True)[0]
        exposure, weights, counts = (
            None if each is None else each[rows]
            for each in (self.scored.exposure, self.weights, counts)
        )
        return RoutedRows(ends, self.scored.y[rows], exposure, product(weights, counts))


def _refuse_outsized(weights: FloatArray) -> None:
    largest = weights.max()
    if largest / HEAVIEST > weights.min() and largest / HEAVIEST > (median := np.median(weights)):
        raise ValueError(
            f"a tree needs weights of at most {HEAVIEST:g} times their median, and the largest is "
            f"{largest / median:.3g} times; cap the largest, or set negligible ones to 0"
        )
