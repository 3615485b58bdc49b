import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray, Trees

def permutation_rises(
    trees: Trees,
    values: FloatArray,
    y: FloatArray,
    fitted: FloatArray,
    classify: bool,
    out_of_bag: NDArray[np.uint8],
    seeds: NDArray[np.uint64],
) -> FloatArray: ...
