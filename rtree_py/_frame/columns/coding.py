"""How one term's values become floats: learned at the fit, and applied to new rows."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from .clock import Clock, learn_clock
from .vectors import (
    TEMPORAL,
    FloatArray,
    Vector,
    all_text,
    categorical,
    conform,
    level_name,
    level_positions,
    recode,
    without_unused_levels,
)

TermKind = Literal["number", "boolean", "factor", "ordered", "datetime", "duration"]


@dataclass(frozen=True)
class Coding:
    kind: TermKind
    #: A factor's levels in their own Python types; a row's code is its position here.
    values: tuple[Any, ...] = ()
    clock: Clock | None = None
    #: True when no training row had a value, so that the column's type is unknown.
    empty: bool = False
    #: The pandas type of the levels of a categorical response.
    level_type: Any = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.values if all_text(self.values) else tuple(map(level_name, self.values))

    @cached_property
    def positions(self) -> dict[Any, int]:
        return level_positions(self.values)

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        ordered = self.kind == "ordered"
        return categorical([], self.values, ordered=ordered, level_type=self.level_type).dtype

    def apply(self, vector: Vector, name: str, unseen: list[str]) -> FloatArray:
        """Code new values. Levels that training did not have are added to `unseen`."""
        if self.empty:
            return np.full(len(vector.values), np.nan)
        if self.kind in ("factor", "ordered"):
            if vector.levels == self.values:
                return vector.values
            return recode(vector, self.positions, unseen)
        if self.clock:
            return self.clock.encode(conform(vector, self.kind, self.clock.zone, name).values)
        return conform(vector, self.kind, None, name).values


NUMBER = Coding("number")
BOOLEAN = Coding("boolean")
EMPTY = Coding("number", empty=True)


def learn_coding(vector: Vector, name: str, *, response: bool = False) -> tuple[Coding, FloatArray]:
    """The coding of the training values, and their codes."""
    kind = vector.kind
    if kind == "number":
        return NUMBER, vector.values
    if kind == "boolean":
        return BOOLEAN, vector.values
    if vector.missing().all():
        return EMPTY, np.full(len(vector.values), np.nan)
    if kind in TEMPORAL:
        clock = learn_clock(vector, name)
        return Coding(kind, clock=clock), clock.encode(vector.values)  # type: ignore[arg-type]
    # An ordered level has a place even without rows, and a declared class has a probability.
    if kind != "ordered" and not (response and kind == "factor"):
        vector = without_unused_levels(vector)
    level_type = vector.level_type if response else None
    coding = Coding(
        "ordered" if kind == "ordered" else "factor", vector.levels, level_type=level_type
    )
    if len(set(coding.names)) < len(coding.names):
        ((twin, _),) = Counter(coding.names).most_common(1)
        raise ValueError(
            f"{name!r} has different values that both print as {twin!r}; convert it to one type."
        )
    return coding, vector.values
