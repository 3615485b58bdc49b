from ...grow.settings import Settings
from ...nodes.store import FloatArray
from .criterion import Criterion

def n_log_n_table(total: float, n_rows: int) -> FloatArray | None: ...

class Deviance(Criterion):
    def __init__(self, settings: Settings, table: FloatArray | None = None) -> None: ...
