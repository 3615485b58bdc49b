"""Refuse the columns that would give a tree which looks fine and means nothing."""

import re
import unicodedata

import numpy as np

from .columns.vectors import Vector, level_name
from .expressions.expression import TableRows
from .messages import warn_caller
from .parse.syntax import Name, describe

_FEW_VALUES = 10
_SAMPLE_SIZE = 1_000
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_DIGITS = r"(?:\d+(?:[,.'\u2019 \u00a0\u202f]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?"
_NUMBER = re.compile(rf"\(?[+\u2212-]?{_CURRENCY}? ?[+\u2212-]?{_DIGITS}\s?(?:%|{_CURRENCY})?\)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|GMT|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/(?:19|20)\d\d"
    rf"|(?:\d\d?[ -]?)?{_MONTH}[ ,-]*\d{{2,4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}}, )?(?:{_DAY})(?:[T, ]+{_TIME})?|{_TIME}", re.IGNORECASE)

#: What pandas, R, readr, polars and pyarrow call the row labels that a file carried along.
COUNTER_NAMES = frozenset(
    ("Unnamed: 0", "Unnamed: 0.1", "rownames", "row.names", "", "...1", "__index_level_0__")
)


def screen_text(vector: Vector, name: str, rows: TableRows, *, response: bool) -> None:
    """Refuse text that is really numbers, dates or an identifier."""
    levels = vector.levels
    _warn_of_twins(levels[:_SAMPLE_SIZE], name)
    if len(levels) <= _FEW_VALUES:
        return
    sample = [level_name(level).strip() for level in levels[:: 1 + len(levels) // _SAMPLE_SIZE]]
    for pattern, what, converter in (
        (_NUMBER, "numbers", "pd.to_numeric"),
        (_DATE, "dates", "pd.to_datetime"),
    ):
        if 2 * sum(len(text) < 80 and bool(pattern.fullmatch(text)) for text in sample) > len(
            sample
        ):
            texts = [level_name(level) for level in levels]
            odd = [text for text in texts if not pattern.fullmatch(text.strip()[:80])]
            odd = odd or [text for text in texts if not _is_float(text)] or texts
            raise ValueError(
                f"{name!r} is text, but most of its values read as {what}; one value is "
                f"{odd[0]!r}. Clean it and convert it with {converter}(), or write "
                f"factor({describe(Name(name))}) if these are categories."
            )
    present = ~vector.missing()
    if len(levels) == (present if rows.counts is None else rows.pick(rows.counts)[present]).sum():
        if response:
            raise ValueError(
                f"The response {name!r} looks like an identifier: no value repeats. "
                f"Write factor({describe(Name(name))}) if these are classes."
            )
        raise _identifier_error(name, "no value repeats")


def _warn_of_twins(levels: tuple[object, ...], name: str) -> None:
    seen: dict[str, object] = {}
    for level in levels:
        twin = seen.setdefault(unicodedata.normalize("NFC", str(level).strip()), level)
        if twin is not level and type(twin) is type(level):
            warn_caller(
                f"{name!r} has the levels {twin!a} and {level!a}, which look alike. If they are "
                "the same, clean the column with .str.strip().str.normalize('NFC')."
            )
            return


def screen_counter(vector: Vector, name: str) -> None:
    """Refuse a column with one of `COUNTER_NAMES` that `.` reached, if it holds row numbers."""
    present = vector.values[~vector.missing()]
    if vector.kind == "number" and len(present) and (present == np.floor(present)).all():
        raise _identifier_error(name, "it is the row counter of a file")


def _identifier_error(name: str, reason: str) -> ValueError:
    return ValueError(
        f"{name!r} looks like an identifier: {reason}. "
        f"Drop the column, or leave it out of the formula, as in y ~ . - {describe(Name(name))}"
    )


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
