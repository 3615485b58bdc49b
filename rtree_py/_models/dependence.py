"""The grid of a partial dependence, and its averages for models that are linear in their leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._core.averages import average_over_rows
from .._core.store import FloatArray, IntArray, Trees
from .._frame import Frame, Term
from .arguments import whole_number
from .running import run_batches
from .training import matrix_of

DEFAULT_POINTS = {1: 50, 2: 20}
TREES_PER_TASK = 8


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


def mean_offset(frame: Frame, weights: FloatArray | None) -> float:
    return 0.0 if frame.offset is None else float(np.average(frame.offset, weights=weights))
