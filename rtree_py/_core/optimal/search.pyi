from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..nodes.store import BoolArray, IntArray
from ..runtime.thread_team import Team
from .objective import Objective

def search_tree(
    order: NDArray[np.uint64],
    is_factor: BoolArray,
    objective: Objective,
    depth: int,
    limit: float,
    team: Team,
    n_threads: int,
    has_time: Callable[[], bool],
) -> tuple[IntArray, bool]: ...
