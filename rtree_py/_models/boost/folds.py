"""Fits that are judged on rows that they did not see."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._core.boost.boosted import Boosted, add_stages, join
from ..._core.boost.boosting import Boosting
from ..._core.boost.losses.loss import Loss
from ..._core.nodes.store import FloatArray
from ..common.folds import Codes
from ..common.running import run_batches, team_for, thread_count
from .options import BoostOptions
from .problem import Problem, Sample

# A fit stops once its best stage lies this many stages, and this share of them, behind it.
PATIENCE, PATIENT_SHARE = 20, 0.2


class Folds(NamedTuple):
    """Fold i holds out the rows of code i; those of code -1 are in every fit.

    With `validation` there is one fold, which holds out those rows and fits all the others.
    """

    problem: Problem
    codes: Codes
    seed: int
    validation: Sample | None = None
    start: FloatArray | None = None  # By default, each fit starts from its own best constant.
    heaviest: float | None = None  # No row that is held out weighs more than this.

    @property
    def n_folds(self) -> int:
        return max(int(self.codes.max()) + 1, 1)

    def held_out(self, fold: int) -> Sample:
        return self.validation or self.take_held_out(self.codes == fold)

    def take_held_out(self, rows: Any) -> Sample:
        values, observed = self.problem.sample.take(rows)
        if observed.weights is not None and self.heaviest is not None:
            observed = observed._replace(weights=np.minimum(observed.weights, self.heaviest))
        return Sample(values, observed)

    def fitted(self, fold: int) -> Sample:
        sample = self.problem.sample
        return sample if self.validation else sample.take(self.codes != fold)


class FoldFit(NamedTuple):
    boosted: Boosted
    losses: FloatArray  # The total on the rows held out, after 0 stages and after each.


class _Task(NamedTuple):
    options: BoostOptions
    fold: int
    fewest_stages: int
    threads: int


class Runner(NamedTuple):
    num_threads: int | None
    executor: Executor | None = None
    advance: Callable[[int], object] = id  # It is told of each fit that ends.

    def fit(
        self, folds: Folds, candidates: Sequence[BoostOptions], fewest_stages: int
    ) -> list[list[FoldFit]]:
        """Candidates by folds. Past `fewest_stages`, a fit goes on only while it improves."""
        n_folds, n_tasks = folds.n_folds, folds.n_folds * len(candidates)
        cells = folds.problem.sample.cells * candidates[0].num_trees
        threads = thread_count(self.num_threads, cells)
        # A lone fold has many rows, and the candidates take unequal times: its trees are shared.
        at_once = 1 if n_folds == 1 else min(threads, n_tasks)
        each = 1 if self.executor else threads // at_once
        tasks = [
            _Task(options, fold, fewest_stages, each)
            for options in candidates
            for fold in range(n_folds)
        ]
        batches = run_batches(
            _fit_batch, folds, tasks, threads=at_once, executor=self.executor, advance=self.advance
        )
        fits = [fit for batch in batches for fit in batch]
        return [fits[first : first + n_folds] for first in range(0, n_tasks, n_folds)]


def _fit_batch(folds: Folds, tasks: Sequence[_Task]) -> list[FoldFit]:
    return [_fit_fold(folds, *task) for task in tasks]


def _fit_fold(folds: Folds, options: BoostOptions, fold: int, fewest: int, threads: int) -> FoldFit:
    problem, fitted, held = folds.problem, folds.fitted(fold), folds.held_out(fold)
    with team_for(threads, fitted.cells) as team:
        table, plan = problem.table(fitted, options.max_bins, team), problem.plan(options)
        boosting = Boosting(table, problem.loss, plan, folds.seed + 1 + fold, team, folds.start)
        columns, on_held = held.columns, problem.loss.on(held.observed, boosting.start)
        parts, losses, wanted = [], on_held.row_losses().sum(keepdims=True), max(fewest, PATIENCE)
        while (more := min(wanted, options.num_trees) + 1 - len(losses)) > 0:
            boosting.grow(more)
            parts.append(boosting.take())
            losses = np.append(losses, add_stages(on_held, parts[-1].trees, columns, 1))
            wanted = int(losses.argmin() * (1 + PATIENT_SHARE)) + PATIENCE
    return FoldFit(join(parts), losses)


def total_losses(fits: Sequence[FoldFit]) -> FloatArray:
    """Over the folds, after 0 stages and after each. A fit that has stopped keeps its last loss."""
    stages = np.arange(max(len(fit.losses) for fit in fits))
    return np.asarray(np.sum([fit.losses.take(stages, mode="clip") for fit in fits], axis=0))


def interleave(fits: Sequence[FoldFit]) -> tuple[Boosted, FloatArray, Codes]:
    """The mean of the fits, as one list in which they take turns; the total held-out loss after
    each of its stages; and the fold that each stage is from."""
    lengths = [len(fit.boosted) for fit in fits]
    order = np.concatenate([np.arange(length) for length in lengths]).argsort(kind="stable")
    owners = np.repeat(np.arange(len(fits)), lengths)[order]
    losses = np.sum([fit.losses[(owners == i).cumsum()] for i, fit in enumerate(fits)], axis=0)
    n_outputs = fits[0].boosted.loss.n_outputs
    trees = (order[:, None] * n_outputs + np.arange(n_outputs)).ravel()
    return join([fit.boosted for fit in fits], trees).divided(len(fits)), losses, owners


class HeldOut(NamedTuple):
    """The rows that were held out, fold after fold, and their best scores: outputs by rows."""

    sample: Sample
    scores: FloatArray
    positions: Codes | None  # Among the training rows.
    losses: FloatArray  # Their total after each stage.
    sizes: list[int]  # Of the folds.

    def row_losses(self, loss: Loss, scores: FloatArray) -> FloatArray:
        """Fold by fold, since a row's partial likelihood depends on the rows beside it."""
        folds = (slice(*ends) for ends in pairwise(np.cumsum([0, *self.sizes])))
        observed = self.sample.observed
        return np.concatenate(
            [loss.at(observed.take(rows), scores[:, rows].copy()).row_losses() for rows in folds]
        )


def score_held_out(
    folds: Folds, fits: Sequence[Boosted], losses: FloatArray, n_stages: Sequence[int]
) -> HeldOut:
    parts = []
    for fold, (boosted, count) in enumerate(zip(fits, n_stages, strict=True)):
        held = folds.held_out(fold)
        parts.append(boosted.scores(held.columns, held.observed.offset, count, 1))
    if folds.validation:
        return HeldOut(folds.validation, parts[0], None, losses, [parts[0].shape[1]])
    positions = np.concatenate([np.flatnonzero(folds.codes == fold) for fold in range(len(parts))])
    sizes = [part.shape[1] for part in parts]
    return HeldOut(folds.take_held_out(positions), np.hstack(parts), positions, losses, sizes)
