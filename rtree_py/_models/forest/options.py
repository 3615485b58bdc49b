"""The options that a forest is grown with."""

import math
from typing import NamedTuple

from ..._frame import Frame
from ..common.arguments import number, terms_to_try

# Honest leaves are noisy already, and what their intervals miss is bias. So, as in grf, a split
# draws this many more terms.
HONEST_EXTRA_TERMS = 20
FEWEST_HONEST_UNITS = 4


class ForestOptions(NamedTuple):
    num_trees: int
    mtry: int
    min_node_size: int
    min_bucket: int
    max_depth: int | None
    replace: bool
    sample_fraction: float
    quantiles: bool = False
    honest: bool = False
    tuned_mtry: bool = False
    tuned_node_size: bool = False


def checked_mtry(mtry: object, n_terms: int, n_varying: int, honest: bool = False) -> int:
    """A node that drew only constant terms would stay a leaf, so they count for nothing."""
    default = math.ceil(n_varying**0.5) + HONEST_EXTRA_TERMS if honest else math.isqrt(n_varying)
    count = default if mtry is None else terms_to_try(mtry, n_terms)
    return min(count, n_varying)


def honest_fraction(sample_fraction: object, frame: Frame) -> float:
    """Check that the rows can be halved, and halved again."""
    count, units = len(frame.y), "rows"
    if frame.groups is not None:
        count, units = frame.groups.max() + 1, "groups"
    if count < FEWEST_HONEST_UNITS:
        raise ValueError(f"honest trees need at least {FEWEST_HONEST_UNITS} {units}, not {count}")
    if sample_fraction is None:
        return 0.5
    return number("an honest forest's sample_fraction", sample_fraction, 0, 0.5, above=True)
