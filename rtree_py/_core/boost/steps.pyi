from ..grow.grower import Builder, Feed
from ..grow.settings import Settings
from ..nodes.store import FloatArray
from ..runtime.thread_team import Team

class Stepper:
    builder: Builder
    def __init__(self, feed: Feed, settings: Settings, shrinkage: float, team: Team) -> None: ...
    def node_gains(self) -> FloatArray: ...
