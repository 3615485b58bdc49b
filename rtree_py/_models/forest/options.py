"""The options that a forest is grown with."""

import math
from typing import NamedTuple

from ..common.arguments import terms_to_try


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
    count = math.isqrt(n_varying) if mtry is None else terms_to_try(mtry, n_terms)
    return min(count, n_varying)
