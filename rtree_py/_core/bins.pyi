from .boosting import BinnedTable
from .columns import Columns
from .team import Team

def fill_bins(columns: Columns, table: BinnedTable, max_bins: int, team: Team) -> None: ...
