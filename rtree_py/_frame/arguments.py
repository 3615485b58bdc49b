"""The arguments that give one value per row: weights, counts, groups, folds and subset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .columns.tables import Table, as_array
from .columns.vectors import (
    KIND_NAMES,
    NUMERIC,
    FloatArray,
    Positions,
    Vector,
    as_levels,
    read,
    without_unused_levels,
)
from .expressions.binding import Binder
from .expressions.expression import TableRows, evaluate
from .messages import listing
from .parse.formula import parse_condition


def per_row(value: Any, table: Table, argument: str) -> Any:
    """An array with an entry for each row of the table, from a name, a Series or a sequence."""
    if isinstance(value, str):
        if value not in table.arrays:
            hint = table.suggestion(value)
            if value in table.index.names:
                hint = f" For the index, pass {table.argument}.index.get_level_values({value!r})."
            raise ValueError(f"{argument}={value!r} is not a column of {table.argument}.{hint}")
        return table.array(value)
    if isinstance(value, pd.Series) and table.labelled and not value.index.equals(table.index):
        if not value.index.is_unique:
            raise ValueError(
                f"{argument} cannot be aligned with {table.argument}, since its index repeats "
                "labels; pass .to_numpy() to go by position."
            )
        found = value.index.get_indexer(table.index)
        return pd.api.extensions.take(as_array(value, argument), found, allow_fill=True)
    if pd.api.types.is_scalar(value):
        raise TypeError(f"{argument} must be a column name or one value per row, not {value!r}.")
    array = as_array(value, argument)
    if len(array) != len(table.index):
        raise ValueError(
            f"{argument} has {len(array)} values, but {table.argument} has {len(table.index)} rows."
        )
    return array


def read_amounts(value: Any, table: Table, argument: str) -> FloatArray:
    """Weights or counts for every row of the table, not yet checked."""
    vector = read(per_row(value, table, argument), argument)
    if vector.kind not in NUMERIC:
        raise TypeError(f"{argument} must be numbers, not {KIND_NAMES[vector.kind]}.")
    return vector.values


def check_amounts(
    amounts: FloatArray, index: "pd.Index[Any]", argument: str, *, whole: bool = False
) -> None:
    valid = np.isfinite(amounts) & (amounts >= 0)
    if whole:
        valid &= amounts == np.floor(amounts)
    if not valid.all():
        row = int(valid.argmin())
        raise ValueError(
            f"{argument} must be {'whole numbers' if whole else 'finite'} and not negative or "
            f"missing, but row {index[row]} has {amounts[row]}. (A Series aligns on the index.)"
        )
    with np.errstate(over="ignore"):
        if amounts.sum() > (2**53 if whole else 1e300):
            raise ValueError(f"{argument} are too large to add up; scale them down.")


def dense_codes(array: Any, rows: Positions | None, argument: str) -> Positions:
    """Number the distinct labels of the kept rows from 0, in sorted order."""
    vector = read(array if rows is None else array[rows], argument)
    if missing := int(vector.missing().sum()):
        raise ValueError(
            f"{argument} is missing for {missing} of the rows used; give each a label. "
            "(A Series aligns on the index.)"
        )
    return without_unused_levels(as_levels(vector)).values.astype(np.intp)


def subset_rows(subset: Any, table: Table, scope: Mapping[str, Any]) -> Positions:
    """The positions that `subset` selects. Positions and labels may repeat, as in R."""
    if isinstance(subset, slice):
        return np.arange(len(table.index))[subset]
    if isinstance(subset, pd.Index) and subset.dtype != bool:
        return _labelled_rows(subset, table)
    if isinstance(subset, str) and subset not in table.arrays and not subset.isidentifier():
        return _rows_where(subset, table, scope)
    if pd.api.types.is_scalar(subset):
        return _masked_rows(read(per_row(subset, table, "subset"), "subset"))
    vector = read(as_array(subset, "subset"), "subset")
    if vector.kind not in NUMERIC:
        raise TypeError(
            f"subset must be booleans or positions, not {KIND_NAMES[vector.kind]}; "
            "wrap row labels in pd.Index()."
        )
    flags = len(vector.values) > 0 and _are_flags(vector)
    if vector.kind == "boolean" or (flags and isinstance(subset, pd.Series)):
        if isinstance(subset, pd.Series) and table.labelled:
            _require_labels(table.index, subset.index, "subset has no entry for the rows")
        return _masked_rows(read(per_row(subset, table, "subset"), "subset"))
    if flags and not isinstance(subset, range):
        raise ValueError(
            "subset holds only 0s and 1s, which could be a mask or positions; "
            "pass booleans, as in subset == 1."
        )
    positions = vector.values
    valid = (positions >= 0) & (positions < len(table.index)) & (positions == np.floor(positions))
    if not valid.all():
        raise ValueError(
            f"subset has {positions[valid.argmin()]:g}, but positions are whole numbers from 0 to "
            f"{len(table.index) - 1}, never negative. To leave rows out, pass booleans."
        )
    return positions.astype(np.intp)


def _rows_where(condition: str, table: Table, scope: Mapping[str, Any]) -> Positions:
    rows = TableRows(table)
    try:
        syntax = parse_condition(condition).syntax
        (expression,) = Binder(rows, "it", scope).bind_all(syntax)
        truth = evaluate(expression, rows, "it")
        if truth.kind != "boolean":
            raise ValueError(f"It gives {KIND_NAMES[truth.kind]}, not true or false.")
    except ValueError as error:
        raise ValueError(
            f"subset={condition!r} is not a column, nor a condition such as 'x > 0'. {error}"
        ) from error
    return np.flatnonzero(truth.values == 1)


def _are_flags(vector: Vector) -> bool:
    values = vector.values
    return vector.kind in NUMERIC and bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _masked_rows(mask: Vector) -> Positions:
    if not _are_flags(mask):
        raise ValueError("The column named by subset must hold booleans, or 0s and 1s.")
    return np.flatnonzero(mask.values == 1)


def _labelled_rows(labels: "pd.Index[Any]", table: Table) -> Positions:
    _require_labels(labels, table.index, "subset has labels that are not in the index of data:")
    if table.index.is_unique:
        return table.index.get_indexer(labels)
    return np.flatnonzero(table.index.isin(labels))


def _require_labels(wanted: "pd.Index[Any]", known: "pd.Index[Any]", complaint: str) -> None:
    if not wanted.equals(known) and len(absent := wanted[~wanted.isin(known)]):
        raise ValueError(f"{complaint} {listing(absent.tolist())}.")
