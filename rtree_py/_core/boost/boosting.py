"""The boosting of one table, a few stages at a time."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.binning import MOST_BINS, bin_columns
from ..data.bins import move_cuts_between_bins
from ..data.columns import Columns
from ..data.presort import sort_columns
from ..data.sampling import Sampler
from ..grow.exact_splitter import ExactSplitter
from ..grow.grower import Splitter
from ..grow.histogram_splitter import HistogramSplitter
from ..grow.settings import ALONE, Settings, SortedTable, Targets, Terms
from ..nodes.store import FloatArray
from ..runtime.thread_team import Team
from .boosted import Boosted, join
from .booster import Booster
from .losses.loss import Loss
from .losses.observed import Observed
from .steps import Stepper

BIN_COST = 1.0  # Of a bin in one node, against a row at one depth.
HISTOGRAM_WEIGHT_RANGE = 2.0**20  # Of a histogram's 31 bits, this leaves the lightest row 11.
LEAST_BUSY = 0.8  # Threads that share one tree are about this efficient.
PROGRESS_STEPS = 100


class Plan(NamedTuple):
    settings: Settings
    shrinkage: float
    bag_fraction: float


class TrainingTable:
    """The rows that trees are grown on, binned or copied. Several plans can share it."""

    def __init__(
        self, columns: Columns, observed: Observed, terms: Terms, max_bins: int | None, team: Team
    ) -> None:
        self.observed, self.terms, self._team = observed, terms, team
        self.binned = None
        if max_bins is None or terms.max_levels > MOST_BINS or not columns.n_terms:
            self.values = columns.snapshot(team)
        else:
            self.binned = bin_columns(columns, terms, max_bins, team)

    @cached_property
    def values(self) -> FloatArray:
        assert self.binned is not None
        return self.binned.least_values()

    @cached_property
    def _sorted(self) -> SortedTable:
        order = sort_columns(self.values, self.terms.kinds, self._team)
        return SortedTable(self.values, self.terms, order)

    def splitter(self, settings: Settings, has_hessians: bool, team: Team) -> Splitter:
        n_rows, weights, n_leaves = len(self.observed.y), self.observed.weights, settings.max_leaves
        if self.binned is not None and n_leaves is not None:
            # A tree's histograms cost by the bin, even if most are empty; sorted rows do not.
            by_bins = BIN_COST * (2 * n_leaves - 3) * self.binned.n_bins.mean()
            is_precise = weights is None or weights.max() <= HISTOGRAM_WEIGHT_RANGE * weights.min()
            if is_precise and (settings.random_cuts or by_bins < n_rows * np.log2(n_leaves)):
                weighted = has_hessians or weights is not None
                return HistogramSplitter(self.binned, settings, weighted, team)
        everyone = Targets(included=np.ones(n_rows, np.bool_))
        return ExactSplitter(self._sorted, everyone, settings, team, room=n_rows)


class Boosting:
    """A fit in progress."""

    def __init__(
        self,
        table: TrainingTable,
        loss: Loss,
        plan: Plan,
        seed: int,
        team: Team,
        start: FloatArray | None = None,
    ) -> None:
        observed, n_terms = table.observed, len(table.terms.kinds)
        self.start = loss.best_constant(observed) if start is None else start
        self._loss, self._binned = loss, table.binned
        settings = plan.settings._replace(min_weight=loss.least_hessian * observed.typical_weight)
        on_rows, self._steppers = loss.on(observed, self.start), []
        for each in _tree_teams(loss.n_outputs, team):
            splitter = table.splitter(settings, loss.has_hessians, each)
            stepper = Stepper(splitter, settings, n_terms, on_rows, plan.shrinkage, each)
            self._steppers.append(stepper)
        sampler = None
        if plan.bag_fraction < 1:
            sampler = Sampler(len(observed.y), plan.bag_fraction, False, None, None)
        self._booster = Booster(self._steppers, on_rows, sampler, seed, team)

    def grow(self, n_stages: int, report: Callable[[int], object] = id) -> FloatArray:
        """Add stages, and give the total loss after each."""
        losses, step = [], n_stages if report is id else n_stages // PROGRESS_STEPS + 1
        for done in range(0, n_stages, step):
            losses.append(self._booster.advance(min(step, n_stages - done)))
            report(len(losses[-1]))
        return np.concatenate(losses)

    def take(self) -> Boosted:
        """The stages that were grown since the last call."""
        taken = (stepper.take() for stepper in self._steppers)
        parts = [Boosted(trees, self.start, self._loss, *by_node) for trees, *by_node in taken]
        order = None
        if len(parts) > 1:
            outputs = np.arange(sum(len(part.trees) for part in parts)) % self._loss.n_outputs
            order = (outputs % len(parts)).argsort(kind="stable").argsort()
        boosted = join(parts, order)
        if self._binned is not None:
            move_cuts_between_bins(boosted.trees, self._binned)
        return boosted


def _tree_teams(n_outputs: int, team: Team) -> list[Team]:
    """Who grows a stage's trees: the team together or, if none would be idle long, each alone."""
    size = min(team.size, n_outputs)
    busy_share = n_outputs / (math.ceil(n_outputs / size) * team.size)
    return [ALONE] * size if size > 1 and busy_share > LEAST_BUSY else [team]
