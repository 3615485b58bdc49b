from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..nodes.store import IntArray, Trees

def group_by_leaf(trees: Trees, ends: NDArray[np.int32]) -> NDArray[np.int32]: ...

class Neighbours:
    def __init__(self, trees: Trees, leaf_rows: Any) -> None: ...
    def take(
        self,
        ends: NDArray[np.int32],
        counted: NDArray[np.uint8] | None = None,
        units: IntArray | None = None,
        own_units: IntArray | None = None,
    ) -> Self: ...
