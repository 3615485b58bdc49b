"""A plan's terms, learned from the training rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .columns.coding import EMPTY, NUMBER, learn_coding
from .columns.vectors import KIND_NAMES, NUMERIC, TEMPORAL, FloatArray, Vector, is_plain
from .expressions.binding import Binder, columns_in, is_bare
from .expressions.expression import TableRows, evaluate
from .parse.formula import DOT, Part, Plan
from .parse.syntax import Application
from .screening import COUNTER_NAMES, screen_counter, screen_text
from .terms import Term

MAX_CLASSES = 1_000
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
    plan: Plan, rows: TableRows, scope: Scope, reserved: Collection[str]
) -> Predictors:
    """Code every term. `reserved` are the columns named as arguments, which `.` leaves out."""
    table = rows.table
    on_left = columns_in(plan.response.syntax, table)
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
            _refuse_response(part, plan.response, {part.name}, on_left)
            found.add_columns([part.name], rows)
        elif part is DOT:
            left_out = {*on_left, *reserved, *found.bare, *(gone.name for gone in plan.removed)}
            for name in (table.arrays.keys() & COUNTER_NAMES) - left_out:
                if not any(written.name == name for written in plan.terms):
                    screen_counter(rows.column(name), name)
            found.add_columns([name for name in table.arrays if name not in left_out], rows)
        else:
            _refuse_response(part, plan.response, columns_in(part.syntax, table), on_left)
            for term, vector in _computed(part, rows, scope):
                term.coding, codes = learn_coding(vector, term.name)
                found.terms.append(term)
                found.columns.append(codes)
    if len(found.bare) < len(found.terms):
        for term in found.terms:
            if term.computed and term.name in found.bare:
                raise ValueError(f"{term.name!r} is both a column and a term; rename the column.")
    return found


def _refuse_response(part: Part, response: Part, used: set[str], on_left: set[str]) -> None:
    # A response made of several columns, such as a rate, may have one of them as a predictor.
    if part == response or (len(on_left) == 1 and on_left <= used):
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


def _single(part: Part, rows: TableRows, scope: Scope) -> tuple[Term, Vector]:
    if is_bare(part.syntax, rows.table):
        return Term(part.name), rows.column(part.name)
    first, *others = _computed(part, rows, scope)
    if others:
        raise ValueError(f"{part.name} must be a single column, but gives {1 + len(others)}.")
    return first


def read_response(plan: Plan, rows: TableRows, scope: Scope) -> tuple[Term, Vector]:
    return _single(plan.response, rows, scope)


def code_response(term: Term, vector: Vector, rows: TableRows) -> FloatArray:
    """Give the response its coding, once its missing rows are gone, and return its codes."""
    if vector.kind in TEMPORAL:
        raise TypeError(
            f"The response {term.name!r} holds {KIND_NAMES[vector.kind]}; "
            "write as.numeric() around it to predict a number of days."
        )
    if vector.kind == "text" and term.computed is None:
        screen_text(vector, term.name, rows, response=True)
    if len(vector.levels) > MAX_CLASSES:
        raise ValueError(
            f"The response {term.name!r} has {len(vector.levels):,} classes; "
            f"the limit is {MAX_CLASSES:,}."
        )
    term.coding, y = learn_coding(vector, term.name, response=True)
    return y.copy()


def learn_offsets(plan: Plan, rows: TableRows, scope: Scope) -> tuple[list[Term], FloatArray]:
    terms, total = [], np.zeros(len(rows))
    for part in plan.offsets:
        assert isinstance(part.syntax, Application)
        if len(part.syntax.arguments) != 1 or part.syntax.keywords:
            raise ValueError(f"{part.name} must have exactly one argument.")
        inside = Part(part.name, Application("I", part.syntax.arguments))
        term, vector = _single(inside, rows, scope)
        if vector.kind not in NUMERIC:
            raise TypeError(f"{part.name} must be numbers, not {KIND_NAMES[vector.kind]}.")
        if np.isinf(vector.values).any():
            raise ValueError(f"{part.name} is infinite in some rows; leave them out with subset=.")
        terms.append(term)
        total += vector.values
    return terms, total
