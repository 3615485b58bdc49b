import numpy as np
from numpy.typing import NDArray

from ..grow.settings import Settings, SortedTable, Targets
from ..nodes.store import FloatArray, Trees
from .honesty import HonestSampler

def grow_effect_trees(
    table: SortedTable,
    targets: Targets,
    treatment: FloatArray,
    settings: Settings,
    sampler: HonestSampler,
    seeds: NDArray[np.uint64],
) -> tuple[Trees, FloatArray, NDArray[np.uint8]]: ...
