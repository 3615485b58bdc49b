"""How a tree's nodes are scored, on its training rows and on new ones."""

from typing import Any

import numpy as np

from ..._core.data.columns import Columns
from ..._core.nodes.pruning import Sequence, weakest_links
from ..._core.nodes.store import Tree
from ..._core.predict.predict import find_nodes
from ..._frame import Schema
from ..common.arguments import number, one_of
from ..responses.base import EPS, Response, RoutedRows, Scoring


def checked_scoring(response: Response, method: str | None, loss: Any, eps: float = EPS) -> Scoring:
    if method is not None:
        one_of("method", method, "deviance", "misclass")
    return response.scoring(method, loss, number("eps", eps, 0, 1, above=True))


def pruning_sequence(tree: Tree, response: Response, scoring: Scoring) -> Sequence:
    return weakest_links(tree, response.training_loss(tree, scoring))


def route_new_rows(
    tree: Tree,
    schema: Schema,
    response: Response,
    newdata: Any,
    nwts: Any,
    threads: int,
    stop: bool,
) -> RoutedRows:
    """Send the rows of `newdata` that have a response down the tree."""
    rows = schema.code(newdata, response=True, weights=nwts)
    ends = find_nodes(tree, Columns(rows.columns, len(rows.index)), threads, stop=stop)[0]
    routed = RoutedRows(ends, *response.scored(rows), rows.weights)
    known = ~np.isnan(routed.y)
    if not known.any():
        raise ValueError(f"newdata has no row with a value of {schema.response.name}")
    return routed.take(known)
