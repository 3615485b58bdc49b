"""A term's expression as SQL: as a number, as a truth, or as a test for some of its levels.

Booleans count as 0 and 1, and times and durations as seconds.
"""

import datetime
import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import pandas as pd

from ..._frame import Call, Column, Constant, Expression, OwnCall
from ..._frame.columns.vectors import LEVELLED, TEMPORAL, from_constants, level_name, level_positions
from ..._frame.expressions.expression import nodes
from .dialects import (
    DAY,
    FALSE,
    NULL,
    TRUE,
    Untranslatable,
    calendar_field,
    date_in_days,
    days_since_1970,
    double,
    is_not_true,
    quoted,
    seconds_of,
    time_in_seconds,
    time_text,
    without_nan,
)

LONGEST_TERM = 200_000  # Guards repeat their operands, so deep nesting grows fast.


def _logarithm(function: str, base: int | None = None) -> str:
    value = f"{function}({{0}})"
    if base:  # Some versions of SQLite miss whole powers by a rounding error.
        value = (
            f"CASE {{0}} WHEN POWER({base}, ROUND({value})) THEN ROUND({value}) ELSE {value} END"
        )
    return f"CASE WHEN {{0}} > 0 THEN {value} WHEN {{0}} = 0 THEN -9e999 END"


# Outside a function's domain DuckDB may raise an error, and SQLite gives NULL for infinities too.
_ARITHMETIC = {
    **{name: f"{name.upper()}({{0}})" for name in ("exp", "floor", "ceil", "trunc")},
    **{name: f"{name.upper()}({{0}})" for name in ("sinh", "cosh", "tanh", "degrees", "radians")},
    **{
        name: f"CASE WHEN ABS({{0}}) < 9e999 THEN {name.upper()}({{0}}) END"
        for name in ("sin", "cos", "tan")
    },
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "CASE {1} WHEN 0 THEN {0} * 9e999 ELSE {0} / {1} END",
    "floor_divide": "CASE {1} WHEN 0 THEN {0} * 9e999 "
    "ELSE ROUND(({0} - MOD({0}, {1})) / {1}) - CAST(MOD({0}, {1}) * {1} < 0 AS DOUBLE) END",
    "remainder": "(MOD({0}, {1}) + {1} * CAST(MOD({0}, {1}) * {1} < 0 AS DOUBLE))",
    "power": "CASE WHEN {0} = 1 OR {1} = 0 THEN 1e0 ELSE POWER({0}, {1}) END",
    "square": "POWER({0}, 2)",
    "reciprocal": "POWER({0}, -1)",
    "negative": "(- {0})",
    "positive": "{0}",
    "absolute": "ABS({0})",
    "fabs": "ABS({0})",
    "sign": "CASE WHEN {0} <> 'NaN' THEN CAST(SIGN({0}) AS DOUBLE) END",
    "rint": "CASE {0} - FLOOR({0}) WHEN 0.5 THEN 2 * ROUND({0} / 2) ELSE ROUND({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "cbrt": "(SIGN({0}) * POWER(ABS({0}), 1e0 / 3))",
    "hypot": "SQRT(POWER({0}, 2) + POWER({1}, 2))",
    "exp2": "POWER(2, {0})",
    "expm1": "(TANH({0} / 2) * (EXP({0}) + 1))",
    "log": _logarithm("LN"),
    "log2": _logarithm("LOG2", 2),
    "log10": _logarithm("LOG10", 10),
    "log1p": "CASE WHEN ABS({0}) < 1e-4 THEN 2 * ATANH({0} / (2 + {0})) "
    "WHEN {0} > -1 THEN LN(1 + {0}) WHEN {0} = -1 THEN -9e999 END",
    "arcsin": "CASE WHEN ABS({0}) <= 1 THEN ASIN({0}) END",
    "arccos": "CASE WHEN ABS({0}) <= 1 THEN ACOS({0}) END",
    "arctan": "ATAN({0})",
    "arctan2": "ATAN2({0}, {1})",
    "arcsinh": "ASINH({0})",
    "arccosh": "CASE WHEN {0} >= 1 THEN ACOSH({0}) END",
    "arctanh": "CASE WHEN ABS({0}) <= 1 THEN ATANH({0}) END",
    "deg2rad": "RADIANS({0})",
    "rad2deg": "DEGREES({0})",
}
# These compare their operands, which must therefore be free of NaN.
_CHOICES = {
    "minimum": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "maximum": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "fmin": "CASE WHEN {0} > {1} THEN {1} ELSE COALESCE({0}, {1}) END",
    "fmax": "CASE WHEN {0} < {1} THEN {1} ELSE COALESCE({0}, {1}) END",
}
_COMPARISONS = {
    **{"equal": "=", "not_equal": "<>", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">="},
}
_LOGIC = {"logical_and": "({0} AND {1})", "logical_or": "({0} OR {1})", "logical_not": "(NOT {0})"}
_TESTS = {*_COMPARISONS, *_LOGIC, "is_missing", "isin", "isfinite", "isinf"}
_DATE_PARTS = ("year", "quarter", "month", "day", "hour", "minute", "second")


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
        case Call(function, operands) if function in _ARITHMETIC or function in _CHOICES:
            times = [kind for kind in map(kind_of, operands) if kind in TEMPORAL]
            if len(times) == 2 and function in ("subtract", "divide", "floor_divide"):
                if function != "subtract":
                    return "number"
                return "duration" if times[0] == times[1] else "datetime"
            return min(times, default="number")
    return "boolean" if node.function in _TESTS else "number"


def number(node: Expression) -> str:
    """A DOUBLE that is NULL or NaN where the value is missing."""
    text = _number(node)
    if len(text) > LONGEST_TERM:
        raise Untranslatable("functions nested this deeply")
    return text


def known_number(node: Expression) -> str:
    """A DOUBLE that is NULL where the value is missing."""
    return number(node) if isinstance(node, Constant) else without_nan(number(node))


def _number(node: Expression) -> str:
    kind = kind_of(node)
    match node:
        case Constant(value):
            if pd.isna(value):
                return NULL
            return double(seconds_of(value) if kind in TEMPORAL else float(value))
        case Column() if kind == "duration":
            raise Untranslatable("a column of durations, which each database stores its own way")
        case Column() if kind == "datetime":
            return time_in_seconds(_text(node))
        case Column(name):
            return "CAST({} AS DOUBLE)".format(quoted(name, '"'))
        case Call(function) if function in _TESTS:
            return f"CAST({truth(node)} AS DOUBLE)"
        case Call("divide", (x, Constant(value) as divisor)) if value:
            return f"({number(x)} / {number(divisor)})"
        case Call("power", (x, Constant(value) as exponent)) if value:
            return f"POWER({number(x)}, {number(exponent)})"
        case Call(function, operands) if function in _ARITHMETIC:
            return _ARITHMETIC[function].format(*map(number, operands))
        case Call(function, operands) if function in _CHOICES:
            return _CHOICES[function].format(*map(known_number, operands))
        case Call("where", (test, yes, no)):
            return _choose(test, number(yes), number(no))
        case Call("round", (x, Constant(digits))):
            into, back = ("*", "/") if digits >= 0 else ("/", "*")
            power = double(10.0 ** abs(digits))
            return f"({_ARITHMETIC['rint'].format(f'({number(x)} {into} {power})')} {back} {power})"
        case Call("nearest", (x, Constant(digits))):
            return _nearest(number(x), double(10.0**digits))
        case Call("signif", (x, Constant(digits))):
            return _signif(number(x), digits)
        case Call("poly", (x, Constant(alpha), Constant(norms))):
            return _polynomial(number(x), alpha, norms)
        case Call("number", (x,)):
            return _as_number(x)
        case Call("days", (x,)):
            return f"FLOOR({number(x)} / {DAY})"
        case Call("date", (x, _)):
            return f"({DAY} * {date_in_days(_local_time(node))})"
        case Call(part, (x,)) if part in (*_DATE_PARTS, "weekday", "dayofyear"):
            return _date_part(part, _local_time(x))
    raise Untranslatable(f"the function {getattr(node, 'function', node)}()")


def _choose(test: Expression, yes: str, no: str) -> str:
    return f"CASE {truth(test)} WHEN {TRUE} THEN {yes} WHEN {FALSE} THEN {no} END"


def _nearest(x: str, power: str) -> str:
    steps = f"FLOOR({x} * {power})"
    below, above = f"{steps} / {power}", f"CEIL({x} * {power}) / {power}"
    down, up = f"{x} - {below}", f"{above} - {x}"
    return (
        f"CASE WHEN ABS({x}) * {power} >= 1e15 THEN {x} "
        f"WHEN {down} < {up} OR ({down} = {up} AND MOD({steps}, 2) = 0) THEN {below} "
        f"ELSE {above} END"
    )


def _signif(x: str, digits: int) -> str:
    places = f"({digits - 1} - FLOOR(LOG10(ABS({x}))))"
    power, rint = f"POWER(10, ABS({places}))", _ARITHMETIC["rint"].format
    return (
        f"CASE WHEN NOT ABS({x}) BETWEEN 1e{digits - 309} AND 1e308 THEN {x} "
        f"WHEN {places} < 0 THEN {rint(f'({x} / {power})')} * {power} "
        f"ELSE {rint(f'({x} * {power})')} / {power} END"
    )


def _polynomial(x: str, alpha: Sequence[float], norms: Sequence[float]) -> str:
    """The three-term recurrence of orthogonal polynomials."""
    before, last = "1e0", f"({x} - {double(alpha[0])})"
    for k in range(1, len(alpha)):
        if len(last) > LONGEST_TERM:
            raise Untranslatable("a polynomial of this degree")
        step = f"({x} - {double(alpha[k])}) - {double(norms[k] / norms[k - 1])} * {before}"
        before, last = last, f"({last} * {step})"
    return f"({last} / {double(math.sqrt(norms[-1]))})"


def _as_number(node: Expression) -> str:
    kind = kind_of(node)
    if kind in TEMPORAL:
        return f"({number(node)} / {DAY})"
    match node:
        case Call("text", (x,)) if kind_of(x) == "number":
            return number(x)
    if kind == "text":
        raise Untranslatable("text read as numbers, which each database does its own way")
    return _position(node, _levels(node)) if kind in LEVELLED else number(node)


def _position(node: Expression, levels: Sequence[Any]) -> str:
    cases = (f"WHEN {member(node, [level])} THEN {at}e0" for at, level in enumerate(levels, 1))
    return f"CASE {' '.join(cases)} END"


def _levels(node: Expression) -> Sequence[Any]:
    """The declared levels of a factor."""
    match node:
        case Call("factor" | "cut", (_, _, Constant(labels), *_)):
            return list(dict.fromkeys(labels))
    return node.levels if isinstance(node, Column) else ()


def _text(node: Expression) -> str:
    match node:
        case Column(name, "datetime"):
            return time_text(quoted(name, '"'))
        case Column(name, kind) if kind in LEVELLED:
            return "CAST({} AS TEXT)".format(quoted(name, '"'))
    raise Untranslatable("computed text or times in this place")


def _local_time(node: Expression) -> str:
    """ISO 8601 text on the clock of the model's time zone."""
    match node:
        case Call("date", (x, Constant(None | "%Y-%m-%d"))):
            return f"SUBSTR({_local_time(x)}, 1, 10)"
        case Call("date"):
            raise Untranslatable("dates in a format of their own")
        case Column(zone=zone) if zone is not None:
            raise Untranslatable("the local calendar of a time zone")
    return _text(node)


def _date_part(part: str, time: str) -> str:
    if part == "quarter":
        return f"CEIL({calendar_field(time, 'month')} / 3)"
    if part == "weekday":
        return f"MOD({date_in_days(time)} + 7000003, 7)"  # 1970 began on a Thursday.
    if part == "dayofyear":
        return f"({date_in_days(time)} - {days_since_1970(calendar_field(time, 'year'), '1', '0')})"
    return calendar_field(time, part)


def truth(node: Expression) -> str:
    """A BOOLEAN, NULL where the value is missing."""
    match node:
        case Call(function, (left, right)) if function in _COMPARISONS:
            return _compare(_COMPARISONS[function], left, right)
        case Call(function, operands) if function in _LOGIC:
            return _LOGIC[function].format(*map(truth, operands))
        case Call("is_missing", (x,)):
            return f"({_is_missing(x)})"
        case Call("isin", (x, Constant(values))):
            return f"COALESCE({member(x, values)}, {FALSE})"
        case Call("isfinite" | "isinf" as function, (x,)):
            sign = "<" if function == "isfinite" else "="
            return f"COALESCE(ABS({number(x)}) {sign} 9e999, {FALSE})"
    return f"({known_number(node)} <> 0)"


def _is_missing(node: Expression) -> str:
    match node:
        case Call("text", (x,)):
            return _is_missing(x)
        case Call("where", (test, yes, no)):
            return f"COALESCE({_choose(test, _is_missing(yes), _is_missing(no))}, {TRUE})"
        case Constant(value):
            return TRUE if pd.isna(value) else FALSE
        case Column(name, "text" | "datetime" | "duration"):
            return quoted(name, '"') + " IS NULL"
    if kind_of(node) in LEVELLED:
        return is_not_true(member(node, _levels(node)))
    return f"{known_number(node)} IS NULL"


def _compare(sign: str, left: Expression, right: Expression) -> str:
    kinds = kind_of(left), kind_of(right)
    if not set(kinds) & set(LEVELLED):
        return f"({known_number(left)} {sign} {known_number(right)})"
    if set(kinds) & set(TEMPORAL):
        time = left if kinds[0] in TEMPORAL else right
        return _compare(sign, _as_time(left, time), _as_time(right, time))
    if sign not in ("=", "<>"):
        levels = _levels(left if kinds[0] == "ordered" else right)
        return f"({_position(left, levels)} {sign} {_position(right, levels)})"
    for one, other in (left, right), (right, left):
        if isinstance(other, Constant):
            test = f"{'NOT ' * (sign == '<>')}({member(one, [other.value])})"
            return f"CASE WHEN NOT ({_is_missing(one)}) THEN {test} END"
    return f"({_text(left)} {sign} {_text(right)})"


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


def member(node: Expression, wanted: Sequence[Any]) -> str:
    """A test that is true where the value is one of `wanted`, and elsewhere false or NULL."""
    positions = level_positions(wanted)

    def is_wanted(level: Any) -> bool:
        return level in positions or level_name(level) in positions

    match node:
        case Constant(value):
            return TRUE if is_wanted(value) else FALSE
        case Call("factor", (x, Constant(levels), Constant(labels), _)):
            return member(
                x, [v for v, label in zip(levels, labels, strict=True) if is_wanted(label)]
            )
        case Call(
            "cut", (x, Constant(breaks), Constant(labels), Constant(right), Constant(closed))
        ):
            bins = [at for at, label in enumerate(labels) if is_wanted(label)]
            return _in_intervals(known_number(x), breaks, bins, right, closed)
        case Call("text", (x,)):
            return member(x, wanted)
        case Call("where", (test, yes, no)):
            return _choose(test, member(yes, wanted), member(no, wanted))
        case Column(name, kind, levels) if kind in LEVELLED:
            known = map(level_name, wanted) if kind == "text" else filter(is_wanted, levels)
            return _among_levels(name, list(known))
    values = [_read_level(level, kind_of(node)) for level in wanted]
    return _among(node, [value for value in values if value is not None])


def _read_level(level: Any, kind: str) -> Any:
    """A level as a value of `kind`, from its printed name if need be; None if it is none."""
    if not isinstance(level, str):
        return None if pd.isna(level) else level
    read = {"datetime": pd.Timestamp, "duration": pd.Timedelta}.get(kind, float)
    try:
        return level == "True" if level in ("True", "False") else read(level)
    except ValueError:
        return None


def _among(node: Expression, values: Sequence[Any]) -> str:
    if not values:
        return FALSE
    if isinstance(node, Column) and any(isinstance(v, int) and abs(v) >= 2**53 for v in values):
        return _among_levels(node.name, list(map(level_name, values)))
    return f"{number(node)} IN ({', '.join(number(Constant(value)) for value in values)})"


def _among_levels(name: str, levels: Sequence[Any]) -> str:
    if all(isinstance(level, Real) for level in levels):
        return _among(Column(name, "number"), levels)
    if all(isinstance(level, datetime.date) for level in levels):
        return _among(Column(name, "datetime"), levels)
    texts = ", ".join(quoted(level_name(level), "'") for level in levels)
    return f"{_text(Column(name, 'text'))} IN ({texts})"


def _in_intervals(
    x: str, breaks: Sequence[float], bins: list[int], right: bool, closed: bool
) -> str:
    chosen, cases = set(bins), []
    starts = [at for at in bins if at - 1 not in chosen]
    ends = [at + 1 for at in bins if at + 1 not in chosen]
    for start, end in zip(starts, ends, strict=True):
        above = ">=" if not right or (closed and start == 0) else ">"
        below = "<=" if right or (closed and end == len(breaks) - 1) else "<"
        test = f"{x} {above} {double(breaks[start])} AND {x} {below} {double(breaks[end])}"
        cases.append(f"WHEN {test} THEN {TRUE}")
    return f"CASE {' '.join(cases)} ELSE {FALSE} END" if cases else FALSE
