"""The boosting of one table, and the trees that it gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.binning import MOST_BINS, BinnedTable, bin_columns, rare_counts
from ..data.bins import move_cuts_between_bins
from ..data.columns import Columns
from ..data.presort import sort_columns
from ..data.sampling import Sampler
from ..grow.exact_splitter import ExactSplitter
from ..grow.grower import Splitter
from ..grow.histogram_splitter import HistogramSplitter
from ..grow.settings import ALONE, Settings, SortedTable, Targets, Terms
from ..nodes.store import FloatArray, IntArray, Trees, concatenate
from ..predict.predict import sum_leaves
from ..runtime.thread_team import Team
from .booster import Booster
from .distributions import Loss, Outcome, best_constant, first_scores
from .losses import staged_losses
from .steps import Stepper

BIN_COST = 1.0  # Of a bin in one node, against a row at one depth.
PROGRESS_STEPS = 100
STAGED_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class Boosted:
    """Each stage has a tree for each output, in turn."""

    trees: Trees
    start: FloatArray
    loss: Loss

    def stages(self, count: int) -> Trees:
        return self.trees.select(0, count * self.loss.n_outputs)

    def outputs(self, stages: Trees) -> IntArray:
        return np.arange(len(stages), dtype=np.int64) % self.loss.n_outputs

    def scores(
        self, columns: Columns, offset: FloatArray | None, n_stages: int, threads: int
    ) -> FloatArray:
        """Outputs by rows."""
        scores = first_scores(self.start, offset, columns.n_rows)
        if n_stages:
            trees = self.stages(n_stages)
            scores += sum_leaves(trees, columns, threads, outputs=self.outputs(trees))
        return scores

    def staged_loss(
        self, columns: Sequence[FloatArray], outcome: Outcome, threads: int
    ) -> FloatArray:
        """The total loss after each stage, from one walk of every row through every tree."""
        total = np.zeros(len(self.trees) // self.loss.n_outputs)
        outputs = np.arange(len(self.trees), dtype=np.int64)
        size = max(STAGED_CELLS // len(self.trees), 256)
        for first in range(0, len(outcome.y), size):
            rows = slice(first, first + size)
            y, weights, offset = outcome.take(rows)
            part = Columns([column[rows] for column in columns], len(y))
            steps = sum_leaves(self.trees, part, threads, outputs=outputs)
            start = first_scores(self.start, offset, len(y))
            total += staged_losses(self.loss, y, weights, start, steps)
        return total


class BoostPlan(NamedTuple):
    terms: Terms
    settings: Settings
    loss: Loss
    n_stages: int
    shrinkage: float
    bag_fraction: float
    max_bins: int | None


class BoostResult(NamedTuple):
    boosted: Boosted
    losses: FloatArray  # The total after each stage.
    gains: FloatArray  # Of each node.
    columns: BinnedTable | FloatArray  # The fit's own copy.


def _splitters(
    columns: BinnedTable | FloatArray, plan: BoostPlan, weighted: bool, team: Team
) -> Callable[[Team], Splitter]:
    """What makes a splitter for a team."""
    if isinstance(columns, BinnedTable):
        n_leaves = plan.settings.max_leaves or 1
        # A tree's histograms cost by the bin, even when most bins are empty; sorted rows do not.
        by_bins = (2 * n_leaves - 3) * columns.n_bins.mean()
        if BIN_COST * by_bins < len(columns.by_row) * np.log2(n_leaves):
            return partial(HistogramSplitter, columns, plan.settings, weighted)
        columns = np.take_along_axis(columns.low, columns.by_term.astype(np.intp), 1)
    table = SortedTable(columns, plan.terms, sort_columns(columns, plan.terms.kinds, team))
    everyone = Targets(included=np.ones(columns.shape[1], np.bool_))
    return partial(ExactSplitter, table, everyone, plan.settings, room=columns.shape[1])


def _tree_teams(n_outputs: int, team: Team) -> list[Team]:
    """Who grows a stage's trees: the team together or, if none would be idle long, each alone."""
    size = min(team.size, n_outputs)
    busy_share = n_outputs / (math.ceil(n_outputs / size) * team.size)
    return [ALONE] * size if size > 1 and busy_share > 0.8 else [team]


def _gathered(steppers: list[Stepper], plan: BoostPlan) -> tuple[Trees, FloatArray]:
    """The steppers' trees in the order of stages and outputs, and their nodes' gains."""
    parts = [stepper.builder.trees(len(plan.terms.kinds)) for stepper in steppers]
    gains = np.concatenate([stepper.node_gains() for stepper in steppers])
    if len(parts) == 1:
        return parts[0], gains
    owners = np.tile(np.arange(plan.loss.n_outputs) % len(steppers), plan.n_stages)
    trees, order = concatenate(parts), owners.argsort(kind="stable").argsort()
    return trees.take(order), gains[trees.nodes_of(order)]


def boost_table(
    columns: Columns,
    outcome: Outcome,
    plan: BoostPlan,
    seed: int,
    team: Team,
    report_stages: Callable[[int], object] = id,
) -> BoostResult:
    y, weights, offset = outcome
    kept: BinnedTable | FloatArray
    if plan.max_bins is None or plan.terms.max_levels > MOST_BINS or not columns.n_terms:
        kept = columns.snapshot(team)
    else:
        kept = bin_columns(columns, plan.terms, plan.max_bins, team)
        rare = rare_counts(kept, y, plan.loss.n_outputs)
        plan = plan._replace(settings=plan.settings._replace(rare_counts=rare))
    splitter_for = _splitters(kept, plan, plan.loss.curved or weights is not None, team)
    steppers = [
        Stepper(splitter_for(each), plan.settings, plan.shrinkage, each)
        for each in _tree_teams(plan.loss.n_outputs, team)
    ]
    start = best_constant(plan.loss, outcome)
    scores = first_scores(start, offset, len(y))
    sampler = None
    if plan.bag_fraction < 1:
        sampler = Sampler(len(y), plan.bag_fraction, False, None, None)
    booster = Booster(steppers, plan.loss, y, weights, scores, sampler, seed, team)
    losses, step = [], plan.n_stages // PROGRESS_STEPS + 1
    for done in range(0, plan.n_stages, step):
        losses.append(booster.advance(min(step, plan.n_stages - done)))
        report_stages(len(losses[-1]))
    trees, gains = _gathered(steppers, plan)
    if isinstance(kept, BinnedTable):
        move_cuts_between_bins(trees, kept)
    return BoostResult(Boosted(trees, start, plan.loss), np.concatenate(losses), gains, kept)
