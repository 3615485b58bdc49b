from collections.abc import Sequence

from ..nodes.store import FloatArray
from ..runtime.thread_team import Team

class Columns:
    n_rows: int
    n_terms: int
    def __init__(self, columns: Sequence[FloatArray] | FloatArray, n_rows: int) -> None: ...
    def snapshot(self, team: Team) -> FloatArray: ...
