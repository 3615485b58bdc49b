"""What a BART chain is given."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FACTOR, FloatArray
from .codes import code_planes, find_edges


class CodedTerm(NamedTuple):
    """A term with at least two codes. A missing value has the code after the last bin."""

    position: int
    is_factor: bool
    has_missing: bool
    edges: FloatArray
    planes: NDArray[np.uint64]


class ChainInputs(NamedTuple):
    """The data and the prior, on the sampler's scale."""

    terms: list[CodedTerm]
    y: FloatArray  # For probit, 0 or 1.
    weights: FloatArray | None
    num_trees: int
    base: float
    power: float
    leaf_sd: float
    sigma: float  # Where it starts. It stays there if `sigma_df` is None.
    sigma_df: float | None = None
    sigma_scale: float = 0  # The prior is sigma ** 2 = sigma_scale / chi-squared.
    probit_centre: float | None = None  # None for regression.
    unit: float = 1  # The response's units in one of the sampler's, for the kept leaves.


def code_terms(values: FloatArray, kinds: NDArray[np.uint8], num_cuts: int) -> list[CodedTerm]:
    """The terms that can be split on, from a terms-by-rows matrix."""
    terms = []
    for position, (column, kind) in enumerate(zip(values, kinds.tolist(), strict=True)):
        ordered = np.sort(column)
        n_present = int(ordered.searchsorted(np.nan))
        has_missing = n_present < len(column)
        edges = find_edges(ordered[:n_present], kind == FACTOR, num_cuts)
        if (last_code := len(edges) + has_missing - 1) > 0:
            planes = code_planes(column, edges, last_code.bit_length())
            terms.append(CodedTerm(position, kind == FACTOR, has_missing, edges, planes))
    return terms
