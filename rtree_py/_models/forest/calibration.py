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
    """For each probability of `GRID`: the one to take of the neighbours, and what to add.

    A quantile may count a response that equals it on either side, but an interval holds its ends.
    So where responses tie, the `ends` of intervals lie further in.
    """

    probabilities: FloatArray
    ends: FloatArray
    shifts: FloatArray

    @classmethod
    def of(cls, quantiles: FloatArray, y: FloatArray, weights: FloatArray | None) -> "Calibration":
        """`quantiles` is rows by `GRID`, out of bag."""
        known = ~np.isnan(quantiles[:, 0])
        if not known.any():
            return cls(GRID, GRID, np.zeros(len(GRID)))
        weights = np.ones(len(y)) if weights is None else weights
        excess, shares = y[known] - quantiles[known].T, weights[known] / weights[known].sum()
        upper, rises = _upper_half(excess[HALF:], shares)
        lower, falls = _upper_half(-excess[HALF::-1], shares)
        probabilities, ends = np.hstack([1 - lower[:, :0:-1], upper])
        return cls(probabilities, ends, np.concatenate([-falls[:0:-1], rises]))

    def at(self, wanted: FloatArray, as_ends: bool) -> tuple[FloatArray, FloatArray]:
        taken = self.ends if as_ends else self.probabilities
        return np.interp(wanted, GRID, taken), np.interp(wanted, GRID, self.shifts)

    def write(self) -> dict[str, Any]:
        return {"probabilities": self.probabilities, "ends": self.ends, "shifts": self.shifts}

    @classmethod
    def read(cls, saved: Section) -> "Calibration":
        taken, ends = (
            saved.array(key, len(GRID), low=0, high=1) for key in ("probabilities", "ends")
        )
        return cls(taken, ends, saved.array("shifts", len(GRID), low=-1e101, high=1e101))


def _upper_half(excess: FloatArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The probabilities over the ends, and the shifts.

    `excess` is the response less each quantile from the median up, by rows.
    """
    wanted, steps = GRID[HALF:], np.arange(HALF + 1)
    order = excess.argsort(axis=1, kind="stable")
    rising = np.take_along_axis(excess, order, axis=1)
    reached = np.pad(shares[order].cumsum(axis=1), [(0, 0), (1, 0)])
    needed = (reached[:, 1:] < wanted[:, None] - 1e-9).sum(axis=1)
    shifts = rising[steps, np.minimum(needed, len(shares) - 1)]
    shifts[0] = 0
    shifts = np.maximum.accumulate(shifts)
    # Quantiles by shifts: the share of the rows below the shifted quantile, and at or below it.
    below, within = (
        np.array([reached[step, rising[step].searchsorted(shifts, side)] for step in steps])
        for side in ("left", "right")
    )
    last_not_above = (below <= wanted + 1e-9).sum(axis=0) - 1
    first_to_cover = (within < wanted - 1e-9).sum(axis=0)
    taken = np.clip([last_not_above, np.minimum(first_to_cover, last_not_above)], 0, steps)
    taken[:, -1] = HALF  # The greatest is the greatest.
    return wanted[np.maximum.accumulate(taken, axis=1)], shifts
