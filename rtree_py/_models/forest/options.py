"""The options that a forest is grown with."""

import math
from numbers import Integral, Real
from typing import NamedTuple

from ..common.arguments import number, whole_number


class ForestOptions(NamedTuple):
    num_trees: int
    mtry: int
    min_node_size: int
    min_bucket: int
    max_depth: int | None
    replace: bool
    sample_fraction: float
    quantiles: bool = False


def checked_mtry(mtry: object, n_terms: int, n_varying: int) -> int:
    """A node that drew only constant terms would stay a leaf, so they count for nothing."""
    if mtry is None:
        count = math.isqrt(n_varying)
    elif isinstance(mtry, Real) and not isinstance(mtry, Integral) and float(mtry) <= 1:
        count = max(int(number("mtry", mtry, 0, 1, above=True) * n_varying + 1e-9), 1)
    else:
        count = whole_number("mtry", mtry, min(n_terms, 1), n_terms)
    return min(count, n_varying)
