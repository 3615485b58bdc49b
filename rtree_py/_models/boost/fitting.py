"""Fitting boosted trees."""

from collections.abc import Mapping, Sized
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._core.boost.boosted import Boosted
from ..._core.boost.boosting import Boosting
from ..._core.data.binning import BinnedTable
from ..._core.grow.settings import ALONE
from ..._core.nodes.store import FloatArray
from ..._frame import FormulaLike, Frame, build_frame, caller_scope
from ..common.arguments import Seed, describe_call, generator
from ..common.folds import Codes, assign_folds
from ..common.keywords import names_its_keywords
from ..common.running import CELLS_PER_THREAD, progress_bar, team_for, thread_count
from ..common.training import refuse_pass
from ..responses.survival import Survival
from .choosing import candidates, choose, default_folds, or_constant, race_folds, whole_folds
from .folds import Folds, HeldOut, Runner, score_held_out, total_losses
from .intervals import Residuals
from .options import BoostOptions, written_options
from .problem import Problem, new_sample, pose
from .result import BoostFit, BoostRecord, HeldOutRecord


@names_its_keywords
def boost(
    formula: FormulaLike,
    data: Any,
    *,
    distribution: str | None = None,
    num_trees: int | None = None,
    interaction_depth: int | None = None,
    shrinkage: float | None = None,
    bag_fraction: float | None = None,
    min_bucket: int | None = None,
    mtry: float | None = None,
    l2: float | None = None,
    random_cuts: bool | None = None,
    max_bins: int | Literal["auto"] | None = "auto",
    alpha: float | None = None,
    power: float | None = None,
    delta: float | None = None,
    monotone: Mapping[str, int] | None = None,
    validation: Any = None,
    cv_folds: int | None = None,
    rand: Any = None,
    groups: Any = None,
    weights: Any = None,
    class_weights: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    seed: Seed = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> BoostFit:
    """Fit a sum of small trees, each to what the earlier ones left, as R's ``gbm`` does.

    Without `num_trees`, it chooses every option that is left out by the loss on held-out rows, and
    stops by itself. With `num_trees`, it does exactly what is written, and an option that is left
    out has the default given below.

    Parameters
    ----------
    formula, data, weights, subset
        As in :func:`tree`. An ``offset()`` is added on the link's scale, in predictions too.
    distribution : str, optional
        The loss. For numbers it is "gaussian" (the default), "laplace", "quantile", "huber",
        "poisson", "gamma" or "tweedie". For classes it is "bernoulli" or "multinomial".
        For ``Surv(time, status)`` it is "coxph", and the prediction is a relative risk.
        "bernoulli" models the second of two classes, or the 1 in a response of 0 and 1.
    num_trees : int, optional
        The number of steps. A multinomial step grows a tree for each class.
    interaction_depth : int, optional
        The splits in each tree, which grows best first: 1.
    shrinkage : float, optional
        The part of each tree that is added: 0.1.
    bag_fraction : float, optional
        The share of the rows that each tree is grown on, drawn without replacement: 1.
    min_bucket : int, optional
        The fewest rows in a leaf: 10.
    mtry : int or float, optional
        The number of terms drawn for each split, or as a float up to 1, their share: all.
    l2 : float, optional
        A penalty on the leaves' squared values, which is added to each leaf's total Hessian: 0.
    random_cuts : bool, optional
        Try only one cut of each number at each split, drawn at random: False.
    max_bins : int, "auto" or None
        Cut each term only between this many bins of about equal size: 255. None searches exactly.
    alpha : float, optional
        The quantile, for ``distribution="quantile"``; by default the median.
    power : float, optional
        Between 1 and 2, for ``distribution="tweedie"``: the variance grows as this power of the
        mean. By default 1.5.
    delta : float, optional
        For ``distribution="huber"``: residuals up to this size are squared. By default twice the
        response's median absolute deviation.
    monotone : dict, optional
        1 for each term that the fit may only rise with, and -1 for one that it may only fall with.
        For two classes, the fit is the probability of the second.
    validation : table, optional
        Rows to choose the number of trees on, such as later months, in place of folds. They are
        not fitted. If `weights` names a column, they have it too.
    cv_folds : int, optional
        The number of folds. With `num_trees`, there are none unless it is given. Either way,
        `predict` then uses the best number of trees.
    rand, groups : column name, array or Series, optional
        As in :func:`cv_tree`.
    class_weights : "balanced" or dict, optional
        Multiplies the weight of each class's rows, here and in every error that is reported. The
        probabilities are then those of a population with the classes in the weighted proportions.
    na_action : {"keep", "omit", "fail"}
    seed : int or numpy.random.Generator, optional
        For the folds and the random draws. Without it, a fit that sets itself is repeatable.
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
    >>> boosted = rt.boost("medv ~ .", rt.datasets.load("boston"))
    >>> boosted.importance().index[:2].sort_values().tolist()
    ['lstat', 'rm']
    """
    given = dict(locals())
    hidden = {} if validation is None else {"validation": ...}  # It may be a dict of rows.
    call = describe_call("boost", formula, given | hidden, boost.__kwdefaults__)
    refuse_pass(na_action)
    frame = build_frame(
        formula,
        data,
        scope=caller_scope(),
        weights=weights,
        groups=groups,
        folds=rand,
        subset=subset,
        na_action=na_action,
        survival=True,
    )
    response = Survival(frame.schema.response).learn(frame) if frame.status is not None else None
    written = written_options(given, len(frame.columns))
    problem = pose(frame, given)
    random = generator(0 if seed is None and num_trees is None else seed)
    seed = int(random.integers(2**63))
    folds = _folds(frame, problem, given, seed, random)
    run = Runner(num_threads, executor)
    if folds is not None and num_trees is None:
        fit = _set_itself(folds, written, frame.groups, run, progress)
        if len(fit.boosted) == 1 and not folds.validation and folds.codes.min() < 0:
            folds = whole_folds(folds)  # A faint signal may show on all the rows.
            fit = _set_itself(folds, written, None, run, progress)
    else:
        fit = _as_written(problem, BoostOptions(**written), folds, seed, run, progress)
    judged = residuals = None
    if folds is not None and fit.held_out is not None:
        errors = fit.held_out.losses / fit.held_out.sample.observed.total_weight
        judged = HeldOutRecord(errors, 0 if folds.validation else folds.n_folds, num_trees is None)
        if problem.loss.link in ("identity", "log") and response is None:
            residuals = Residuals.of(fit.held_out, problem.loss, frame.groups)
    boosted = fit.boosted.reweighted(problem.weight_unit)
    importance = boosted.importance(len(boosted) if judged is None else judged.best)
    record = BoostRecord(len(frame.y), fit.train_error, judged, importance, problem.class_weights)
    shared, boosted = (frame.schema, call, frame, num_threads), replace(boosted, gains=None)
    return BoostFit(*shared, boosted, fit.options, record, fit.kept, residuals, response)


class _Fit(NamedTuple):
    boosted: Boosted
    options: BoostOptions
    held_out: HeldOut | None
    kept: BinnedTable | FloatArray
    train_error: FloatArray | None


def _folds(
    frame: Frame, problem: Problem, given: Mapping[str, Any], seed: int, random: np.random.Generator
) -> Folds | None:
    cv_folds, n_rows = given["cv_folds"], len(frame.y)
    if isinstance(cv_folds, Sized):
        raise TypeError("cv_folds is the number of folds; give each row's fold as rand")
    if given["validation"] is not None:
        if cv_folds or frame.folds is not None or frame.groups is not None:
            raise ValueError("validation takes the place of cv_folds, rand and groups")
        weights = given["weights"] if isinstance(given["weights"], str) else None
        rows = new_sample(frame.schema, problem.loss, given["validation"], weights, "validation")
        return Folds(problem, np.full(n_rows, -1), seed, rows.weighted(problem.class_weights))
    if cv_folds or frame.folds is not None:
        codes = assign_folds("cv_folds", cv_folds, n_rows, frame.folds, frame.groups, random)
        if cv_folds and cv_folds != codes.max() + 1:
            raise ValueError(f"cv_folds is {cv_folds}, but rand gives {codes.max() + 1} folds")
        return Folds(problem, codes, seed)
    if given["num_trees"] is None:
        return Folds(problem, default_folds(problem, frame.groups, random), seed)
    if frame.groups is not None or given["executor"] is not None:
        raise ValueError("groups and executor are for the folds, so they need cv_folds")
    return None


def _set_itself(
    folds: Folds,
    written: Mapping[str, Any],
    groups: Codes | None,
    run: Runner,
    progress: bool | None,
) -> _Fit:
    shapes = candidates(folds.problem, written)
    n_fits = race_folds(folds).n_folds * len(shapes) + folds.n_folds
    with progress_bar(progress, n_fits, "fits") as advance:
        chosen = choose(folds, shapes, written.get("shrinkage"), run._replace(advance=advance))
    kept = folds.problem.sample.columns.snapshot(ALONE)
    return _Fit(*or_constant(chosen, folds.problem, groups), kept, None)


def _as_written(
    problem: Problem,
    options: BoostOptions,
    folds: Folds | None,
    seed: int,
    run: Runner,
    progress: bool | None,
) -> _Fit:
    n_stages, sample, held_out = options.num_trees, problem.sample, None
    n_fits = 1 if folds is None or folds.validation else 1 + folds.n_folds
    with progress_bar(progress, n_stages * n_fits, "trees") as advance:
        # Every split reads every bin, so even a short table has work for a second thread.
        cells = max(sample.cells, min(4 * sample.cells, 2 * CELLS_PER_THREAD))
        with team_for(run.num_threads, cells) as team:
            table = problem.table(sample, options.max_bins, team)
            boosting = Boosting(table, problem.loss, problem.plan(options), seed, team)
            train_error = boosting.grow(n_stages, advance) / sample.observed.total_weight
            boosted = boosting.take()
        if folds is not None and (rows := folds.validation):
            losses = boosted.staged_loss(rows.columns, rows.observed, thread_count(run.num_threads))
            held_out = score_held_out(folds, [boosted], losses, [int(losses.argmin()) + 1])
        elif folds is not None:
            run = run._replace(advance=lambda done: advance(done * n_stages))
            (fits,) = run.fit(folds, [options], n_stages)
            losses, fitted = total_losses(fits)[1:], [fit.boosted for fit in fits]
            held_out = score_held_out(folds, fitted, losses, [int(losses.argmin()) + 1] * len(fits))
    return _Fit(boosted, options, held_out, table.binned or table.values, train_error)
