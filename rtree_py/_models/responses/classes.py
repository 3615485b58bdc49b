"""A response of classes: a node keeps each class's total, and predicts their shares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._core.forest.forest import Forest, LeafLosses
from ..._core.grow.settings import Targets
from ..._core.nodes.node import sum_upward
from ..._core.nodes.pruning import NodeLoss
from ..._core.nodes.store import FloatArray, IntArray, Tree, Trees, class_deviance, largest_class
from ..._core.split.criteria.deviance import Deviance, n_log_n_table
from ..._core.split.criteria.gini import Gini
from ..._core.split.criteria.squares import Squares
from ..._frame import Frame, NewRows, Outcome, Schema
from ..._storage import Section
from ..common.arguments import number
from ..common.saved_trees import LARGEST_WEIGHT
from ..common.training import product, refuse_class_offset, row_weights, weight_unit
from .base import Growth, MakeCriterion, Response, RoutedRows, Scored, Scoring

ROUNDING = 1e-6
CLASS_WEIGHTS = 1e-12, 1e12
# Balancing a forest shrinks its samples, but not below this many draws for each class.
LEAST_DRAWS = 50


@dataclass(frozen=True, eq=False)
class Classes(Response):
    #: True classes by predicted. If given, they choose the nodes' labels and the pruning.
    costs: FloatArray | None = None
    #: If given, the predicted shares are weighted by them too.
    class_weights: FloatArray | None = None

    kind, title = "classes", "Classification"
    prediction_types = ("class", "prob")
    split_rule, error_name = "gini", "error rate"

    @classmethod
    def suits(cls, schema: Schema) -> bool:
        return schema.response.classes is not None

    @property
    def n_classes(self) -> int:
        return len(self.outcome.classes or ())

    def learn(self, frame: Frame) -> Self:
        refuse_class_offset(frame.schema)
        return self

    def scored(self, rows: Frame | NewRows) -> Scored:
        assert rows.y is not None
        return Scored(rows.y)

    def averaged(
        self, average: Callable[[FloatArray | None], FloatArray], frame: Frame, weights: Any
    ) -> FloatArray:
        return average(weights)

    def refuse_classes_only(self, argument: str) -> None:
        pass

    def with_costs(self, frame: Frame, loss: Any, class_weights: Any) -> Self:
        if class_weights is not None:
            if loss is not None:
                raise ValueError("give loss or class_weights, not both")
            weights = checked_class_weights(class_weights, frame)
            return replace(self, costs=_costs_of(weights), class_weights=weights)
        if loss is None:
            return self
        costs = _cost_matrix(loss, list(self.outcome.classes or ()))
        if self.n_classes > 1 and not (stakes := _stakes(costs)).all():
            name = self.outcome.class_names[int(stakes.argmin())]
            raise ValueError(f"loss must make some error on {name} cost more than being right")
        return replace(self, costs=costs)

    def tree_growth(self, frame: Frame, scored: Scored, split: str) -> Growth:
        labels, stakes = frame.y.astype(np.uint16), None
        if self.costs is not None and self.n_classes > 1:
            stakes = _stakes(self.costs)  # Breiman's altered priors.
            stakes = (stakes / weight_unit(stakes))[labels]
        criterion: MakeCriterion = Gini
        if split == "deviance":
            weights, table = product(frame.weights, stakes), None
            if frame.weights is not None and weights is not None:
                weights = weights / weight_unit(frame.weights)
            # A fold takes any part of a row's count, so each weight must be whole by itself.
            if weights is None or not (weights % 1).any():
                weights = product(weights, frame.counts)
                total = len(labels) if weights is None else weights.sum()
                table = n_log_n_table(total, len(labels))
            criterion = partial(Deviance, table=table)
        return Growth(criterion, Targets(labels=labels, weights=stakes), self.n_classes)

    def finish(self, tree: Tree, unit: float, rows: Callable[[], RoutedRows]) -> Tree:
        """The sizes and the deviances are the data's, whatever the tree was grown by."""
        if self.costs is None:
            totals, weight = tree.value * unit, tree.weight * unit
        else:
            totals = _class_totals(tree, rows())[0]
            weight = totals.sum(axis=1)
        grown = replace(tree, weight=weight, deviance=class_deviance(totals), value=totals)
        return self._labelled(grown)

    def _labelled(self, tree: Tree) -> Tree:
        if self.costs is None:
            return tree
        return replace(tree, labels=self.decide(self.node_fits(tree)))

    def decide(self, shares: FloatArray) -> IntArray:
        if self.costs is None or self.class_weights is not None:  # Those are in the shares already.
            return largest_class(shares)
        return largest_class(-shares @ (self.costs / (self.costs.max() or 1)))

    def node_fits(self, tree: Tree) -> FloatArray:
        if self.class_weights is None:
            return tree.shares
        weighted: FloatArray = tree.shares * self.class_weights
        weighted /= weighted.sum(axis=1, keepdims=True)
        return weighted

    def scoring(self, method: str | None, loss: Any, eps: float) -> Scoring:
        if loss is not None and method == "deviance":
            raise ValueError("loss needs method='misclass'")
        costs = self.costs if loss is None else _cost_matrix(loss, list(self.outcome.classes or ()))
        return Scoring(method or ("deviance" if costs is None else "misclass"), costs, eps)

    def training_loss(self, tree: Tree, scoring: Scoring) -> NodeLoss:
        if scoring.method == "deviance":
            return super().training_loss(tree, scoring)
        return _node_loss(tree, scoring, tree.value, tree.ended_totals)

    def held_out_loss(self, tree: Tree, rows: RoutedRows, scoring: Scoring) -> NodeLoss:
        return _node_loss(tree, scoring, *_class_totals(tree, rows))

    def remeasure(self, tree: Tree, rows: RoutedRows) -> Tree:
        measured = super().remeasure(tree, rows)
        return replace(measured, value=_class_totals(tree, rows)[0], fitted_shares=tree.shares)

    def residuals(self, frame: Frame, predicted: FloatArray, type: str) -> FloatArray:
        share: FloatArray = predicted[np.arange(len(frame.y)), frame.y.astype(np.intp)]
        if type == "usual":
            return np.where(np.isnan(share), np.nan, self.decide(predicted) != frame.y)
        with np.errstate(divide="ignore"):
            return (1 - share) / share if type == "pearson" else 0.0 - 2 * np.log(share)

    def forest_growth(self, frame: Frame, scored: Scored) -> Growth:
        if self.n_classes == 1:
            raise ValueError(f"the response {self.outcome.name} has only one class")
        if self.n_classes == 2:  # Their Gini total is twice the sum of squares of 0 and 1.
            return Growth(Squares, Targets(frame.y))
        return Growth(Gini, Targets(labels=frame.y.astype(np.uint16)), self.n_classes)

    def forest_node_size(self, frame: Frame) -> int:
        return 1

    def forest_sampling(self, frame: Frame) -> tuple[FloatArray | None, float]:
        """Copies of a row do not move a pure leaf. So the lighter classes are drawn less."""
        if self.class_weights is None:
            return frame.weights, 1.0
        chances = self.class_weights[frame.y.astype(np.intp)]
        share = np.average(chances / chances.max(), weights=frame.weights)
        least = min(LEAST_DRAWS * self.n_classes / len(chances), 1)
        return product(frame.weights, chances), max(float(share), least)

    def for_one_tree(self) -> Self:
        """Its draws follow the weights already."""
        return type(self)(self.outcome)

    def error(self, fitted: FloatArray, scored: Scored, weights: FloatArray | None) -> float:
        return float(np.average(largest_class(fitted) != scored.y, weights=weights))

    def describe_error(self, error: float) -> tuple[str, str]:
        weighted = "" if self.class_weights is None else " (weighted by class)"
        return f"OOB prediction error{weighted}", f"{100 * error:.2f} %"

    def leaf_losses(self, forest: Forest, y: FloatArray) -> LeafLosses:
        """Half of Brier's score, which for a pure leaf is the error rate."""
        table, rows = forest.leaf_table()
        if rows is None:
            return LeafLosses(table**2, 2 * table, None, y)
        return LeafLosses((table**2).sum(axis=1) / 2, table, rows, y)

    def write(self) -> dict[str, Any]:
        costs = self.costs if self.class_weights is None else None
        return super().write() | {"costs": costs, "class_weights": self.class_weights}

    @classmethod
    def read(cls, saved: Section, outcome: Outcome) -> Self:
        n_classes = len(outcome.classes or ())
        if "class_weights" in saved:
            low, high = CLASS_WEIGHTS
            weights = saved.array("class_weights", n_classes, low=low, high=high)
            return cls(outcome, _costs_of(weights), weights)
        costs = saved.array("costs", n_classes, n_classes, low=0) if "costs" in saved else None
        return cls(outcome, costs)

    def write_nodes(self, tree: Tree) -> dict[str, Any]:
        return {"value": tree.value, "fitted_shares": tree.fitted_shares}

    def read_nodes(self, saved: Section, trees: Trees, *details: FloatArray) -> Tree:
        weight, shares = details[0], None
        value = saved.array("value", len(weight), self.n_classes, low=0, high=LARGEST_WEIGHT)
        if "fitted_shares" in saved:
            shares = saved.array("fitted_shares", *value.shape, low=0, high=1 + ROUNDING)
            saved.require("fitted_shares", shares.any(axis=1).all())
        else:
            saved.require("weight", weight.all())
            saved.require("value", value.any(axis=1).all())
        saved.require("value", (abs(value.sum(axis=1) - weight) <= ROUNDING * weight[0]).all())
        return self._labelled(trees.with_details(*details, value, shares))


def checked_class_weights(class_weights: Any, frame: Frame) -> FloatArray:
    """A weight for each class. "balanced" gives every class that has rows the same total."""
    outcome = frame.schema.response
    weights = np.ones(len(outcome.classes or ()))
    if isinstance(class_weights, str) and class_weights == "balanced":
        totals = np.bincount(frame.y.astype(np.intp), row_weights(frame), len(weights))
        weights[totals > 0] = totals[totals > 0].mean() / totals[totals > 0]
        return np.clip(weights, *CLASS_WEIGHTS)
    if not isinstance(class_weights, Mapping | pd.Series):
        raise (ValueError if isinstance(class_weights, str) else TypeError)(
            f"class_weights must be 'balanced' or a dict by class, not {class_weights!r}"
        )
    for label, weight in class_weights.items():
        position = outcome.class_position(label, outcome.classes, "class_weights")
        weights[position] = number(f"class_weights[{label!r}]", weight, *CLASS_WEIGHTS)
    return weights


def _costs_of(class_weights: FloatArray) -> FloatArray:
    costs: FloatArray = class_weights[:, None] * (1 - np.eye(len(class_weights)))
    return costs


def _stakes(costs: FloatArray) -> FloatArray:
    """For each true class, what its errors cost in all, beyond what being right does."""
    stakes: FloatArray = np.maximum(costs - costs.diagonal()[:, None], 0).sum(axis=1)
    return stakes


def _cost_matrix(loss: Any, classes: list[Any]) -> FloatArray:
    shape = (len(classes), len(classes))
    wanted = f"loss must be a {shape[0]} x {shape[0]} matrix, true classes by predicted ones"
    if isinstance(loss, pd.DataFrame):
        for axis in 0, 1:
            labels = loss.axes[axis]
            if set(labels) == set(classes) and labels.is_unique:
                loss = loss.take([list(labels).index(each) for each in classes], axis=axis)
            elif not isinstance(labels, pd.RangeIndex):
                raise ValueError(f"{wanted}, labelled {classes}")
    try:
        matrix = np.array(loss, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{wanted}, of numbers") from None
    if matrix.shape != shape or not np.isfinite(matrix).all() or (matrix < 0).any():
        raise ValueError(f"{wanted}, of finite numbers that are not negative")
    return matrix


def _class_totals(tree: Tree, rows: RoutedRows) -> tuple[FloatArray, FloatArray]:
    """Nodes by classes: the weight of the rows that pass each node, and that end at it."""
    cells = rows.ends.astype(np.intp) * tree.value.shape[1] + rows.y.astype(np.intp)
    ending = np.bincount(cells, rows.weights, tree.value.size).astype(float)
    ending = ending.reshape(tree.value.shape)
    passing = ending.copy()
    sum_upward(tree, passing)
    return passing, ending


def _node_loss(tree: Tree, scoring: Scoring, passing: FloatArray, ending: FloatArray) -> NodeLoss:
    if scoring.method == "deviance":
        costs = 0.0 - 2 * np.log(np.where(tree.shares > 0, tree.shares, scoring.eps))
    elif scoring.costs is None:
        costs = np.where(tree.majority[:, None] == np.arange(tree.value.shape[1]), 0.0, 1.0)
    else:
        costs = scoring.costs.T[tree.majority]
    return NodeLoss(np.einsum("nk,nk->n", costs, passing), np.einsum("nk,nk->n", costs, ending))
