"""The built-in functions that a `Call` can name. Each is pure and works row by row.

Saved models call them by name, so a meaning never changes: a new one gets a new name. A missing
operand gives a missing result, except where the table says otherwise.

========================================  =======================================================
Function                                  Result
========================================  =======================================================
a NumPy ufunc: add, power, log, ...       As in NumPy; booleans count as 0 and 1
equal, not_equal, less, greater_equal...  Booleans; also for levels and times
logical_and, logical_or, logical_not      Three-valued, as in R and SQL
is_missing(x)                             Never missing
isin(x; values)                           Never missing, as R's ``%in%``
where(test, yes, no)                      Missing where the test is
round(x; digits)                          NumPy's: ``rint(x * 10^digits) / 10^digits``
nearest(x; digits)                        R's ``round``: the nearer of the two neighbours, as floats
signif(x; digits)                         As ``round``, to so many significant digits
number(x)                                 Text parsed; a factor's position from 1; times in days
text(x)                                   The printed names
date(x; format)                           Text parsed; a time's local date
year, month, day, hour, weekday, ...      Of the local time; Monday is 0
factor(x; levels, labels, ordered)        ``labels[i]`` where x is ``levels[i]``
cut(x; breaks, labels, right, closed)     ``labels[i]`` between ``breaks[i]`` and ``breaks[i+1]``
poly(x; alpha, norms)                     The orthogonal polynomial of degree ``len(alpha)``
========================================  =======================================================
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..columns.vectors import (
    KIND_NAMES,
    LEVELLED,
    NUMERIC,
    TEMPORAL,
    FloatArray,
    Kind,
    Vector,
    as_levels,
    blank,
    conform,
    level_name,
    level_positions,
    read,
    recode,
)

MAX_DEGREE = 100


class Function(NamedTuple):
    run: Callable[..., Vector]
    operands: int
    options: int = 0


def numbers(vector: Vector) -> FloatArray:
    if vector.kind not in NUMERIC and not vector.missing().all():
        raise TypeError(f"it needs numbers, not {KIND_NAMES[vector.kind]}.")
    return vector.values if vector.kind in NUMERIC else np.full(len(vector.values), np.nan)


def _booleans(truth: Any, missing: Any = False) -> Vector:
    return Vector("boolean", np.where(missing, np.nan, truth))


def _ufunc(ufunc: np.ufunc, *operands: Vector) -> Vector:
    if any(operand.kind in TEMPORAL for operand in operands):
        return _time_arithmetic(ufunc, operands)
    result = ufunc(*map(numbers, operands))
    return _booleans(result) if result.dtype == bool else Vector("number", result)


def _widest_range(times: Vector) -> Any:
    """Microseconds unless they lose something: NumPy overflows silently on its way to ns."""
    coarse = times.values.astype(f"{times.values.dtype.kind}8[us]")
    return coarse if ((coarse == times.values) | times.missing()).all() else times.values


def _time_arithmetic(ufunc: np.ufunc, operands: tuple[Vector, ...]) -> Vector:
    dates = [operand for operand in operands if operand.kind == "datetime"]
    if len({date.zone is None for date in dates}) > 1:
        raise TypeError("it mixes times with and without a time zone.")
    values = [_widest_range(side) if side.kind in TEMPORAL else numbers(side) for side in operands]
    try:
        result = read(ufunc(*values), ufunc.__name__)
    except TypeError:
        kinds = " and ".join(KIND_NAMES[operand.kind] for operand in operands)
        raise TypeError(f"cannot {ufunc.__name__} {kinds}; as.numeric() gives days.") from None
    if result.kind == "datetime":
        result.zone = dates[0].zone
    return result


def _on_one_scale(left: Vector, right: Vector, *, ordering: bool) -> tuple[Any, Any]:
    """Two operands as arrays that NumPy compares rightly."""
    if left.kind in NUMERIC and right.kind in NUMERIC:
        return left.values, right.values
    if left.missing().all() or right.missing().all():
        return np.zeros(len(left.values)), np.zeros(len(right.values))
    if right.kind in ("ordered", *TEMPORAL) and left.kind not in ("ordered", *TEMPORAL):
        return _on_one_scale(right, left, ordering=ordering)[::-1]
    if left.kind in TEMPORAL:
        if right.kind == "text":
            right = _parse_times(right, left)
        if right.kind == left.kind and (left.zone is None) == (right.zone is None):
            return _widest_range(left), _widest_range(right)
    elif left.kind == "ordered" and ordering:
        strangers: list[str] = []
        codes = recode(right, level_positions(left.levels), strangers)
        if strangers:
            raise ValueError(f"{strangers[0]!r} is not one of the ordered levels.")
        return left.values, codes
    elif not ordering:
        left, right = as_levels(left), as_levels(right)
        return left.values, recode(right, level_positions(left.levels), [])
    raise TypeError(
        f"cannot compare {KIND_NAMES[left.kind]} with {KIND_NAMES[right.kind]}"
        + (
            " unless both or neither have a time zone."
            if left.kind == right.kind == "datetime"
            else "."
        )
    )


def _parse_times(text: Vector, like: Vector) -> Vector:
    if like.kind == "duration":
        return read(pd.to_timedelta(text.to_series()).array, "duration")
    times = pd.to_datetime(text.to_series(), format="ISO8601")
    return read((times if times.dt.tz else times.dt.tz_localize(like.zone)).array, "date")


def _compare(ufunc: np.ufunc, left: Vector, right: Vector) -> Vector:
    scaled = _on_one_scale(left, right, ordering=ufunc not in (np.equal, np.not_equal))
    return _booleans(ufunc(*scaled), left.missing() | right.missing())


def _logical(deciding: bool, left: Vector, right: Vector) -> Vector:
    """'or' when a true operand decides the result, 'and' when a false one does."""
    decides = [((numbers(side) != 0) == deciding) & ~side.missing() for side in (left, right)]
    decided = decides[0] | decides[1]
    return _booleans(decided == deciding, ~decided & (left.missing() | right.missing()))


def _isin(vector: Vector, values: tuple[Any, ...]) -> Vector:
    return _booleans(~np.isnan(recode(vector, level_positions(values), [])))


def _where(test: Vector, yes: Vector, no: Vector) -> Vector:
    choose, unknown = numbers(test) != 0, test.missing()
    if any(branch.kind in LEVELLED for branch in (yes, no)):
        yes, no = _text(yes), _text(no)
        levels = tuple(sorted({*yes.levels, *no.levels}))
        codes = [recode(branch, level_positions(levels), []) for branch in (yes, no)]
        return Vector("text", np.where(unknown, np.nan, np.where(choose, *codes)), levels)
    times = next((branch for branch in (yes, no) if branch.kind in TEMPORAL), None)
    if times is None:
        both_boolean = all(side.kind == "boolean" or side.missing().all() for side in (yes, no))
        kind: Kind = "boolean" if both_boolean and "boolean" in (yes.kind, no.kind) else "number"
        return Vector(kind, np.where(unknown, np.nan, np.where(choose, yes.values, no.values)))
    values = [_widest_range(conform(side, times.kind, times.zone, "ifelse")) for side in (yes, no)]
    chosen = np.where(unknown, blank(times.kind), np.where(choose, *values))
    return Vector(times.kind, chosen, zone=times.zone)


def _nearest(vector: Vector, digits: int) -> Vector:
    """0.15 is stored a little under its value, which multiplying by 10 would hide."""
    x, power = numbers(vector), 10.0**digits
    steps = np.floor(np.abs(x) * power)
    below, above = steps / power, np.ceil(np.abs(x) * power) / power
    down, up = np.abs(x) - below, above - np.abs(x)
    rounded = np.where((down < up) | ((down == up) & (steps % 2 == 0)), below, above)
    return Vector("number", np.where(steps < 1e15, np.copysign(rounded, x), x))


def _signif(vector: Vector, digits: int) -> Vector:
    x = numbers(vector)
    places = digits - 1 - np.floor(np.log10(np.abs(x)))
    power = 10.0 ** np.abs(places)  # Only the positive powers of 10 are exact.
    rounded = np.where(places < 0, np.rint(x / power) * power, np.rint(x * power) / power)
    return Vector("number", np.where(np.isfinite(rounded), rounded, x))


def _number(vector: Vector) -> Vector:
    if vector.kind == "text":
        texts = pd.Series([level_name(level) for level in vector.levels], dtype=object)
        return Vector("number", vector.per_row(pd.to_numeric(texts, errors="coerce").to_numpy()))
    if vector.kind in TEMPORAL:
        start = np.datetime64(0, "s") if vector.kind == "datetime" else np.timedelta64(0, "s")
        return Vector("number", (vector.values - start) / np.timedelta64(1, "D"))
    return Vector("number", vector.values + (vector.kind in LEVELLED))


def _text(vector: Vector) -> Vector:
    vector = as_levels(vector)
    names = [level_name(level) for level in vector.levels]
    levels = tuple(sorted(set(names)))
    positions = level_positions(levels)
    return Vector("text", vector.per_row([positions[name] for name in names]), levels)


def _local_times(vector: Vector) -> "pd.Series[Any]":
    if vector.kind != "datetime" and not vector.missing().all():
        raise TypeError(f"it needs dates, not {KIND_NAMES[vector.kind]}; see as.Date().")
    return conform(vector, "datetime", vector.zone, "dates").to_series()


def _date(vector: Vector, layout: str | None) -> Vector:
    if vector.kind in LEVELLED:
        times = pd.to_datetime(_text(vector).to_series(), format=layout or "ISO8601")
    else:
        times = _local_times(vector)
    return read(times.dt.tz_localize(None).dt.normalize().array, "date")


def _date_part(part: str, vector: Vector) -> Vector:
    if vector.kind == "duration" and part == "days":
        return Vector("number", np.floor(_number(vector).values))
    if part == "days":
        raise TypeError(f"it needs durations, not {KIND_NAMES[vector.kind]}.")
    part = {"weekday": "day_of_week", "dayofyear": "day_of_year"}.get(part, part)
    return Vector("number", getattr(_local_times(vector).dt, part).to_numpy(np.float64))


def _factor(
    vector: Vector,
    levels: tuple[Any, ...],
    labels: tuple[Any, ...],
    ordered: bool,
    unseen: list[str],
) -> Vector:
    if len(labels) != len(levels):
        raise ValueError(f"it has {len(labels)} labels for {len(levels)} levels.")
    found = Vector("factor", recode(vector, level_positions(levels), unseen))
    merged = {label: position for position, label in enumerate(dict.fromkeys(labels))}
    codes = found.per_row([merged[label] for label in labels])
    return Vector("ordered" if ordered else "factor", codes, tuple(merged))


def _cut(
    vector: Vector, breaks: tuple[float, ...], labels: tuple[Any, ...], right: bool, closed: bool
) -> Vector:
    """`right` closes each interval on its right; `closed` closes the one outer end left open."""
    if not labels or len(labels) != len(breaks) - 1 or len(set(labels)) < len(labels):
        raise ValueError(f"it needs a different label for each of {len(breaks) - 1} intervals.")
    values = numbers(vector)
    codes = np.searchsorted(np.array(breaks, float), values, "left" if right else "right") - 1.0
    if closed:
        codes[values == breaks[0 if right else -1]] = 0 if right else len(labels) - 1
    codes[(codes < 0) | (codes >= len(labels)) | np.isnan(values)] = np.nan
    return Vector("factor", codes, labels)


def _poly(vector: Vector, alpha: tuple[float, ...], norms: tuple[float, ...]) -> Vector:
    from formulaic.transforms import poly

    if not 0 < len(alpha) <= MAX_DEGREE or len(norms) != len(alpha) + 1 or min(norms) <= 0:
        raise ValueError("its polynomial is degenerate.")
    if not all(isinstance(each, float) for each in (*alpha, *norms)):
        raise ValueError("its polynomial's constants must be numbers.")
    basis = poly(numbers(vector), len(alpha), _state={"alpha": alpha, "norms2": norms})
    return Vector("number", np.asarray(basis)[:, -1].copy())


def _is_elementwise(candidate: object) -> bool:
    return (
        isinstance(candidate, np.ufunc)
        and candidate.signature is None
        and any(types in ("d->d", "dd->d", "d->?") for types in candidate.types)
    )


# By the ufunc's own name, which is the same for its aliases in every NumPy.
_UFUNCS = {ufunc.__name__: ufunc for ufunc in vars(np).values() if _is_elementwise(ufunc)}
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
DATE_PARTS = (
    *("year", "quarter", "month", "day", "hour", "minute", "second"),
    *("weekday", "dayofyear", "days"),
)

FUNCTIONS: dict[str, Function] = {
    **{name: Function(partial(_ufunc, ufunc), ufunc.nin) for name, ufunc in _UFUNCS.items()},
    **{ufunc.__name__: Function(partial(_compare, ufunc), 2) for ufunc in _COMPARISONS},
    **{part: Function(partial(_date_part, part), 1) for part in DATE_PARTS},
    "logical_and": Function(partial(_logical, False), 2),
    "logical_or": Function(partial(_logical, True), 2),
    "logical_not": Function(lambda x: _booleans(numbers(x) == 0, x.missing()), 1),
    "is_missing": Function(lambda x: _booleans(x.missing()), 1),
    "isin": Function(_isin, 1, 1),
    "where": Function(_where, 3),
    "round": Function(lambda x, digits: Vector("number", np.round(numbers(x), digits)), 1, 1),
    "nearest": Function(_nearest, 1, 1),
    "signif": Function(_signif, 1, 1),
    "number": Function(_number, 1),
    "text": Function(_text, 1),
    "date": Function(_date, 1, 1),
    "factor": Function(_factor, 1, 3),
    "cut": Function(_cut, 1, 4),
    "poly": Function(_poly, 1, 2),
}
