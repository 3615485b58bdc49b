from collections.abc import Callable
from typing import ClassVar, Self

from ...nodes.store import FloatArray
from .observed import Observed

RAREST: float

class Loss:
    error_name: ClassVar[str]
    link: ClassVar[str]
    has_hessians: ClassVar[bool]
    least_hessian: ClassVar[float]
    parameter_name: ClassVar[str | None]
    parameter_range: ClassVar[tuple[float, float]]
    n_outputs: int
    parameter: float
    def __init__(self, n_classes: int, parameter: float) -> None: ...
    @property
    def distribution(self) -> str: ...
    @staticmethod
    def suits(n_classes: int) -> bool: ...
    @staticmethod
    def default_parameter(observed: Observed) -> float: ...
    def check_response(self, name: str, y: FloatArray) -> None: ...
    def best_constant(self, observed: Observed) -> FloatArray: ...
    def inverse_link(self, scores: FloatArray) -> FloatArray: ...
    def on(self, observed: Observed, start: FloatArray) -> Self: ...

def bisect(too_high: Callable[[float], bool], low: float, high: float, width: float) -> float: ...
