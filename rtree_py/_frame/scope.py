"""The caller's names, from which a formula takes its own functions and constants."""

import sys
from collections import ChainMap
from collections.abc import Mapping
from typing import Any


def caller_scope() -> Mapping[str, Any]:
    """The locals and globals of whoever called the function that calls this one.

    Nothing built from a formula holds on to the result: only the values it names are kept.
    """
    try:
        frame = sys._getframe(2)
    except ValueError:  # Called straight from C, as the target of a bare thread is.
        return {}
    return ChainMap(frame.f_locals, frame.f_globals)


class ScopedFormula(str):
    """A formula that takes its names from where it was written, whoever passes it on, as in R."""

    scope: Mapping[str, Any]

    def __new__(cls, text: str, scope: Mapping[str, Any]) -> "ScopedFormula":
        formula = super().__new__(cls, text)
        formula.scope = scope
        return formula

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)
