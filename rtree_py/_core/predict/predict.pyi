import numpy as np
from numpy.typing import NDArray

from ..data.columns import Columns
from ..nodes.store import FloatArray, IntArray, Trees

def find_nodes(
    trees: Trees,
    columns: Columns,
    num_threads: int,
    *,
    stop: bool = False,
    oob_mask: NDArray[np.uint8] | None = None,
) -> NDArray[np.int32]: ...
def sum_leaves(
    trees: Trees,
    columns: Columns,
    num_threads: int,
    *,
    outputs: IntArray | None = None,
    oob_mask: NDArray[np.uint8] | None = None,
) -> FloatArray: ...
def sum_shares(
    trees: Trees,
    columns: Columns,
    num_threads: int,
    shares: FloatArray,
    *,
    oob_mask: NDArray[np.uint8] | None = None,
) -> FloatArray: ...
