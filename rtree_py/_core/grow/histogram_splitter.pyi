from ..data.binning import BinnedTable
from ..runtime.thread_team import Team
from .grower import Splitter
from .settings import Settings

class HistogramSplitter(Splitter):
    def __init__(
        self, table: BinnedTable, settings: Settings, weighted: bool, team: Team
    ) -> None: ...
