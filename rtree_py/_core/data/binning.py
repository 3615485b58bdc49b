"""A table pooled into bins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..grow.settings import Terms
from ..nodes.store import FACTOR, FloatArray, IntArray
from ..runtime.thread_team import Team
from .bins import fill_bins
from .columns import Columns

NARROW_BINS, MOST_BINS = 255, 65_535


@dataclass(frozen=True, eq=False)
class BinnedTable:
    """Each value's bin, and each bin's least and greatest value. Missing is a term's last bin."""

    terms: Terms
    by_term: NDArray[Any]
    by_row: NDArray[Any]
    n_bins: NDArray[np.int32]
    # Each term's bins stand in `low` and `high` from its start on, and are followed by NaN.
    starts: IntArray
    low: FloatArray
    high: FloatArray

    def least_values(self) -> FloatArray:
        """Terms by rows. No cut falls inside a bin, so these predict as the true values do."""
        values = np.empty(self.by_term.shape)
        for start, bins, column in zip(self.starts, self.by_term, values, strict=False):
            self.low[start:].take(bins, out=column, mode="clip")
        return values


def bin_columns(columns: Columns, terms: Terms, max_bins: int, team: Team) -> BinnedTable:
    n_terms, n_rows = columns.n_terms, columns.n_rows
    most = np.where(terms.kinds == FACTOR, terms.n_levels, max_bins).clip(1, n_rows)
    dtype = np.uint8 if most.max() <= NARROW_BINS else np.uint16
    # The next power of two, as far as a bisection may look.
    starts = np.concatenate([[0], np.cumsum(1 << np.frexp(most)[1], dtype=np.int64)])
    low, high = np.full((2, starts[-1]), np.nan)
    bins = np.empty((n_terms, n_rows), dtype), np.empty((n_rows, n_terms), dtype)
    table = BinnedTable(terms, *bins, most.astype(np.int32), starts, low, high)
    fill_bins(columns, table, team)
    return table
