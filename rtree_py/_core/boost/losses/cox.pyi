from ...nodes.store import FloatArray
from .loss import Loss

class Coxph(Loss):
    def breslow(self) -> tuple[FloatArray, FloatArray]: ...
