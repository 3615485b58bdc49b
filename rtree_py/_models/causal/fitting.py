"""Growing a causal forest."""

from concurrent.futures import Executor
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..._core.nodes.store import TIE, FloatArray
from ..._frame import FormulaLike, Frame, build_frame, caller_scope
from ..._frame.messages import warn_caller
from ..common.arguments import (
    Seed,
    describe_call,
    generator,
    optional_whole_number,
    whole_number,
)
from ..common.keywords import names_its_keywords
from ..common.running import progress_bar, team_for, thread_count
from ..common.training import (
    cells_of,
    empty_classes_hint,
    refuse_class_offset,
    refuse_pass,
    refuse_unsquarable,
    snapshot,
    sorted_table,
    target_of,
)
from ..forest.options import checked_mtry, honest_fraction
from .growing import Growing, centring_trees
from .options import CausalOptions
from .result import CausalFit
from .study import Study
from .treatment import Treatment, read_propensity, read_treatment

# With less of its variance left by the predictors, the treatment is a function of them.
LEAST_UNEXPLAINED = 1e-3
SURPRISE = 5  # Standard errors between the treatments and their known propensities.


@names_its_keywords
def causal_forest(
    formula: FormulaLike,
    data: Any,
    *,
    treatment: Any,
    treated: Any = None,
    propensity: Any = None,
    num_trees: int = 2000,
    mtry: float | None = None,
    min_node_size: int = 5,
    max_depth: int | None = None,
    sample_fraction: float = 0.5,
    weights: Any = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    seed: Seed = None,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> CausalFit:
    """Estimate how the effect of a treatment varies with the predictors, with grf's defaults.

    The effects are causal only if the treatment was assigned at random, or if the predictors
    include everything that influenced both it and the outcome. No table can show that they do.

    Parameters
    ----------
    formula : str
        The outcome on the left: numbers, or two classes, for the effect on the probability of the
        second. On the right, what was known before the treatment.
    data, subset
        As in :func:`tree`.
    treatment : column name, array or Series
        Two values, or a dose. The column stays out of ``.``, and rows that lack it are dropped.
    treated : optional
        Which of two values is the treatment. By default it is the larger, or the second level.
    propensity : float, column name, array or Series, optional
        The known chance of being treated, as in a trial, or the expected dose. By default a forest
        estimates it.
    num_trees : int
        Fewer trees give much the same estimates, but wider intervals for single rows.
    mtry : int or float, optional
        As in :func:`random_forest`, but by default 20 more than the square root of the number of
        terms, or all of them.
    min_node_size : int
        The fewest treated rows, and the fewest controls, on each side of a split.
    max_depth : int, optional
    sample_fraction : float
        Each tree's share of the rows, up to 0.5. Half choose its splits, and half fill its leaves.
    weights : column name, array or Series, optional
        Sampling weights: the rows' chances of being drawn, and their weights in the averages.
    groups : column name, array or Series, optional
        Rows that are not independent, such as the pupils of a school. Samples and standard errors
        go by whole groups.
    na_action, seed, num_threads, executor, progress
        As in :func:`random_forest`.

    Returns
    -------
    CausalFit

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> import rtree_py as rt
    >>> random = np.random.default_rng(1)
    >>> d = pd.DataFrame({"age": random.uniform(20, 60, 1000), "trained": [0, 1] * 500})
    >>> d["wage"] = d.age / 10 + 2 * d.trained * (d.age < 40) + random.normal(size=1000) / 2
    >>> effects = rt.causal_forest("wage ~ .", d, treatment="trained", propensity=0.5, seed=1)
    >>> effects.predict({"age": [30, 50]}).round().abs().tolist()
    [2.0, 0.0]
    """
    call = describe_call(
        "causal_forest",
        formula,
        locals(),
        {"treatment": None, **(causal_forest.__kwdefaults__ or {})},
    )
    refuse_pass(na_action)
    if treatment is None:
        raise TypeError("treatment must be a column name or one value per row, not None")
    by_row = propensity is not None and not isinstance(propensity, Real)
    frame = build_frame(
        formula,
        data,
        scope=caller_scope(),
        weights=weights,
        groups=groups,
        subset=subset,
        na_action=na_action,
        set_aside={"treatment": treatment} | ({"propensity": propensity} if by_row else {}),
        needed="treatment",
    )
    _check_outcome(frame)
    described, doses = read_treatment(frame, treatment, treated)
    _refuse_copies(frame, doses, "treatment")
    _refuse_copies(frame, frame.y, "outcome")
    known = read_propensity(frame, propensity, described)
    with team_for(num_threads, cells_of(frame)) as team:
        frame = snapshot(replace(frame, set_aside={}), team)
        table = sorted_table(frame, team)
    options = CausalOptions(
        whole_number("num_trees", num_trees),
        checked_mtry(mtry, len(frame.columns), len(table.varying_terms()), honest=True),
        whole_number("min_node_size", min_node_size),
        optional_whole_number("max_depth", max_depth),
        honest_fraction(sample_fraction, frame),
    )
    n_centring = (1 + (known is None) + described.is_dose) * centring_trees(options)
    with progress_bar(progress, options.num_trees + n_centring, "trees") as advance:
        growing = Growing(frame, table, options, generator(seed), num_threads, executor, advance)
        expected = _propensities(growing, described, doses) if known is None else known
        w = _centred(doses, expected)
        y = target_of(frame) - growing.expected(target_of(frame))
        variance = None
        if described.is_dose:
            variance = growing.expected((w / w.std()) ** 2) * w.var()
        forest, oob_masks = growing.effects(y, w)
    threads = thread_count(num_threads, len(y) * options.num_trees)
    (effects,) = forest.estimate(table.values, threads, oob_masks)
    rows = frame.weights, frame.groups
    study = Study(y, doses, expected, known is not None, variance, effects, *rows)
    if known is not None:
        _check_known(study, described)
    shared = frame.schema, call, frame, num_threads
    return CausalFit(*shared, forest, options, described, study.findings(), study, oob_masks)


def _check_outcome(frame: Frame) -> None:
    outcome = frame.schema.response
    if outcome.classes is not None and len(outcome.classes) != 2:
        raise ValueError(
            f"the outcome must be numbers or two classes, and {outcome.name} has "
            f"{len(outcome.classes)}; for the effect on one class, write I({outcome.name} == ...)"
            f"{empty_classes_hint(frame)}"
        )
    refuse_class_offset(frame.schema)
    refuse_unsquarable(frame)
    if np.ptp(target_of(frame)) == 0:
        raise ValueError(f"the outcome {outcome.name} is constant, so nothing has an effect on it")


def _refuse_copies(frame: Frame, values: FloatArray, role: str) -> None:
    """Under another name or in other units. A forest would explain the effect away by it."""
    for term, column in zip(frame.schema.terms, frame.columns, strict=True):
        present = np.isfinite(column)
        if 2 * present.sum() > len(column) and _in_line(column[present], values[present]):
            raise ValueError(
                f"the predictor {term.name} is a copy of the {role}; remove it from the formula"
            )


def _in_line(first: FloatArray, second: FloatArray) -> bool:
    with np.errstate(all="ignore"):  # A constant gives NaN, and so False.
        a, b = ((each - each.min()) / np.ptp(each) for each in (first, second))
    return bool(abs(a - b).max() < TIE or abs(a + b - 1).max() < TIE)


def _propensities(growing: Growing, treatment: Treatment, doses: FloatArray) -> FloatArray:
    """A leaf must hold enough of the rarer arm, or chance alone would look like poor overlap."""
    if treatment.is_dose:
        return growing.expected(doses)
    return growing.expected(doses, 0.5 / min(doses.mean(), 1 - doses.mean()))


def _centred(doses: FloatArray, expected: FloatArray) -> FloatArray:
    w = doses - expected
    if w.var() <= LEAST_UNEXPLAINED * doses.var():
        raise ValueError(
            "the predictors or the propensity determine the treatment, so no "
            "like rows differ in it; remove any predictor that is a result of it"
        )
    return w


def _check_known(study: Study, treatment: Treatment) -> None:
    excess = study.regress([np.ones(len(study.w))], study.w)
    if abs(excess.estimate[0]) > SURPRISE * excess.se[0]:
        warn_caller(
            f"The mean of propensity is {study.mean(study.propensity):.3g}, but that of the "
            f"treatment is {study.mean(study.treatment):.3g} ({treatment}). Check the propensity."
        )
