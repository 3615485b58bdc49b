"""Finding the best tree of a given depth."""

from math import ceil
from threading import Lock
from time import monotonic
from typing import Any

import numpy as np

from ..._core.grow.settings import SortedTable
from ..._frame import FormulaLike, build_frame, caller_scope
from ..common.arguments import describe_call, number, whole_number
from ..common.keywords import names_its_keywords
from ..common.running import Advance, progress_bar, team_for
from ..common.training import cells_of, matrix_of, snapshot, terms_of
from ..responses.registry import learn_response
from ..tree.options import TreeOptions, tree_control
from ..tree.plan import TreePlan
from ..tree.result import TreeFit
from .plan import OptimalPlan
from .search import Search

WORK_PER_LEVEL = 30  # Roughly how many times more a search reads each cell, for each level.
UNSORTED = np.empty((0, 0), np.uint64)  # The search sorts the rows of each branch itself.


@names_its_keywords
def optimal_tree(
    formula: FormulaLike,
    data: Any,
    *,
    max_depth: int = 3,
    mincut: int = 5,
    k: float = 0,
    time_limit: float | None = 10,
    loss: Any = None,
    class_weights: Any = None,
    weights: Any = None,
    counts: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    num_threads: int | None = None,
    progress: bool | None = None,
) -> TreeFit:
    """Find the best of all trees of a given depth, where :func:`tree` takes one split at a time.

    The best tree has the least sum of squares, or the least weight of misclassified rows, plus
    `k` for each leaf. Of equally good trees it is the smallest. Every cut of a number or an
    ordered factor is tried, with missing values on either side, and every subset of an unordered
    factor of up to 10 levels. A larger factor is cut with its levels in the order of the response;
    one of over 32 levels, which could fit any noise, only if the greedy tree uses it.

    Parameters
    ----------
    formula, data
        As in :func:`tree`. The response is numbers or classes.
    max_depth : int
        The most splits on a path from the root. Each level takes about a hundred times as long.
    mincut : int
        The fewest rows in a leaf.
    k : float
        What each leaf costs, in the units of the loss.
    time_limit : float or None
        Seconds after which to return the best tree so far, which is never worse than the greedy
        one. None lets the search finish.
    loss : matrix or DataFrame, optional
        The cost of each error, true classes by predicted ones. Its total is then minimised.
    class_weights, weights, counts, subset : optional
        As in :func:`tree`.
    na_action : {"keep", "omit", "fail"}
        For rows with a missing predictor: find their best side at each split, drop them, or
        raise an error.
    num_threads : int, optional
        As in :func:`tree`. It does not change a proven tree.
    progress : bool, optional
        The bar counts the seconds of `time_limit`.

    Returns
    -------
    TreeFit
        Its `proven` says whether every tree was ruled out.

    Examples
    --------
    >>> import rtree_py as rt
    >>> best = rt.optimal_tree("Species ~ .", rt.datasets.load("iris"), mincut=1)
    >>> best.summary().misclass, best.proven
    ((1, 150), True)
    """
    started = monotonic()
    call = describe_call("optimal_tree", formula, locals(), optimal_tree.__kwdefaults__)
    max_depth = whole_number("max_depth", max_depth, 0)
    control = tree_control(mincut=whole_number("mincut", mincut, 0, 2**30 - 1), mindev=0)
    if time_limit is not None:
        time_limit = number("time_limit", time_limit, 0, above=True)
    search = Search(number("k", k, 0), time_limit)
    if isinstance(na_action, str) and na_action == "pass":
        raise ValueError("optimal_tree sends every row to a leaf, so na_action cannot be 'pass'")
    frame = build_frame(
        formula,
        data,
        scope=caller_scope(),
        weights=weights,
        counts=counts,
        subset=subset,
        na_action=na_action,
    )
    response = learn_response(frame, None).with_costs(frame, loss, class_weights)
    options = TreeOptions(control, max_depth=max_depth, na_action=na_action)
    plan = OptimalPlan(TreePlan.of(frame, response, options), search)
    work = cells_of(frame) * WORK_PER_LEVEL ** min(max(max_depth - 1, 0), 3)
    with (
        team_for(num_threads, work) as team,
        progress_bar(progress, ceil(time_limit or 0), "s") as advance,
    ):
        frame = snapshot(frame, team)
        table = SortedTable(matrix_of(frame), terms_of(frame.schema), UNSORTED)
        found = plan.find(table, frame.counts, None, started, team, Seconds(started, advance).tick)
    search = Search(search.k, time_limit, found.finished, found.lined_up, found.left_out)
    options = options._replace(search=search)
    return TreeFit(frame.schema, call, frame, num_threads, found.tree, options, response=response)


class Seconds:
    """Moves a progress bar with the clock, from whichever thread is searching."""

    def __init__(self, started: float, advance: Advance) -> None:
        self.shown, self.advance, self.lock = started, advance, Lock()

    def tick(self) -> None:
        with self.lock:
            if seconds := int(monotonic() - self.shown):
                self.shown += seconds
                self.advance(seconds)
