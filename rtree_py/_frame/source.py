"""What a fit remembers of its table, so that folds and groups can be given afterwards."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .arguments import dense_codes, per_row
from .tables import Table
from .vectors import FLOAT, FloatArray, Positions

#: Beyond this many cells, unused columns of fractional numbers are not worth a copy.
_CHEAP_CELLS = 1_000_000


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
                    else "the model keeps no copy of that column"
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
    """Snapshot the columns that are not plain predictors."""
    others = table.arrays.keys() - predictors
    cheap = len(others) * len(table.index) <= _CHEAP_CELLS
    copies = {}
    for name in others:
        array = table.arrays[name]
        if not isinstance(array, np.ndarray | pd.api.extensions.ExtensionArray):
            copies[name] = array  # polars and pyarrow never change a column in place.
        elif cheap or array.dtype != FLOAT or not _is_fractional(array):
            copies[name] = array.copy()
    snapshot = Table(copies, table.index, table.labelled, table.argument)
    return Source(snapshot, rows, coded, table.arrays.keys() - copies.keys())


def _is_fractional(array: Any) -> bool:
    start = array[:100]
    return bool((start > np.floor(start)).any())
