import numpy as np
from numpy.typing import NDArray

from .store import FloatArray, IntArray, Tree

def collapse_points(tree: Tree, gains: FloatArray) -> FloatArray: ...
def group_steps(points: FloatArray) -> IntArray: ...
def squared_errors(
    tree: Tree, ends: NDArray[np.int32], y: FloatArray, weights: FloatArray | None
) -> tuple[FloatArray, FloatArray]: ...
