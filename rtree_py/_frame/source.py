"""What a fit remembers of its table, so that folds and groups can be given afterwards."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .arguments import dense_codes, per_row
from .columns.tables import Table
from .columns.vectors import FloatArray, Positions

#: A table up to this size is copied whole, in about a millisecond at most.
_SMALL_TABLE_CELLS = 1_000_000
#: Copying a column costs about as much as copying this many more cells.
_CELLS_PER_COLUMN = 1_000
#: In a larger table, converted predictors are held on to up to this size.
_CONVERTED_CELLS = 4_000_000


@dataclass(slots=True)
class Source:
    """The rows that a fit kept, and a snapshot of the columns that could label them."""

    table: Table
    rows: Positions | None
    #: Predictors that were converted, and so are already copies, for the kept rows only.
    coded: Mapping[str, FloatArray]
    #: Columns of the original table that are in neither.
    forgotten: Collection[str]
    pickled: bool = False

    def labels(self, value: Any, argument: str) -> Positions:
        """Dense codes for the kept rows, from a column name, a Series or a label per row."""
        if isinstance(value, str):
            if value in self.coded:
                return dense_codes(self.coded[value], None, argument)
            if self.pickled or value in self.forgotten:
                reason = (
                    "a pickled model does not carry its table"
                    if self.pickled
                    else "the model keeps no copy of that column of so large a table"
                )
                raise ValueError(
                    f"{argument}={value!r} cannot be looked up, since {reason}. "
                    f"Pass the column itself: {argument}=data[{value!r}]."
                )
        return dense_codes(per_row(value, self.table, argument), self.rows, argument)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (replace(self.table, arrays={}), self.rows, {}, (), True)

    def __deepcopy__(self, memo: object) -> "Source":
        return self  # Nothing ever changes it.


def remember(
    table: Table, rows: Positions | None, predictors: Collection[str], coded: dict[str, FloatArray]
) -> Source:
    """Snapshot a small table. Of a large one, leave out the predictors and the measurements."""
    n_rows = len(table.index)
    small = len(table.arrays) * (n_rows + _CELLS_PER_COLUMN) <= _SMALL_TABLE_CELLS
    copies = {}
    for name in table.arrays if small else table.arrays.keys() - predictors:
        array = table.arrays[name]
        if not isinstance(array, np.ndarray | pd.api.extensions.ExtensionArray):
            if not (array.dtype.is_numeric() or array.dtype.is_temporal()):
                copies[name] = array  # polars and pyarrow never change a column of their own.
                continue
            array = table.array(name)  # But numbers and times may be views of a NumPy array.
        if small or not _is_fractional(array):
            in_arrow = isinstance(array.dtype, pd.ArrowDtype)  # Its copy() shares the memory.
            copies[name] = array.take(np.arange(n_rows)) if in_arrow else array.copy()
    if small or len(coded) * n_rows > _CONVERTED_CELLS:
        coded = {}
    snapshot = Table(copies, table.index, table.labelled, table.argument)
    return Source(snapshot, rows, coded, table.arrays.keys() - copies.keys())


def _is_fractional(array: Any) -> bool:
    start = array[:100]
    return (
        isinstance(start, np.ndarray)
        and start.dtype.kind == "f"
        and bool((start > np.floor(start)).any())
    )
