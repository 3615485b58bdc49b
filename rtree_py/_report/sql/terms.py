"""A term's expression as SQL: as a number, as a truth, or as a test for some of its levels.

Every number is a double, so that no division is of integers. Booleans count as 0 and 1, and times
and durations as microseconds.
"""

import datetime
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..._frame import Call, Column, Constant, Expression, OwnCall
from ..._frame.columns.vectors import LEVELLED, TEMPORAL, from_constants, level_name
from ..._frame.expressions.expression import nodes
from .columns import ColumnReader
from .dialects import FALSE, TRUE, Untranslatable, is_not_true
from .functions import (
    ARITHMETIC,
    COMPARING,
    COMPARISONS,
    DATE_PARTS,
    DAY,
    LOGIC,
    NEAREST,
    OF_TIMES,
    RATIOS,
)
from .ranges import Range, bins_as_ranges, is_approximate, rounded_to, with_leeway

LONGEST_TERM = 200_000  # Templates repeat their operands, so deep nesting grows fast.
_TESTS = {*COMPARISONS, *LOGIC, "is_missing", "isin", "isfinite", "isinf"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def kind_of(node: Expression) -> str:
    match node:
        case Column():
            return node.kind
        case Constant(value):
            return from_constants([value], "constant").kind
        case OwnCall(name):
            raise Untranslatable(f"your own function {name}()")
        case Call("factor", (*_, Constant(ordered))):
            return "ordered" if ordered else "factor"
        case Call("cut" | "text" | "date" as function):
            return {"cut": "factor", "text": "text", "date": "datetime"}[function]
        case Call("where", (_, *branches)):
            kinds = [kind_of(branch) for branch in branches]
            if set(kinds) & set(LEVELLED):
                return "text"
            return next((kind for kind in kinds if kind in TEMPORAL), min(kinds, key=len))
        case Call(function, operands) if function in ARITHMETIC or function in COMPARING:
            times = [kind for kind in map(kind_of, operands) if kind in TEMPORAL]
            if len(times) == 2 and function in RATIOS:
                return "number"
            if times and function not in OF_TIMES:
                raise Untranslatable(f"{function}() on times")
            if len(times) == 2 and function == "subtract":
                return "duration" if times[0] == times[1] else "datetime"
            return min(times, default="number")
    return "boolean" if node.function in _TESTS else "number"


def levels_of(node: Expression) -> tuple[Any, ...]:
    """The declared levels of a factor."""
    match node:
        case Call("factor" | "cut", (_, _, Constant(labels), *_)):
            return tuple(dict.fromkeys(labels))
    return node.levels if isinstance(node, Column) else ()


def microseconds_of(time: Any) -> float:
    is_duration = isinstance(time, datetime.timedelta | np.timedelta64)
    ticks = (pd.Timedelta(time) if is_duration else pd.Timestamp(time)).as_unit("us").asm8
    return float(ticks.view(np.int64))


class Translator:
    def __init__(self, columns: ColumnReader) -> None:
        self.columns, self.dialect = columns, columns.dialect
        self._positions: dict[int, defaultdict[Any, list[int]]] = {}

    def number(self, node: Expression, *, outermost: bool = False) -> str:
        """A double that is NULL or NaN where the value is missing.

        The `outermost` value only meets cuts, so the largest double may stand for infinity.
        """
        text = self._number(node, outermost)
        if len(text) > LONGEST_TERM:
            raise Untranslatable("functions nested this deeply")
        return text

    def _known(self, node: Expression) -> str:
        """A double that is NULL where the value is missing."""
        number = self.number(node)
        return number if isinstance(node, Constant) else self.dialect.without_nan.format(number)

    def _number(self, node: Expression, outermost: bool) -> str:
        kind, double = kind_of(node), self.dialect.double
        match node:
            case Constant(value):
                if pd.isna(value):
                    return double(math.nan)
                return double(microseconds_of(value) if kind in TEMPORAL else float(value))
            case Column(_, "duration"):
                raise Untranslatable(
                    "a column of durations, which each database stores its own way"
                )
            case Column(name, "datetime", zone=zone):
                return self.columns.microseconds(name, zoned=zone is not None)
            case Column(name):
                return (self.columns.boolean if kind == "boolean" else self.columns.number)(name)
            case Call(function) if function in _TESTS:
                return self._choose(node, double(1), double(0))
            case Call("divide", (x, Constant(value) as divisor)) if value:
                return f"({self.number(x)} / {self.number(divisor)})"
            case Call("power", (x, Constant(int(n) | float(n)))) if n >= 1 and n % 1 == 0:
                return f"POWER({self.number(x)}, {double(n)})"
            case Call(function, operands) if function in ARITHMETIC:
                return self._fill(ARITHMETIC[function], list(map(self.number, operands)), outermost)
            case Call(function, operands) if function in COMPARING:
                return self._fill(COMPARING[function], list(map(self._known, operands)), outermost)
            case Call("where", (test, yes, no)):
                return self._choose(test, *(self.number(x, outermost=outermost) for x in (yes, no)))
            case Call("round", (x, Constant(digits))):
                into, back = ("*", "/") if digits >= 0 else ("/", "*")
                power = double(10.0 ** abs(digits))
                whole = ARITHMETIC["rint"].format(f"({self.number(x)} {into} {power})")
                return f"({whole} {back} {power})"
            case Call("nearest", (x, Constant(digits))):
                return NEAREST.format(self.number(x), double(10.0**digits))
            case Call("poly", (x, Constant(alpha), Constant(norms))):
                return self._polynomial(self.number(x), alpha, norms)
            case Call("number", (x,)):
                return self._as_number(x)
            case Call("days", (x,)):
                return f"FLOOR({self.number(x)} / {DAY})"
            case Call("date", (x, Constant(None | "%Y-%m-%d"))):
                time = self.columns.microseconds(_local_column(x), zoned=False)
                return f"({DAY} * FLOOR({time} / {DAY}))"
            case Call("date"):
                raise Untranslatable("dates in a format of their own")
            case Call(part, (x,)) if part in DATE_PARTS:
                text = self.columns.iso_time(_local_column(x))
                fields = {
                    field: self.dialect.number.format(f"SUBSTR({text}, {place})")
                    for field, place in {"year": "1, 4", "month": "6, 2", "day": "9, 2"}.items()
                }
                return DATE_PARTS[part].format(time=self.number(x), **fields)
        raise Untranslatable(f"the function {getattr(node, 'function', node)}()")

    def _fill(self, template: str, operands: list[str], outermost: bool) -> str:
        dialect, first = self.dialect, operands[0]
        infinity = dialect.infinity or (
            dialect.double(sys.float_info.max)
            if outermost
            else dialect.fail("a part of a term is infinite", first)
        )
        inexact = dialect.fail("this remainder would not be exact", first)
        fmod = dialect.remainder.format(first, operands[-1], inexact=inexact)
        return template.format(*operands, infinity=infinity, fmod=fmod, one=dialect.double(1))

    def _choose(self, test: Expression, yes: str, no: str) -> str:
        return f"CASE {self._truth(test)} WHEN {TRUE} THEN {yes} WHEN {FALSE} THEN {no} END"

    def _polynomial(self, x: str, alpha: Sequence[float], norms: Sequence[float]) -> str:
        """The three-term recurrence of orthogonal polynomials."""
        double = self.dialect.double
        before, last = double(1), f"({x} - {double(alpha[0])})"
        for k in range(1, len(alpha)):
            if len(last) > LONGEST_TERM:
                raise Untranslatable("a polynomial of this degree")
            step = f"({x} - {double(alpha[k])}) - {double(norms[k] / norms[k - 1])} * {before}"
            before, last = last, f"({last} * {step})"
        return f"({last} / {double(math.sqrt(norms[-1]))})"

    def _as_number(self, node: Expression) -> str:
        kind = kind_of(node)
        if kind in TEMPORAL:
            return f"({self.number(node)} / {DAY})"
        match node:
            case Call("text", (x,)) if kind_of(x) == "number":
                return self.number(x)
        if kind == "text":
            raise Untranslatable("text read as numbers, which each database does its own way")
        return self._position(node, levels_of(node)) if kind in LEVELLED else self.number(node)

    def _position(self, node: Expression, levels: Sequence[Any]) -> str:
        cases = (
            f"WHEN {self.member(node, [level])} THEN {self.dialect.double(at)}"
            for at, level in enumerate(levels, 1)
        )
        return f"CASE {' '.join(cases)} END"

    def _truth(self, node: Expression) -> str:
        """A boolean, NULL where the value is missing."""
        match node:
            case Call(function, (left, right)) if function in COMPARISONS:
                return self._compare(COMPARISONS[function], left, right)
            case Call(function, operands) if function in LOGIC:
                return LOGIC[function].format(*map(self._truth, operands))
            case Call("is_missing", (x,)):
                return f"({self._is_missing(x)})"
            case Call("isin", (x, Constant(values))):
                return f"COALESCE({self.member(x, values)}, {FALSE})"
            case Call("isfinite" | "isinf" as function, (x,)):
                sign = "<=" if function == "isfinite" else ">"
                largest = self.dialect.double(sys.float_info.max)
                return f"COALESCE(ABS({self._known(x)}) {sign} {largest}, {FALSE})"
        return f"({self._known(node)} <> 0)"

    def _is_missing(self, node: Expression) -> str:
        match node:
            case Call("text" | "signif", (x, *_)):
                return self._is_missing(x)
            case Call("where", (test, yes, no)):
                either = self._choose(test, self._is_missing(yes), self._is_missing(no))
                return f"COALESCE({either}, {TRUE})"
            case Constant(value):
                return TRUE if pd.isna(value) else FALSE
            case Column(name, "text" | "duration"):
                return f"{self.columns.raw(name)} IS NULL"
        if kind_of(node) in LEVELLED:
            return is_not_true(self.member(node, levels_of(node)))
        return f"{self._known(node)} IS NULL"

    def _compare(self, sign: str, left: Expression, right: Expression) -> str:
        kinds = kind_of(left), kind_of(right)
        if not set(kinds) & set(LEVELLED):
            match left, right:
                case Constant(float()), _ if is_approximate(right):
                    return self._compare(_MIRRORED.get(sign, sign), right, left)
                case _, Constant(float(value)) if is_approximate(left) and value % 1 > 0:
                    low, high = (self.dialect.double(with_leeway(s, value)) for s in (">=", "<="))
                    ends = f"{self._known(left)} BETWEEN {low} AND {high}"
                    constant = self._known(right)
                    snapped = f"CASE WHEN {ends} THEN {constant} ELSE {self._known(left)} END"
                    return f"({snapped} {sign} {constant})"
            return f"({self._known(left)} {sign} {self._known(right)})"
        if set(kinds) & set(TEMPORAL):
            time = left if kinds[0] in TEMPORAL else right
            return self._compare(sign, _as_time(left, time), _as_time(right, time))
        if sign not in ("=", "<>"):
            levels = levels_of(left if kinds[0] == "ordered" else right)
            return f"({self._position(left, levels)} {sign} {self._position(right, levels)})"
        for one, other in (left, right), (right, left):
            if isinstance(other, Constant):
                test = f"{'NOT ' * (sign == '<>')}({self.member(one, [other.value])})"
                break
        else:
            test = f"{self._text(left)} {sign} {self._text(right)}"
        is_missing = f"({self._is_missing(left)}) OR ({self._is_missing(right)})"
        return f"CASE WHEN NOT ({is_missing}) THEN {test} END"

    def _text(self, node: Expression) -> str:
        if isinstance(node, Column) and node.kind in LEVELLED:
            return self.columns.text(node.name)
        raise Untranslatable("computed text in this place")

    def member(self, node: Expression, wanted: Sequence[Any]) -> str:
        """A test that is true where the value is one of `wanted`, and elsewhere false or NULL."""
        match node:
            case Constant(value):
                is_wanted = value in wanted or level_name(value) in map(level_name, wanted)
                return TRUE if is_wanted and not pd.isna(value) else FALSE
            case Call("factor", (x, Constant(levels), Constant(labels), _)):
                found = [levels[at] for at in self._find(labels, wanted)]
                if isinstance(x, Column) and x.kind in LEVELLED:  # Not only its declared levels.
                    return self._among_levels(x, found)
                return self.member(x, found)
            case Call("cut", (x, Constant(breaks), Constant(labels), right, closed)):
                is_right, is_closed = right == Constant(True), closed == Constant(True)
                bins = self._find(labels, wanted)
                return self._within(x, bins_as_ranges(breaks, bins, is_right, is_closed))
            case Call("text", (x,)):
                return self.member(x, wanted)
            case Call("where", (test, yes, no)):
                return self._choose(test, self.member(yes, wanted), self.member(no, wanted))
            case Column(_, "text"):
                return self._among_levels(node, wanted)
            case Column(_, kind, levels) if kind in LEVELLED:
                return self._among_levels(node, [levels[at] for at in self._find(levels, wanted)])
        values = [_read_level(level, kind_of(node)) for level in wanted]
        values = [value for value in values if value is not None]
        match node:
            case Call("signif", (x, Constant(digits))):
                return self._within(x, rounded_to(values, digits))
        return self._among(node, values)

    def _find(self, levels: Sequence[Any], wanted: Sequence[Any]) -> list[int]:
        """The positions of the wanted levels, which match by value or by printed name."""
        if id(levels) not in self._positions:
            positions = self._positions[id(levels)] = defaultdict(list)
            for at, level in enumerate(levels):
                positions[level].append(at)
                positions[level_name(level)].append(at)
        positions = self._positions[id(levels)]
        keys = [*wanted, *map(level_name, wanted)]
        return sorted({at for key in keys for at in positions.get(key, ())})

    def _among(self, node: Expression, values: Sequence[Any]) -> str:
        if is_approximate(node):
            return self._within(node, [(">=", value, "<=", value) for value in values])
        if self.dialect.infinity is None and isinstance(node, Column):
            values = [value for value in values if value not in (math.inf, -math.inf)]
        if not values:
            return FALSE
        listed = ", ".join(self.number(Constant(value)) for value in values)
        test = f"{self.number(node)} IN ({listed})"
        long = [abs(value) for value in values if isinstance(value, int) and abs(value) >= 2**53]
        if not (long and isinstance(node, Column)):
            return test
        if max(long) >= 2**63:
            raise Untranslatable("whole numbers of more than 63 bits")
        exact = self.dialect.integer.format(self.columns.raw(node.name))
        return f"({test} AND {exact} IN ({', '.join(str(int(value)) for value in values)}))"

    def _among_levels(self, column: Column, levels: Sequence[Any]) -> str:
        examples = [*column.levels[:1], *levels]
        if not levels:
            return FALSE
        if column.kind != "text":
            if all(isinstance(level, bool) for level in examples):
                return self._among(Column(column.name, "boolean"), levels)
            if all(isinstance(level, Real) for level in examples):
                return self._among(Column(column.name, "number"), levels)
            if all(isinstance(level, datetime.date) for level in examples):
                zone = getattr(examples[0], "tzinfo", None)
                return self._among(Column(column.name, "datetime", zone=zone), levels)
        return self.columns.among(column.name, list(map(level_name, levels)))

    def _within(self, node: Expression, ranges: list[Range]) -> str:
        x, cases = self._known(node), []
        for above, low, below, high in ranges:
            if self.dialect.infinity is None:
                if isinstance(node, Column) and math.inf in (low, -high):
                    continue
                above, low = (">=", -sys.float_info.max) if low == -math.inf else (above, low)
                below, high = ("<=", sys.float_info.max) if high == math.inf else (below, high)
            if is_approximate(node):
                low, high = with_leeway(above, low), with_leeway(below, high)
            limits = self.dialect.double(low), self.dialect.double(high)
            cases.append(f"WHEN {x} {above} {limits[0]} AND {x} {below} {limits[1]} THEN {TRUE}")
        return f"CASE {' '.join(cases)} ELSE {FALSE} END" if cases else FALSE


def _local_column(node: Expression) -> str:
    """The name of a column whose text shows the calendar that the model uses."""
    match node:
        case Call("date", (x, Constant(None | "%Y-%m-%d"))):
            return _local_column(x)
        case Column(name, zone=None):
            return name
        case Column():
            raise Untranslatable("the local calendar of a time zone")
    raise Untranslatable("the calendar of a computed time")


def _as_time(node: Expression, like: Expression) -> Expression:
    """Text that is compared with a time is read as one, in that time's zone."""
    if kind_of(node) in TEMPORAL:
        return node
    if not isinstance(node, Constant):
        raise Untranslatable("a column of text compared with times")
    if kind_of(like) == "duration":
        return Constant(pd.Timedelta(node.value))
    time = pd.Timestamp(node.value)
    zones = (part.zone for part in nodes(like) if isinstance(part, Column) and part.zone)
    return Constant(time if time.tz else time.tz_localize(next(zones, None)))


def _read_level(level: Any, kind: str) -> Any:
    """A level as a value of `kind`, from its printed name if need be; None if it is none."""
    if not isinstance(level, str):
        return None if pd.isna(level) else level
    readers: dict[str, Any] = {"datetime": pd.Timestamp, "duration": pd.Timedelta}
    readers["boolean"] = {"False": False, "True": True}.get
    try:
        value = readers.get(kind, float)(level)
    except ValueError:
        return None
    return value if level_name(value) == level and not pd.isna(value) else None
