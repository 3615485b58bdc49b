"""Binned tables, losses, and the boosting of one table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .binned_feed import BinnedFeed
from .bins import fill_bins, move_cuts_between_bins
from .booster import Booster
from .columns import Columns
from .grow import Feed
from .growing import ALONE, Response, Settings, SortedTable, Terms, rising_order
from .losses import staged_losses
from .predict import sum_leaves
from .ranks import sort_columns
from .sampling import Sampler
from .sorted_feed import SortedFeed
from .steps import Stepper
from .store import FACTOR, FloatArray, IntArray, Trees, concatenate
from .team import Team

DISTRIBUTIONS = ("gaussian", "laplace", "quantile", "poisson", "bernoulli", "multinomial")
NARROW_BINS, MOST_BINS = 255, 65_535
# The share that a class without rows starts from, and the like for counts that are all 0.
RAREST = 1e-12
BIN_COST = 1.0  # Of a bin in one node, against a row at one depth.
FEW_LEVELS, MOST_RARE = 16, 30
PROGRESS_STEPS = 100
STAGED_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class BinnedTable:
    """Each value's bin, and each bin's least and greatest value. Missing is a term's last bin.

    It reads as a sequence of columns in which each value is its bin's least. No cut falls inside
    a bin, so these predict as the true values do.
    """

    terms: Terms
    by_term: NDArray[Any]
    by_row: NDArray[Any]
    n_bins: NDArray[np.int32]
    low: FloatArray
    high: FloatArray

    def __len__(self) -> int:
        return len(self.by_term)

    def __getitem__(self, term: int) -> FloatArray:
        column: FloatArray = self.low[term].take(self.by_term[term])
        return column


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


class Loss(NamedTuple):
    distribution: str
    alpha: float  # The quantile that a leaf steps to.
    n_outputs: int

    @property
    def kind(self) -> int:
        return DISTRIBUTIONS.index(self.distribution)

    @property
    def curved(self) -> bool:
        return self.distribution in ("poisson", "bernoulli", "multinomial")

    def inverse_link(self, scores: FloatArray) -> FloatArray:
        """From outputs by rows, to values or to rows by classes."""
        values: FloatArray = scores[0]
        if self.distribution == "poisson":
            values = np.exp(np.minimum(values, 700))
        elif self.distribution == "bernoulli":
            values = 1 / (1 + np.exp(np.minimum(-values, 700)))
        elif self.distribution == "multinomial":
            odds, largest = np.empty_like(scores), scores.max(axis=0)
            for part in _in_turn(scores):
                np.exp(scores[part] - largest, out=odds[part])
            odds /= odds.sum(axis=0)
            values = odds.T
        return values


class Outcome(NamedTuple):
    y: FloatArray
    weights: FloatArray | None
    offset: FloatArray | None

    def take(self, rows: Any) -> "Outcome":
        weights, offset = (None if each is None else each[rows] for each in self[1:])
        return Outcome(self.y[rows], weights, offset)

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())


def best_constant(loss: Loss, outcome: Outcome) -> FloatArray:
    """The score for each output that has the least loss, beside the offset."""
    y, weights, offset = outcome
    if loss.distribution == "multinomial":
        totals = np.bincount(y.astype(np.intp), weights, loss.n_outputs)
        return np.asarray(np.log(np.maximum(totals / totals.sum(), RAREST)))
    residuals = y if offset is None or loss.curved else y - offset
    if loss.distribution in ("laplace", "quantile"):
        order = rising_order(residuals)
        ends = np.arange(1.0, len(y) + 1) if weights is None else weights[order].cumsum()
        return residuals[order[[np.searchsorted(ends, loss.alpha * ends[-1] * (1 - 1e-12))]]]
    mean = residuals[0] + np.average(residuals - residuals[0], weights=weights)
    if loss.distribution == "gaussian":
        return np.array([mean])
    offset = np.zeros(1) if offset is None else offset
    weights = weights if len(offset) > 1 else None
    if loss.distribution == "poisson":
        expected = np.average(np.exp(offset - offset.max()), weights=weights)
        return np.array([np.log((mean or RAREST) / expected) - offset.max()])
    mean = np.clip(mean, RAREST, 1 - RAREST)
    low, high = np.log(mean / (1 - mean)) - np.array([offset.max(), offset.min()])
    while low < (middle := (low + high) / 2) < high and high - low > 1e-13:
        too_high = np.average(loss.inverse_link(offset[None] + middle), weights=weights) > mean
        low, high = (low, middle) if too_high else (middle, high)
    return np.array([middle])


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


def first_scores(start: FloatArray, offset: FloatArray | None, n_rows: int) -> FloatArray:
    scores = np.empty((len(start), n_rows))
    for part in _in_turn(scores):
        scores[part] = start[part, None] if offset is None else start[part, None] + offset
    return scores


def _in_turn(scores: FloatArray) -> list[slice]:
    """The outputs, in parts small enough to let Ctrl-C in between them."""
    step = STAGED_CELLS // max(scores.shape[1], 1) + 1
    return [slice(first, first + step) for first in range(0, len(scores), step)]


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


def _rare_counts(table: BinnedTable, y: FloatArray, loss: Loss) -> FloatArray:
    """For each factor, how many rows a level needs before its mean says as much as its noise.

    That is the variance within levels over the variance between them, from a one-way analysis.
    """
    counts = np.zeros(len(table))
    for term in np.flatnonzero((table.terms.kinds == FACTOR) & (table.n_bins > FEW_LEVELS)):
        level = table.by_term[term].astype(np.intp)
        sizes, n_rows = np.bincount(level), len(y)
        if loss.n_outputs == 1:
            centred = y - y.mean()
            total = (centred**2).sum()
            between = (np.bincount(level, centred) ** 2 / np.maximum(sizes, 1)).sum()
        else:  # Summed over the classes' indicators.
            cells, filled = np.unique(
                level * loss.n_outputs + y.astype(np.intp), return_counts=True
            )
            overall = (np.bincount(y.astype(np.intp)) ** 2.0).sum() / n_rows
            total = n_rows - overall
            between = (filled**2.0 / sizes[cells // loss.n_outputs]).sum() - overall
        n_levels = np.count_nonzero(sizes)
        noise = max(total - between, 0) / (n_rows - n_levels) if n_rows > n_levels else np.inf
        signal = (between - (n_levels - 1) * noise) / n_rows
        counts[term] = noise / signal if noise < MOST_RARE * signal else MOST_RARE
    return counts


def _feeds(
    columns: BinnedTable | FloatArray, plan: BoostPlan, weighted: bool, team: Team
) -> Callable[[Team], Feed]:
    """What makes a feed for a team."""
    if isinstance(columns, BinnedTable):
        n_leaves = plan.settings.max_leaves or 1
        # A tree's histograms cost by the bin, even when most bins are empty; sorted rows do not.
        by_bins = (2 * n_leaves - 3) * columns.n_bins.mean()
        if BIN_COST * by_bins < len(columns.by_row) * np.log2(n_leaves):
            return partial(BinnedFeed, columns, plan.settings, weighted)
        columns = np.take_along_axis(columns.low, columns.by_term.astype(np.intp), 1)
    table = SortedTable(columns, plan.terms, sort_columns(columns, plan.terms.kinds, team))
    everyone = Response(included=np.ones(columns.shape[1], np.bool_))
    return partial(SortedFeed, table, everyone, plan.settings, room=columns.shape[1])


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
        rare_counts = _rare_counts(kept, y, plan.loss)
        plan = plan._replace(settings=plan.settings._replace(rare_counts=rare_counts))
    feed_for = _feeds(kept, plan, plan.loss.curved or weights is not None, team)
    steppers = [
        Stepper(feed_for(each), plan.settings, plan.shrinkage, each)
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
