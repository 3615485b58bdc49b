"""Fitting boosted trees."""

from collections.abc import Mapping, Sequence, Sized
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.boost.boosting import BoostPlan, boost_table
from ..._core.boost.distributions import DISTRIBUTIONS, Loss, Outcome
from ..._core.data.binning import MOST_BINS
from ..._core.data.columns import Columns
from ..._core.grow.settings import ALONE, Settings
from ..._core.nodes.store import FloatArray
from ..._frame import Frame, Schema, build_frame, caller_scope
from ..common.arguments import (
    Seed,
    describe_call,
    generator,
    number,
    one_of,
    optional_whole_number,
    whole_number,
)
from ..common.folds import Codes, assign_folds
from ..common.model import sum_by_term
from ..common.running import CELLS_PER_THREAD, progress_bar, run_batches, team_for, thread_count
from ..common.training import (
    cells_of,
    empty_classes_hint,
    refuse_pass,
    refuse_unsquarable,
    terms_of,
    weight_unit,
)
from .result import BoostFit, BoostOptions, BoostRecord, check_response

# A child needs this much curvature, in rows of mean weight; so separable classes stay finite.
LEAST_CURVATURE = 1e-3


def boost(
    formula: str,
    data: Any,
    *,
    distribution: str | None = None,
    num_trees: int = 100,
    interaction_depth: int = 1,
    shrinkage: float = 0.1,
    bag_fraction: float = 1.0,
    min_bucket: int = 10,
    alpha: float | None = None,
    monotone: Mapping[str, int] | None = None,
    max_bins: int | None = 255,
    cv_folds: int | None = None,
    rand: Any = None,
    groups: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    seed: Seed = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> BoostFit:
    """Fit a sum of small trees, each to what the earlier ones left, as R's ``gbm`` does.

    Parameters
    ----------
    formula, data, weights, subset
        As in :func:`tree`. An ``offset()`` is added on the link's scale, in predictions too.
    distribution : {"gaussian", "laplace", "quantile", "poisson", "bernoulli", "multinomial"}
        By default gaussian for numbers, and bernoulli or multinomial for classes. "bernoulli"
        also takes a response of 0 and 1.
    num_trees : int
        The number of steps. A multinomial step grows a tree for each class.
    interaction_depth : int
        The splits in each tree, which grows best first.
    shrinkage : float
        The part of each tree that is added.
    bag_fraction : float
        The share of the rows that each tree is grown on, drawn without replacement.
    min_bucket : int
        The fewest rows in a leaf.
    alpha : float, optional
        The quantile, for ``distribution="quantile"``; by default the median.
    monotone : dict, optional
        1 for each term that the fit may only rise with, and -1 for one that it may only fall with.
    max_bins : int or None
        Cut each term only between this many bins of about equal size. None searches exactly.
    cv_folds : int, optional
        Cross-validate the number of trees; `predict` then uses the best.
    rand, groups : column name, array or Series, optional
        As in :func:`cv_tree`.
    na_action : {"keep", "omit", "fail"}
    seed : int or numpy.random.Generator, optional
        For the folds and the bags.
    num_threads : int, optional
        It does not change the model.
    executor : concurrent.futures.Executor, optional
        Where to fit the folds, in place of local threads.
    progress : bool, optional

    Returns
    -------
    BoostFit

    Examples
    --------
    >>> import rtree_py as rt
    >>> boosted = rt.boost("medv ~ .", rt.datasets.load("boston"), interaction_depth=4)
    >>> boosted.importance().index[:2].sort_values().tolist()
    ['lstat', 'rm']
    """
    call = describe_call("boost", formula, locals(), boost.__kwdefaults__)
    refuse_pass(na_action)
    options = BoostOptions(
        whole_number("num_trees", num_trees),
        whole_number("interaction_depth", interaction_depth, 1, 2**20),
        number("shrinkage", shrinkage, 0, 1, above=True),
        number("bag_fraction", bag_fraction, 0, 1, above=True),
        whole_number("min_bucket", min_bucket),
        optional_whole_number("max_bins", max_bins, 2, MOST_BINS),
    )
    frame = build_frame(
        formula,
        data,
        scope=caller_scope(),
        weights=weights,
        groups=groups,
        folds=rand,
        subset=subset,
        na_action=na_action,
    )
    random, folds = generator(seed), None
    seed = int(random.integers(2**63))
    if isinstance(cv_folds, Sized):
        raise TypeError("cv_folds is the number of folds; give each row's fold as rand")
    if cv_folds or rand is not None:
        folds = assign_folds("cv_folds", cv_folds, len(frame.y), frame.folds, frame.groups, random)
        if cv_folds and cv_folds != folds.max() + 1:
            raise ValueError(f"cv_folds is {cv_folds}, but rand gives {folds.max() + 1} folds")
    elif groups is not None or executor is not None:
        raise ValueError("groups and executor are for the folds, so they need cv_folds")
    unit = weight_unit(frame.weights)
    outcome = Outcome(
        frame.y, None if frame.weights is None else frame.weights / unit, frame.offset
    )
    plan = _plan(frame, outcome, options, _loss(frame, distribution, alpha, monotone), monotone)
    n_folds = 0 if folds is None else int(folds.max()) + 1
    cells = cells_of(frame)
    with progress_bar(progress, options.num_trees * (1 + n_folds), "trees") as advance:
        # Every split reads every bin, so even a short table has work for a second thread.
        with team_for(num_threads, max(cells, min(4 * cells, 2 * CELLS_PER_THREAD))) as team:
            columns = Columns(frame.columns, len(frame.y))
            fit = boost_table(columns, outcome, plan, seed, team, advance)
        cv_error = None
        if folds is not None:
            batches = run_batches(
                score_folds,
                Trial(frame.columns, outcome, plan, folds, seed),
                range(n_folds),
                threads=thread_count(num_threads, cells * options.num_trees),
                executor=executor,
                advance=lambda done: advance(done * options.num_trees),
            )
            cv_error = np.concatenate(batches).sum(axis=0) / outcome.total_weight
    used = fit.boosted.stages(options.num_trees if cv_error is None else int(cv_error.argmin()) + 1)
    gains = unit * fit.gains[: len(used.nodes)]
    importance = sum_by_term(used.nodes["term"], gains, used.n_terms)
    record = BoostRecord(len(frame.y), fit.losses / outcome.total_weight, cv_error, importance)
    frame = replace(frame, columns=fit.columns)
    return BoostFit(frame.schema, call, frame, num_threads, fit.boosted, options, record)


def _loss(frame: Frame, distribution: str | None, alpha: float | None, monotone: Any) -> Loss:
    response = frame.schema.response
    n_classes = len(response.classes or ())
    if distribution is None:
        distribution = "multinomial" if n_classes > 2 else "bernoulli" if n_classes else "gaussian"
    one_of("distribution", distribution, *DISTRIBUTIONS)
    if n_classes == 1:
        raise ValueError(f"the response {response.name} has only one class")
    if isinstance(monotone, Mapping) and monotone and distribution == "multinomial":
        raise ValueError(
            "monotone has no meaning with distribution='multinomial'" + empty_classes_hint(frame)
        )
    fitting = {"multinomial": n_classes > 0, "bernoulli": n_classes <= 2}
    if not fitting.get(distribution, n_classes == 0):
        holds = f"{n_classes} classes" if n_classes else "numbers; to classify, write factor()"
        raise ValueError(
            f"distribution={distribution!r} does not suit {response.name}, which holds {holds}"
            + empty_classes_hint(frame)
        )
    if distribution == "multinomial" and frame.offset is not None:
        raise ValueError("offset() has no meaning with distribution='multinomial'")
    if alpha is not None and distribution != "quantile":
        raise ValueError("alpha needs distribution='quantile'")
    alpha = 0.5 if alpha is None else number("alpha", alpha, 0, 1, above=True, below=True)
    loss = Loss(distribution, alpha, n_classes if distribution == "multinomial" else 1)
    check_response(loss, response.name, frame.y)
    refuse_unsquarable(frame)
    return loss


def _plan(
    frame: Frame, outcome: Outcome, options: BoostOptions, loss: Loss, monotone: Any
) -> BoostPlan:
    classifies = loss.distribution in ("bernoulli", "multinomial")
    settings = Settings(
        min_count=options.min_bucket,
        min_weight=classifies * LEAST_CURVATURE * outcome.total_weight / len(frame.y),
        max_leaves=options.interaction_depth + 1,
        directions=_directions(frame.schema, monotone),
    )
    steps = options.num_trees, options.shrinkage, options.bag_fraction, options.max_bins
    return BoostPlan(terms_of(frame.schema), settings, loss, *steps)


def _directions(schema: Schema, monotone: Any) -> NDArray[np.int8] | None:
    if monotone is not None and not isinstance(monotone, Mapping):
        raise TypeError(f"monotone must be a dict such as {{'x': 1}}, not {monotone!r}")
    if not monotone:
        return None
    directions = np.zeros(len(schema.terms), np.int8)
    for name, direction in monotone.items():
        position = schema.term_position(name)
        directions[position] = whole_number(f"monotone[{name!r}]", direction, -1, 1)
        if direction and schema.terms[position].kind == "factor":
            raise ValueError(f"monotone needs an order, and {name} is an unordered factor")
    return directions


class Trial(NamedTuple):
    """What every fold needs."""

    columns: Sequence[FloatArray]
    outcome: Outcome
    plan: BoostPlan
    folds: Codes
    seed: int


def score_folds(trial: Trial, folds: Sequence[int]) -> FloatArray:
    """Folds by stages: the loss on the rows held out."""
    losses = []
    for fold in folds:
        held, kept = np.flatnonzero(trial.folds == fold), np.flatnonzero(trial.folds != fold)
        columns = Columns([column[kept] for column in trial.columns], len(kept))
        fit = boost_table(
            columns, trial.outcome.take(kept), trial.plan, trial.seed + 1 + fold, ALONE
        )
        tested = [column[held] for column in trial.columns]
        losses.append(fit.boosted.staged_loss(tested, trial.outcome.take(held), 1))
    return np.array(losses)
