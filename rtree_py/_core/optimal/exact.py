"""One run of the search: from a problem to the kernel's columns, and from its codes to a tree."""

from collections.abc import Callable, Iterator

import numpy as np

from ..data.presort import ranks_by_row, sort_columns
from ..nodes.store import FACTOR, NUMBER, BoolArray, FloatArray, IntArray, Trees
from ..runtime.thread_team import Team
from .branches import join, leaf, stump
from .objective import objective_of
from .problem import Measured, SearchProblem
from .search import search_tree
from .stumps import MOST_LEVELS, NO_SPLIT, SIDE_SHIFT, TERM_SHIFT

SHARED_CELLS = 20_000  # Below this, a search of depth 2 ends before other threads could help.
# Each thread copies its rows once for each level above the last two. This is a gigabyte.
MOST_COPIED_CELLS = 1 << 27


def large_factors(problem: SearchProblem, greedy: Trees) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Of the factors with too many levels to try every subset: those to line up, and to leave out.

    Lined up by their responses, hundreds of levels fit noise better than real terms fit anything.
    The greedy tree guards against that, so a factor that it guards and does not use is left out.
    """
    suspects = (problem.terms.kinds == FACTOR) & (problem.terms.n_levels > MOST_LEVELS)
    lined_up: list[int] = []
    left_out: list[int] = []
    for term in np.flatnonzero(suspects).tolist():
        n_levels = _present(problem.values[term]).sum()
        if n_levels > (problem.settings.guard_above or np.inf) and not greedy.usage[0][term]:
            left_out.append(term)
        elif n_levels > MOST_LEVELS:
            lined_up.append(term)
    return tuple(lined_up), tuple(left_out)


def search(
    problem: SearchProblem, depth: int, known: Measured, team: Team, has_time: Callable[[], bool]
) -> tuple[Trees | None, bool]:
    """The best tree found that is as good as the `known` one, and whether the search finished."""
    n_terms, n_rows = problem.values.shape
    if known.root_loss == 0 or depth == 0 or n_terms == 0:
        return leaf(n_terms), True
    is_factor = problem.terms.kinds == FACTOR
    values = problem.values.copy() if is_factor.any() else problem.values
    for term in np.flatnonzero(is_factor):
        if term in problem.left_out:
            values[term] = 0
        else:
            values[term], is_factor[term] = _recoded(problem, values[term])
    order = sort_columns(values, np.full(n_terms, NUMBER, np.uint8), team)
    objective = objective_of(problem)
    threads = team.size if depth > 2 or values.size >= SHARED_CELLS else 1
    if depth > 2:
        threads = min(threads, max(MOST_COPIED_CELLS // (values.size * (depth - 2)), 1))
    limit = objective.limit(known.loss, known.n_leaves)
    codes, finished = search_tree(
        order, is_factor, objective, depth, limit, team, threads, has_time
    )
    if not len(codes):
        return None, finished

    def build(codes: Iterator[int], rows: IntArray) -> Trees:
        if (code := next(codes)) == NO_SPLIT:
            return leaf(n_terms)
        term, place = code >> TERM_SHIFT, code & (1 << SIDE_SHIFT) - 1
        ranks = ranks_by_row(order[term : term + 1])[0, rows].astype(np.int64)
        x, kind = problem.values[term, rows], problem.terms.kinds[term]
        if is_factor[term]:
            goes_left = place >> ranks & 1 == 1
        else:
            goes_left = np.where(np.isnan(x), code >> SIDE_SHIFT & 1 == 1, ranks <= place)
        branches = [build(codes, rows[goes_left]), build(codes, rows[~goes_left])]
        if not goes_left[np.nanargmin(x)]:  # A factor's first level goes left.
            goes_left, branches = ~goes_left, branches[::-1]
        return join(stump(term, kind, x, goes_left, n_terms), branches)

    return build(iter(codes.tolist()), np.arange(n_rows)), finished


def _present(x: FloatArray) -> BoolArray:
    return np.bincount(x[~np.isnan(x)].astype(np.intp)) > 0


def _recoded(problem: SearchProblem, x: FloatArray) -> tuple[FloatArray, bool]:
    """A factor's column for the kernel, and whether all its subsets are to be tried.

    If so, missing is one more level. If not, the levels are lined up by their responses.
    """
    is_present, known = _present(x), ~np.isnan(x)
    if is_present.sum() <= MOST_LEVELS:
        return np.where(known, x, len(is_present)), True
    levels = (is_present.cumsum() - 1)[x[known].astype(np.intp)]
    weights, y, labels = problem.weights[known], problem.targets.y, problem.targets.labels
    sizes = np.bincount(levels, weights)
    if labels is None:
        assert y is not None
        keys = np.bincount(levels, weights * y[known]) / sizes
    else:  # Along the first principal component of their class shares.
        n_classes = problem.settings.n_classes
        totals = np.bincount(levels * n_classes + labels[known], weights, len(sizes) * n_classes)
        shares = totals.reshape(-1, n_classes) / sizes[:, None]
        shares -= np.average(shares, axis=0, weights=sizes)
        keys = shares @ np.linalg.eigh(shares.T * sizes @ shares)[1][:, -1]
    places = np.full(len(x), np.nan)
    places[known] = keys.argsort(kind="stable").argsort()[levels]
    return places, False
