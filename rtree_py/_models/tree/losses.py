"""How a tree's nodes are scored, on its training rows and on new ones."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.nodes.node import sum_upward
from ..._core.nodes.pruning import (
    NodeLoss,
    Sequence,
    class_loss,
    class_totals,
    held_out_loss,
    weakest_links,
)
from ..._core.nodes.store import FloatArray, Tree
from ..._core.predict.predict import find_nodes
from ..._frame import Schema
from ..common.arguments import number, one_of

EPS = 1e-3


class ScoredRows(NamedTuple):
    """Rows with a response, and the nodes where they end."""

    ends: NDArray[np.int32]
    y: FloatArray
    weights: FloatArray | None


class Scoring(NamedTuple):
    method: str = "deviance"
    loss: FloatArray | None = None  # True classes by predicted; by default, 1 for any error.
    eps: float = EPS

    def costs(self, tree: Tree) -> FloatArray | None:
        """Nodes by classes: what one row costs. None stands for squared error."""
        if not tree.has_classes:
            return None
        if self.method == "deviance":
            logs: FloatArray = np.log(np.where(tree.shares > 0, tree.shares, self.eps))
            return 0.0 - 2 * logs
        if self.loss is None:
            return np.where(tree.majority[:, None] == np.arange(tree.value.shape[1]), 0.0, 1.0)
        return self.loss.T[tree.majority]

    def on_training(self, tree: Tree) -> NodeLoss:
        costs = None if self.method == "deviance" else self.costs(tree)
        if costs is None:
            return NodeLoss(tree.deviance, tree.ended_deviance)
        return class_loss(costs, tree.value, tree.ended_totals)

    def on(self, tree: Tree, rows: ScoredRows) -> NodeLoss:
        return held_out_loss(tree, self.costs(tree), *rows)

    def sequence(self, tree: Tree) -> Sequence:
        return weakest_links(tree, self.on_training(tree))


def checked_scoring(schema: Schema, method: str | None, loss: Any, eps: float = EPS) -> Scoring:
    if method is None:
        method = "deviance" if loss is None else "misclass"
    one_of("method", method, "deviance", "misclass")
    classes = schema.response.classes
    if method == "misclass" and classes is None:
        raise ValueError("method='misclass' and loss need a classification tree")
    if loss is not None and method != "misclass":
        raise ValueError("loss needs method='misclass'")
    matrix = None if loss is None else _loss_matrix(loss, list(classes or ()))
    return Scoring(method, matrix, number("eps", eps, 0, 1, above=True))


def _loss_matrix(loss: Any, classes: list[Any]) -> FloatArray:
    shape = (len(classes), len(classes))
    wanted = f"loss must be a {shape[0]} x {shape[0]} matrix, true classes by predicted ones"
    if isinstance(loss, pd.DataFrame) and not isinstance(loss.index, pd.RangeIndex):
        if not set(loss.index) == set(loss.columns) == set(classes):
            raise ValueError(f"{wanted}, labelled {classes}")
        loss = loss.reindex(index=classes, columns=classes)
    try:
        matrix = np.array(loss, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{wanted}, of numbers") from None
    if matrix.shape != shape or not np.isfinite(matrix).all() or (matrix < 0).any():
        raise ValueError(f"{wanted}, of finite numbers that are not negative")
    return matrix


def route_new_rows(
    tree: Tree, schema: Schema, newdata: Any, nwts: Any, threads: int, stop: bool
) -> ScoredRows:
    """Send the rows of `newdata` that have a response down the tree."""
    rows = schema.code(newdata, response=True, weights=nwts)
    assert rows.y is not None
    ends = find_nodes(tree, Columns(rows.columns, len(rows.index)), threads, stop=stop)[0]
    y = rows.y if rows.offset is None else rows.y - rows.offset
    known = ~np.isnan(y)
    if not known.any():
        raise ValueError(f"newdata has no row with a value of {schema.response.name}")
    return ScoredRows(ends[known], y[known], None if rows.weights is None else rows.weights[known])


def remeasure(tree: Tree, rows: ScoredRows) -> Tree:
    """The tree with its fitted values, but the new rows' sizes and deviances."""
    loss = Scoring().on(tree, rows)
    n_nodes = len(tree.nodes)
    weight, count = (
        np.bincount(rows.ends, each, n_nodes).astype(np.float64) for each in (rows.weights, None)
    )
    sum_upward(tree, weight)
    sum_upward(tree, count)
    if not tree.has_classes:
        return tree.with_details(weight, count, loss.passing, tree.value)
    totals = class_totals(tree, *rows)[0]
    return tree.with_details(weight, count, loss.passing, totals, tree.shares)
