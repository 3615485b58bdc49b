"""The ranges of numbers that stand for a computed factor's levels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._frame import Call, Expression
from ..._frame.columns.vectors import Vector
from ..._frame.expressions.expression import nodes
from ..._frame.expressions.functions import FUNCTIONS
from .functions import APPROXIMATE

#: A sign and a lower limit, then a sign and an upper limit.
Range = tuple[str, float, str, float]


def is_approximate(node: Expression) -> bool:
    return any(isinstance(part, Call) and part.function in APPROXIMATE for part in nodes(node))


def with_leeway(sign: str, limit: float) -> float:
    """The limit, moved so that a value within rounding of it compares as the limit itself does.

    A level or a median is one of NumPy's own values, so rows lie exactly on it. Whole numbers come
    out exactly anyway.
    """
    if not limit % 1 > 0:
        return limit
    return limit + (8 if sign in (">", "<=") else -8) * math.ulp(limit)


def bins_as_ranges(
    breaks: Sequence[float], bins: list[int], right: bool, closed: bool
) -> list[Range]:
    chosen, ranges = set(bins), []
    starts = [at for at in bins if at - 1 not in chosen]
    ends = [at + 1 for at in bins if at + 1 not in chosen]
    for start, end in zip(starts, ends, strict=True):
        above = ">=" if not right or (closed and start == 0) else ">"
        below = "<=" if right or (closed and end == len(breaks) - 1) else "<"
        ranges.append((above, breaks[start], below, breaks[end]))
    return ranges


def rounded_to(values: Sequence[float], digits: int) -> list[Range]:
    """For each value, the range that `signif` rounds to it, by bisection."""

    def rounds_to_value(x: Any) -> Any:
        with np.errstate(all="ignore"):
            return FUNCTIONS["signif"].run(Vector("number", x), digits).values == wanted

    wanted = np.array(values, np.float64)
    inside = np.array([wanted, wanted])
    outside = inside * [[0.5], [2]]
    for _ in range(64):
        middle = inside / 2 + outside / 2
        is_inside = rounds_to_value(middle)
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    ends = np.sort(inside, axis=0).T[rounds_to_value(wanted)]
    return [(">=", low, "<=", high) for low, high in ends.tolist()]
