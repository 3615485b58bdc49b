"""What a forest learns from the rows that each tree did not see."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.explain.permutation import permutation_rises
from ..._core.forest.forest import Forest, Marks, times_marked
from ..._core.nodes.store import FloatArray, IntArray, largest_class
from ..._frame import Frame
from ..common.running import run_batches
from ..common.training import matrix_of, target_of


class OutOfBagScores(NamedTuple):
    """What stays of `OutOfBag` without the rows."""

    n_rows: int
    error: float
    r_squared: float | None
    confusion: IntArray | None
    curve: FloatArray
    permutation: FloatArray


class OutOfBag:
    """`marks` has a bit for each tree and row, set if the row is out of the tree's bag."""

    def __init__(
        self, forest: Forest, frame: Frame, marks: Marks, seeds: NDArray[np.uint64], threads: int
    ) -> None:
        self._forest, self._frame, self._seeds, self._threads = forest, frame, seeds, threads
        self._y = target_of(frame)
        self.marks = marks
        self.n_rows = len(frame.y)
        self.fitted = self.fitted_by(len(marks))
        self.error = self._error(self.fitted)
        self.r_squared: float | None = None
        self.confusion: IntArray | None = None
        if n_classes := forest.n_classes:
            seen = ~np.isnan(self.fitted[:, 0])
            cells = self._y[seen].astype(np.int64) * n_classes + largest_class(self.fitted[seen])
            self.confusion = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, -1)
        else:
            variance = float(frame.y.var(ddof=1)) if np.ptp(frame.y) > 0 else np.nan
            self.r_squared = 1 - self.error / variance

    def fitted_by(self, n_trees: int) -> FloatArray:
        """Each row's fit by those of the first trees that did not see it, without any offset."""
        forest, marks = self._forest.select(0, n_trees), self.marks[:n_trees]
        sums = forest.sums(Columns(self._frame.columns, self.n_rows), self._threads, marks)
        return forest.means(sums, times_marked(marks, self.n_rows))

    def _errors(self, fitted: FloatArray, y: FloatArray) -> FloatArray:
        return (fitted - y) ** 2 if fitted.ndim == 1 else 1.0 * (largest_class(fitted) != y)

    def _error(self, fitted: FloatArray) -> float:
        seen = ~np.isnan(fitted.reshape(self.n_rows, -1)[:, 0])
        return float(self._errors(fitted[seen], self._y[seen]).mean()) if seen.any() else np.nan

    @cached_property
    def curve(self) -> FloatArray:
        """The error of the first tree, of the first two, and so on."""
        forest, columns = self._forest, Columns(self._frame.columns, self.n_rows)
        sums = np.zeros_like(self.fitted) if forest.n_classes > 2 else np.zeros(self.n_rows)
        counts, errors = np.zeros((2, self.n_rows))
        curve = np.full(len(self.marks), np.nan)
        for tree, marks in enumerate(self.marks):
            rows = np.flatnonzero(np.unpackbits(marks, count=self.n_rows, bitorder="little"))
            sums += forest.select(tree, tree + 1).sums(columns, self._threads, marks)
            counts[rows] += 1
            errors[rows] = self._errors(forest.means(sums[rows], counts[rows]), self._y[rows])
            if n_seen := np.count_nonzero(counts):
                curve[tree] = errors.sum() / n_seen
        return curve

    @cached_property
    def permutation(self) -> FloatArray:
        """For each term, the mean rise in a tree's error when the term is shuffled."""

        def rises(values: FloatArray, trees: Sequence[int]) -> FloatArray:
            batch = slice(trees[0], trees[-1] + 1)
            part = self._forest.select(batch.start, batch.stop)
            fitted, classify = part.leaf_predictions(), part.n_classes > 0
            seeds = ~self._seeds[batch]  # Not the stream that drew the bag.
            return permutation_rises(
                part.trees, values, self._y, fitted, classify, self.marks[batch], seeds
            )

        n_scoring = np.count_nonzero(self.marks.any(axis=1))
        if n_scoring == 0:
            return np.full(len(self._frame.columns), np.nan)
        trees = range(len(self.marks))
        batches = run_batches(rises, matrix_of(self._frame), trees, threads=self._threads)
        total: FloatArray = np.concatenate(batches).sum(axis=0)
        return total / n_scoring
