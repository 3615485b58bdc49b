"""The grid of a partial dependence, and the averages at its points."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..._core.data.columns import Columns
from ..._core.explain.partial_dependence import average_over_rows, parting_trees
from ..._core.nodes.store import FloatArray, IntArray, Trees
from ..._core.predict.predict import sum_leaves
from ..._frame import Frame, Term
from .arguments import whole_number
from .running import run_batches
from .training import matrix_of

DEFAULT_POINTS = {1: 50, 2: 20}
TREES_PER_TASK = 8
SUMS_PER_TASK, ROWS_PER_TASK = 1 << 18, 8192


@dataclass(frozen=True)
class Grid:
    terms: list[int]
    values: FloatArray  # Terms by points, coded.
    index: "pd.Index[Any]"


def make_grid(frame: Frame, terms: str | Sequence[str], grid: Any) -> Grid:
    schema = frame.schema
    several = isinstance(terms, list | tuple | pd.Index | np.ndarray)
    names: list[Any] = list(terms) if several else [terms]
    positions = [schema.term_position(name) for name in names]
    if len(positions) not in DEFAULT_POINTS or len(set(positions)) < len(positions):
        raise ValueError(f"terms must be one term or two different ones, not {terms!r}")
    if not isinstance(grid, Mapping):
        if len(names) > 1 and not isinstance(grid, Real | None):
            raise TypeError("for two terms, grid must be a number of points or a dict of values")
        grid = dict.fromkeys(names, grid)
    if strangers := set(grid) - set(names):
        raise ValueError(f"grid names {strangers.pop()!r}, which is not among terms")
    axes, labels = [], []
    for name, position in zip(names, positions, strict=True):
        term, wanted = schema.terms[position], grid.get(name)
        axes.append(
            _axis(
                term,
                frame.columns[position],
                DEFAULT_POINTS[len(names)] if wanted is None else wanted,
            )
        )
        labels.append(pd.Index(term.decode(axes[-1]), name=term.name))
    values = np.array([mesh.ravel() for mesh in np.meshgrid(*axes, indexing="ij")])
    return Grid(
        positions, values, labels[0] if len(axes) == 1 else pd.MultiIndex.from_product(labels)
    )


def _axis(term: Term, column: FloatArray, wanted: Any) -> FloatArray:
    if not isinstance(wanted, Real):
        if np.ndim(wanted) != 1:
            raise TypeError(f"grid must be a number of points or a list of values, not {wanted!r}")
        values = term.encode(wanted)
    else:
        count = whole_number("grid", wanted, 2)
        present = np.sort(column[np.isfinite(column)])
        values = np.unique(present)
        if len(values) > count and not term.levels:
            values = np.unique(present[np.linspace(0, len(present) - 1, count).round().astype(int)])
    if len(values) == 0:
        raise ValueError(f"the grid of {term.name} has no values")
    return values


def average_leaves(
    trees: Trees,
    frame: Frame,
    weights: FloatArray | None,
    grid: Grid,
    fitted: FloatArray,
    *,
    fitted_rows: IntArray | None = None,
    stop: bool = False,
    threads: int = 1,
) -> FloatArray:
    """Points by outputs: the trees' summed fits, averaged over the rows.

    A node's fit is its row of `fitted`, or the row that `fitted_rows` names.
    """
    fitted = np.ascontiguousarray(fitted).reshape(len(fitted), -1)
    rows = np.arange(len(fitted), dtype=np.int64) if fitted_rows is None else fitted_rows

    def average(values: FloatArray, firsts: Sequence[int]) -> list[FloatArray]:
        return [
            average_over_rows(
                trees.select(first, min(first + TREES_PER_TASK, len(trees))),
                values,
                weights,
                grid.terms,
                grid.values,
                fitted,
                rows[trees.starts[first] :],
                stop,
            )
            for first in firsts
        ]

    firsts = range(0, len(trees), TREES_PER_TASK)
    batches = run_batches(average, matrix_of(frame), firsts, threads=threads)
    total: FloatArray = np.sum([part for batch in batches for part in batch], axis=0)
    return total / (len(frame.y) if weights is None else weights.sum())


def average_linked(
    trees: Trees,
    outputs: IntArray,
    link: Callable[[FloatArray, slice], FloatArray],
    frame: Frame,
    weights: FloatArray | None,
    grid: Grid,
    threads: int,
) -> FloatArray:
    """The average at each point, of a fit that is not linear in the leaves.

    Tree i adds to output `outputs[i]`, and ``link(sums, part)`` turns outputs by rows into those
    rows' fits. From one point to the next, only the trees that part the two are walked again.
    """
    parting = [np.flatnonzero(row) for row in parting_trees(trees, grid.terms, grid.values)]
    values, n_rows = matrix_of(frame), len(frame.y)
    size = int(np.clip(SUMS_PER_TASK // (outputs.max() + 1), 256, ROWS_PER_TASK))

    def total(part: slice) -> list[FloatArray]:
        columns, count = list(values[:, part]), part.stop - part.start
        shares = np.ones(count) if weights is None else weights[part]

        def sums_at(point: int, some: Trees, their_outputs: IntArray) -> FloatArray:
            for term, value in zip(grid.terms, grid.values[:, point], strict=True):
                columns[term] = np.broadcast_to(value, count)
            return sum_leaves(some, Columns(columns, count), 1, outputs=their_outputs)

        sums = sums_at(0, trees, outputs)
        totals: list[FloatArray] = []
        for point, chosen in enumerate(parting):
            if len(chosen):
                some = trees.take(chosen), outputs[chosen]
                change = sums_at(point, *some) - sums_at(point - 1, *some)
                sums[: len(change)] += change
            changed = len(chosen) or not point
            totals.append((link(sums, part).T * shares).sum(axis=-1) if changed else totals[-1])
        return totals

    parts = [slice(first, min(first + size, n_rows)) for first in range(0, n_rows, size)]
    batches = run_batches(lambda _, batch: list(map(total, batch)), None, parts, threads=threads)
    totals: FloatArray = np.sum([part for batch in batches for part in batch], axis=0)
    return totals / (n_rows if weights is None else weights.sum())


def mean_offset(frame: Frame, weights: FloatArray | None) -> float:
    return 0.0 if frame.offset is None else float(np.average(frame.offset, weights=weights))
