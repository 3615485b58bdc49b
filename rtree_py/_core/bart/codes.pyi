import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray

def find_edges(ordered: FloatArray, is_factor: bool, num_cuts: int) -> FloatArray: ...
def code_planes(column: FloatArray, edges: FloatArray, n_planes: int) -> NDArray[np.uint64]: ...
