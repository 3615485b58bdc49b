from .grow import Builder, Feed
from .growing import Settings
from .store import FloatArray
from .team import Team

class Stepper:
    builder: Builder
    def __init__(self, feed: Feed, settings: Settings, shrinkage: float, team: Team) -> None: ...
    def node_gains(self) -> FloatArray: ...
