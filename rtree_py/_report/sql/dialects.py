"""Names, constants and times, written so that SQLite and DuckDB read them alike."""

import datetime
import math
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import pandas as pd

from ..._frame.columns.vectors import level_name

# SQLite reads TRUE and FALSE as columns if the table has such columns.
TRUE, FALSE = "(1 = 1)", "(1 = 0)"
NULL = "CAST(NULL AS DOUBLE)"
DAY = 86400


class Untranslatable(Exception):
    """A part of a term has no SQL; the message names it."""


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}; rename it.")
    return mark + text.replace(mark, mark + mark) + mark


def double(value: float) -> str:
    """A literal for exactly this double. Without an exponent, DuckDB would read a decimal."""
    if not math.isfinite(value):
        return NULL if value != value else "9e999" if value > 0 else "-9e999"
    text = repr(float(value))
    # SQLite rounds twice, and can misread digits that lie nearly halfway between two doubles.
    if float(abs(Decimal(text) - Decimal(value))) > 0.48 * math.ulp(value):
        return f"{value:.18e}"
    return text if "e" in text else text.removesuffix(".0") + "e0"


def class_literals(classes: tuple[Any, ...]) -> list[str]:
    """Labels in their own type if they share one, and otherwise as text."""
    if all(isinstance(label, bool) for label in classes):
        return [f"CAST({label:d} AS BOOLEAN)" for label in classes]
    if all(isinstance(label, Integral) for label in classes):
        return [str(int(label)) for label in classes]
    if all(isinstance(label, Real) for label in classes):
        return [double(float(label)) for label in classes]
    return [quoted(level_name(label), "'") for label in classes]


def without_nan(number: str) -> str:
    """SQLite turns NaN into NULL, while DuckDB keeps it as the largest number."""
    return f"NULLIF({number}, 'NaN')"


def is_not_true(test: str) -> str:
    return f"NOT COALESCE({test}, {FALSE})"


# The two share no function on times, but both can write a time as ISO 8601 text.


def time_text(column: str) -> str:
    return f"REPLACE(CAST({column} AS TEXT), 'T', ' ')"


def time_literal(time: pd.Timestamp) -> str:
    """The shortest text of a time, which sorts at or before every longer spelling of it."""
    text = str(time)
    return quoted(text.rstrip("0") if "." in text else text.removesuffix(" 00:00:00"), "'")


def seconds_of(time: datetime.date | datetime.timedelta) -> float:
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    stamp = pd.Timestamp(time)
    return math.floor(stamp.timestamp()) + stamp.microsecond / 1e6


def _digits(text: str, start: int, length: int | str) -> str:
    return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS DOUBLE)"


def calendar_field(text: str, part: str) -> str:
    starts = {"year": 1, "month": 6, "day": 9, "hour": 12, "minute": 15, "second": 18}
    return _digits(text, starts[part], 4 if part == "year" else 2)


def days_since_1970(year: str, month: str, day: str) -> str:
    """The Gregorian calendar, in years that start in March so that a leap day comes last."""
    years = f"({year} + FLOOR(({month} - 3) / 12e0))"
    months = f"({month} - 3 - 12 * FLOOR(({month} - 3) / 12e0))"
    return (
        f"(FLOOR(365.25e0 * {years}) - FLOOR({years} / 100) + FLOOR({years} / 400)"
        f" + FLOOR((153 * {months} + 2) / 5) + {day} - 719469)"
    )


def date_in_days(text: str) -> str:
    return days_since_1970(*(calendar_field(text, part) for part in ("year", "month", "day")))


def time_in_seconds(text: str) -> str:
    """Seconds since 1970, in UTC if the text ends in an offset."""
    hour, minute, second = (calendar_field(text, part) for part in ("hour", "minute", "second"))
    zone = f"LTRIM(SUBSTR({text}, 20), '.0123456789')"
    sign = f"CASE SUBSTR({zone}, 1, 1) WHEN '-' THEN -60 ELSE 60 END"
    shift = f"{sign} * (60 * {_digits(zone, 2, 2)} + {_digits(zone, 5, 2)})"
    fraction = _digits(text, 20, f"LENGTH(SUBSTR({text}, 20)) - LENGTH({zone})")
    clock = f"3600 * {hour} + 60 * {minute} + {second}"
    return f"({DAY} * {date_in_days(text)} + {clock} - {shift} + {fraction})"
