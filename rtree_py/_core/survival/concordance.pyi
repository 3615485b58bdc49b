import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray

def concordance(
    times: FloatArray, status: NDArray[np.uint8], risks: FloatArray, weights: FloatArray | None
) -> float: ...
