from ..runtime.thread_team import Team
from .grower import Splitter
from .settings import Settings, SortedTable, Targets

class ExactSplitter(Splitter):
    def __init__(
        self,
        table: SortedTable,
        response: Targets,
        settings: Settings,
        team: Team,
        *,
        room: int | None = None,
        parent: ExactSplitter | None = None,
    ) -> None: ...
