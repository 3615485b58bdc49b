"""What a tree's summary says about the training rows."""

from typing import NamedTuple

import numpy as np

from ..._core.nodes.store import FloatArray
from ..._frame import Frame

QUARTERS = np.linspace(0, 1, 5)


class RowFacts(NamedTuple):
    residual_quantiles: list[float] | None = None  # Minimum, quartiles with the mean, maximum.
    n_dropped: int = 0
    n_incomplete: int = 0


def row_facts(frame: Frame, residuals: FloatArray | None) -> RowFacts:
    incomplete = np.zeros(len(frame.y), np.bool_)
    for column in frame.columns:
        incomplete |= np.isnan(column)
    quantiles = None if residuals is None else _six_numbers(residuals, frame.counts)
    return RowFacts(quantiles, frame.n_dropped, int(np.count_nonzero(incomplete)))


def _six_numbers(values: FloatArray, counts: FloatArray | None) -> list[float]:
    if counts is None:
        quartiles = np.quantile(values, QUARTERS)
    else:  # Those of the repeated rows, without repeating them.
        order = np.argsort(values)
        ends = counts[order].cumsum()
        places = QUARTERS * (ends[-1] - 1)
        low, high = (
            values[order[np.searchsorted(ends, rounded(places), side="right")]]
            for rounded in (np.floor, np.ceil)
        )
        quartiles = low + (places % 1) * (high - low)
    return np.insert(quartiles, 3, np.average(values, weights=counts)).tolist()
