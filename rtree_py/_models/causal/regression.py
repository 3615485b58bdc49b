"""Least squares with errors that allow for unequal variances, and for groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.nodes.store import FloatArray

ROUNDING = 1e-9


class Coefficients(NamedTuple):
    estimate: FloatArray
    se: FloatArray
    df: float  # Of Student's t.

    def pick(self, position: int) -> "Coefficients":
        return Coefficients(self.estimate[[position]], self.se[[position]], self.df)

    def with_interval(self, level: float) -> dict[str, FloatArray]:
        from scipy.special import stdtrit

        reach = -stdtrit(self.df, (1 - level) / 2) * self.se
        ends = {"lower": self.estimate - reach, "upper": self.estimate + reach}
        return {"estimate": self.estimate, "se": self.se} | ends

    def chance_above(self, signed: bool) -> FloatArray:
        """The p-values against 0: one-sided if `signed`."""
        from scipy.special import stdtr

        with np.errstate(invalid="ignore", divide="ignore"):
            t = self.estimate / self.se
        chances: FloatArray = stdtr(self.df, -t) if signed else 2 * stdtr(self.df, -abs(t))
        return chances


def regress(
    x: FloatArray, y: FloatArray, weights: FloatArray | None, groups: NDArray[np.intp] | None
) -> Coefficients:
    """The errors are the jackknife's, from leaving out each row (HC3) or each group (CR3).

    A column that the earlier ones determine gets NaN. So does the error of one that rests on a
    single row or group.
    """
    root = np.ones(len(y)) if weights is None else np.sqrt(weights / weights.max())
    x, y = x * root[:, None], y * root
    lengths = np.linalg.norm(x, axis=0)
    x = x / np.where(lengths > 0, lengths, 1)
    q, r, kept = _independent_columns(x)
    inverse, projected = np.linalg.inv(r) / lengths[kept, None], q.T @ y
    pulls = q * (y - q @ projected)[:, None]
    shifts, fragile = _without_rows(q, pulls) if groups is None else _without(groups, q, pulls)
    n_units = len(shifts)
    errors = np.sqrt((n_units - 1) / n_units) * np.hypot.reduce(shifts @ inverse.T, axis=0)
    directions = inverse / abs(inverse).max(axis=1, keepdims=True, initial=0)
    errors[(abs(fragile @ directions.T) > np.sqrt(ROUNDING)).any(axis=0)] = np.nan
    estimate, se = np.full((2, x.shape[1]), np.nan)
    estimate[kept], se[kept] = inverse @ projected, errors
    return Coefficients(estimate, se, max(n_units - (len(kept) if groups is None else 1), 1))


def _independent_columns(x: FloatArray) -> tuple[FloatArray, FloatArray, list[int]]:
    """The QR decomposition of those that the earlier ones do not determine, and their positions."""
    kept = list(range(x.shape[1]))
    basis, coordinates = np.linalg.qr(x)  # So that the rows are read once, however many go.
    while True:
        q, r = np.linalg.qr(coordinates[:, kept])
        determined = np.append(abs(r.diagonal()) < ROUNDING, True)
        if (first := int(determined.argmax())) == len(kept):
            return basis @ q, r, kept
        del kept[first]


def _without_rows(q: FloatArray, pulls: FloatArray) -> tuple[FloatArray, FloatArray]:
    """How far leaving each out moves the fit; and the directions that one alone determines."""
    rest = 1 - (q * q).sum(axis=1)
    return pulls / np.where(rest < ROUNDING, np.inf, rest)[:, None], q[rest < ROUNDING]


def _without(
    groups: NDArray[np.intp], q: FloatArray, pulls: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Likewise for groups. One has no more axes of leverage than rows, so it costs as they do."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    sizes, shifts = np.diff(starts, append=len(order)), np.add.reduceat(pulls[order], starts)
    fragile = []
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        rows = order[starts[alike, None] + np.arange(size)]
        _, lengths, axes = np.linalg.svd(q[rows], full_matrices=False)
        rest = 1 - lengths**2
        along = np.einsum("gki,gi->gk", axes, shifts[alike])
        along /= np.where(rest < ROUNDING, np.inf, rest)
        shifts[alike] = np.einsum("gki,gk->gi", axes, along)
        fragile.append(axes[rest < ROUNDING])
    return shifts, np.concatenate(fragile)
