"""The caller's names, from which a formula takes its own functions and constants."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from .messages import outside_caller


def caller_scope() -> Mapping[str, Any]:
    """The locals and globals of the user's call to the function that calls this one.

    Nothing built from a formula holds on to the result: only the values it names are kept.
    """
    frame, _ = outside_caller(2)  # There is none for the target of a bare thread.
    return {} if frame is None else ChainMap(frame.f_locals, frame.f_globals)


class ScopedFormula(str):
    """A formula that takes its names from where it was written, whoever passes it on, as in R."""

    scope: Mapping[str, Any]

    def __new__(cls, text: str, scope: Mapping[str, Any]) -> "ScopedFormula":
        formula = super().__new__(cls, text)
        formula.scope = scope
        return formula

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)
