from .binning import BinnedTable
from .grow import Feed
from .growing import Settings
from .team import Team

class BinnedFeed(Feed):
    def __init__(
        self, table: BinnedTable, settings: Settings, weighted: bool, team: Team
    ) -> None: ...
