"""BART's checked arguments."""

from typing import NamedTuple

import numpy as np

from ..._core.nodes.store import BoolArray
from ..common.arguments import number, whole_number


class BartOptions(NamedTuple):
    num_trees: int
    num_draws: int
    burn_in: int
    thin: int
    num_chains: int
    k: float
    power: float
    base: float
    sigma_df: float
    sigma_quantile: float
    num_cuts: int

    def checked(self) -> "BartOptions":
        return BartOptions(
            whole_number("num_trees", self.num_trees),
            whole_number("num_draws", self.num_draws),
            whole_number("burn_in", self.burn_in, 0),
            whole_number("thin", self.thin),
            whole_number("num_chains", self.num_chains),
            number("k", self.k, 1e-6, 1e6),
            number("power", self.power, 0),
            number("base", self.base, 0, 1, above=True, below=True),
            number("sigma_df", self.sigma_df, 0, 1e12, above=True),
            number("sigma_quantile", self.sigma_quantile, 0, 1, above=True, below=True),
            whole_number("num_cuts", self.num_cuts),
        )

    @property
    def num_sweeps(self) -> int:
        """In each chain."""
        return self.burn_in + self.num_draws * self.thin

    def kept_sweeps(self) -> BoolArray:
        kept = np.zeros(self.num_sweeps, bool)
        kept[self.burn_in + self.thin - 1 :: self.thin] = True
        return kept
