"""Times to an event: a node predicts its risk, relative to that of all the rows.

A row is a count of 0 or 1 events, whose exposure is the pooled cumulative hazard at its time
(LeBlanc and Crowley, 1992). That hazard rises with time, so it also stands for the time itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._core.grow.settings import Targets
from ..._core.nodes.store import FloatArray, IntArray, Tree, Trees
from ..._core.split.criteria.log_rank import LogRank
from ..._core.survival.concordance import concordance
from ..._core.survival.curves import kaplan_meier
from ..._frame import Frame, NewRows, Outcome, Schema
from ..._storage import Section
from ..common.saved_trees import LARGEST_WEIGHT
from ..common.training import row_weights
from .base import Growth, RoutedRows, Scored
from .counts import Counts, RateTree, count_residuals

MOST_KNOTS = 1000  # As in rpart.
LEAST_HAZARD = 1e-40
NODE_SIZE = 10


class TrainingLives(NamedTuple):
    """The training rows, for the curves of the nodes."""

    places: IntArray  # Where each ended, in the preorder of the tree as it was grown.
    hazards: FloatArray
    status: NDArray[np.uint8]
    weights: FloatArray


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalTree(RateTree):
    lives: TrainingLives | None = None
    spans: IntArray | None = None  # For each node, the first of its places and the one after.

    title: ClassVar[str] = "Survival"
    value_name: ClassVar[str] = "relative risk"

    @property
    def extra_columns(self) -> dict[str, FloatArray]:
        return {"events": self.events}

    def curves(self, nodes: IntArray, hazards: FloatArray) -> FloatArray:
        """Nodes by times, which are given by their rising pooled `hazards`."""
        if self.lives is None or self.spans is None:
            raise ValueError("a forest's tree has no curves of its own; ask the forest")
        places, times, status, weights = self.lives
        order = np.argsort(places, kind="stable")
        curves = np.empty((len(nodes), len(hazards)))
        for curve, (first, end) in zip(
            curves, np.searchsorted(places[order], self.spans[nodes]), strict=True
        ):
            rows = order[first:end][np.argsort(times[order[first:end]], kind="stable")]
            curve[:] = kaplan_meier(times[rows], status[rows], weights[rows], hazards)
        return curves


@dataclass(frozen=True, eq=False)
class Survival(Counts):
    #: The pooled cumulative hazard is linear between these times, the first of which is 0.
    knots: FloatArray = field(default_factory=lambda: np.array([0.0, 1.0]))
    hazards: FloatArray = field(default_factory=lambda: np.array([0.0, 1.0]))

    kind, title, link = "survival", "Survival", "identity"
    split_rule, error_name = "logrank", "1 - concordance"
    tree_type = SurvivalTree

    @classmethod
    def suits(cls, schema: Schema) -> bool:
        return schema.response.is_survival

    def learn(self, frame: Frame) -> Self:
        """The hazard is constant between one time of events and the next."""
        if frame.offset is not None:
            raise ValueError("offset() has no meaning with Surv()")
        assert frame.status is not None
        knots = np.sort(frame.y[frame.status & (frame.y > 0)])
        knots = knots[np.diff(knots, prepend=0) > 0]
        if len(knots) > MOST_KNOTS:
            knots = knots[np.linspace(0, len(knots) - 1, MOST_KNOTS + 1).round().astype(np.intp)]
        last_event = knots[-1:]  # Its piece runs on to the last time of all.
        knots = np.concatenate([[0], knots[:-1], [frame.y.max() or 1]])
        weights = row_weights(frame)
        weights = np.ones(len(frame.y)) if weights is None else weights
        piece = np.maximum(np.searchsorted(knots, frame.y) - 1, 0)
        events, ending, begun = (
            np.bincount(piece, weights * each, len(knots) - 1)
            for each in (
                frame.status & (frame.y > 0),
                1.0,
                (frame.y - knots[piece]) / np.diff(knots)[piece],
            )
        )
        outlasting = np.append(ending[:0:-1].cumsum()[::-1], 0)
        rises = events / np.maximum(outlasting + begun, np.finfo(float).tiny)
        at_once = np.average(frame.status & (frame.y == 0), weights=weights)
        # No stretch of time is without hazard, so that all times stay apart.
        rises = np.maximum(rises, 1e-9 * (at_once + rises.sum()))
        hazards, times = np.append(at_once, rises).cumsum(), np.union1d(knots, last_event)
        return replace(self, knots=times, hazards=np.interp(times, knots, hazards))

    def hazard_at(self, times: FloatArray) -> FloatArray:
        """Past the last knot it goes on at its mean rate."""
        beyond = np.maximum(times - self.knots[-1], 0) / self.knots[-1] * self.hazards[-1]
        hazards: FloatArray = np.interp(times, self.knots, self.hazards) + beyond
        return np.maximum(hazards, LEAST_HAZARD)

    def scored(self, rows: Frame | NewRows) -> Scored:
        assert rows.y is not None
        assert rows.status is not None
        hazards = self.hazard_at(rows.y)
        return Scored(rows.status / hazards, hazards)

    def residuals(self, frame: Frame, predicted: FloatArray, type: str) -> FloatArray:
        events = np.asarray(frame.status, np.float64)
        return count_residuals(events, predicted * self.hazard_at(frame.y), type)

    def refuse_classes_only(self, argument: str) -> None:
        raise ValueError(f"{argument} needs a response of classes, not {self.outcome.name}")

    def finish(self, tree: Tree, unit: float, rows: Callable[[], RoutedRows]) -> Tree:
        routed, (_, _, _, n_leaves, place) = rows(), tree.layout
        assert routed.exposure is not None
        weights = np.ones(len(routed.y)) if routed.weights is None else routed.weights
        lives = TrainingLives(
            place[routed.ends], routed.exposure, (routed.y > 0).view(np.uint8), weights
        )
        spans = np.column_stack([place, place + 2 * n_leaves - 1])
        shrunken = self.shrink_grown(tree, unit, routed)
        assert isinstance(shrunken, SurvivalTree)
        return self.without_losses(replace(shrunken, lives=lives, spans=spans))

    def forest_growth(self, frame: Frame, scored: Scored) -> Growth:
        return Growth(LogRank, Targets(scored.y, weights=scored.exposure), order_by=frame.y)

    def forest_node_size(self, frame: Frame) -> int:
        return NODE_SIZE

    def error(self, fitted: FloatArray, scored: Scored, weights: FloatArray | None) -> float:
        assert scored.exposure is not None
        return 1 - concordance(scored.exposure, (scored.y > 0).view(np.uint8), fitted, weights)

    def write(self) -> dict[str, Any]:
        return super().write() | {"knots": self.knots, "hazards": self.hazards}

    @classmethod
    def read(cls, saved: Section, outcome: Outcome) -> Self:
        knots = saved.array("knots", None, low=0)
        hazards = saved.array("hazards", len(knots), low=0, high=1e30)
        saved.require("knots", len(knots) > 1 and (np.diff(knots) > 0).all())
        saved.require("hazards", (np.diff(hazards) >= 0).all())
        return cls(outcome, knots, hazards)

    def write_nodes(self, tree: Tree) -> dict[str, Any]:
        assert isinstance(tree, SurvivalTree)
        lives = None
        if tree.lives is not None:
            places, hazards, status, weights = tree.lives
            lives = {"places": places, "hazards": hazards, "status": status, "weights": weights}
        return super().write_nodes(tree) | {"lives": lives, "spans": tree.spans}

    def read_nodes(self, saved: Section, trees: Trees, *details: FloatArray) -> Tree:
        tree = super().read_nodes(saved, trees, *details)
        assert isinstance(tree, SurvivalTree)
        if "lives" not in saved:
            return tree
        places = saved["lives"].array("places", None, dtype=np.int64, low=0)
        lives = TrainingLives(
            places,
            saved["lives"].array("hazards", len(places), low=0),
            saved["lives"].array("status", len(places), dtype=np.uint8, high=1),
            saved["lives"].array("weights", len(places), low=1e-300, high=LARGEST_WEIGHT),
        )
        spans = saved.array("spans", len(tree.nodes), 2, dtype=np.int64, low=0)
        return replace(tree, lives=lives, spans=spans)
