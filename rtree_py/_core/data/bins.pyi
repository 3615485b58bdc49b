from ..nodes.store import Trees
from ..runtime.thread_team import Team
from .binning import BinnedTable
from .columns import Columns

def fill_bins(columns: Columns, table: BinnedTable, team: Team) -> None: ...
def move_cuts_between_bins(trees: Trees, table: BinnedTable) -> None: ...
