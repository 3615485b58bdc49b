"""What a loss knows of the rows."""

from typing import Any, NamedTuple

import numpy as np

from ...grow.settings import rising_order
from ...nodes.store import BoolArray, FloatArray


class Observed(NamedTuple):
    y: FloatArray
    weights: FloatArray | None
    offset: FloatArray | None
    status: BoolArray | None = None  # Of times to an event.

    def take(self, rows: Any) -> "Observed":
        return Observed._make(None if each is None else each[rows] for each in self)

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())

    @property
    def typical_weight(self) -> float:
        """The median, which a few huge weights do not move."""
        return 1.0 if self.weights is None else float(np.median(self.weights))

    @property
    def less_offset(self) -> FloatArray:
        return self.y if self.offset is None else self.y - self.offset

    def mean(self, values: FloatArray) -> float:
        """Counted from the first value, so that the mean of a constant is exact."""
        return float(values[0] + np.average(values - values[0], weights=self.weights))

    def quantiles(self, values: FloatArray, levels: FloatArray) -> FloatArray:
        """The least values with these shares of the weight at or below them, but for rounding."""
        order = rising_order(values)
        ends = (np.ones(len(order)) if self.weights is None else self.weights[order]).cumsum()
        found: FloatArray = values[order[np.searchsorted(ends, levels * ends[-1] * (1 - 1e-12))]]
        return found

    def quantile(self, values: FloatArray, level: float) -> float:
        return float(self.quantiles(values, np.array([level]))[0])

    def typical_size(self, residuals: FloatArray) -> float:
        """The median size of the residuals that are not 0."""
        sizes = np.abs(residuals)
        return self.take(sizes > 0).quantile(sizes[sizes > 0], 0.5) if sizes.any() else 1.0


def first_scores(start: FloatArray, offset: FloatArray | None, n_rows: int) -> FloatArray:
    """Outputs by rows."""
    scores = np.empty((len(start), n_rows))
    for output, value in zip(scores, start.tolist(), strict=True):  # Lets Ctrl-C in between.
        output[:] = value if offset is None else value + offset
    return scores
