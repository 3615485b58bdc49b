from ..runtime.thread_team import Team
from .grower import Feed
from .settings import Response, Settings, SortedTable

class SortedFeed(Feed):
    def __init__(
        self,
        table: SortedTable,
        response: Response,
        settings: Settings,
        team: Team,
        *,
        room: int | None = None,
        parent: SortedFeed | None = None,
    ) -> None: ...
