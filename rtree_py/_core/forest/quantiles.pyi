from ..nodes.store import FloatArray
from .neighbours import Neighbours

def weighted_quantiles(
    neighbours: Neighbours, responses: FloatArray, probabilities: FloatArray
) -> FloatArray: ...
