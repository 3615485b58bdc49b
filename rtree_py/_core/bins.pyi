from .binning import BinnedTable
from .columns import Columns
from .store import Trees
from .team import Team

def fill_bins(columns: Columns, table: BinnedTable, max_bins: int, team: Team) -> None: ...
def move_cuts_between_bins(trees: Trees, table: BinnedTable) -> None: ...
