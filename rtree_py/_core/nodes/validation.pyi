import numpy as np
from numpy.typing import NDArray

from .store import IntArray, Trees

def find_fault(
    trees: Trees,
    term_kinds: NDArray[np.uint8],
    term_levels: IntArray,
    lowest: float,
    highest: float,
    whole: bool,
) -> str | None: ...
