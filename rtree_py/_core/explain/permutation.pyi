import numpy as np
from numpy.typing import NDArray

from ..forest.forest import LeafLosses
from ..nodes.store import FloatArray, Trees

def permutation_rises(
    trees: Trees,
    values: FloatArray,
    leaf_losses: LeafLosses,
    weights: FloatArray | None,
    oob_masks: NDArray[np.uint8],
    seeds: NDArray[np.uint64],
) -> FloatArray: ...
