"""Terms to plain JSON and back. Reading accepts only the shapes that writing produces."""

import datetime
import enum
import math
import re
import zoneinfo
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, get_args

import numpy as np
import pandas as pd

from .columns.clock import STEPS, Clock
from .columns.coding import BOOLEAN, EMPTY, NUMBER, Coding
from .columns.tables import Table
from .columns.vectors import Kind, all_text, level_name
from .expressions.expression import Call, Column, Constant, Expression, OwnCall, TableRows, nodes
from .expressions.functions import FUNCTIONS
from .parse.syntax import MAX_NESTING
from .terms import Term

Functions = Mapping[str, Callable[..., Any]]
# One written operation can become a few calls, as scale() becomes a difference and a quotient.
_MAX_DEPTH = 3 * MAX_NESTING
_LEVEL_TYPES = re.compile(r"object|str|string|bool|(?:[uU]?[iI]nt|[fF]loat)(?:8|16|32|64)")
_SHARED = {"number": NUMBER, "boolean": BOOLEAN, "empty": EMPTY}


class _MissingFunctionError(ValueError):
    pass


class _Member(enum.Enum):
    """Stands for a member of one of the user's enums, whose class a file cannot hold."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, enum.Enum) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce_ex__(self, protocol: object) -> Any:
        return _member, (type(self).__name__, self.name, self.value)


def _member(kind: str, name: str, value: Any) -> Any:
    """With a value, the member is also that number or text, as an IntEnum's or StrEnum's is."""
    members = _Member(kind, {name: value}, type=None if value is None else type(value))  # type: ignore[call-arg]
    return members[name]  # type: ignore[index]


def write_terms(terms: Iterable[Term]) -> list[Any]:
    """A bare column of numbers, of which there may be thousands, is just its name."""
    return [
        term.name
        if term.coding is NUMBER and term.computed is None
        else [term.name, _write_coding(term.coding), term.computed and _write_node(term.computed)]
        for term in terms
    ]


def check_labels(name: str, labels: tuple[Any, ...]) -> None:
    """Refuse to save classes that would load as something else."""
    for label, loaded in zip(labels, _read_value(_write_value(labels), -1), strict=True):
        if loaded != label:
            raise ValueError(
                f"The model cannot be saved: the classes of {name!r} are of type "
                f"{type(label).__name__}, which a file cannot hold. Refit with them as text."
            )


def read_terms(entries: Iterable[Any], functions: Functions) -> list[Term]:
    try:
        return [
            Term(entry) if type(entry) is str else _read_term(entry, functions) for entry in entries
        ]
    except _MissingFunctionError as error:
        raise ValueError(str(error)) from None
    except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError) as error:
        raise ValueError(f"The saved model's formula is damaged: {error}") from error


def _read_term(entry: Any, functions: Functions) -> Term:
    match entry:
        case [str(name), coding, None]:
            return Term(name, _read_coding(coding))
        case [str(name), coding, node]:
            term = Term(name, _read_coding(coding), _read_node(node, functions, 0))
            _rehearse(term)
            return term
    raise ValueError("a term has the wrong shape.")


def _rehearse(term: Term) -> None:
    """Evaluate on no rows, which checks the built-ins' options and calls no user function."""
    parts = list(nodes(term.expression))
    columns = {node.name: np.empty(0) for node in parts if isinstance(node, Column)}
    if not columns:
        raise ValueError(f"{term.name} uses no column.")
    no_rows = TableRows(Table(columns, pd.RangeIndex(0), False, "newdata"))
    if not any(isinstance(node, OwnCall) for node in parts) and len(term.code(no_rows)):
        raise ValueError(f"{term.name} does not follow the rows.")


def _write_coding(coding: Coding) -> Any:
    if clock := coding.clock:
        return [coding.kind, clock.step, clock.origin, _write_zone(clock.zone)]
    if coding.values:
        level_type = str(coding.level_type)
        known = _LEVEL_TYPES.fullmatch(level_type)
        return [coding.kind, _write_value(coding.values), level_type if known else None]
    return "empty" if coding.empty else coding.kind


def _read_coding(state: Any) -> Coding:
    match state:
        case str(name):
            return _SHARED[name]
        case ["datetime" | "duration" as kind, int(step), int(origin), zone]:
            in_range = step in STEPS and abs(origin * max(step // 10**9, 1)) < 2**63
            if in_range and (kind == "datetime" or zone is None):
                return Coding(kind, clock=Clock(step, origin, _read_zone(zone)))
        case ["factor" | "ordered" as kind, [_, *_] as levels, level_type] if (
            level_type is None or _LEVEL_TYPES.fullmatch(level_type)
        ):
            coding = Coding(kind, _read_levels(levels), level_type=level_type)
            if len(set(coding.names)) == len(levels):
                return coding
    raise ValueError("a term's type is not valid.")


def _read_levels(state: list[Any]) -> tuple[Any, ...]:
    levels: tuple[Any, ...] = _read_value(state, -1)
    missing = not all_text(levels) and any(pd.isna(level) is True for level in levels)
    if missing or len(set(levels)) < len(levels):
        raise ValueError("a factor's levels repeat or are missing.")
    return levels


def _write_node(node: Expression) -> list[Any]:
    if isinstance(node, Column):
        return ["column", node.name, node.kind, _write_value(node.levels), _write_zone(node.zone)]
    if isinstance(node, Constant):
        return ["constant", _write_value(node.value)]
    if isinstance(node, Call):
        return ["call", node.function, [_write_node(argument) for argument in node.arguments]]

    def write_input(value: Expression) -> list[Any]:
        if isinstance(value, Constant):
            return ["constant", _write_value(value.value, given_to=node.name)]
        return _write_node(value)

    keywords = {key: write_input(value) for key, value in node.keywords}
    return ["own", node.name, [write_input(value) for value in node.arguments], keywords]


def _read_node(state: Any, functions: Functions, depth: int) -> Expression:
    if depth > _MAX_DEPTH:
        raise ValueError("a term is nested too deeply.")
    match state:
        case ["column", str(name), kind, list(levels), zone] if kind in get_args(Kind):
            if kind == "datetime" or zone is None:
                return Column(name, kind, _read_levels(levels), _read_zone(zone))
        case ["constant", value]:
            return Constant(_read_value(value, 0))
        case ["call", str(name), list(items)] if name in FUNCTIONS:
            _, operands, options = FUNCTIONS[name]
            arguments = tuple(_read_node(item, functions, depth + 1) for item in items)
            if len(arguments) == operands + options and all(
                isinstance(option, Constant) for option in arguments[operands:]
            ):
                return Call(name, arguments)
        case ["own", str(name), list(items), dict(keywords)]:
            if not callable(functions.get(name)):
                raise _MissingFunctionError(
                    f"The model's formula calls {name}(), which is not stored in the file. "
                    f"If it is yours, pass it again: functions={{{name!r}: {name}}}."
                )
            return OwnCall(
                name,
                functions[name],
                tuple(_read_node(item, functions, depth + 1) for item in items),
                tuple(
                    (key, _read_node(item, functions, depth + 1)) for key, item in keywords.items()
                ),
            )
    raise ValueError("a term has an unknown function or part.")


def _write_zone(zone: datetime.tzinfo | None) -> str | float | None:
    """A zone's name, or its fixed offset in seconds."""
    if zone is None:
        return None
    # zoneinfo and pytz each have an attribute for the name, and an old dateutil only prints it.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if not name and (printed := re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(.+)'\)", repr(zone))):
        name = printed[1]
    if name and name != "UTC":
        return str(name)
    offset = zone.utcoffset(None)
    if offset is None:
        raise ValueError(f"The time zone {zone} has no name to save; use a named zone.")
    return offset.total_seconds()


def _read_zone(state: Any) -> datetime.tzinfo | None:
    if state is None:
        return None
    if isinstance(state, str):
        return zoneinfo.ZoneInfo(state)
    return datetime.timezone(datetime.timedelta(seconds=state))


def _write_value(value: Any, given_to: str | None = None) -> Any:
    """A level or constant.

    A level of a type that JSON has no place for is kept by its printed name, by which new rows
    still find it. An argument `given_to` a user's function must come back as it was.
    """
    if isinstance(value, enum.Enum) and not given_to:
        plain = value.value if isinstance(value, int | float | str) else None
        return {"member": _write_value((type(value).__name__, level_name(value), plain))}
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple):
        return list(value) if all_text(value) else [_write_value(item, given_to) for item in value]
    if isinstance(value, list | set):
        return {"list" if isinstance(value, list) else "set": _write_value(tuple(value), given_to)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        return {"array": _write_value(value.tolist(), given_to)}
    if isinstance(value, dict):
        return {"mapping": _write_value(tuple(value.items()), given_to)}
    if isinstance(value, datetime.datetime):
        time = pd.Timestamp(value)
        utc = time.tz_convert(None) if time.tz else time
        return {"time": [utc.isoformat(), _write_zone(time.tz)]}
    if isinstance(value, datetime.date):
        return {"date": value.isoformat()}
    if isinstance(value, datetime.timedelta):
        return {"duration": pd.Timedelta(value).value}
    if isinstance(value, datetime.time):
        return {"time_of_day": value.isoformat()}
    if isinstance(value, pd.Period):
        return {"period": [value.ordinal, value.freqstr]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, pd.Interval):
        return {"interval": _write_value((value.left, value.right, value.closed))}
    if given_to:
        raise ValueError(
            f"The model cannot be saved: {given_to}() is given a {type(value).__name__}, which "
            "the file cannot hold. Refer to it inside the function instead."
        )
    return level_name(value)


def _read_value(state: Any, depth: int) -> Any:
    if depth > 10:
        raise ValueError("a value is nested too deeply.")
    match state:
        case None | bool() | int() | float() | str():
            return state
        case list(items):
            return tuple(
                items if all_text(items) else (_read_value(item, depth + 1) for item in items)
            )
        case {"float": str(text)}:
            return float(text)
        case {"list": list(items)}:
            return list(_read_value(items, depth + 1))
        case {"set": list(items)}:
            return set(_read_value(items, depth + 1))
        case {"array": items}:
            return np.array(_read_value(items, depth + 1))
        case {"mapping": list(pairs)}:
            return dict(_read_value(pairs, depth + 1))
        case {"time": [str(text), zone]}:
            time = pd.Timestamp(text)
            return time if zone is None else time.tz_localize("UTC").tz_convert(_read_zone(zone))
        case {"date": str(text)}:
            return datetime.date.fromisoformat(text)
        case {"duration": int(nanoseconds)}:
            return pd.Timedelta(nanoseconds)
        case {"time_of_day": str(text)}:
            return datetime.time.fromisoformat(text)
        case {"period": [int(ordinal), str(frequency)]}:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case {"bytes": str(text)}:
            return bytes.fromhex(text)
        case {"member": [str(kind), str(name), None | int() | float() | str() as plain]}:
            return _member(kind, name, plain)
        case {"decimal": str(text)}:
            return Decimal(text)
        case {"interval": [_, _, _] as parts}:
            return pd.Interval(*_read_value(parts, depth + 1))
    raise ValueError("a value has an unknown type.")
