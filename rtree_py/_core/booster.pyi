from .boosting import Loss
from .grow import Builder, Feed
from .growing import Settings
from .sampling import Sampler
from .store import FloatArray
from .team import Team

class Booster:
    builder: Builder
    def __init__(
        self,
        feed: Feed,
        settings: Settings,
        loss: Loss,
        y: FloatArray,
        weights: FloatArray | None,
        scores: FloatArray,
        shrinkage: float,
        sampler: Sampler | None,
        seed: int,
        team: Team,
    ) -> None: ...
    def advance(self, n_stages: int) -> FloatArray: ...
    def node_gains(self) -> FloatArray: ...
