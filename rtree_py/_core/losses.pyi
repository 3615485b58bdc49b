from .distributions import Loss
from .store import FloatArray

def staged_losses(
    loss: Loss, y: FloatArray, weights: FloatArray | None, start: FloatArray, steps: FloatArray
) -> FloatArray: ...
