"""A term as a small tree that is evaluated directly, and never as text.

Whatever a term learned from the training rows is a `Constant` in its tree: ``scale(x)`` is held as
``divide(subtract(x, 3.2), 1.5)``. So each row's value depends on that row alone. `functions` lists
what a `Call` can name.
"""

import copy
import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..columns.tables import Table, as_array
from ..columns.vectors import (
    LEVELLED,
    FloatArray,
    Kind,
    Positions,
    Vector,
    as_levels,
    conform,
    from_constants,
    level_positions,
    read,
    recode,
)
from .functions import FUNCTIONS


@dataclass(frozen=True, slots=True)
class Column:
    """A column of the table, with the kind, declared levels and zone that it had at the fit."""

    name: str
    kind: Kind
    levels: tuple[Any, ...] = ()
    zone: datetime.tzinfo | None = None


@dataclass(frozen=True, slots=True)
class Constant:
    """A number, boolean, text, time or None, or a tuple of them. NaN is missing."""

    value: Any


@dataclass(frozen=True, slots=True)
class Call:
    """A built-in function: the operands first, then its options as constants."""

    function: str
    arguments: tuple["Expression", ...]

    def __deepcopy__(self, memo: object) -> "Call":
        return self  # It never changes, and copying a deep tree would exhaust the stack.


@dataclass(frozen=True, slots=True)
class OwnCall:
    """One of the user's functions. It gets a Series for each argument that is not a constant."""

    name: str
    function: Callable[..., Any]
    arguments: tuple["Expression", ...]
    keywords: tuple[tuple[str, "Expression"], ...] = ()

    @property
    def inputs(self) -> tuple["Expression", ...]:
        return (*self.arguments, *(value for _, value in self.keywords))


Expression = Column | Constant | Call | OwnCall


@dataclass(slots=True)
class TableRows:
    """The rows on which expressions are evaluated: all of a table's, or those at `positions`."""

    table: Table
    positions: Positions | None = None
    #: How many cases each row of the table stands for.
    counts: FloatArray | None = None
    unseen: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.table.index if self.positions is None else self.positions)

    def column(self, name: str) -> Vector:
        return self.table.vector(name, self.positions)

    def label(self, row: Any) -> Any:
        return self.pick(self.table.index)[row]

    def narrowed(self, keep: Any) -> "TableRows":
        """The rows selected by a mask or positions among these."""
        positions = np.arange(len(self)) if self.positions is None else self.positions
        return TableRows(self.table, positions[keep], self.counts)

    def pick(self, array: Any) -> Any:
        """These rows' entries in something that has one for each row of the table."""
        return array if self.positions is None else array[self.positions]


def nodes(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, Call | OwnCall):
        children = expression.inputs if isinstance(expression, OwnCall) else expression.arguments
        for child in children:
            yield from nodes(child)


def evaluate(expression: Expression, rows: TableRows, term: str) -> Vector:
    """The values of an expression, with one entry for a constant. Errors name `term`."""
    if isinstance(expression, Constant):
        return from_constants([expression.value], term)
    if isinstance(expression, Column):
        return _column(expression, rows)
    if isinstance(expression, OwnCall):
        if len(rows) == 0:
            return Vector("number", np.empty(0))
        return own_result(expression, call_own(expression, rows, term), len(rows), term)
    function = FUNCTIONS[expression.function]
    if expression.function == "factor" and isinstance(expression.arguments[0], Column):
        operands = [rows.column(expression.arguments[0].name)]  # Levels may come in any type.
    else:
        operands = [
            evaluate(node, rows, term) for node in expression.arguments[: function.operands]
        ]
    options = [node.value for node in expression.arguments[function.operands :]]  # type: ignore[union-attr]
    if expression.function == "factor":
        options.append(rows.unseen)
    try:
        with np.errstate(all="ignore"):
            return function.run(*operands, *options)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"Cannot compute {term}: {error}") from error


def _column(column: Column, rows: TableRows) -> Vector:
    vector = rows.column(column.name)
    if column.kind not in LEVELLED:
        return conform(vector, column.kind, column.zone, column.name)
    if column.kind == "text":
        vector = as_levels(vector)
        return Vector("text", vector.values, vector.levels)
    codes = recode(vector, level_positions(column.levels), rows.unseen)
    return Vector(column.kind, codes, column.levels)


def call_own(call: OwnCall, rows: TableRows, term: str) -> Any:
    """Run a user's function on copies, so that it can change neither the table nor the model."""

    def value_of(node: Expression) -> Any:
        if isinstance(node, Constant):
            return copy.deepcopy(node.value)
        return evaluate(node, rows, term).to_series()

    arguments = [value_of(node) for node in call.arguments]
    keywords = {keyword: value_of(node) for keyword, node in call.keywords}
    try:
        with np.errstate(all="ignore"):
            return call.function(*arguments, **keywords)
    except Exception as error:
        raise ValueError(
            f"Cannot compute {term}: {call.name}(), which is given whole columns as Series, "
            f"raised {type(error).__name__}: {error}"
        ) from error


def own_result(call: OwnCall, result: Any, n_rows: int, term: str) -> Vector:
    if isinstance(result, pd.Series) and not result.index.is_monotonic_increasing:
        is_shuffled = result.index.sort_values().equals(pd.RangeIndex(n_rows))
        result = result.sort_index() if is_shuffled else result
    array = as_array(result, f"The result of {call.name}() in {term}")
    if len(array) != n_rows:
        raise ValueError(
            f"Cannot compute {term}: {call.name}() gave {len(array)} values for {n_rows} rows."
        )
    return read(array, term)
