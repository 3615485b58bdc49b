from ..nodes.store import FloatArray
from .distributions import Loss

def staged_losses(
    loss: Loss, y: FloatArray, weights: FloatArray | None, start: FloatArray, steps: FloatArray
) -> FloatArray: ...
