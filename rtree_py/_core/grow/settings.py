"""What the grower is given, and the growing of a single tree."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.presort import ranks_by_row, sort_columns
from ..nodes.store import NUMBER, BoolArray, FloatArray, Tree, Trees, class_deviance, concatenate
from ..runtime.thread_team import Team
from .exact_splitter import SortedFeed
from .grower import Grower

SQUARES, DEVIANCE, GINI = 0, 1, 2
BRANCHES_PER_THREAD = 6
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


class Response(NamedTuple):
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


def grow_tree(
    table: SortedTable,
    response: Response,
    settings: Settings,
    team: Team = ALONE,
    report_rows: Callable[[int], object] = id,
) -> Tree:
    """Grow one tree. Unless it is on `included` rows only, this uses up the table's order."""
    n_terms, n_rows = table.values.shape
    room = None if response.included is None else int(np.count_nonzero(response.included))
    feed = SortedFeed(table, response, settings, team, room=room)
    top = Grower(feed, settings)
    # The team shares the terms of the large nodes, and then takes whole branches.
    shared = team.size > 1 and settings.max_leaves is None
    deferred = top.grow_top(n_rows // (BRANCHES_PER_THREAD * team.size) if shared else 0)
    parts = [(top.builder.trees(n_terms), top.builder.latest_details())] * (len(deferred) + 1)
    if not deferred:
        return _described(*parts[0], settings)
    largest_first = sorted(range(len(deferred)), key=lambda index: -deferred[index][1])

    def grow_branch(task: int) -> None:
        index = largest_first[task]
        rows = SortedFeed(table, response, settings, ALONE, room=deferred[index][1], parent=feed)
        branch = Grower(rows, settings)
        branch.grow_branch(top, index)
        parts[index + 1] = branch.builder.trees(n_terms), branch.builder.latest_details()
        report_rows(deferred[index][1])

    team.each(grow_branch, len(deferred))
    joined = concatenate([trees for trees, _ in parts])
    details = np.concatenate([details for _, details in parts])
    stumps, roots = np.array([node for node, _ in deferred]), joined.starts[1:-1]
    joined.nodes[stumps], joined.rules[stumps] = joined.nodes[roots], joined.rules[roots]
    joined.nodes["offset"][stumps] += (roots - stumps) * (joined.nodes["offset"][roots] > 0)
    return _described(joined, details, settings).collapse(None)


def _described(trees: Trees, details: FloatArray, settings: Settings) -> Tree:
    weight, count, deviance, _, mean = details.T[:5]
    value = details[:, 4:] if settings.n_classes else mean
    if settings.criterion == GINI:
        deviance = class_deviance(value)
    return trees.with_details(weight, count, deviance, value)
