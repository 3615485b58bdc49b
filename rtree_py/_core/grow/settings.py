"""What the grower is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.presort import ranks_by_row, sort_columns
from ..nodes.store import FACTOR, NUMBER, BoolArray, FloatArray, IntArray
from ..runtime.thread_team import Team
from ..split.criteria.criterion import Criterion
from ..split.criteria.squares import Squares

ALONE = Team()
# An ensemble guards a factor of more levels than this. Guarding smaller ones too cost 1% on
# real tables.
ENSEMBLE_LEVELS = 16


class Terms(NamedTuple):
    kinds: NDArray[np.uint8]
    n_levels: IntArray  # 0 for a number.
    max_levels: int

    def guarded(self, above: int | None) -> BoolArray | None:
        """Which terms are unordered factors of more levels than this; None if none is."""
        if above is None or self.max_levels <= above:
            return None
        guarded: BoolArray = (self.kinds == FACTOR) & (self.n_levels > above)
        return guarded if guarded.any() else None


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
    # One more column, such as the times, in whose order a criterion relabels a forest's nodes.
    order_by: SortedTable | None = None


class Settings(NamedTuple):
    criterion: "Callable[[Settings], Criterion]" = Squares
    n_classes: int = 0
    min_count: float = 1  # In each child.
    min_size: float = 2  # In a node that is split.
    min_share: float = 0  # Of the root's impurity, that a split must remove.
    min_weight: float = 0
    min_side_share: float = 0  # Of a node's weight, that each child must exceed.
    l2: float = 0  # Weight added to each side of a split on squares, as rows of value 0.
    max_depth: int | None = None
    max_leaves: int | None = None
    pass_missing: bool = False
    one_vs_rest: bool = False
    list_ordered: bool = False  # Record the levels present at a cut on an ordered factor.
    subset_limit: int = 16
    guard_above: int | None = ENSEMBLE_LEVELS  # A factor of more levels is guarded; None for none.
    resampled: bool = False  # A row's count is its copies in a bootstrap sample.
    mtry: int = 0  # Terms drawn at each node; 0 takes all, in order.
    drawable: NDArray[np.int32] | None = None  # The terms that they are drawn from.
    random_cuts: bool = False  # Histograms try one cut of a number at each node, drawn at random.
    sort_below: int = 0  # Nodes of up to this many rows sort the terms that they search.
    directions: NDArray[np.int8] | None = None


def sorted_numbers(values: FloatArray) -> SortedTable:
    """A table of one column."""
    terms = Terms(np.full(1, NUMBER, np.uint8), np.zeros(1, np.int64), 0)
    column = np.ascontiguousarray(values)[None]
    return SortedTable(column, terms, sort_columns(column, terms.kinds, ALONE))


def rising_order(values: FloatArray) -> NDArray[np.uint32]:
    """A stable argsort. NumPy's holds Ctrl-C back for a second on five million values."""
    rows: NDArray[np.uint32] = sorted_numbers(values).order[0].astype(np.uint32)
    return rows
