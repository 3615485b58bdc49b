import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray

BAG_SHARE: float

class Sampler:
    def __init__(
        self,
        n_rows: int,
        fraction: float,
        replace: bool,
        weights: FloatArray | None,
        groups: NDArray[np.intp] | None,
    ) -> None: ...
