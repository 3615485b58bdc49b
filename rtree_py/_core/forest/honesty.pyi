import numpy as np
from numpy.typing import NDArray

from ..data.sampling import Sampler
from ..nodes.store import FloatArray

class HonestSampler(Sampler):
    def __init__(
        self,
        n_rows: int,
        fraction: float,
        weights: FloatArray | None,
        groups: NDArray[np.intp] | None,
    ) -> None: ...
