from ..grow.builder import Builder
from ..grow.grower import Splitter
from ..grow.settings import Settings
from ..nodes.store import FloatArray
from ..runtime.thread_team import Team

class Stepper:
    builder: Builder
    def __init__(
        self, splitter: Splitter, settings: Settings, shrinkage: float, team: Team
    ) -> None: ...
    def node_gains(self) -> FloatArray: ...
