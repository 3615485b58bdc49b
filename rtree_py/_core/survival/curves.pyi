import numpy as np
from numpy.typing import NDArray

from ..forest.neighbours import Neighbours
from ..nodes.store import FloatArray

def kaplan_meier(
    times: FloatArray, status: NDArray[np.uint8], weights: FloatArray, wanted: FloatArray
) -> FloatArray: ...
def neighbours_survival(
    neighbours: Neighbours, times: FloatArray, status: NDArray[np.uint8], wanted: FloatArray
) -> FloatArray: ...
