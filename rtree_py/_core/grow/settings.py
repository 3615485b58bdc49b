"""What the grower is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.presort import ranks_by_row, sort_columns
from ..nodes.store import NUMBER, BoolArray, FloatArray
from ..runtime.thread_team import Team

SQUARES, DEVIANCE, GINI = 0, 1, 2
ALONE = Team()


class Terms(NamedTuple):
    kinds: NDArray[np.uint8]
    max_levels: int


@dataclass(frozen=True, eq=False)
class SortedTable:
    """Coded columns, terms by rows, and each column's entries in order."""

    values: FloatArray
    terms: Terms
    order: NDArray[np.uint64]

    @cached_property
    def ranks(self) -> NDArray[np.uint32]:
        return ranks_by_row(self.order)

    def varying_terms(self) -> NDArray[np.int32]:
        """Those with more than one value, if missing counts as one."""
        first, last = (self.order[: len(self.values), end] >> np.uint64(32) for end in (0, -1))
        return np.flatnonzero(first != last).astype(np.int32)


class Targets(NamedTuple):
    """`weights` include the counts, and are None only if `counts` is."""

    y: FloatArray | None = None
    labels: NDArray[np.uint16] | None = None
    weights: FloatArray | None = None
    counts: FloatArray | None = None
    included: BoolArray | None = None


class Settings(NamedTuple):
    criterion: int = SQUARES
    n_classes: int = 0
    min_count: float = 1  # In each child.
    min_size: float = 2  # In a node that is split.
    min_share: float = 0  # Of the root's impurity, that a split must remove.
    min_weight: float = 0
    max_depth: int | None = None
    max_leaves: int | None = None
    pass_missing: bool = False
    one_vs_rest: bool = False
    list_ordered: bool = False  # Record the levels present at a cut on an ordered factor.
    subset_limit: int = 16
    rare_counts: FloatArray | None = None  # By term: levels with fewer rows stay together.
    mtry: int = 0  # Terms drawn at each node; 0 takes all, in order.
    drawable: NDArray[np.int32] | None = None  # The terms that they are drawn from.
    sort_below: int = 0  # Nodes of up to this many rows sort the terms that they search.
    directions: NDArray[np.int8] | None = None
    n_log_n: FloatArray | None = None


def rising_order(values: FloatArray) -> NDArray[np.uint32]:
    """A stable argsort. NumPy's holds Ctrl-C back for a second on five million values."""
    entries = sort_columns(np.ascontiguousarray(values)[None], np.full(1, NUMBER, np.uint8), ALONE)
    rows: NDArray[np.uint32] = entries[0].astype(np.uint32)
    return rows


def n_log_n_table(weights: FloatArray | None, n_rows: int) -> FloatArray | None:
    """``n * log(n)`` for every total that whole weights can reach, unless those are too many."""
    total = n_rows if weights is None else weights.sum()
    if total > 8 * n_rows + 4096:
        return None
    table = np.arange(int(total) + 1.0)
    table[1:] *= np.log(table[1:])
    return table
