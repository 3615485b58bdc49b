"""The training rows: which are used, and their coded columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arguments import check_amounts, dense_codes, per_row, read_amounts, subset_rows
from .columns.tables import open_table
from .columns.vectors import FloatArray, Positions
from .expressions.expression import TableRows
from .parse.formula import Plan, plan_formula
from .predictors import (
    Predictors,
    code_response,
    learn_offsets,
    learn_predictors,
    read_response,
)
from .schema import Schema
from .source import Source, remember
from .terms import Outcome, Term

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


def build_frame(
    formula: str,
    data: Any,
    *,
    scope: Mapping[str, Any],
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "keep",
    folds: Any = None,
) -> Frame:
    """Check a fitting function's inputs, choose the rows, and code them.

    A row that is left out has no effect on anything, learned levels and statistics included.
    `folds` is called ``rand`` in errors, as it is in the public functions.
    """
    if not isinstance(formula, str):
        raise TypeError(f"formula must be text such as 'y ~ x', not {type(formula).__name__}.")
    if not isinstance(na_action, str) or na_action not in NA_ACTIONS:
        raise ValueError(f"na_action must be one of {NA_ACTIONS}, not {na_action!r}.")
    plan = plan_formula(formula)
    table = open_table(data, "data")
    table.index = table.index.copy()  # Its names can be changed in place.
    rows = TableRows(table, None if subset is None else subset_rows(subset, table))
    amounts = {}
    for argument, value in (("weights", weights), ("counts", counts)):
        if value is not None:
            amounts[argument] = read_amounts(value, table, argument)
            if not (counted := rows.pick(amounts[argument]) != 0).all():
                rows = rows.narrowed(counted)
    rows.counts = amounts.get("counts")
    reserved = [name for name in (weights, counts, groups, subset, folds) if isinstance(name, str)]

    n_offered = len(rows)
    rows, schema, predictors, y, offset = _code_usable_rows(
        formula, plan, rows, scope, reserved, na_action
    )
    index = rows.pick(table.index).view()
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
    )


def _code_usable_rows(
    formula: str,
    plan: Plan,
    rows: TableRows,
    scope: Mapping[str, Any],
    reserved: list[str],
    na_action: str,
) -> tuple[TableRows, Schema, Predictors, FloatArray, FloatArray | None]:
    """Start again whenever rows are dropped, so that nothing is learned from them."""
    cause = "data is empty, or subset, weights or counts leave nothing"
    while len(rows):
        response, vector = read_response(plan, rows, scope)
        finite = np.isfinite(vector.values)
        all_finite = np.count_nonzero(finite) == len(finite)
        if not all_finite and (missing := vector.missing()).any():
            rows, cause = rows.narrowed(~missing), f"the response {response.name!r} is missing"
            continue
        offsets: list[Term] = []
        offset = None
        if plan.offsets:
            offsets, offset = learn_offsets(plan, rows, scope)
            if (missing := _incomplete(offsets[:1], [offset], rows, na_action)).any():
                rows, cause = rows.narrowed(~missing), "the offset is missing"
                continue
        y = code_response(response, vector, rows)
        predictors = learn_predictors(plan, rows, scope, reserved)
        if na_action in ("omit", "fail"):
            missing = _incomplete(predictors.terms, predictors.columns, rows, na_action)
            if missing.any():
                rows = rows.narrowed(~missing)
                cause = "each has a missing value and na_action is 'omit'"
                continue
        if not all_finite:
            raise ValueError(
                f"The response {response.name!r} is infinite in row "
                f"{rows.pick(rows.table.index)[finite.argmin()]}; transform it differently, "
                "or leave such rows out with subset=."
            )
        schema = Schema(formula, Outcome(response), predictors.terms, offsets)
        return rows, schema, predictors, y, offset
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
