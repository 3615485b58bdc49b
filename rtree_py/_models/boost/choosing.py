"""Boosting that sets itself.

A few shapes of tree race on the folds, with long steps. The winner is fitted to each fold again,
with shorter steps, and the model is the mean of those fits.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.boost.boosted import Boosted
from ..._core.boost.losses.observed import first_scores
from ..._core.grow.settings import rising_order
from ..._core.nodes.store import FloatArray
from ..common.folds import Codes, assign_folds
from .folds import Folds, HeldOut, Runner, interleave, score_held_out, total_losses
from .options import BoostOptions
from .problem import Problem


class Shape(NamedTuple):
    interaction_depth: int
    term_share: float
    random_cuts: bool


class Recipe(NamedTuple):
    n_parts: int  # That the rows are dealt into.
    n_folds: int  # The parts that are held out in turn.
    max_bins: int
    shapes: tuple[Shape, ...]


# Large trees suit sharp interactions, small ones noisy tables, and random cuts smooth effects that
# few rows show.
SHORT_SHAPES = Shape(19, 0.6, False), Shape(15, 0.4, True), Shape(3, 0.35, False)
# For tables below each number of rows. A short one needs most of its rows in every fit, and its
# time goes on its bins, so it has fewer. A long one needs few rows to judge by.
RECIPES = {
    1_000: Recipe(10, 10, 63, SHORT_SHAPES),
    8_000: Recipe(6, 6, 127, SHORT_SHAPES),
    100_000: Recipe(10, 2, 255, (Shape(31, 0.5, False), Shape(5, 0.4, False))),
    np.inf: Recipe(10, 1, 255, (Shape(63, 0.5, False), Shape(7, 0.4, False))),
}
# With more terms times classes than this, a short table saves time by fewer folds and bins.
WIDE, WIDE_FOLDS, WIDE_BINS = 500, 4, 12
# Even a long table holds out every row in turn if a tenth would be a poor judge: if its rows come
# in groups, or few of them have an event or an unusual response.
WHOLE_FOLDS, FEW_EVENTS = 6, 1_000
# Leaves of few rows under a penalty did better on real tables than larger leaves without one.
BAG_FRACTION, MIN_BUCKET, L2_ROWS = 0.8, 2, 4
RACE_SHRINKAGE, RACE_STAGES = 0.35, 80
RACE_ROWS = 1_200  # The race skips the folds that it does not need to hold out so many.
# Shorter steps than the winner needs to take this many gain little.
AIMED_STAGES, LEAST_SHRINKAGE, MOST_STAGES = 250, 0.02, 700
# Each fold goes at least this far past the race's best, as its own curve may dip early by chance.
OVERSHOOT = 1.2
# So that a handful of rows cannot decide, none judges with over 10 times the fifth largest weight.
HEAVY_RANK, HEAVY_RATIO = 5, 10
# Over the constant, a model must gain t standard errors on n rows. As in the BIC, t^2 grows with
# log(n), from t = 1.5 for 20 rows up to 2, which about one table of pure noise in twenty passes.
EVIDENCE, MOST_EVIDENCE = 0.75, 4


class Chosen(NamedTuple):
    boosted: Boosted
    options: BoostOptions
    held_out: HeldOut


def _recipe(problem: Problem) -> Recipe:
    n_rows = len(problem.sample.observed.y)
    recipe = next(recipe for limit, recipe in RECIPES.items() if n_rows < limit)
    if len(problem.terms.kinds) * problem.loss.n_outputs > WIDE and recipe.n_folds > WIDE_FOLDS:
        max_bins = min(recipe.max_bins, WIDE_BINS + n_rows // 20)
        return Recipe(WIDE_FOLDS, WIDE_FOLDS, max_bins, recipe.shapes)
    return recipe


def default_folds(problem: Problem, groups: Codes | None, random: np.random.Generator) -> Codes:
    """Each row's fold, or -1 if it is never held out."""
    observed, (n_parts, n_folds, *_) = problem.sample.observed, _recipe(problem)
    y, events = observed.y, observed.status
    if events is None:
        events = y != np.partition(y, len(y) // 2)[len(y) // 2]
    if groups is not None or (n_folds < n_parts and np.count_nonzero(events) < FEW_EVENTS):
        return even_folds(y, groups, max(n_folds, WHOLE_FOLDS), random)
    parts = even_folds(y, None, n_parts, random)
    return np.where(parts < n_folds, parts, -1)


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
    recipe, has_bins = _recipe(problem), written.get("max_bins", True) is not None
    dispersion = problem.loss.on(observed, problem.loss.best_constant(observed)).dispersion()
    shared = BoostOptions(
        bag_fraction=BAG_FRACTION,
        min_bucket=MIN_BUCKET,
        l2=float(f"{L2_ROWS * dispersion:.2g}") * observed.typical_weight * problem.weight_unit,
        max_bins=recipe.max_bins,
    )
    shapes = [
        replace(
            shared,
            interaction_depth=shape.interaction_depth,
            mtry=max(round(shape.term_share * n_terms), 2) if n_terms > 2 else None,
            random_cuts=shape.random_cuts and has_bins,
        )
        for shape in recipe.shapes
    ]
    return list(dict.fromkeys(replace(shape, **written) for shape in shapes))


def race_folds(folds: Folds) -> Folds:
    """An even number of the first folds, so that two threads end together."""
    n_held = np.bincount(folds.codes + 1)[1:].cumsum()
    count = 2 * (int(np.searchsorted(n_held, RACE_ROWS)) // 2 + 1)
    return folds._replace(codes=np.where(folds.codes < count, folds.codes, -1))


def choose(
    folds: Folds, shapes: list[BoostOptions], shrinkage: float | None, run: Runner
) -> Chosen:
    problem = folds.problem
    # From its own start, a fold that lacks a class would drag that class's mean score far down.
    folds = folds._replace(start=problem.loss.best_constant(problem.sample.observed))
    if (weights := problem.sample.observed.weights) is not None:
        folds = folds._replace(heaviest=HEAVY_RATIO * np.sort(weights)[-HEAVY_RANK:][0])
    racers = [replace(each, shrinkage=RACE_SHRINKAGE, num_trees=RACE_STAGES) for each in shapes]
    curves = [total_losses(fits)[1:] for fits in run.fit(race_folds(folds), racers, 0)]
    winner = int(np.argmin([curve.min() for curve in curves]))
    distance = RACE_SHRINKAGE * (int(curves[winner].argmin()) + 1)  # Stages times their shrinkage.
    if shrinkage is None:
        shrinkage, most = float(f"{max(distance / AIMED_STAGES, LEAST_SHRINKAGE):.2g}"), MOST_STAGES
    else:  # Very short steps need more of them.
        most = int(np.clip(4 * distance / shrinkage, MOST_STAGES, 20 * MOST_STAGES))
    options = replace(shapes[winner], shrinkage=shrinkage, num_trees=most)
    (fits,) = run.fit(folds, [options], int(min(OVERSHOOT * distance / shrinkage, most)))
    boosted, losses, owners = interleave(fits)
    counts = np.bincount(owners[: losses.argmin() + 1], minlength=len(fits)).tolist()
    held_out = score_held_out(folds, [fit.boosted for fit in fits], losses, counts)
    return Chosen(boosted, replace(options, num_trees=len(boosted)), held_out)


def whole_folds(folds: Folds) -> Folds:
    random = np.random.default_rng(folds.seed)
    return folds._replace(
        codes=even_folds(folds.problem.sample.observed.y, None, WHOLE_FOLDS, random)
    )


def or_constant(chosen: Chosen, problem: Problem, groups: Codes | None) -> Chosen:
    """The best of many stages gains a little by chance. If that is all, give the constant."""
    held, start, loss = chosen.held_out, chosen.boosted.start, problem.loss
    observed = held.sample.observed
    constant = held.row_losses(loss, first_scores(start, observed.offset, len(observed.y)))
    gains = constant - held.row_losses(loss, held.scores)
    if groups is not None and held.positions is not None:
        gains = np.asarray(np.bincount(groups[held.positions], gains), np.float64)
    gains /= np.abs(gains).max() or 1  # Or their squares could overflow.
    # Rows that are both fitted and held out count twice in a chance gain.
    overlap = 0 if held.positions is None else len(held.positions) / len(problem.sample.observed.y)
    t_squared = min(EVIDENCE * np.log(len(gains)), MOST_EVIDENCE) * (1 + overlap) / 2
    if gains.mean() > gains.std() * np.sqrt(t_squared / len(gains)):
        return chosen
    n_terms, weight = len(problem.terms.kinds), problem.sample.observed.total_weight
    boosted = Boosted.constant(start, loss, n_terms, weight)
    scores = boosted.scores(held.sample.columns, observed.offset, 0, 1)
    held = held._replace(scores=scores, losses=constant.sum(keepdims=True))
    return Chosen(boosted, replace(chosen.options, num_trees=1), held)
