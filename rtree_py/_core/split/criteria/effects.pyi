from ...grow.settings import Settings
from ...nodes.store import FloatArray
from .criterion import Criterion

class Effects(Criterion):
    def __init__(self, treatment: FloatArray, settings: Settings) -> None: ...
