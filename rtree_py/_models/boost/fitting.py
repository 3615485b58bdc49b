"""Fitting boosted trees."""

from collections.abc import Mapping, Sequence, Sized
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from ..._core.boost.boosting import Boosting
from ..._core.grow.settings import ALONE
from ..._core.nodes.store import FloatArray
from ..._frame import FormulaLike, build_frame, caller_scope
from ..common.arguments import Seed, describe_call, generator
from ..common.folds import Codes, assign_folds
from ..common.running import CELLS_PER_THREAD, progress_bar, run_batches, team_for, thread_count
from ..common.training import cells_of, refuse_pass
from .options import BoostOptions
from .problem import Problem, pose
from .result import BoostFit, BoostRecord


def boost(
    formula: FormulaLike,
    data: Any,
    *,
    distribution: str | None = None,
    num_trees: int = 100,
    interaction_depth: int = 1,
    shrinkage: float = 0.1,
    bag_fraction: float = 1.0,
    min_bucket: int = 10,
    alpha: float | None = None,
    power: float | None = None,
    delta: float | None = None,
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
    distribution : str, optional
        The loss. For numbers it is "gaussian" (the default), "laplace", "quantile", "huber",
        "poisson", "gamma" or "tweedie". For classes it is "bernoulli" or "multinomial".
        "bernoulli" models the second of two classes, or the 1 in a response of 0 and 1.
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
    power : float, optional
        Between 1 and 2, for ``distribution="tweedie"``: the variance grows as this power of the
        mean. By default 1.5.
    delta : float, optional
        For ``distribution="huber"``: residuals up to this size are squared. By default twice the
        response's median absolute deviation.
    monotone : dict, optional
        1 for each term that the fit may only rise with, and -1 for one that it may only fall with.
        For two classes, the fit is the probability of the second.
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
    given = dict(locals())
    call = describe_call("boost", formula, given, boost.__kwdefaults__)
    refuse_pass(na_action)
    options = BoostOptions.checked(given)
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
    problem = pose(frame, given)
    n_folds = 0 if folds is None else int(folds.max()) + 1
    cells, total_weight = cells_of(frame), problem.sample.observed.total_weight
    with progress_bar(progress, options.num_trees * (1 + n_folds), "trees") as advance:
        # Every split reads every bin, so even a short table has work for a second thread.
        with team_for(num_threads, max(cells, min(4 * cells, 2 * CELLS_PER_THREAD))) as team:
            table = problem.table(problem.sample, options.max_bins, team)
            boosting = Boosting(table, problem.loss, problem.plan(options), seed, team)
            train_error = boosting.grow(options.num_trees, advance) / total_weight
            boosted = boosting.take().reweighted(problem.weight_unit)
        cv_error = None
        if folds is not None:
            batches = run_batches(
                score_folds,
                FoldJob(problem, options, folds, seed),
                range(n_folds),
                threads=thread_count(num_threads, cells * options.num_trees),
                executor=executor,
                advance=lambda done: advance(done * options.num_trees),
            )
            cv_error = np.concatenate(batches).sum(axis=0) / total_weight
    best = options.num_trees if cv_error is None else int(cv_error.argmin()) + 1
    importance = boosted.importance(best)
    record = BoostRecord(len(frame.y), train_error, cv_error, importance)
    kept = table.values if table.binned is None else table.binned
    return BoostFit(frame.schema, call, frame, num_threads, boosted, options, record, kept)


class FoldJob(NamedTuple):
    problem: Problem
    options: BoostOptions
    folds: Codes
    seed: int


def score_folds(job: FoldJob, folds: Sequence[int]) -> FloatArray:
    """Folds by stages: the loss on the rows held out."""
    problem, options, losses = job.problem, job.options, []
    for fold in folds:
        kept, held = problem.sample.take(job.folds != fold), problem.sample.take(job.folds == fold)
        table, plan = problem.table(kept, options.max_bins, ALONE), problem.plan(options)
        boosting = Boosting(table, problem.loss, plan, job.seed + 1 + fold, ALONE)
        boosting.grow(options.num_trees)
        losses.append(boosting.take().staged_loss(held.columns, held.observed, 1))
    return np.array(losses)
