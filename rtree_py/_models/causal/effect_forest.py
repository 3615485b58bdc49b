"""A causal forest's trees, and the effects that they give."""

from dataclasses import dataclass

import numpy as np

from ..._core.explain.partial_dependence import average_over_rows
from ..._core.forest.forest import OobMasks
from ..._core.nodes.store import TIE, FloatArray, Trees
from ..common.dependence import Grid
from ..common.running import run_batches
from ..forest.confidence import HonestTrees

CELLS_PER_TASK = 1 << 15  # Rows times points, whose sums take 1 MB.
FEWEST_TASK_ROWS = 256


@dataclass(frozen=True, eq=False)
class EffectForest:
    """Its leaves' moments are of an outcome and a treatment that are scaled to about 1."""

    trees: Trees
    moments: FloatArray
    unit: float  # What their slope is multiplied by.

    def estimate(
        self,
        values: FloatArray,
        threads: int,
        oob_masks: OobMasks | None = None,
        *,
        with_errors: bool = False,
    ) -> FloatArray:
        trees = HonestTrees(self.trees, self.moments, _solve_effect)
        return self.unit * trees.estimate(values, threads, oob_masks, with_errors=with_errors)

    def average(
        self, values: FloatArray, weights: FloatArray | None, grid: Grid, threads: int
    ) -> FloatArray:
        """At each point, the mean of the effects of those rows of `values` that have one."""
        trees, n_rows, n_points = self.trees, values.shape[1], len(grid.index)
        firsts = (trees.starts[:-1] + np.arange(len(trees))) // 2
        numbers = np.where(trees.nodes["offset"] == 0, trees.nodes["cut"], 0).astype(np.int64)
        leaves = self.moments, firsts.repeat(np.diff(trees.starts)) + numbers
        shares = np.ones(n_rows) if weights is None else weights

        def total(part: slice) -> FloatArray:
            rows = values[:, part].copy()
            sums = average_over_rows(
                trees, rows, None, grid.terms, grid.values, *leaves, False, True
            )
            effects = _solve_effect(sums.reshape(-1, 4) / len(trees))[0].reshape(-1, n_points)
            counted = shares[part, None] * ~np.isnan(effects)
            return np.array([np.nansum(counted * effects, axis=0), counted.sum(axis=0)])

        size = max(min(CELLS_PER_TASK // n_points, n_rows // 8), FEWEST_TASK_ROWS)
        parts = [slice(first, first + size) for first in range(0, n_rows, size)]
        batches = run_batches(
            lambda _, batch: list(map(total, batch)), None, parts, threads=threads
        )
        effects, weight = np.sum([part for batch in batches for part in batch], axis=0)
        averages: FloatArray = self.unit * effects / np.where(weight > 0, weight, np.nan)
        return averages


def _solve_effect(means: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The slope of y on w among each row's neighbours; NaN if their w does not vary."""
    y, w, yw, ww = means.T
    variance = np.where(ww - w * w > TIE * ww, ww - w * w, np.nan)
    effects = (yw - y * w) / variance
    slopes = np.column_stack([-w, 2 * effects * w - y, np.ones(len(y)), -effects])
    return effects, slopes / variance[:, None]
