"""Spending the time well: cheap improvements to the greedy tree first, and the full search last.

A search costs about a hundred times more for each level of depth. So before a deep one, passes
over the tree search only `reach` levels at a time, for a reach of 2, then 3, and so on. A pass
first replaces the lowest branches with the best ones. A second then also gives each higher node
a rival: the first split of its best shallow tree, with new branches grown and improved below it.
"""

from collections.abc import Callable
from itertools import product
from time import monotonic
from typing import NamedTuple

import numpy as np

from ..nodes.store import IntArray, Tree, Trees
from ..runtime.thread_team import Team
from .branches import branches_of, join, leaf, sends_left, top_of
from .exact import large_factors, search
from .problem import Measured, SearchProblem

FURTHEST_REACH = 6  # Only a tiny table gets further, and there the full search is as quick.
TINY_CELLS, TINY_DEPTH = 1000, 4  # Up to these, the passes would take longer than the full search.
DEEPEST_VISIT = 100  # The passes recurse, and a greedy tree may be thousands deep.
LEAST_SHARE = 0.03  # Seconds. Shared any finer, the time would be gone before a search began.
# Once outliers are split off, what is left can be lost in the rounding of the whole table's loss.
FAINT = 1e-6


class Found(NamedTuple):
    tree: Tree
    finished: bool
    # The factors whose subsets were not all tried.
    lined_up: tuple[int, ...]
    left_out: tuple[int, ...]


class Improver:
    """Its methods take the tree of some `rows`, the `depth` left to them, and when to stop."""

    def __init__(
        self, problem: SearchProblem, team: Team, deadline: float, tick: Callable[[], object]
    ) -> None:
        self.problem, self.team, self.deadline, self.tick = problem, team, deadline, tick
        self.max_depth = problem.settings.max_depth or 0
        self.reach, self.with_rivals = 2, False
        started = monotonic()
        self.greedy = problem.greedy_tree(self.max_depth, team)
        self.seconds_per_row = (monotonic() - started) / len(problem.weights)

    def has_time(self, until: float, n_rows: int = 0) -> bool:
        """Sorting and growing cannot stop halfway, so they do not start on rows too many for it."""
        self.tick()
        return monotonic() < min(until, self.deadline - n_rows * self.seconds_per_row)

    def solve(self, tree: Trees, rows: IntArray, depth: int, until: float) -> tuple[Measured, bool]:
        part = self.problem.take(rows)
        known = part.measure(tree)
        found, finished = search(part, depth, known, self.team, lambda: self.has_time(until))
        return known if found is None else part.better(part.measure(found), known), finished

    def improve(self, tree: Trees, rows: IntArray, depth: int, until: float) -> Trees:
        if not self.has_time(until, len(rows)) or self.max_depth - depth > DEEPEST_VISIT:
            return tree
        if depth <= self.reach or len(tree.nodes) <= 2 * self.reach + 1:
            tree = self.solve(tree, rows, min(depth, self.reach), until)[0].tree
        if depth <= self.reach or len(tree.nodes) == 1:
            return tree
        if not self.with_rivals:
            return self.improve_branches(tree, rows, depth, until)
        # The branches, the shallow search and the rival's branches each get a third of the time.
        tree = self.improve_branches(tree, rows, depth, _share(until, 1 / 3))
        if not self.has_time(until, len(rows)):
            return tree
        shallow = self.solve(leaf(tree.n_terms), rows, self.reach, _share(until, 1 / 2))[0]
        if shallow.n_leaves == 1 or not self.has_time(until, len(rows)):
            return tree
        top = top_of(shallow.tree)
        sides = [self.problem.take(side) for side in self.sides(top, rows)]
        rival = join(top, [side.greedy_tree(depth - 1, self.team) for side in sides])
        del sides
        rival = self.improve_branches(rival, rows, depth, until)
        part = self.problem.take(rows)
        return part.better(part.better(part.measure(tree), part.measure(rival)), shallow).tree

    def improve_branches(self, tree: Trees, rows: IntArray, depth: int, until: float) -> Trees:
        top = top_of(tree)
        (left, right), (left_rows, right_rows) = branches_of(tree), self.sides(top, rows)
        left = self.improve(left, left_rows, depth - 1, _share(until, len(left_rows) / len(rows)))
        return join(top, [left, self.improve(right, right_rows, depth - 1, until)])

    def sides(self, top: Trees, rows: IntArray) -> list[IntArray]:
        goes_left = sends_left(top, self.problem.values[top.nodes["term"][0], rows])
        return [rows[goes_left], rows[~goes_left]]


def _share(until: float, share: float) -> float:
    now = monotonic()
    return min(now + max(share * (until - now), LEAST_SHARE), until)


def best_tree(
    problem: SearchProblem, deadline: float, team: Team, tick: Callable[[], object]
) -> Found:
    """The best tree that is found by the `deadline`, on the monotonic clock."""
    improver = Improver(problem, team, deadline, tick)
    tree, rows, depth = improver.greedy, np.arange(len(problem.weights)), improver.max_depth
    lined_up, left_out = large_factors(problem, tree) if depth else ((), ())
    improver.problem = problem._replace(left_out=left_out)
    if problem.values.size > TINY_CELLS or depth > TINY_DEPTH:
        reaches = range(2, min(depth, FURTHEST_REACH + 1))
        for improver.reach, improver.with_rivals in product(reaches, (False, True)):
            tree = improver.improve(tree, rows, depth, deadline)
    if not improver.has_time(deadline, len(rows)):
        return Found(problem.describe(tree), False, lined_up, left_out)
    best, finished = improver.solve(tree, rows, depth, deadline)
    if best.n_leaves == 1 or not (lined_up or 0 < best.loss < FAINT * best.root_loss):
        return Found(best.tree, finished, lined_up, left_out)
    # On its own rows, a branch is searched on their scale, and with their order of the levels.
    improver.reach = depth
    tree = improver.improve_branches(best.tree, rows, depth, deadline)
    finished &= improver.has_time(deadline)
    return Found(problem.describe(tree), finished, lined_up, left_out)
