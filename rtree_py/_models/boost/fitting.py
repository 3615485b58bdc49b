"""Fitting boosted trees."""

from collections.abc import Mapping, Sized
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..._core.boost.boosted import Boosted
from ..._core.boost.boosting import Boosting
from ..._core.data.binning import BinnedTable
from ..._core.grow.settings import ALONE
from ..._core.nodes.store import FloatArray
from ..._frame import FormulaLike, Frame, build_frame, caller_scope
from ..common.arguments import Seed, describe_call, generator
from ..common.folds import assign_folds
from ..common.running import CELLS_PER_THREAD, progress_bar, team_for, thread_count
from ..common.training import cells_of, refuse_pass
from ..responses.survival import Survival
from .choosing import candidates, choose, default_folds, or_constant
from .folds import Folds, HeldOut, Runner, score_held_out, total_losses
from .intervals import Residuals
from .options import BoostOptions, written_options
from .problem import Problem, new_sample, pose
from .result import BoostFit, BoostRecord, HeldOutRecord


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
    call = describe_call("boost", formula, given, boost.__kwdefaults__)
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
    kept: BinnedTable | FloatArray
    if num_trees is None:
        assert folds is not None
        shapes = candidates(problem, written)
        with progress_bar(progress, folds.n_folds * (len(shapes) + 1), "fits") as advance:
            run = Runner(num_threads, executor, advance)
            chosen = choose(folds, shapes, written.get("shrinkage"), run)
        boosted, options, losses, held_out = or_constant(chosen, problem, frame.groups)
        kept, train_error = problem.sample.columns.snapshot(ALONE), None
    else:
        options = BoostOptions(**written)
        n_fits = 1 if folds is None or folds.validation else 1 + folds.n_folds
        with progress_bar(progress, options.num_trees * n_fits, "trees") as advance:
            # Every split reads every bin, so even a short table has work for a second thread.
            cells = max(cells_of(frame), min(4 * cells_of(frame), 2 * CELLS_PER_THREAD))
            with team_for(num_threads, cells) as team:
                table = problem.table(problem.sample, options.max_bins, team)
                boosting = Boosting(table, problem.loss, problem.plan(options), seed, team)
                train_error = boosting.grow(options.num_trees, advance)
                train_error /= problem.sample.observed.total_weight
                boosted, kept = boosting.take(), table.binned or table.values
            if folds is not None:
                run = Runner(num_threads, executor, lambda done: advance(done * options.num_trees))
                losses, held_out = _judge(boosted, options, folds, run)
    judged = residuals = None
    if folds is not None:
        errors = losses / held_out.sample.observed.total_weight
        judged = HeldOutRecord(errors, 0 if folds.validation else folds.n_folds, num_trees is None)
        if problem.loss.link in ("identity", "log") and response is None:
            residuals = Residuals.of(held_out, problem.loss, frame.groups)
    boosted = boosted.reweighted(problem.weight_unit)
    importance = boosted.importance(options.num_trees if judged is None else judged.best)
    record = BoostRecord(len(frame.y), train_error, judged, importance)
    shared = frame.schema, call, frame, num_threads
    return BoostFit(
        *shared, replace(boosted, gains=None), options, record, kept, residuals, response
    )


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
        return Folds(problem, np.full(n_rows, -1), seed, rows)
    if cv_folds or frame.folds is not None:
        codes = assign_folds("cv_folds", cv_folds, n_rows, frame.folds, frame.groups, random)
        if cv_folds and cv_folds != codes.max() + 1:
            raise ValueError(f"cv_folds is {cv_folds}, but rand gives {codes.max() + 1} folds")
        return Folds(problem, codes, seed)
    if given["num_trees"] is None:
        return Folds(problem, default_folds(frame.y, frame.groups, random), seed)
    if frame.groups is not None or given["executor"] is not None:
        raise ValueError("groups and executor are for the folds, so they need cv_folds")
    return None


def _judge(
    boosted: Boosted, options: BoostOptions, folds: Folds, run: Runner
) -> tuple[FloatArray, HeldOut]:
    """The total held-out loss after each stage, and the held-out rows' scores at the best."""
    if folds.validation:
        threads = thread_count(run.num_threads)
        losses = boosted.staged_loss(folds.validation.columns, folds.validation.observed, threads)
        fitted = [boosted]
    else:
        (fits,) = run.fit(folds, [options], options.num_trees)
        losses, fitted = total_losses(fits)[1:], [fit.boosted for fit in fits]
    return losses, score_held_out(folds, fitted, [int(losses.argmin()) + 1] * len(fitted))
