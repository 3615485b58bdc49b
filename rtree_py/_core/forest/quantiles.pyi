import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray, IntArray, Trees
from .forest import LeafRows

def group_by_leaf(trees: Trees, ends: NDArray[np.int32]) -> NDArray[np.int32]: ...
def weighted_quantiles(
    trees: Trees,
    leaf_rows: LeafRows,
    ends: NDArray[np.int32],
    probabilities: FloatArray,
    own_ranks: IntArray | None,
    out_of_bag: NDArray[np.uint8] | None,
) -> FloatArray: ...
