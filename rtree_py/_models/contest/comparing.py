"""Fitting several models on the same folds."""

import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.nodes.store import FloatArray
from ..._frame import (
    FormulaLike,
    Frame,
    ScopedFormula,
    build_frame,
    caller_scope,
    quoted,
    take_rows,
)
from ..common.arguments import Seed, generator
from ..common.folds import Codes, assign_folds
from ..common.keywords import names_its_keywords
from ..common.running import checked_threads, progress_bar
from ..common.training import refuse_pass
from .entrants import BASELINE, Entrant, entrants_of
from .judges import ClassJudge, Judge, NumberJudge
from .result import Comparison
from .survival import SurvivalJudge

DEFAULT_FOLDS = 10


@names_its_keywords
def compare(
    models: Mapping[Any, Callable[..., Any]],
    formula: FormulaLike,
    data: Any,
    *,
    K: int | None = None,
    rand: Any = None,
    groups: Any = None,
    distribution: str | None = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    seed: Seed = None,
    num_threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Cross-validate several models on the same folds, beside a constant one.

    Parameters
    ----------
    models : dict
        A name and a function for each model. It is called as ``function(formula, rows)`` on each
        fold's training rows, and returns something with a ``predict`` method. Use
        ``functools.partial`` or a lambda to set its options.
    formula, data, subset
        As in :func:`tree`.
    K : int, optional
        The number of folds; by default 10. Each gets its share of every class, or of the events.
    rand : column name, array or Series, optional
        Each row's fold, in place of random ones.
    groups : column name, array or Series, optional
        Rows of one group stay in one fold. Forests and boosting are given the groups too.
    distribution : str, optional
        It is given to each function that takes it. "poisson" scores counts by their deviance.
    weights : column name, array or Series, optional
        They weigh the scores, and are given to each function.
    na_action : {"keep", "omit", "fail"}
        "omit" leaves rows with a missing predictor out of the contest.
    seed : int or numpy.random.Generator, optional
        For the folds, and for each function that takes a seed and has none.
    num_threads : int, optional
    progress : bool, optional

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import rtree_py as rt
    >>> models = {"tree": rt.tree, "forest": rt.random_forest}
    >>> rt.compare(models, "medv ~ .", rt.datasets.load("boston"), K=5, seed=1).best
    'forest'
    """
    entrants, scope, random = entrants_of(models), caller_scope(), generator(seed)
    refuse_pass(na_action)
    frame = build_frame(
        formula,
        data,
        scope=scope,
        weights=weights,
        groups=groups,
        folds=rand,
        subset=subset,
        na_action=na_action,
        survival=True,
    )
    judge = _judge_of(frame, distribution)
    positions = np.arange(len(frame.y)) if frame.source.rows is None else frame.source.rows
    folds = _deal(K, frame, positions, judge.strata(), random)
    seeds = random.integers(2**63, size=folds.max() + 1).tolist()
    text = ScopedFormula(_without(frame, weights, groups, rand, subset), scope)
    data = _with_every_class(data, frame)
    running = {"num_threads": checked_threads(num_threads), "progress": False}
    parts: dict[Any, list[FloatArray]] = {entrant.name: [] for entrant in entrants}
    seconds = dict.fromkeys([*parts, BASELINE], 0.0)
    with (
        progress_bar(progress, len(seeds) * len(entrants), "fits") as advance,
        warnings.catch_warnings(),
    ):
        # A fold is bound to lack a rare level, as the whole table lacks some of the future's.
        warnings.filterwarnings("ignore", "Levels never seen in training")
        for fold, fold_seed in enumerate(seeds):
            training = folds != fold
            rows, new = take_rows(data, positions[training]), take_rows(data, positions[~training])
            needed = {
                "distribution": distribution,
                "weights": _of_rows(weights, frame.weights, training),
            }
            offered = {"seed": fold_seed, "groups": _of_rows(groups, frame.groups, training)}
            for entrant in entrants:
                start = time.perf_counter()
                try:
                    if judge.can_learn_from(training):
                        fit = entrant.fit(text, rows, needed, offered | running)
                        forecast = _forecast(entrant, fit, judge, new, (~training).sum())
                        del fit  # Two forests may not fit in memory.
                    else:
                        forecast = _constant(judge, training)
                except Exception as error:
                    error.add_note(f"This was model {entrant.name!r}, on fold {fold + 1}.")
                    raise
                parts[entrant.name].append(forecast)
                seconds[entrant.name] += (time.perf_counter() - start) / len(seeds)
                advance(1)
    parts[BASELINE] = [_constant(judge, folds != fold) for fold in range(len(seeds))]
    places = folds.argsort(kind="stable").argsort()
    forecasts = {name: np.concatenate(each)[places] for name, each in parts.items()}
    return Comparison(judge, forecasts, folds, seconds)


def _judge_of(frame: Frame, distribution: str | None) -> Judge:
    if frame.schema.response.classes is not None:
        return ClassJudge(frame)
    if frame.schema.response.is_survival:
        return SurvivalJudge(frame)
    return NumberJudge(frame, distribution)


def _deal(
    K: int | None,
    frame: Frame,
    positions: NDArray[Any],
    strata: NDArray[Any] | None,
    random: np.random.Generator,
) -> Codes:
    groups = frame.groups
    if groups is None and frame.folds is None:
        distinct, copies = np.unique(positions, return_inverse=True)
        if len(distinct) < len(positions):  # A row that `subset` repeats must not predict itself.
            groups = copies
    n_units = len(positions) if groups is None else int(groups.max()) + 1
    count = max(min(DEFAULT_FOLDS, n_units), 2) if K is None else K
    folds = assign_folds("K", count, len(positions), frame.folds, groups, random)
    if K is not None and folds.max() + 1 != K:
        raise ValueError(f"K is {K}, but rand gives {folds.max() + 1} folds")
    if strata is not None and groups is None and frame.folds is None:
        order = np.lexsort((random.permutation(len(folds)), strata))
        folds[order] = np.arange(len(folds)) % (folds.max() + 1)
    return folds


def _without(frame: Frame, *arguments: Any) -> str:
    """The formula, whose dot leaves out the columns that are named as arguments."""
    columns = {*frame.source.table.arrays, *frame.source.forgotten}
    columns -= {term.name for term in frame.schema.terms}
    named = dict.fromkeys(each for each in arguments if isinstance(each, str) and each in columns)
    return frame.schema.formula + "".join(f" - {quoted(name)}" for name in named)


def _with_every_class(data: Any, frame: Frame) -> Any:
    """So that a model's costs can name a class that one fold's training rows lack."""
    response = frame.schema.response
    if response.term.kind != "factor" or response.term.computed:
        return data
    if not isinstance(data, pd.DataFrame) or response.name not in data.columns:
        return data
    labels = np.full(len(data), -1)
    labels[slice(None) if frame.source.rows is None else frame.source.rows] = frame.y
    data = data.copy(deep=False)
    data[response.name] = response.labels(labels)
    return data


def _of_rows(given: Any, values: NDArray[Any] | None, rows: NDArray[np.bool_]) -> Any:
    return given if values is None or isinstance(given, str) else values[rows]


def _forecast(entrant: Entrant, fit: Any, judge: Judge, new: Any, n_rows: int) -> FloatArray:
    entrant.check(fit, judge.frame)
    forecast = judge.forecast(fit, new)
    if len(forecast) != n_rows or not np.isfinite(forecast).all():
        raise ValueError(
            f"models[{entrant.name!r}] must give each held-out row a finite prediction. If it "
            "cannot predict from missing values, give compare na_action='omit'"
        )
    return forecast


def _constant(judge: Judge, training: NDArray[np.bool_]) -> FloatArray:
    forecast = judge.constant(training)
    return np.broadcast_to(forecast, (int((~training).sum()), forecast.shape[-1]))
