import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray
from ..runtime.thread_team import Team

def sort_columns(
    values: FloatArray, kinds: NDArray[np.uint8], team: Team
) -> NDArray[np.uint64]: ...
def ranks_by_row(order: NDArray[np.uint64]) -> NDArray[np.uint32]: ...
