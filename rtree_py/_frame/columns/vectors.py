"""The few kinds of values that the many column types come down to."""

import datetime
import enum
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.data.text import factorize_text

FloatArray = NDArray[np.float64]
Positions = NDArray[np.intp]
#: "text" is a factor whose levels nobody declared.
Kind = Literal["number", "boolean", "text", "factor", "ordered", "datetime", "duration"]

NUMERIC = ("number", "boolean")
LEVELLED = ("text", "factor", "ordered")
TEMPORAL = ("datetime", "duration")
KIND_NAMES = {
    "number": "numbers",
    "boolean": "booleans",
    "text": "text",
    "factor": "categories",
    "ordered": "ordered categories",
    "datetime": "dates",
    "duration": "durations",
}
_LEVELS_PER_LOOKUP = 200  # Listing so many takes as long as looking one up.
FLOAT = np.dtype(np.float64)


@dataclass(slots=True)
class Vector:
    """A column's values: floats with NaN for missing, or NumPy times (in UTC, if zoned).

    Booleans are 0 and 1, and the levelled kinds hold positions in `levels`.
    """

    kind: Kind
    values: NDArray[Any]
    levels: tuple[Any, ...] = ()
    zone: datetime.tzinfo | None = None
    #: The whole numbers behind `values`, which floats cannot tell apart beyond 2**53.
    integers: Any = None
    #: The pandas type of declared levels: categoricals compare only if theirs are the same.
    level_type: Any = None

    def missing(self) -> NDArray[np.bool_]:
        missing: NDArray[np.bool_] = np.isnan(self.values)  # NaT counts as NaN.
        return missing

    def per_row(self, per_level: Sequence[float] | NDArray[Any]) -> FloatArray:
        """Spread one number per level over the rows."""
        return spread(per_level, np.where(self.missing(), -1, self.values).astype(np.intp))

    def to_series(self) -> "pd.Series[Any]":
        """A copy in the pandas type that a user expects."""
        values: Any = self.values
        if self.kind in LEVELLED:
            values = categorical(values, self.levels, ordered=self.kind == "ordered")
            if self.kind == "text":
                values = np.asarray(values, dtype=object)
        elif self.kind == "boolean":
            values = pd.array(values, "boolean") if self.missing().any() else values.astype(bool)
        elif self.zone is not None:
            values = pd.DatetimeIndex(values).tz_localize("UTC").tz_convert(self.zone)
        elif isinstance(self.integers, np.ndarray):
            values = self.integers
        series: pd.Series[Any] = pd.Series(values, copy=True)
        return series


def spread(per_level: Sequence[float] | NDArray[Any], codes: NDArray[Any]) -> FloatArray:
    """Look up each code, where -1 is missing."""
    table = np.empty(len(per_level) + 1)
    table[:-1], table[-1] = per_level, np.nan
    return table.take(codes)


def categorical(
    positions: Any, levels: Sequence[Any], *, ordered: bool, level_type: Any = None
) -> pd.Categorical:
    codes = np.nan_to_num(np.asarray(positions), nan=-1).astype(np.intp)
    categories = pd.Index(list(levels), dtype=level_type, tupleize_cols=False)
    result: pd.Categorical = pd.Categorical.from_codes(codes, categories, ordered=ordered)
    return result


def all_text(values: Sequence[Any]) -> bool:
    """Plain strings are their own names, which saves a step for each of many levels."""
    return set(map(type, values)) == {str}


def level_name(level: object) -> str:
    """How a level prints. Whole floats lose their ``.0``, so 3 and 3.0 are one level."""
    if isinstance(level, enum.Enum):
        return level.name
    if isinstance(level, float) and level.is_integer() and abs(level) < 1e16:
        return str(int(level))
    if isinstance(level, bytes):
        return level.decode(errors="backslashreplace")
    if isinstance(level, datetime.datetime):
        return str(level).removesuffix(" 00:00:00")
    return str(level)


def read(array: Any, name: str) -> Vector:
    """Read a one-dimensional NumPy or pandas array. Plain float64 is neither copied nor scanned."""
    dtype = array.dtype
    if isinstance(array, np.ndarray):
        return _read_numpy(array, name)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = tuple(dtype.categories.tolist())
        positions = spread(np.arange(len(levels)), array.codes)
        declared: Kind = "ordered" if dtype.ordered else "factor"
        return Vector(declared, positions, levels, level_type=dtype.categories.dtype)
    if isinstance(dtype, pd.StringDtype):
        if dtype.storage != "python":
            return _read_labels(array, name)
        codes, texts = factorize_text(np.asarray(array))
        return _in_order("text", codes, texts, texts)
    if isinstance(dtype, pd.ArrowDtype):
        return read(array.__arrow_array__().to_pandas(date_as_object=False).array, name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Vector("datetime", array.tz_convert(None).to_numpy(), zone=dtype.tz)
    if isinstance(dtype, pd.PeriodDtype):
        return read(array.to_timestamp(), name)
    if isinstance(dtype, np.dtype | pd.SparseDtype) or dtype.kind not in "biuf":
        return _read_numpy(np.asarray(array), name)
    if dtype.kind in "iu" and not array.isna().any():
        return _read_numpy(array.to_numpy(dtype.type), name)
    values = array.to_numpy(np.float64, na_value=np.nan, copy=True)
    if dtype.kind == "b":
        return Vector("boolean", values)
    return Vector("number", values, integers=array if dtype.kind in "iu" else None)


def read_new(array: Any, name: str) -> Vector:
    """As `read`, for rows whose levels are only looked up: a few need not list thousands."""
    if isinstance(array, pd.Categorical) and _LEVELS_PER_LOOKUP * len(array) < len(
        array.categories
    ):
        present = sorted(set(array.codes.tolist()) - {-1})
        codes = np.where(array.codes < 0, np.nan, np.searchsorted(present, array.codes))
        found = [array.categories[code] for code in present]
        levels = [level.item() if isinstance(level, np.generic) else level for level in found]
        return Vector("factor", codes, tuple(levels))
    return read(array, name)


def _read_numpy(array: NDArray[Any], name: str) -> Vector:
    kind = array.dtype.kind
    if kind == "f":
        return Vector("number", array if is_plain(array) else array.astype(np.float64))
    if kind in "iu":
        return Vector("number", array.astype(np.float64), integers=array)
    if kind == "b":
        return Vector("boolean", array.astype(np.float64))
    if kind in "Mm":
        # pandas brings every unit to one of s, ms, us and ns.
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        return Vector("datetime" if kind == "M" else "duration", pd.Series(native).to_numpy())
    if kind in "OUST":
        return _read_objects(array.astype(object, copy=False), name)
    raise TypeError(f"{name!r} has type {array.dtype}, which a tree cannot order or group.")


def _read_objects(array: NDArray[Any], name: str) -> Vector:
    codes, texts = factorize_text(array)
    if texts and pd.isna(array[codes < 0]).all():
        return _in_order("text", codes, texts, texts)
    missing = pd.isna(array)
    present = array[~missing]
    types = set(map(type, present))

    def all_are(*bases: type) -> bool:
        return all(issubclass(found, bases) for found in types)

    if complex in types:
        raise TypeError(f"{name!r} has type complex, which a tree cannot order or group.")
    if any(issubclass(found, enum.Enum) for found in types):
        return _read_labels(array, name)
    if types and all_are(datetime.timedelta, np.timedelta64):
        return read(pd.TimedeltaIndex(_with_none(array, missing)).array, name)
    if all_are(numbers.Real, Decimal, np.bool_):
        values = np.full(len(array), np.nan)
        try:
            values[~missing] = present.astype(np.float64)
        except OverflowError:
            raise ValueError(f"{name!r} has a number too large for a float.") from None
        if types and all_are(bool, np.bool_):
            return Vector("boolean", values)
        whole = bool(types) and all_are(numbers.Integral)
        return Vector("number", values, integers=array if whole else None)
    if all_are(datetime.date, np.datetime64):
        return _read_dates(_with_none(array, missing), present, name)
    if all_are(datetime.time):
        clock = [
            None if gap else str(time.replace(tzinfo=None))
            for time, gap in zip(array, missing, strict=True)
        ]
        return read(pd.to_timedelta(np.array(clock, dtype=object)).array, name)
    return _read_labels(array, name)


def _with_none(array: NDArray[Any], missing: NDArray[np.bool_]) -> Any:
    array = array.copy()
    array[missing] = None
    return array


def _read_dates(array: NDArray[Any], present: NDArray[Any], name: str) -> Vector:
    zones = [getattr(value, "tzinfo", None) for value in present]
    if None in zones and any(zones):
        raise ValueError(f"{name!r} mixes times with and without a time zone; give all a zone.")
    if not any(zones) and not any(
        isinstance(value, pd.Timestamp | np.datetime64) for value in present
    ):
        return read(array.astype("M8[us]"), name)  # Nanoseconds do not reach the year 9999.
    vector = read(pd.to_datetime(array, utc=True).array, name)
    vector.zone = zones[0]
    return vector


def _read_labels(array: Any, name: str) -> Vector:
    """Hash the rows once; everything after that is per distinct value."""
    try:
        codes, distinct = pd.factorize(array)
    except TypeError:
        raise TypeError(
            f"{name!r} holds lists or other containers; give each row a single value."
        ) from None
    found = distinct.tolist()
    kind: Kind = "text"
    keys: list[Any] = found if all_text(found) else list(map(level_name, found))
    if found and isinstance(found[0], enum.Enum):
        declared = {member: place for place, member in enumerate(type(found[0]))}
        kind, keys = "factor", [declared.get(level, len(declared)) for level in found]
    elif found and all(isinstance(level, pd.Interval) for level in found):
        kind, keys = "factor", found
    return _in_order(kind, codes, found, keys)


def _in_order(kind: Kind, codes: NDArray[Any], found: list[Any], keys: list[Any]) -> Vector:
    order = sorted(range(len(found)), key=keys.__getitem__)
    ranks = np.empty(len(found))
    ranks[order] = np.arange(len(found))
    levels = tuple([found[position] for position in order])
    return Vector(kind, spread(ranks, codes), levels)


def from_constants(values: Sequence[Any], name: str) -> Vector:
    """A formula's constants, read as a column would be."""
    return _read_objects(np.fromiter(values, dtype=object, count=len(values)), name)


def as_levels(vector: Vector) -> Vector:
    """Treat any kind as a factor of its distinct values, in increasing order."""
    if vector.kind in LEVELLED:
        return vector
    exact = vector.to_series() if vector.integers is None else vector.integers
    codes, distinct = pd.factorize(exact, sort=True)
    return Vector("factor", spread(np.arange(len(distinct)), codes), tuple(distinct.tolist()))


def used_levels(vector: Vector) -> NDArray[np.bool_]:
    used = np.zeros(len(vector.levels), dtype=bool)
    used[vector.values[~vector.missing()].astype(np.intp)] = True
    return used


def without_unused_levels(vector: Vector) -> Vector:
    used = used_levels(vector)
    if used.all():
        return vector
    levels = tuple([vector.levels[position] for position in np.flatnonzero(used).tolist()])
    return Vector(vector.kind, vector.per_row(np.cumsum(used) - 1), levels)


def level_positions(levels: Sequence[Any]) -> dict[Any, int]:
    """Where each level is, by value and by printed name: the text "3" finds the level 3."""
    positions = {level_name(level): position for position, level in enumerate(levels)}
    positions.update({level: position for position, level in enumerate(levels)})
    return positions


def recode(vector: Vector, positions: dict[Any, int], unseen: list[str]) -> FloatArray:
    """Each row's position among known levels; other values become NaN and join `unseen`."""
    vector = as_levels(vector)
    if len(vector.values) < len(vector.levels):
        vector = without_unused_levels(vector)
    found = [
        positions[level] if level in positions else positions.get(level_name(level), np.nan)
        for level in vector.levels
    ]
    unknown = np.isnan(found)
    if unknown.any():
        strangers = np.flatnonzero(unknown & used_levels(vector))
        unseen.extend(level_name(vector.levels[position]) for position in strangers)
    return vector.per_row(found)


def conform(vector: Vector, kind: Kind, zone: datetime.tzinfo | None, name: str) -> Vector:
    """New values as the kind of numbers or times that the model was fitted on."""
    if vector.kind == kind and (vector.zone is None) == (zone is None):
        return vector if zone is None else Vector(kind, vector.values, zone=zone)
    missing = vector.missing()
    if missing.all():
        return Vector(kind, np.full(len(missing), blank(kind)), zone=zone)
    if vector.kind == kind:
        raise ValueError(
            f"{name!r} had {'no' if zone is None else 'a'} time zone when the model was fitted, "
            "and must be given the same way; use .dt.tz_localize()."
        )
    if vector.kind in LEVELLED:
        plain = read(np.asarray(vector.to_series(), dtype=object), name)
        if plain.kind not in LEVELLED:
            return conform(plain, kind, zone, name)
    elif (kind, vector.kind) == ("number", "boolean") or (
        (kind, vector.kind) == ("boolean", "number")
        and np.isin(vector.values[~missing], (0, 1)).all()
    ):
        return Vector(kind, vector.values)
    example = level_name(vector.to_series().dropna().iloc[0])
    raise TypeError(
        f"{name!r} held {KIND_NAMES[kind]} when the model was fitted, but now holds "
        f"{KIND_NAMES[vector.kind]} such as {example!r}; convert it first."
    )


def blank(kind: Kind) -> Any:
    """The missing value of a kind."""
    if kind == "datetime":
        return np.datetime64("NaT", "s")
    return np.timedelta64("NaT", "s") if kind == "duration" else np.nan


def is_plain(array: Any) -> TypeGuard[FloatArray]:
    """Whether the core can use an array as it is."""
    return type(array) is np.ndarray and array.dtype == FLOAT and array.flags.aligned
