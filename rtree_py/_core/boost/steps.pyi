from ..grow.grower import Splitter
from ..grow.settings import Settings
from ..nodes.store import FloatArray, Trees
from ..runtime.thread_team import Team
from .losses.loss import Loss

class Stepper:
    def __init__(
        self,
        splitter: Splitter,
        settings: Settings,
        n_terms: int,
        loss: Loss,
        shrinkage: float,
        team: Team,
    ) -> None: ...
    def take(self) -> tuple[Trees, FloatArray, FloatArray]: ...
