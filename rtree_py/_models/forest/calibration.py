"""Make a forest's quantiles cover what they say, as measured on the out-of-bag rows.

Where a quantile lies too far out, a less extreme one of the row's own neighbours is taken. Where
it lies too far in, the neighbours are too few to reach the tail, and it is moved out by a constant.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core.nodes.store import FloatArray
from ..._storage import Section

HALF = 100
GRID = np.linspace(0, 1, 2 * HALF + 1)
CALIBRATION_ROWS = 4000  # They measure a tail of 5% to a third of a point.


class Calibration(NamedTuple):
    """For each probability of `GRID`: the one to take of the neighbours, and what to add."""

    probabilities: FloatArray
    shifts: FloatArray

    @classmethod
    def of(cls, quantiles: FloatArray, y: FloatArray, weights: FloatArray | None) -> "Calibration":
        """`quantiles` is rows by `GRID`, out of bag."""
        known = ~np.isnan(quantiles[:, 0])
        if not known.any():
            return cls(GRID, np.zeros(len(GRID)))
        weights = np.ones(len(y)) if weights is None else weights
        excess, shares = y[known] - quantiles[known].T, weights[known] / weights[known].sum()
        upper, rises = _upper_half(excess[HALF:], shares)
        lower, falls = _upper_half(-excess[HALF::-1], shares)
        probabilities = np.concatenate([1 - lower[:0:-1], upper])
        return cls(probabilities, np.concatenate([-falls[:0:-1], rises]))

    def at(self, wanted: FloatArray) -> tuple[FloatArray, FloatArray]:
        return np.interp(wanted, GRID, self.probabilities), np.interp(wanted, GRID, self.shifts)

    def write(self) -> dict[str, Any]:
        return {"probabilities": self.probabilities, "shifts": self.shifts}

    @classmethod
    def read(cls, saved: Section) -> "Calibration":
        probabilities = saved.array("probabilities", len(GRID), low=0, high=1)
        return cls(probabilities, saved.array("shifts", len(GRID), low=-1e101, high=1e101))


def _upper_half(excess: FloatArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
    """`excess` is the response less each quantile from the median up, by rows."""
    wanted, steps = GRID[HALF:], np.arange(HALF + 1)
    below = ((excess < 0) * shares).sum(axis=1)
    # The last quantile that has no more rows below it than are wanted; ties count either way.
    taken = np.clip(np.searchsorted(below, wanted + 1e-9) - 1, 0, steps)
    taken[-1] = HALF  # The greatest is the greatest.
    order = excess.argsort(axis=1, kind="stable")
    reached = (shares[order].cumsum(axis=1) < wanted[:, None] - 1e-9).sum(axis=1)
    shifts = excess[steps, order[steps, np.minimum(reached, len(shares) - 1)]]
    shifts[0] = 0
    return wanted[taken], np.maximum.accumulate(shifts)
