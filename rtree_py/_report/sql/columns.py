"""Reading a column, and the checks that it is stored in a way that the reading gets right.

Databases convert between types without complaint: SQLite reads the text 'NA' as the number 0. So
each way in which a column is read adds a check, which runs once a row, before the trees.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from .dialects import FALSE, Dialect, Untranslatable, is_not_true

_BOOLEAN_WORDS = (
    {"false", "f", "no", "n", "off", "0"},
    {"true", "t", "yes", "y", "on", "1"},
)
_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_CLOCK = "[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6}0*)?)?"
_ZONE = "(Z|[-+][0-9]{2}(:[0-9]{2}){0,2})"


class TextColumn:
    """A column that is compared with the model's `levels`."""

    def __init__(self, dialect: Dialect, name: str, levels: Iterable[str]) -> None:
        self.dialect, self.column = dialect, dialect.name(name)
        self.levels = dict.fromkeys(levels)
        self.has_blanks = any(level.endswith(" ") for level in self.levels)
        # A model that was fitted on a char(n) column has its padding in the levels.
        template = dialect.padded[1] if dialect.padded and self.has_blanks else dialect.text
        self.text = template.format(self.column)

    @cached_property
    def as_booleans(self) -> dict[str, str]:
        """How levels such as No and Yes read once a loader has stored them as booleans."""
        found = [[each for each in self.levels if each.lower() in side] for side in _BOOLEAN_WORDS]
        if [len(side) for side in found] != [1, 1]:
            return {}
        pairs = zip(found, self.dialect.boolean_texts, strict=True)
        return {level: text for (level,), text in pairs if level != text}

    def among(self, levels: Sequence[str]) -> str:
        booleans = [text for level, text in self.as_booleans.items() if level in levels]
        return self._is_in([*levels, *booleans])

    def _is_in(self, texts: Iterable[str]) -> str:
        listed = self.dialect.strings(texts)
        return f"{self.text} IN ({listed})" if listed else FALSE

    def is_misread(self) -> str:
        dialect, booleans = self.dialect, self.as_booleans.values()
        # Of another type, a value must spell a level: the number 7 may once have been '007'.
        spelled = [
            level
            for level in self.levels
            if level in dialect.boolean_texts or any(map(str.isdigit, level))
        ]
        test = (
            f"CASE WHEN {dialect.is_text.format(self.column)} THEN {self._is_in(booleans)}"
            f" ELSE {self.column} IS NOT NULL AND NOT ({self._is_in([*spelled, *booleans])}) END"
        )
        stripped = Counter(level.rstrip(" ") for level in self.levels)
        if self.has_blanks and dialect.loses_blanks:
            test += f" OR {self._is_in(each for each in stripped if each not in self.levels)}"
        if self.has_blanks and dialect.padded:
            sure = self._is_in(each for each in self.levels if stripped[each.rstrip(" ")] == 1)
            test += (
                f" OR {dialect.padded[0].format(self.column)} AND NOT ({sure})"
                f" AND {dialect.text.format(self.column)} IN ({dialect.strings(stripped)})"
            )
        return test


class ColumnReader:
    """Reads columns, and remembers what must be checked. `levels` are by column."""

    def __init__(self, dialect: Dialect, levels: dict[str, list[str]]) -> None:
        self.dialect = dialect
        self._levels = levels
        self.names: dict[str, None] = {}
        self._texts: dict[str, TextColumn] = {}
        #: The test for a fault, by column and complaint.
        self._faults: dict[tuple[str, str], str] = {}
        self._cuts: dict[str, list[float]] = defaultdict(list)

    def raw(self, name: str) -> str:
        self.names[name] = None
        return self.dialect.name(name)

    def number(self, name: str, *, cuts: Iterable[float] | None = None) -> str:
        """A double. Give `cuts` if it is compared with those, and not used otherwise."""
        dialect, column = self.dialect, self.raw(name)
        if dialect.is_not_number:
            self._faults[name, "must hold numbers"] = dialect.is_not_number.format(column)
        if cuts is not None:
            self._cuts[name].extend(cuts)
        elif dialect.is_short_float:
            self._faults[name, "must be cast to 8-byte floats"] = dialect.is_short_float.format(
                column
            )
        return dialect.number.format(column)

    def boolean(self, name: str) -> str:
        """0 or 1, as a double."""
        if self.dialect.boolean_number:
            return self.dialect.boolean_number.format(self.raw(name))
        number = self.number(name, cuts=())
        known = self.dialect.without_nan.format(number)
        self._faults[name, "must hold booleans"] = f"{known} NOT IN (0, 1)"
        return number

    def among(self, name: str, levels: Sequence[str]) -> str:
        if name not in self._texts:
            self.raw(name)
            self._texts[name] = TextColumn(self.dialect, name, self._levels[name])
        return self._texts[name].among(levels)

    def text(self, name: str) -> str:
        """Text that may be anything, and so must be stored as text."""
        column = self.raw(name)
        is_text = self.dialect.is_text.format(column)
        self._faults[name, "must hold text"] = f"{column} IS NOT NULL AND NOT ({is_text})"
        return self.dialect.text.format(column)

    def microseconds(self, name: str, *, zoned: bool) -> str:
        dialect, column = self.dialect, self.raw(name)
        template = dialect.zoned_microseconds if zoned else dialect.microseconds
        if template is None:
            raise Untranslatable(f"times with a time zone, which {dialect.title} do not keep")
        time, text = template.format(column), dialect.iso_time.format(column)
        if dialect.matches:
            pattern = f"^{_DATE}{_CLOCK}{_ZONE}$" if zoned else f"^{_DATE}({_CLOCK})?$"
            is_iso = dialect.matches.format(text, dialect.string(pattern))
        else:
            has_zone = f"SUBSTR({text}, 12) GLOB '*[-+Z]*'"
            is_iso = f"{text} GLOB '{_DATE}*' AND ({has_zone}) = {zoned:d}"
        complaint = f"must hold ISO 8601 times with{'' if zoned else 'out'} a time zone"
        is_read = f"CASE WHEN {is_iso} THEN {time} IS NOT NULL END"
        self._faults[name, complaint] = f"{text} IS NOT NULL AND {is_not_true(is_read)}"
        return time

    def iso_time(self, name: str) -> str:
        self.microseconds(name, zoned=False)
        return self.dialect.iso_time.format(self.raw(name))

    def checked(self, expression: str) -> str:
        """The expression, behind the checks of all the columns that have been read."""
        dialect, faults = self.dialect, dict(self._faults)
        for name, column in self._texts.items():
            faults[name, "must hold its levels as text, unpadded"] = column.is_misread()
            if dialect.built_in_text and name.lower() == dialect.built_in_text[0]:
                faults[name, "is missing"] = column.among(dialect.built_in_text[1:])
        for name, cuts in self._cuts.items():
            if dialect.is_short_float and (doubtful := _doubtful_floats(cuts)):
                quoted, listed = dialect.name(name), ", ".join(map(dialect.double, doubtful))
                faults[name, "has a 4-byte float at a cut, and must be cast to 8 bytes"] = (
                    f"{dialect.number.format(quoted)} IN ({listed})"
                    f" AND {dialect.is_short_float.format(quoted)}"
                )
        if not faults:
            return expression
        lines = [
            f"  WHEN {test} THEN {dialect.fail(f'column {name} {complaint}', dialect.name(name))}"
            for (name, complaint), test in faults.items()
        ]
        return "\n".join(["CASE CASE", *lines, "ELSE 0 END WHEN 0 THEN", expression, "END"])


def _doubtful_floats(cuts: Sequence[float]) -> list[float]:
    """The 4-byte floats on one side of a cut whose short decimals lie on the other."""
    distinct = np.unique(cuts)
    distinct = distinct[np.abs(distinct) < np.finfo(np.float32).max]
    short = distinct.astype(np.float32)
    stored, printed = short.astype(np.float64), short.astype(str).astype(np.float64)
    doubtful: list[float] = stored[(stored < distinct) != (printed < distinct)].tolist()
    return doubtful
