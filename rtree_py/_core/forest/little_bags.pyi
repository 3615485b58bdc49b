import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray, Trees

class LittleBags:
    def __init__(
        self,
        trees: Trees,
        moments: FloatArray | None,
        ends: NDArray[np.int32],
        oob_masks: NDArray[np.uint8] | None,
    ) -> None: ...
    def sum_values(self) -> tuple[FloatArray, FloatArray]: ...
    def sum_pairs(self, means: FloatArray, slopes: FloatArray) -> FloatArray: ...
