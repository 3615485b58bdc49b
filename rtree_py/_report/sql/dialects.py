"""What differs between the databases. In a template, ``{0}`` is a column or a value."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

# SQLite reads TRUE and FALSE as columns if the table has such columns.
TRUE, FALSE = "(1 = 1)", "(1 = 0)"


class Untranslatable(Exception):
    """A part of a term has no SQL; the message names it."""


def _quoted(text: str, mark: str = "'") -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}; rename it.")
    return mark + text.replace(mark, mark + mark) + mark


def _postgresql_string(text: str) -> str:
    """An E string means the same whatever standard_conforming_strings says."""
    return "E" + _quoted(text.replace("\\", "\\\\")) if "\\" in text else _quoted(text)


def _mysql_string(text: str) -> str:
    """Hexadecimal means the same in every sql_mode, and in every connection's character set."""
    is_plain = text and text.isascii() and text.isprintable() and "\\" not in text
    return _quoted(text) if is_plain else f"_utf8mb4 X'{text.encode().hex()}'"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str
    most_bytes: int = 1_000_000_000
    #: Planning a query takes memory for each split.
    most_splits: int = 500_000
    #: Of the CASEs in a tree on plain columns, with room left for the query around.
    deepest_nesting: int = 20

    # Names.
    name_mark: str = '"'
    #: Names with the same key find the same column.
    name_key: Callable[[str], object] = str.lower
    #: Names that find something else if the table has no such column.
    built_in_names: tuple[str, ...] = ()
    #: Such a name that is too common to refuse, and the text that it finds.
    built_in_text: tuple[str, str] | None = None

    # Numbers.
    literal: str = "{0}"
    #: A cut among thousands.
    one_of_many: str = "{0}"
    infinity: str | None = "9e999"
    without_nan: str = "{0}"
    number: str = "CAST({0} AS DOUBLE)"
    #: Where `number` would give a wrong value instead of an error.
    is_not_number: str | None = None
    #: Where 4-byte floats reach Python as their short decimals, and not as they are stored.
    is_short_float: str | None = None
    integer: str = "CAST({0} AS BIGINT)"
    boolean_number: str | None = None
    #: C's fmod.
    remainder: str = "MOD({0}, {1})"
    greatest: str = "GREATEST"
    least: str = "LEAST"
    #: The item at a position from 1, where a simple CASE would compute the position many times.
    item: str | None = None

    # Text.
    string: Callable[[str], str] = _quoted
    #: As text that compares byte by byte.
    text: str
    is_text: str
    #: False and true as `text`.
    boolean_texts: tuple[str, str] = ("false", "true")
    #: Whether a char(n) column cannot be told from others, though it loses trailing blanks.
    loses_blanks: bool = False
    #: Whether a column is char(n), and its `text` with the padding, if `text` drops that.
    padded: tuple[str, str] | None = None

    # Times.
    #: ISO 8601 text, whatever the session's date style.
    iso_time: str
    matches: str | None = None
    #: Microseconds since 1970, of a column without and with a time zone.
    microseconds: str
    zoned_microseconds: str | None

    #: A number whose evaluation raises an error, with the message {0} and perhaps the value {1}.
    error: str

    def name(self, name: str) -> str:
        return _quoted(name, self.name_mark)

    def strings(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.string, texts))

    def double(self, value: float) -> str:
        """A literal for exactly this double. Without an exponent, it would be read as a decimal."""
        if value != value:
            return self.number.format("NULL")
        if math.isinf(value):
            if self.infinity is None:
                raise Untranslatable(f"infinity, which {self.title} lacks")
            return self.infinity if value > 0 else f"(-{self.infinity})"
        text = repr(float(value))
        # SQLite rounds twice, and can misread digits that lie nearly halfway between two doubles.
        if float(abs(Decimal(text) - Decimal(value))) > 0.48 * math.ulp(value):
            text = f"{value:.18e}"
        return self.literal.format(text if "e" in text else text.removesuffix(".0") + "e0")

    def fail(self, message: str, value: str) -> str:
        return self.error.format(self.string(f"rtree_py: {message}"), value)


def is_not_true(test: str) -> str:
    return f"(NOT COALESCE({test}, {FALSE}))"


# STRFTIME rounds to milliseconds, so the fraction of a second is read apart.
_SQLITE_MICROSECONDS = (
    "(1e6 * STRFTIME('%s', SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789'))"
    " + ROUND(1e6 * CAST('0' || SUBSTR({0}, 20) AS REAL)))"
)
_MYSQL_TEXT = "CONVERT({0} USING utf8mb4)"
_MYSQL_PRINTS_OTHERWISE = "CAST({0} AS DOUBLE) <> CAST(CONCAT({0}) AS DOUBLE)"
_POSTGRESQL_EPOCH = "CAST(ROUND(1000000 * EXTRACT(EPOCH FROM CAST({{0}} AS {}))) AS float8)"

DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        deepest_nesting=10,
        name_mark="`",  # A name in double quotes turns into a string if no column has it.
        built_in_names=("rowid", "oid", "_rowid_"),
        one_of_many="IFNULL({0}, 0)",  # Each bare constant is compared with all earlier ones.
        is_not_number="CAST({0} AS DOUBLE) <> {0} AND TYPEOF({0}) <> 'integer'",
        greatest="MAX",
        least="MIN",
        text="CAST({0} AS TEXT) COLLATE BINARY",
        is_text="TYPEOF({0}) = 'text'",
        boolean_texts=("0", "1"),
        iso_time="CAST({0} AS TEXT)",
        microseconds=_SQLITE_MICROSECONDS,
        zoned_microseconds=_SQLITE_MICROSECONDS,
        error="JSON_EXTRACT('0', {0} || ': ' || {1})",
    ),
    "duckdb": Dialect(
        title="DuckDB",
        most_splits=200_000,  # At about 20 kB each.
        built_in_names=(
            *("rowid", "localtime", "localtimestamp", "current_date", "current_time"),
            *("current_timestamp", "current_catalog", "current_schema", "current_role"),
            *("current_user", "session_user"),
        ),
        built_in_text=("user", "duckdb"),
        without_nan="NULLIF({0}, 'NaN')",
        item="[{1}][{0}]",
        text='CAST({0} AS VARCHAR) COLLATE "C"',
        is_text="(TYPEOF({0}) ^@ 'VARCHAR' OR TYPEOF({0}) ^@ 'ENUM')",
        iso_time="CAST({0} AS VARCHAR)",
        matches="REGEXP_MATCHES({0}, {1})",
        microseconds="CAST(EPOCH_US(CAST({0} AS TIMESTAMP)) AS DOUBLE)",
        zoned_microseconds="CAST(EPOCH_US(CAST({0} AS TIMESTAMPTZ)) AS DOUBLE)",
        error="ERROR(CONCAT({0}, ': ', {1}))",
    ),
    "postgresql": Dialect(
        title="PostgreSQL",
        name_key=lambda name: name.encode()[:63].decode(errors="ignore"),
        built_in_names=("tableoid", "ctid"),
        literal="{0}::float8",
        infinity="'Infinity'::float8",
        without_nan="NULLIF({0}, 'NaN')",
        number="CAST({0} AS float8)",
        is_short_float="pg_typeof({0}) = 'real'::regtype"
        " AND CAST({0} AS float8) <> CAST(CAST({0} AS text) AS float8)",
        boolean_number="CAST(CAST(CAST(CAST({0} AS text) AS boolean) AS integer) AS float8)",
        # It has no fmod. The product is exact for a divisor with few binary places.
        remainder="CASE WHEN 1024 * {1} = FLOOR(1024 * {1}) AND ABS({0}) < 4e12"
        " AND ABS({1}) < 4e12 THEN {0} - {1} * TRUNC({0} / {1})"
        " WHEN {0} + {1} <> 'NaN' THEN {inexact} END",
        string=_postgresql_string,
        text='CAST({0} AS text) COLLATE "C"',
        is_text="pg_typeof({0}) IN (SELECT oid FROM pg_type WHERE typcategory IN ('S', 'E'))",
        padded=(
            "pg_typeof({0}) = 'character'::regtype",
            'CASE WHEN {0} IS NOT NULL THEN CONCAT({0}) END COLLATE "C"',
        ),
        iso_time="(to_jsonb({0}) #>> '{{}}')",
        matches="{0} ~ {1}",
        microseconds=_POSTGRESQL_EPOCH.format("timestamp"),
        zoned_microseconds=_POSTGRESQL_EPOCH.format("timestamptz"),
        error="CAST(CONCAT({0}, ': ', {1}) AS float8)",
    ),
    "mysql": Dialect(
        title="MySQL and MariaDB",
        most_bytes=16_000_000,  # MariaDB's max_allowed_packet, less room for the query around.
        name_mark="`",
        built_in_names=("_rowid",),
        infinity=None,
        # The second test is for an ENUM, whose number is its position.
        is_not_number=f"{_MYSQL_TEXT} NOT REGEXP '^[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$'"
        f" OR CHARSET({{0}}) <> 'binary' AND {_MYSQL_PRINTS_OTHERWISE}",
        is_short_float=_MYSQL_PRINTS_OTHERWISE,
        integer="CAST({0} AS SIGNED)",
        string=_mysql_string,
        text=f"CAST({_MYSQL_TEXT} AS BINARY)",
        is_text="CHARSET({0}) <> 'binary'",
        boolean_texts=("0", "1"),
        loses_blanks=True,
        iso_time=_MYSQL_TEXT,
        matches="{0} REGEXP {1}",
        microseconds="CAST(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) AS DOUBLE)",
        zoned_microseconds=None,
        error="EXP(1000 + LENGTH({0}))",  # The error of an overflow quotes the expression.
    ),
}
