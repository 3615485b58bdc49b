from typing import Any

import numpy as np
from numpy.typing import NDArray

from .store import BoolArray, FloatArray, IntArray, Trees

NODE: np.dtype[Any]
TIE: float
LEVEL_MASKS: int
LEVEL_LIST: int
MISSING_LEFT: int
MISSING_RIGHT: int
HEAVY_RIGHT: int
LIST_HEADER: int
NUMBER: int
FACTOR: int
ORDERED: int

def lay_out(tree: Trees) -> IntArray: ...
def sum_upward(tree: Trees, values: FloatArray) -> None: ...
def extract(
    tree: Trees, collapsed: BoolArray | None
) -> tuple[NDArray[Any], NDArray[np.uint8], NDArray[np.int32], IntArray]: ...
def survey(trees: Trees, n_terms: int) -> tuple[BoolArray, bool]: ...
def number_nodes(tree: Trees) -> IntArray: ...
