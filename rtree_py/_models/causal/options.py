"""The options that a causal forest is grown with."""

from typing import NamedTuple


class CausalOptions(NamedTuple):
    num_trees: int
    mtry: int
    min_node_size: int
    max_depth: int | None
    sample_fraction: float
