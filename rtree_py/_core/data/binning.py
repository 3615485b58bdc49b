"""A table pooled into bins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..grow.settings import Terms
from ..nodes.store import FACTOR, FloatArray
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
    low: FloatArray
    high: FloatArray

    def __len__(self) -> int:
        return len(self.by_term)

    def least_values(self) -> FloatArray:
        """Terms by rows. No cut falls inside a bin, so these predict as the true values do."""
        values = np.empty(self.by_term.shape)
        for low, bins, column in zip(self.low, self.by_term, values, strict=True):
            low.take(bins, out=column, mode="clip")
        return values


def bin_columns(columns: Columns, terms: Terms, max_bins: int, team: Team) -> BinnedTable:
    n_terms, n_rows = columns.n_terms, columns.n_rows
    most = min(max(max_bins, terms.max_levels if FACTOR in terms.kinds else 0), n_rows)
    dtype = np.uint8 if most <= NARROW_BINS else np.uint16
    stride = 1 << max(most, NARROW_BINS).bit_length()
    low, high = np.full((2, n_terms, stride), np.nan)
    bins = np.empty((n_terms, n_rows), dtype), np.empty((n_rows, n_terms), dtype)
    table = BinnedTable(terms, *bins, np.empty(n_terms, np.int32), low, high)
    fill_bins(columns, table, min(max_bins, most), team)
    return table
