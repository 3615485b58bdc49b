from ..data.sampling import Sampler
from ..nodes.store import FloatArray
from ..runtime.thread_team import Team
from .distributions import Loss
from .steps import Stepper

class Booster:
    def __init__(
        self,
        steppers: list[Stepper],
        loss: Loss,
        y: FloatArray,
        weights: FloatArray | None,
        scores: FloatArray,
        sampler: Sampler | None,
        seed: int,
        team: Team,
    ) -> None: ...
    def advance(self, n_stages: int) -> FloatArray: ...
