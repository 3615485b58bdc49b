from ..data.binning import BinnedTable
from ..runtime.thread_team import Team
from .grower import Feed
from .settings import Settings

class BinnedFeed(Feed):
    def __init__(
        self, table: BinnedTable, settings: Settings, weighted: bool, team: Team
    ) -> None: ...
