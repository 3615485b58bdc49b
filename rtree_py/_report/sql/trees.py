"""A tree as one SQL ``CASE`` expression.

SQLite parses only about 15 nested ``CASE``s. So at each split the child that needs less nesting
gets a ``CASE`` of its own, and the other goes on in its parent's: a chain is one flat list. Where
even that nests too deeply, the child is listed in place, behind the condition that leads to it.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from ..._core.nodes.store import HEAVY_RIGHT, MISSING_LEFT, MISSING_RIGHT, Tree
from ..._frame import Column, Schema, Term
from ..labels import has_levels, routed_levels
from .dialects import (
    FALSE,
    TRUE,
    Untranslatable,
    class_literals,
    double,
    is_not_true,
    quoted,
    seconds_of,
    time_literal,
    time_text,
    without_nan,
)
from .terms import member, number

DEEPEST_NESTING = 6  # It leaves the parser room for the terms, and for the query around.


def to_sql(tree: Tree, schema: Schema, stop: bool = True) -> str:
    """The expression whose value is the tree's prediction: a number, or a class.

    Without `stop`, a row that a split cannot place follows the heavier child.
    """
    classes = schema.response.classes
    if classes is None:
        results = list(map(double, tree.value.tolist()))
    else:
        literals = class_literals(classes)
        results = [literals[position] for position in tree.majority.tolist()]
    if tree.is_leaf[0]:
        case = f"CASE WHEN {TRUE} THEN {results[0]} END"
    else:
        case = "\n".join(_case_lines(tree, schema, results, stop))
    offsets = [_Tests(term).value for term in schema.offsets]
    return f"({' + '.join([case, *map(without_nan, offsets)])})" if offsets else case


def _case_lines(tree: Tree, schema: Schema, results: list[str], stop: bool) -> list[str]:
    terms, lefts, nesting = tree.nodes["term"].tolist(), tree.left.tolist(), _nesting(tree)
    tests = {term: _Tests(schema.terms[term]) for term in set(terms) if term >= 0}
    lines = ["CASE"]
    # A line to write, or a node with its indentation, its guard, and the terms known to be present.
    waiting: list[str | tuple[int, str, str, frozenset[int]]] = ["END", (0, "  ", "", frozenset())]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            lines.append(item)
            continue
        node, indent, guard, present = item
        term, left = terms[node], lefts[node]
        if term < 0:
            start = f"WHEN {guard.removesuffix(' AND ')} THEN" if guard else "ELSE"
            lines.append(f"{indent}{start} {results[node]}")
            continue
        side = int(nesting[left + 1] < nesting[left])
        stops, goes = tests[term].at(tree, node, side, term in present, stop)
        if stops:
            lines.append(f"{indent}WHEN {guard}{stops} THEN {results[node]}")
            present = present | {term}
        waiting.append((left + 1 - side, indent, guard, present))
        child = left + side
        if nesting[child] == 0:
            lines.append(f"{indent}WHEN {guard}{goes} THEN {results[child]}")
        elif nesting[child] < DEEPEST_NESTING:
            lines.append(f"{indent}WHEN {guard}{goes} THEN CASE")
            waiting += [indent + "END", (child, indent + "  ", "", present)]
        else:
            waiting.append((child, indent, f"{guard}{goes} AND ", present))
    return lines


def _nesting(tree: Tree) -> list[int]:
    """How many ``CASE``s deep each subtree must be: its Strahler number, less one."""
    nesting, lefts = [0] * len(tree.nodes), tree.left.tolist()
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        first, second = nesting[lefts[node]], nesting[lefts[node] + 1]
        nesting[node] = first + 1 if first == second else max(first, second)
    return nesting


class _Tests:
    """Writes the tests of the splits on one term."""

    def __init__(self, term: Term) -> None:
        self.term, self.expression = term, term.expression
        clock = term.coding.clock
        self.is_time_text = (
            isinstance(self.expression, Column)
            and self.expression.kind == "datetime"
            and self.expression.zone is None
        )
        if clock and clock.step < 1000 and not self.is_time_text:
            raise self._refusal("times finer than a microsecond")

    def _refusal(self, part: object) -> ValueError:
        return ValueError(
            f"The term {self.term.name} cannot be written in SQL, because it uses {part}. "
            "Add its values to the table as a column of numbers or text, and fit on that."
        )

    @cached_property
    def value(self) -> str:
        if self.is_time_text and isinstance(self.expression, Column):
            return time_text(quoted(self.expression.name, '"'))
        return self._translated(number)

    def _member(self, levels: list[int]) -> str:
        return self._translated(member, [self.term.coding.values[level] for level in levels])

    def _translated(self, translate: Callable[..., str], *arguments: object) -> str:
        try:
            return translate(self.expression, *arguments)
        except Untranslatable as part:
            raise self._refusal(part) from None
        except TypeError as error:
            raise self._refusal("a constant of the wrong type") from error

    def _literal(self, cut: float) -> str:
        if self.term.coding.clock is None or not math.isfinite(cut):
            return double(cut)
        time = self.term.decode(np.array([cut]))[0]
        return time_literal(pd.Timestamp(time)) if self.is_time_text else double(seconds_of(time))

    def at(self, tree: Tree, node: int, side: int, is_present: bool, stop: bool) -> tuple[str, str]:
        """The test for stopping at a split, if rows can; and for going to `side` otherwise."""
        rule = int(tree.rules[node])
        missing_side = 0 if rule & MISSING_LEFT else 1 if rule & MISSING_RIGHT else None
        heavier = int(bool(rule & HEAVY_RIGHT))
        if missing_side is None and not stop:
            missing_side = heavier
        if has_levels(self.term):
            # A level that training never saw counts as missing; one absent from this node stops.
            sides = routed_levels(tree, node, len(self.term.levels))
            placed = sorted(sides[0] + sides[1])
            if missing_side is None:
                return is_not_true(self._member(placed)), self._member(sides[side])
            absent = sorted(set(range(len(self.term.levels))).difference(placed))
            stops = self._member(absent) if absent and stop else ""
            if not stop:
                sides[heavier].extend(absent)
            if missing_side == side:
                return stops, is_not_true(self._member(sides[1 - side]))
            return stops, self._member(sides[side])

        cut = float(tree.nodes["cut"][node])
        known = without_nan(self.value)
        value = self.value if is_present or missing_side is None else known
        if cut != cut:
            goes = FALSE if side else f"{known} IS NOT NULL"
        else:
            goes = f"{value} {'>=' if side else '<'} {self._literal(cut)}"
        if is_present:
            return "", goes
        if missing_side is None:
            return f"{known} IS NULL", goes
        return "", f"({goes} OR {known} IS NULL)" if missing_side == side else goes
