import numpy as np
from numpy.typing import NDArray

from ..data.sampling import Sampler
from ..nodes.store import FloatArray, Trees
from ..runtime.thread_team import Team
from .losses.loss import Loss
from .steps import Stepper

class Booster:
    def __init__(
        self, steppers: list[Stepper], loss: Loss, sampler: Sampler | None, seed: int, team: Team
    ) -> None: ...
    def advance(self, n_stages: int) -> FloatArray: ...

def replay(loss: Loss, trees: Trees, leaves: NDArray[np.int32]) -> FloatArray: ...
