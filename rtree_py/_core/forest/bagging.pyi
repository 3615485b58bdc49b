import numpy as np
from numpy.typing import NDArray

from ..data.sampling import Sampler
from ..grow.settings import Settings, SortedTable, Targets
from ..nodes.store import FloatArray, Trees

def grow_bagged(
    table: SortedTable,
    targets: Targets,
    settings: Settings,
    sampler: Sampler,
    seeds: NDArray[np.uint64],
    keeps_totals: bool,
) -> tuple[
    Trees, NDArray[np.uint32], FloatArray, FloatArray, FloatArray | None, NDArray[np.uint8]
]: ...
