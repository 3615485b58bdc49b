"""A response of numbers: a node predicts its mean, and the loss is the squared error."""

from typing import Self

import numpy as np

from ..._core.forest.forest import Forest, LeafLosses
from ..._core.grow.settings import Targets
from ..._core.nodes.pruning import NodeLoss
from ..._core.nodes.store import FloatArray, Tree
from ..._core.nodes.weakest_links import squared_errors
from ..._core.split.criteria.squares import Squares
from ..._frame import Frame, NewRows, Schema
from ..common.training import refuse_unsquarable
from .base import Growth, Response, RoutedRows, Scored, Scoring


class Numbers(Response):
    kind, title = "numbers", "Regression"
    split_rule, error_name = "variance", "mean squared error"

    @classmethod
    def suits(cls, schema: Schema) -> bool:
        return schema.response.classes is None and not schema.response.is_survival

    def learn(self, frame: Frame) -> Self:
        refuse_unsquarable(frame)
        return self

    def scored(self, rows: Frame | NewRows) -> Scored:
        assert rows.y is not None
        return Scored(rows.y if rows.offset is None else rows.y - rows.offset)

    def tree_growth(self, frame: Frame, scored: Scored, split: str) -> Growth:
        return Growth(Squares, Targets(scored.y))

    def held_out_loss(self, tree: Tree, rows: RoutedRows, scoring: Scoring) -> NodeLoss:
        return NodeLoss(*squared_errors(tree, rows.ends, rows.y, rows.weights))

    def residuals(self, frame: Frame, predicted: FloatArray, type: str) -> FloatArray:
        return frame.y - predicted

    def error(self, fitted: FloatArray, scored: Scored, weights: FloatArray | None) -> float:
        return float(np.average((fitted - scored.y) ** 2, weights=weights))

    def describe_error(self, error: float) -> tuple[str, str]:
        return "OOB prediction error (MSE)", super().describe_error(error)[1]

    def r_squared(self, error: float, frame: Frame) -> float:
        if np.ptp(frame.y) == 0:
            return np.nan
        mean, n_rows = np.average(frame.y, weights=frame.weights), len(frame.y)
        variance = np.average((frame.y - mean) ** 2, weights=frame.weights) * n_rows / (n_rows - 1)
        return float(1 - error / variance)

    def leaf_losses(self, forest: Forest, y: FloatArray) -> LeafLosses:
        centre = y.mean()  # So that the squares keep their digits.
        fits = forest.leaf_table()[0] - centre
        return LeafLosses(fits**2, 2 * fits, None, y - centre)
