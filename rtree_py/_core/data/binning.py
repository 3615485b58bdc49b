"""A table pooled into bins, and the levels that are too rare to stand alone."""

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
FEW_LEVELS, MOST_RARE = 16, 30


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


def rare_counts(table: BinnedTable, y: FloatArray, n_outputs: int) -> FloatArray:
    """For each factor, how many rows a level needs before its mean says as much as its noise.

    That is the variance within levels over the variance between them, from a one-way analysis.
    """
    counts = np.zeros(len(table))
    for term in np.flatnonzero((table.terms.kinds == FACTOR) & (table.n_bins > FEW_LEVELS)):
        level = table.by_term[term].astype(np.intp)
        sizes, n_rows = np.bincount(level), len(y)
        if n_outputs == 1:
            centred = y - y.mean()
            total = (centred**2).sum()
            between = (np.bincount(level, centred) ** 2 / np.maximum(sizes, 1)).sum()
        else:  # Summed over the classes' indicators.
            cells, filled = np.unique(level * n_outputs + y.astype(np.intp), return_counts=True)
            overall = (np.bincount(y.astype(np.intp)) ** 2.0).sum() / n_rows
            total = n_rows - overall
            between = (filled**2.0 / sizes[cells // n_outputs]).sum() - overall
        n_levels = np.count_nonzero(sizes)
        noise = max(total - between, 0) / (n_rows - n_levels) if n_rows > n_levels else np.inf
        signal = (between - (n_levels - 1) * noise) / n_rows
        counts[term] = noise / signal if noise < MOST_RARE * signal else MOST_RARE
    return counts
