from .grow import Feed
from .growing import Response, Settings, SortedTable
from .team import Team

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
