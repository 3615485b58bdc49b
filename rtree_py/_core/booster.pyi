from .distributions import Loss
from .sampling import Sampler
from .steps import Stepper
from .store import FloatArray
from .team import Team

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
