"""pandas, polars and pyarrow tables and dicts of arrays, as named one-dimensional arrays."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..messages import listing, suggestion
from .vectors import FLOAT, Positions, Vector, read

MAX_ROWS = 2**31 - 1
#: Making a column's Series takes about as long as copying so many of its rows.
_SHORT = 8_192
#: Learning the columns' types and joining the numbers takes as long as making so many Series.
_FEW = 5
#: The same, if the numbers must first be picked from among other columns.
_FEW_AMONG_OTHERS = 30


@dataclass(slots=True)
class Table:
    #: NumPy or pandas arrays, or narwhals series that are converted only if they are used.
    arrays: dict[str, Any]
    index: "pd.Index[Any]"
    #: False when the table had no index of its own, so that a Series cannot align on it.
    labelled: bool
    argument: str
    #: Columns with another part to play, which no misspelled name can have meant.
    spoken_for: Iterable[str] = ()

    def suggestion(self, name: str) -> str:
        return suggestion(name, self.arrays.keys() - set(self.spoken_for))

    def require(self, name: str) -> None:
        if name in self.arrays:
            return
        hint = self.suggestion(name)
        if len(self.arrays) == 1 and {";", "\t", "="} & set(only := next(iter(self.arrays))):
            hint = f" Its only column is {only!r}: read the file with the right separator."
        elif not hint and "Unnamed: 1" in self.arrays:
            hint = f" It has {listing(list(self.arrays))}: read the file from its header row."
        raise ValueError(f"{self.argument} has no column {name!r}.{hint}")

    def array(self, name: str) -> Any:
        self.require(name)
        array = self.arrays[name] = materialize(self.arrays[name], name)
        return array

    def vector(self, name: str, rows: Positions | None = None) -> Vector:
        array = self.array(name)
        return read(array if rows is None else array[rows], name)


def open_table(data: Any, argument: str) -> Table:
    """View a table's columns without copying them. Labels of any type are known by their text."""
    if isinstance(data, Table):
        return data
    index = None
    if isinstance(data, pd.DataFrame):
        (labels, arrays), index = _pandas_columns(data), data.index
        n_rows = len(index)
    elif isinstance(data, np.ndarray) and data.dtype.names:
        return open_table({name: data[name] for name in data.dtype.names}, argument)
    elif isinstance(data, Mapping):
        labels = list(data)
        arrays, index = _mapping_arrays(data, argument)
        n_rows = len(arrays[0]) if arrays else 0
    else:
        import narwhals

        table = narwhals.from_native(data, eager_only=True, pass_through=True)
        if not isinstance(table, narwhals.DataFrame):
            raise TypeError(
                f"{argument} must be a pandas, polars or pyarrow table or a dict of arrays, not "
                f"{type(data).__name__}. Wrap an array in pd.DataFrame(), take one row as "
                ".iloc[[i]], and .collect() a lazy table."
            )
        labels, arrays, n_rows = table.columns, list(table.iter_columns()), len(table)
    by_name = dict(zip(map(str, labels), arrays, strict=True))
    if len(by_name) < len(labels):
        repeated = [name for name, count in Counter(map(str, labels)).items() if count > 1]
        raise ValueError(
            f"{argument} has duplicate columns named {listing(repeated)}; rename them."
        )
    if n_rows > MAX_ROWS:
        raise ValueError(f"{argument} has {n_rows:,} rows; the limit is {MAX_ROWS:,}.")
    if index is None:
        return Table(by_name, pd.RangeIndex(n_rows), False, argument)
    return Table(by_name, index, True, argument)


def take_rows(data: Any, rows: Positions) -> Any:
    """Some rows of a table, in its own library's type. Plain arrays become a DataFrame."""
    if isinstance(data, Mapping | np.ndarray):
        table = open_table(data, "data")
        return pd.DataFrame(
            {name: table.array(name)[rows] for name in table.arrays}, table.index[rows]
        )
    if isinstance(data, pd.DataFrame):
        return data.take(rows)
    import narwhals

    return narwhals.from_native(data, eager_only=True)[rows].to_native()


def _pandas_columns(data: pd.DataFrame) -> tuple[list[Any], list[Any]]:
    """A Series for each column costs more than a small fit, so many numbers come as one matrix."""
    n_rows, n_columns = data.shape
    if n_columns <= _FEW:
        columns = list(data.items())
        return [label for label, _ in columns], [_series_array(column) for _, column in columns]
    dtypes = data.dtypes.tolist() if n_rows <= _SHORT else []
    numeric = [at for at, t in enumerate(dtypes) if isinstance(t, np.dtype) and t.kind in "biuf"]
    mixed = len(numeric) < n_columns
    if not numeric or (mixed and len(numeric) < max(_FEW_AMONG_OTHERS, n_columns // 2)):
        numbered = data.copy(deep=False)  # Each Series looks its label up, which is slow in text.
        numbered.columns = pd.RangeIndex(n_columns)
        return data.columns.tolist(), [_series_array(column) for _, column in numbered.items()]
    matrix = (data.take(numeric, axis=1) if mixed else data).to_numpy(FLOAT).T
    arrays: list[Any] = [None] * n_columns
    for at, values in zip(numeric, matrix, strict=True):
        if dtypes[at].kind == "f":
            arrays[at] = values
        elif np.abs(values).max(initial=0) < 2**53:  # Larger whole numbers have lost digits.
            arrays[at] = values.astype(dtypes[at])
    arrays = [_series_array(data.iloc[:, at]) if a is None else a for at, a in enumerate(arrays)]
    return data.columns.tolist(), arrays


def _series_array(series: "pd.Series[Any] | pd.Index[Any]") -> Any:
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _mapping_arrays(data: Mapping[Any, Any], argument: str) -> "tuple[list[Any], Any]":
    one_row = all(pd.api.types.is_scalar(value) for value in data.values())
    arrays: list[Any] = []
    index = None
    for label, value in data.items():
        name = f"Column {label!r} of {argument}"
        arrays.append(as_array([value] if one_row else value, name))
        if len(arrays[-1]) != len(arrays[0]):
            raise ValueError(f"{name} has {len(arrays[-1])} rows; the first has {len(arrays[0])}.")
        if isinstance(value, pd.Series):
            if index is not None and not index.equals(value.index):
                raise ValueError(f"{name} has another index than those before it; align them.")
            index = value.index
    return arrays, index


def as_array(value: Any, name: str) -> Any:
    """Any sequence of single values as a NumPy or pandas array."""
    if isinstance(value, pd.Series | pd.Index):
        value = _series_array(value)
    elif isinstance(value, np.ma.MaskedArray):
        value = np.where(np.ma.getmaskarray(value), None, value.data.astype(object))  # type: ignore[call-overload]
    elif isinstance(value, range):
        value = np.arange(value.start, value.stop, value.step)
    elif isinstance(value, list | tuple):
        value = np.fromiter(value, dtype=object, count=len(value))
    elif not isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        import narwhals

        series = narwhals.from_native(value, series_only=True, pass_through=True)
        value = materialize(series, name) if isinstance(series, narwhals.Series) else value
        value = value if hasattr(value, "dtype") and hasattr(value, "take") else np.asarray(value)
    if value.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {value.shape}.")
    return np.asarray(value) if isinstance(value, np.ndarray) else value


def materialize(column: Any, name: str) -> Any:
    """A NumPy or pandas array for an entry of `Table.arrays`."""
    if isinstance(column, np.ndarray | pd.api.extensions.ExtensionArray):
        return column
    import narwhals

    dtype = column.dtype
    if dtype.is_nested():
        raise TypeError(f"{name!r} holds lists or other containers; give each row a single value.")
    if column.implementation.is_pyarrow():
        return as_array(column.to_native().to_pandas(date_as_object=False), name)
    if not column.implementation.is_polars():
        return as_array(column.to_pandas(), name)
    # polars reaches pandas only through pyarrow, which its users need not have.
    if dtype in (narwhals.Decimal, narwhals.Int128, narwhals.UInt128):
        column = column.cast(narwhals.Float64)
    values = column.to_native().to_numpy()
    if dtype == narwhals.Enum:
        return pd.Categorical(values, categories=list(dtype.categories))
    if dtype == narwhals.Categorical:
        return pd.Categorical(values)
    if dtype == narwhals.Datetime and dtype.time_zone:
        return pd.DatetimeIndex(values).tz_localize("UTC").tz_convert(dtype.time_zone).array
    return values
