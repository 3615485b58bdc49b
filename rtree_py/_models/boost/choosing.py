"""Boosting that sets itself.

A few shapes of tree race on the folds, with long steps. The winner is fitted to each fold again,
with shorter steps, and the model is the mean of those fits.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.boost.boosted import Boosted
from ..._core.grow.settings import rising_order
from ..._core.nodes.store import FloatArray
from ..common.folds import Codes, assign_folds
from .folds import Folds, HeldOut, Runner, interleave, score_held_out, total_losses
from .options import BoostOptions
from .problem import Problem

FOLDS = 5
# From so many rows, only two tenths are held out in turn, and then only one: enough to judge by.
LONG_TABLE, VERY_LONG_TABLE = 8_000, 100_000
# Interaction depths, and whether cuts are random. Large trees suit sharp interactions, small ones
# noisy tables, and random cuts smooth effects that few rows show.
SHORT_SHAPES, LONG_SHAPES = [(19, False), (15, True), (3, False)], [(31, False), (5, False)]
# Leaves of few rows under a penalty did better on real tables than larger leaves without one.
BAG_FRACTION, MIN_BUCKET, TERM_SHARE, L2_ROWS = 0.8, 2, 0.5, 4
SHORT_BINS = 63  # A short table's time goes on its bins, and more were no better.
RACE_SHRINKAGE, RACE_STAGES = 0.25, 150
# Shorter steps than the winner needs to take this many gain little.
AIMED_STAGES, LEAST_SHRINKAGE, MOST_STAGES = 300, 0.02, 1000
# Each fold goes at least this far past the race's best, as its own curve may dip early by chance.
OVERSHOOT = 1.2
EVIDENCE = 1.5  # In standard errors, the held-out gain that a model needs over the constant.


class Chosen(NamedTuple):
    boosted: Boosted
    options: BoostOptions
    losses: FloatArray  # The total on the rows held out, after each stage.
    held_out: HeldOut


def default_folds(y: FloatArray, groups: Codes | None, random: np.random.Generator) -> Codes:
    """Each row's fold, or -1 if it is never held out."""
    if len(y) < LONG_TABLE or groups is not None:
        return even_folds(y, groups, FOLDS, random)
    tenths = even_folds(y, None, 10, random)
    return np.where(tenths < (2 if len(y) < VERY_LONG_TABLE else 1), tenths, -1)


def even_folds(
    y: FloatArray, groups: Codes | None, most: int, random: np.random.Generator
) -> Codes:
    """Of whole groups or, without any, with about the same responses in each."""
    n_units = len(y) if groups is None else int(groups.max()) + 1
    if n_units < 2:
        unit = "row" if groups is None else "group"
        raise ValueError(f"there is only one {unit}, so none can be held out; give num_trees")
    if groups is not None:
        return assign_folds("cv_folds", min(most, n_units), len(y), None, groups, random)
    shuffled, codes = random.permutation(len(y)), np.empty(len(y), np.intp)
    turns = random.permutation(min(most, n_units))
    codes[shuffled[rising_order(y[shuffled])]] = turns[np.arange(len(y)) % len(turns)]
    return codes


def candidates(problem: Problem, written: Mapping[str, Any]) -> list[BoostOptions]:
    observed, n_terms = problem.sample.observed, len(problem.terms.kinds)
    is_short, has_bins = len(observed.y) < LONG_TABLE, written.get("max_bins", True) is not None
    shared = BoostOptions(
        bag_fraction=BAG_FRACTION,
        min_bucket=MIN_BUCKET,
        mtry=round(TERM_SHARE * n_terms) if n_terms > 2 else None,
        l2=L2_ROWS * observed.typical_weight * problem.weight_unit,
        max_bins=SHORT_BINS if is_short else BoostOptions.max_bins,
    )
    shapes = [
        replace(shared, interaction_depth=depth, random_cuts=is_random and has_bins)
        for depth, is_random in (SHORT_SHAPES if is_short else LONG_SHAPES)
    ]
    return list(dict.fromkeys(replace(shape, **written) for shape in shapes))


def choose(
    folds: Folds, shapes: list[BoostOptions], shrinkage: float | None, run: Runner
) -> Chosen:
    problem = folds.problem
    # From its own start, a fold that lacks a class would drag that class's mean score far down.
    folds = folds._replace(start=problem.loss.best_constant(problem.sample.observed))
    racers = [replace(each, shrinkage=RACE_SHRINKAGE, num_trees=RACE_STAGES) for each in shapes]
    curves = [total_losses(fits) for fits in run.fit(folds, racers, 0)]
    winner = int(np.argmin([curve.min() for curve in curves]))
    distance = RACE_SHRINKAGE * int(curves[winner].argmin())  # Stages times their shrinkage.
    if shrinkage is None:
        shrinkage, most = float(f"{max(distance / AIMED_STAGES, LEAST_SHRINKAGE):.2g}"), MOST_STAGES
    else:  # Very short steps need more of them.
        most = int(np.clip(4 * distance / shrinkage, MOST_STAGES, 20 * MOST_STAGES))
    options = replace(shapes[winner], shrinkage=shrinkage, num_trees=most)
    (fits,) = run.fit(folds, [options], int(min(OVERSHOOT * distance / shrinkage, most)))
    boosted, losses, owners = interleave(fits)
    counts = np.bincount(owners[: losses.argmin() + 1], minlength=len(fits)).tolist()
    held_out = score_held_out(folds, [fit.boosted for fit in fits], counts)
    return Chosen(boosted, replace(options, num_trees=len(boosted)), losses, held_out)


def or_constant(chosen: Chosen, problem: Problem, groups: Codes | None) -> Chosen:
    """The best of many stages gains a little by chance. If that is all, give the constant."""
    held, start, loss = chosen.held_out, chosen.boosted.start, problem.loss
    observed = held.sample.observed
    constant = loss.on(observed, start).row_losses()
    gains = constant - loss.at(observed, held.scores).row_losses()
    if groups is not None and held.positions is not None:
        gains = np.asarray(np.bincount(groups[held.positions], gains), np.float64)
    gains /= np.abs(gains).max() or 1  # Or their squares could overflow.
    if gains.mean() > EVIDENCE * gains.std() / np.sqrt(len(gains)):
        return chosen
    n_terms, weight = len(problem.terms.kinds), problem.sample.observed.total_weight
    boosted = Boosted.constant(start, loss, n_terms, weight)
    held = held._replace(scores=boosted.scores(held.sample.columns, observed.offset, 0, 1))
    return Chosen(boosted, replace(chosen.options, num_trees=1), constant.sum(keepdims=True), held)
