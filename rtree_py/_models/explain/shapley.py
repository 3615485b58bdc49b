"""Shapley values of any model that is a sum of trees, on all threads and in bounded memory."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.explain.shapley import Explainer
from ..._core.nodes.store import FloatArray, IntArray
from ..._core.nodes.tree_sum import TreeSum
from ..common.running import progress_bar, team_for

# Trees are prepared a few at a time, so that a large forest is never copied.
NODES_AT_ONCE = 1 << 16
# The more rows a task has, the more of them share a small tree's values.
ROWS_PER_TASK = 1 << 14
NODES_PER_CELL = 10  # Explaining a row at this many nodes takes as long as growing on one cell.


def shapley_values(
    model: TreeSum,
    weights: NDArray[Any],
    score: int,
    columns: FloatArray,
    out: FloatArray,
    num_threads: int | None,
    progress: bool | None,
) -> float:
    """Fill `out`, which holds zeros, with the values of one of the model's scores; give the base.

    `columns` and `out` are terms by rows. `weights` has the training weight that ends at each node.
    """
    groups, n_rows, base = list(_groups(model, score)), columns.shape[1], 0.0
    with team_for(num_threads, n_rows * len(model.trees.nodes) / NODES_PER_CELL) as team:
        n_rounds = -(-n_rows // (team.size * ROWS_PER_TASK))
        edges = np.linspace(0, n_rows, n_rounds * team.size + 1).astype(np.int64).tolist()

        def add(explainer: Explainer, done: int, task: int) -> None:
            first, end = edges[done + task : done + task + 2]
            explainer.add(columns, out, first, end - first)

        with progress_bar(progress, len(groups) * n_rounds, "steps") as advance:
            for group in groups:
                explainer = _prepare(model, weights, score, group)
                base += explainer.base
                for done in range(0, n_rounds * team.size, team.size):
                    team.each(partial(add, explainer, done), team.size)
                    advance(1)
    out /= model.divisor
    return base / model.divisor + (0.0 if model.start is None else float(model.start[score]))


def _groups(model: TreeSum, score: int) -> Iterator[IntArray]:
    """The trees that add to a score, in groups of about `NODES_AT_ONCE` nodes."""
    chosen = np.arange(len(model.trees), dtype=np.int64)
    if model.outputs is not None:
        chosen = chosen[model.outputs == score]
    ends = np.diff(model.trees.starts)[chosen].cumsum()
    _, firsts = np.unique(ends // NODES_AT_ONCE, return_index=True)
    for first, end in pairwise([*firsts.tolist(), len(chosen)]):
        yield chosen[first:end]


def _prepare(model: TreeSum, weights: NDArray[Any], score: int, group: IntArray) -> Explainer:
    nodes = model.trees.nodes_of(group)
    rows = nodes if model.value_rows is None else model.value_rows[nodes]
    values = model.values[rows] if model.values.ndim == 1 else model.values[rows, score]
    trees = model.trees.take(group)
    return Explainer(trees, values, weights[nodes].astype(np.float64), model.stops)
