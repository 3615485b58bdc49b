"""What a forest learns from the rows that each tree did not see. Scores follow the weights."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.explain.permutation import permutation_rises
from ..._core.forest.forest import Forest, OobMasks, times_out_of_bag
from ..._core.nodes.store import FloatArray, IntArray, largest_class
from ..._frame import Frame
from ..common.running import run_batches
from ..common.training import matrix_of, product
from ..responses.base import Response, Scored


class OutOfBagScores(NamedTuple):
    """What stays of `OutOfBag` without the rows."""

    n_rows: int
    n_unscored: int  # The rows that were in every bag.
    error: float
    r_squared: float | None
    confusion: IntArray | None
    curve: FloatArray
    permutation: FloatArray


class ScoredRows(NamedTuple):
    """Rows that a forest is scored on."""

    response: Response
    scored: Scored
    weights: FloatArray | None

    def error(self, fitted: FloatArray, seen: NDArray[np.bool_]) -> float:
        if not seen.any():
            return np.nan
        rows = slice(None) if seen.all() else seen
        y, exposure, weights = (
            None if each is None else each[rows] for each in (*self.scored, self.weights)
        )
        assert y is not None
        return self.response.error(fitted[rows], Scored(y, exposure), weights)

    def curve(
        self, forest: Forest, columns: Columns, oob_masks: OobMasks | None, threads: int
    ) -> FloatArray:
        """The error of the first tree, of the first two, and so on."""
        sums: FloatArray | float = 0.0
        counts, curve = np.zeros(columns.n_rows), np.empty(len(forest.trees))
        known = ~np.isnan(self.scored.y)
        for tree in range(len(curve)):
            mask = None if oob_masks is None else oob_masks[tree]
            sums += forest.select(tree, tree + 1).sums(columns, threads, mask)
            counts += 1 if mask is None else np.unpackbits(mask, 0, len(counts), "little")
            curve[tree] = self.error(forest.means(np.asarray(sums), counts), known & (counts > 0))
        return curve


class OutOfBag:
    def __init__(
        self,
        forest: Forest,
        frame: Frame,
        response: Response,
        weights: FloatArray | None,
        oob_masks: OobMasks,
        seeds: NDArray[np.uint64],
        threads: int,
    ) -> None:
        self._forest, self._frame, self._seeds, self._threads = forest, frame, seeds, threads
        self._response, self._scored, self._weights = response, response.scored(frame), weights
        self._judge = ScoredRows(response, self._scored, weights)
        self.masks = oob_masks
        self.n_rows = len(frame.y)
        self._times_out = times_out_of_bag(oob_masks, self.n_rows)
        self.fitted = self.fitted_by(len(oob_masks))
        seen = self._times_out > 0
        self.n_unscored = self.n_rows - int(np.count_nonzero(seen))
        self.error = self._judge.error(self.fitted, seen)
        self.r_squared = response.r_squared(self.error, frame)
        self.confusion: IntArray | None = None
        if n_classes := forest.n_classes:
            cells = frame.y[seen].astype(np.int64) * n_classes + largest_class(self.fitted[seen])
            self.confusion = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, -1)

    def fitted_by(self, n_trees: int) -> FloatArray:
        """Each row's fit by those of the first trees that did not see it, without any offset."""
        forest, masks = self._forest.select(0, n_trees), self.masks[:n_trees]
        sums = forest.sums(Columns(self._frame.columns, self.n_rows), self._threads, masks)
        whole = n_trees == len(self.masks)
        return forest.means(
            sums, self._times_out if whole else times_out_of_bag(masks, self.n_rows)
        )

    @cached_property
    def curve(self) -> FloatArray:
        columns = Columns(self._frame.columns, self.n_rows)
        return self._judge.curve(self._forest, columns, self.masks, self._threads)

    @cached_property
    def permutation(self) -> FloatArray:
        """For each term, the mean rise in a tree's loss when the term is shuffled."""
        weights = product(self._weights, self._scored.exposure)

        def rises(values: FloatArray, trees: Sequence[int]) -> FloatArray:
            batch = slice(trees[0], trees[-1] + 1)
            part = self._forest.select(batch.start, batch.stop)
            losses = self._response.leaf_losses(part, self._scored.y)
            seeds = ~self._seeds[batch]  # Not the stream that drew the bag.
            return permutation_rises(part.trees, values, losses, weights, self.masks[batch], seeds)

        if self.n_unscored == self.n_rows:
            return np.full(len(self._frame.columns), np.nan)
        trees = range(len(self.masks))
        batches = run_batches(rises, matrix_of(self._frame), trees, threads=self._threads)
        total: FloatArray = np.concatenate(batches).sum(axis=0)
        return total / float(np.sum(np.asarray(product(self._times_out, self._weights))))
