"""Searching for a tree where a `TreePlan` would grow one, for the fit and for its folds."""

from collections.abc import Callable
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from ..._core.grow.settings import ALONE, SortedTable
from ..._core.nodes.store import BoolArray, FloatArray, Tree
from ..._core.optimal.anytime import Found, best_tree
from ..._core.optimal.problem import SearchProblem
from ..._core.runtime.thread_team import Team
from ..common.training import product, weight_unit
from ..responses.classes import Classes
from ..tree.plan import TreePlan
from .search import Search

LARGEST_K = 1e250  # More than any loss, and finite when multiplied by any number of leaves.


class OptimalPlan(NamedTuple):
    greedy: TreePlan
    search: Search

    def grow(self, table: SortedTable, counts: FloatArray | None, included: BoolArray) -> Tree:
        """A fold's tree, which has the whole time limit to itself."""
        return self.find(table, counts, included, monotonic()).tree

    def find(
        self,
        table: SortedTable,
        counts: FloatArray | None,
        included: BoolArray | None,
        started: float,
        team: Team = ALONE,
        tick: Callable[[], object] = monotonic,
    ) -> Found:
        plan, problem = self.greedy, self._problem(table, counts)
        if included is not None:
            problem = problem.take(np.flatnonzero(included))
        found = best_tree(problem, started + (self.search.time_limit or inf), team, tick)
        tree = plan.response.finish(
            found.tree, plan.unit, lambda: plan.route(found.tree, table, counts, included)
        )
        return found._replace(tree=tree)

    def _problem(self, table: SortedTable, counts: FloatArray | None) -> SearchProblem:
        plan, values, terms = self.greedy, table.values, table.terms
        weights = np.ones(values.shape[1]) if plan.weights is None else plan.weights / plan.unit
        costs, k = None, self.search.k / float(plan.unit)
        if isinstance(plan.response, Classes):
            costs = plan.response.costs
            if costs is None:
                costs = 1 - np.eye(plan.response.n_classes)
            # What a row costs under every label is the same for all trees.
            costs = costs - costs.min(axis=1, keepdims=True)
            unit = float(weight_unit(np.array([costs.max() or 1])))
            costs, k = costs / unit, k / unit
        targets = plan.targets._replace(
            weights=product(plan.targets.weights, counts), counts=counts
        )
        weights = weights if counts is None else weights * counts
        return SearchProblem(
            values, terms, targets, plan.settings, weights, costs, min(k, LARGEST_K)
        )
