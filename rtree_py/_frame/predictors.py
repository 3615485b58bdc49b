"""A plan's terms, learned from the training rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .columns.coding import EMPTY, NUMBER, learn_coding
from .columns.vectors import KIND_NAMES, NUMERIC, FloatArray, Vector, is_plain
from .expressions.binding import Binder, columns_in, is_bare
from .expressions.expression import TableRows, evaluate
from .parse.formula import DOT, ParsedFormula, Part
from .screening import COUNTER_NAMES, screen_counter, screen_text
from .terms import Term

Scope = Mapping[str, Any]


@dataclass(slots=True)
class Predictors:
    terms: list[Term] = field(default_factory=list)
    columns: list[FloatArray] = field(default_factory=list)
    #: The table's columns that are terms as they stand, and the codes of those that were converted.
    bare: set[str] = field(default_factory=set)
    converted: dict[str, FloatArray] = field(default_factory=dict)

    def add_columns(self, names: list[str], rows: TableRows) -> None:
        """Add bare columns. This loop is all that a wide table of floats costs."""
        arrays, positions = rows.table.arrays, rows.positions
        for name in names:
            array = arrays.get(name)
            if is_plain(array):
                self.terms.append(Term(name))
                self.columns.append(array if positions is None else array[positions])
                continue
            vector = rows.column(name)
            if vector.kind == "text":
                screen_text(vector, name, rows, response=False)
            coding, codes = learn_coding(vector, name)
            if arrays[name].dtype.kind != "f":
                self.converted[name] = codes
            if arrays[name].dtype == object and vector.missing().all():
                coding = EMPTY
            self.terms.append(Term(name, coding))
            self.columns.append(codes)
        self.bare.update(names)


def learn_predictors(
    plan: ParsedFormula, rows: TableRows, scope: Scope, reserved: Collection[str]
) -> Predictors:
    """Code every term. `reserved` are the columns named as arguments, which `.` leaves out."""
    table = rows.table
    on_left = columns_in(plan.response.syntax, table)
    # A response made of several columns, such as a rate, may have one of them as a predictor.
    sources = [columns_in(part.syntax, table) for part in plan.survival or [plan.response]]
    secret = {name for names in sources if len(names) == 1 for name in names}
    for part in plan.removed:
        if is_bare(part.syntax, rows.table):
            if not part.optional:
                table.require(part.name)
        else:
            Binder(rows, part.name, scope).bind_all(part.syntax)
    found = Predictors()
    for part in plan.terms:
        if is_bare(part.syntax, rows.table):
            if part.name in found.bare or (part.optional and part.name not in table.arrays):
                continue
            _refuse_response(part, plan.response, {part.name} & secret)
            found.add_columns([part.name], rows)
        elif part is DOT:
            left_out = {*on_left, *reserved, *found.bare, *(gone.name for gone in plan.removed)}
            for name in (table.arrays.keys() & COUNTER_NAMES) - left_out:
                if not any(written.name == name for written in plan.terms):
                    screen_counter(rows.column(name), name)
            found.add_columns([name for name in table.arrays if name not in left_out], rows)
        else:
            _refuse_response(part, plan.response, columns_in(part.syntax, table) & secret)
            for term, vector in _computed(part, rows, scope):
                term.coding, codes = learn_coding(vector, term.name)
                found.terms.append(term)
                found.columns.append(codes)
    if len(found.bare) < len(found.terms):
        for term in found.terms:
            if term.computed and term.name in found.bare:
                raise ValueError(f"{term.name!r} is both a column and a term; rename the column.")
    return found


def _refuse_response(part: Part, response: Part, shared: set[str]) -> None:
    if part == response or shared:
        raise ValueError(
            f"The predictor {part.name} gives away the response {response.name}; "
            "remove it from the right of the formula."
        )


def _computed(part: Part, rows: TableRows, scope: Scope) -> list[tuple[Term, Vector]]:
    expressions = Binder(rows, part.name, scope).bind_all(part.syntax)
    names = [part.name]
    if len(expressions) > 1:
        names = [f"{part.name}.{number + 1}" for number in range(len(expressions))]
    return [
        (Term(name, NUMBER, expression), evaluate(expression, rows, name))
        for name, expression in zip(names, expressions, strict=True)
    ]


def part_columns(part: Part, rows: TableRows, scope: Scope) -> list[tuple[Term, Vector]]:
    if is_bare(part.syntax, rows.table):
        return [(Term(part.name), rows.column(part.name))]
    return _computed(part, rows, scope)


def single_term(part: Part, rows: TableRows, scope: Scope) -> tuple[Term, Vector]:
    first, *others = part_columns(part, rows, scope)
    if others:
        raise ValueError(f"{part.name} must be a single column, but gives {1 + len(others)}.")
    return first


def learn_offsets(
    plan: ParsedFormula, rows: TableRows, scope: Scope
) -> tuple[list[Term], FloatArray]:
    terms, total = [], np.zeros(len(rows))
    for part in plan.offsets:
        term, vector = single_term(part, rows, scope)
        if vector.kind not in NUMERIC:
            raise TypeError(f"{part.name} must be numbers, not {KIND_NAMES[vector.kind]}.")
        if np.isinf(vector.values).any():
            raise ValueError(f"{part.name} is infinite in some rows; leave them out with subset=.")
        terms.append(term)
        total += vector.values
    return terms, total
