"""An honest forest's estimates and their standard errors, by the bootstrap of little bags.

Trees come in pairs that share a half-sample. The variance between the pairs, less the part that the
variance within them accounts for, is the estimate's (Athey, Tibshirani and Wager, 2019).
"""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.forest.forest import OobMasks
from ..._core.forest.little_bags import LittleBags
from ..._core.nodes.store import FloatArray, Trees
from ..._core.predict.predict import find_nodes
from ..common.arguments import number
from ..common.running import run_batches

WALKS_AT_ONCE = 1 << 22
FEWEST_PAIRS = 2

# From rows by the leaves' mean values: the estimates, and their slopes in each of those values.
Solve = Callable[[FloatArray], tuple[FloatArray, FloatArray]]


def paired(seeds: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Seeds by which each tree of an odd number shares the half-sample of the one before it."""
    seeds = seeds.copy()
    seeds[1::2] = seeds[:-1:2] ^ np.uint64(1)
    return seeds


def solve_mean(means: FloatArray) -> tuple[FloatArray, FloatArray]:
    return means[:, 0], np.ones_like(means)


def interval(estimates: FloatArray, errors: FloatArray, level: float) -> FloatArray:
    """The lower ends and the upper ones."""
    reach = NormalDist().inv_cdf((1 - number("level", level, 0, 1, above=True, below=True)) / 2)
    return np.array([estimates + reach * errors, estimates - reach * errors])


class HonestTrees(NamedTuple):
    trees: Trees
    moments: FloatArray | None = None  # A row for each leaf, if its own value is not all it holds.
    solve: Solve = solve_mean

    def estimate(
        self,
        values: FloatArray,
        threads: int,
        oob_masks: OobMasks | None = None,
        *,
        with_errors: bool = False,
    ) -> FloatArray:
        """A row of estimates for `values`, which is terms by rows, and perhaps one of errors."""
        n_rows = values.shape[1]
        n_parts = threads * (n_rows * len(self.trees) // (threads * WALKS_AT_ONCE) + 1)
        n_bytes = n_rows // (8 * n_parts) + 1  # Of a part's masks.

        def estimate_part(_: None, firsts: Sequence[int]) -> list[FloatArray]:
            return [
                self._estimate(
                    values[:, 8 * first : 8 * (first + n_bytes)],
                    None if oob_masks is None else oob_masks[:, first : first + n_bytes].copy(),
                    with_errors,
                )
                for first in firsts
            ]

        firsts = range(0, max((n_rows + 7) // 8, 1), n_bytes)
        batches = run_batches(estimate_part, None, firsts, threads=threads)
        return np.hstack([part for batch in batches for part in batch])

    def _estimate(
        self, values: FloatArray, oob_masks: OobMasks | None, with_errors: bool
    ) -> FloatArray:
        ends = find_nodes(self.trees, Columns(values, values.shape[1]), 1, oob_mask=oob_masks)
        bags = LittleBags(self.trees, self.moments, ends, oob_masks)
        sums, n_trees = bags.sum_values()
        with np.errstate(invalid="ignore", divide="ignore"):  # NaN where no tree counted.
            means = sums / n_trees[:, None]
            estimates, slopes = self.solve(means)
            if not with_errors:
                return estimates[None]
            return np.array([estimates, _standard_errors(*bags.sum_pairs(means, slopes))])


def _standard_errors(between: FloatArray, within: FloatArray, n_pairs: FloatArray) -> FloatArray:
    """The difference of the two variances is noisy, and may be negative.

    So this takes its posterior mean, under a flat prior on the positive numbers.
    """
    from scipy.special import erfcx

    n_pairs = np.where(n_pairs < FEWEST_PAIRS, np.nan, n_pairs)
    difference = (between - within) / n_pairs
    noise = np.hypot(between, within) / n_pairs * np.sqrt(2 / n_pairs)
    lift = np.sqrt(2 / np.pi) / erfcx(-difference / noise / np.sqrt(2))  # Inverse Mills ratio.
    errors: FloatArray = np.sqrt(np.where(noise == 0, 0, difference + noise * lift))
    return errors
