"""The training rows: which are used, and their coded columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arguments import check_amounts, dense_codes, per_row, read_amounts, subset_rows
from .columns.tables import open_table
from .columns.vectors import FloatArray, Positions, Vector, read
from .expressions.binding import columns_in
from .expressions.expression import TableRows
from .outcome import code_outcome, read_outcome
from .parse.formula import ParsedFormula, plan_formula
from .parse.objects import FormulaLike, formula_text
from .predictors import Predictors, learn_offsets, learn_predictors
from .schema import Schema
from .scope import ScopedFormula
from .source import Source, remember
from .terms import Term

NA_ACTIONS = ("keep", "omit", "pass", "fail")


@dataclass
class Frame:
    """The rows that a model is fitted on.

    `columns` has one float64 array per term, with NaN for missing, level positions for factors
    and 0 and 1 for booleans. They may be strided, read-only views of the caller's table; every
    other array is the frame's own. `n_dropped` counts the rows dropped for missing values.
    """

    schema: Schema
    columns: Any  # A list; a fitted model swaps in its own copy, in whatever form it keeps.
    y: FloatArray
    weights: FloatArray | None
    counts: FloatArray | None
    offset: FloatArray | None
    groups: Positions | None
    folds: Positions | None
    index: "pd.Index[Any]"
    n_dropped: int
    na_action: str
    source: Source
    #: For ``Surv(time, status)``: true at an event and false if censored. `y` is then the time.
    status: NDArray[np.bool_] | None = None
    #: By argument, a model's other values for each row. They may be views of the caller's table.
    set_aside: Mapping[str, Vector] = field(default_factory=dict)


def build_frame(
    formula: FormulaLike,
    data: Any,
    *,
    scope: Mapping[str, Any],
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    folds: Any = None,
    survival: bool = False,
    set_aside: Mapping[str, Any] | None = None,
    needed: str | None = None,
) -> Frame:
    """Check a fitting function's inputs, choose the rows, and code them.

    A row that is left out has no effect on anything, learned levels and statistics included.
    `folds` is called ``rand`` in errors, as it is in the public functions. A model that can
    fit ``Surv(time, status)`` says so by `survival`. `set_aside` has other arguments that give a
    value for each row, and a row that lacks the `needed` one is dropped.
    """
    if isinstance(formula, ScopedFormula):
        scope, formula = formula.scope, str(formula)
    formula = formula_text(formula)
    if not isinstance(na_action, str) or na_action not in NA_ACTIONS:
        raise ValueError(f"na_action must be one of {NA_ACTIONS}, not {na_action!r}.")
    plan = plan_formula(formula)
    if plan.survival and not survival:
        raise ValueError(f"This model cannot fit times to an event, such as {plan.response.name}.")
    table = open_table(data, "data")
    table.spoken_for = columns_in(plan.response.syntax, table)
    table.index = table.index.view()  # Its names can be changed in place.
    rows = TableRows(table, None if subset is None else subset_rows(subset, table, scope))
    amounts = {}
    for argument, value in (("weights", weights), ("counts", counts)):
        if value is not None:
            amounts[argument] = read_amounts(value, table, argument)
            if not (counted := rows.pick(amounts[argument]) != 0).all():
                rows = rows.narrowed(counted)
    rows.counts = amounts.get("counts")
    reserved = [name for name in (weights, counts, groups, subset, folds) if isinstance(name, str)]
    set_aside = set_aside or {}
    reserved += [name for name in set_aside.values() if isinstance(name, str)]
    others = {name: per_row(value, table, name) for name, value in set_aside.items()}

    n_offered = len(rows)
    if needed and (missing := read(rows.pick(others[needed]), needed).missing()).any():
        if na_action == "fail" or missing.all():
            raise ValueError(f"The {needed} is missing in {missing.sum()} of {len(rows)} rows.")
        rows = rows.narrowed(~missing)
    rows, schema, predictors, y, status, offset = _code_usable_rows(
        formula, plan, rows, scope, reserved, na_action
    )
    index = rows.pick(table.index)
    for argument in amounts:
        amounts[argument] = rows.pick(amounts[argument]).copy()
        check_amounts(amounts[argument], index, argument, whole=argument == "counts")
    if groups is not None:
        groups = dense_codes(per_row(groups, table, "groups"), rows.positions, "groups")
    if folds is not None:
        folds = dense_codes(per_row(folds, table, "rand"), rows.positions, "rand")
    return Frame(
        schema=schema,
        columns=predictors.columns,
        y=y,
        weights=amounts.get("weights"),
        counts=amounts.get("counts"),
        offset=offset,
        groups=groups,
        folds=folds,
        index=index,
        n_dropped=n_offered - len(y),
        na_action=na_action,
        source=remember(table, rows.positions, predictors.bare, predictors.converted),
        status=status,
        set_aside={name: read(rows.pick(array), name) for name, array in others.items()},
    )


def _code_usable_rows(
    formula: str,
    plan: ParsedFormula,
    rows: TableRows,
    scope: Mapping[str, Any],
    reserved: list[str],
    na_action: str,
) -> tuple[TableRows, Schema, Predictors, FloatArray, NDArray[np.bool_] | None, FloatArray | None]:
    """Start again whenever rows are dropped, so that nothing is learned from them."""
    cause = "data is empty, or subset, weights or counts leave nothing"
    while len(rows):
        observed = read_outcome(plan, rows, scope)
        response = observed.outcome
        if np.count_nonzero(missing := observed.missing()):
            rows, cause = rows.narrowed(~missing), f"the response {response.name!r} is missing"
            continue
        offsets: list[Term] = []
        offset = None
        if plan.offsets:
            offsets, offset = learn_offsets(plan, rows, scope)
            if (missing := _incomplete(offsets[:1], [offset], rows, na_action)).any():
                rows, cause = rows.narrowed(~missing), "the offset is missing"
                continue
        y, status = code_outcome(observed, rows)
        predictors = learn_predictors(plan, rows, scope, reserved)
        if na_action in ("omit", "fail"):
            missing = _incomplete(predictors.terms, predictors.columns, rows, na_action)
            if missing.any():
                rows = rows.narrowed(~missing)
                cause = "each has a missing value and na_action is 'omit'"
                continue
        if np.count_nonzero(infinite := np.isinf(y)):
            raise ValueError(
                f"The response {response.name!r} is infinite in row "
                f"{rows.label(infinite.argmax())}; transform it differently, "
                "or leave such rows out with subset=."
            )
        schema = Schema(formula, response, predictors.terms, offsets)
        return rows, schema, predictors, y, status, offset
    raise ValueError(f"There are no usable rows: {cause}.")


def _incomplete(
    terms: Iterable[Term], columns: Iterable[FloatArray], rows: TableRows, na_action: str
) -> NDArray[np.bool_]:
    incomplete = np.zeros(len(rows), dtype=bool)
    for term, column in zip(terms, columns, strict=True):
        incomplete |= np.isnan(column)
        if na_action == "fail" and incomplete.any():
            raise ValueError(
                f"{term.name!r} has missing values ({incomplete.sum()} of {len(rows)} rows) and "
                "na_action is 'fail'; use 'keep' or 'omit'."
            )
    return incomplete
