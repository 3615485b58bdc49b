"""The treatment, and any known chances of it."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..._core.nodes.store import FloatArray
from ..._frame import Column, Frame
from ..._frame.columns.coding import learn_coding
from ..._frame.columns.vectors import KIND_NAMES, NUMERIC, TEMPORAL, level_name
from ..._frame.expressions.expression import nodes
from ..._frame.messages import listing
from ..common.training import LARGEST_RESPONSE
from .study import arm_sizes


class Treatment(NamedTuple):
    name: str
    # The printed forms of its two values; None for a dose.
    treated: str | None
    control: str | None

    @property
    def is_dose(self) -> bool:
        return self.treated is None

    def __str__(self) -> str:
        if self.is_dose:
            return f"{self.name}, a dose; effects are for one unit more"
        return f"{self.name} = {self.treated} is treated, against {self.control}"


def read_treatment(frame: Frame, given: Any, treated: Any) -> tuple[Treatment, FloatArray]:
    """Each row's dose, or 1 if it is treated and 0 if not."""
    vector, name = frame.set_aside["treatment"], "treatment"
    if isinstance(given, str):
        name = given
        _refuse_in_formula(frame, name)
    if vector.kind in TEMPORAL:
        raise TypeError(
            f"the treatment must be two values or a dose, not {KIND_NAMES[vector.kind]}"
        )
    coding, codes = learn_coding(vector, name)
    distinct = np.unique(codes)
    if len(distinct) > 2 and vector.kind in NUMERIC:
        if treated is not None:
            raise ValueError(f"treated= chooses one of two values, and {name} is a dose")
        if abs(distinct).max() > LARGEST_RESPONSE or np.ptp(distinct) < 1 / LARGEST_RESPONSE:
            raise ValueError(f"the dose {name} is infinite, or too large or small; rescale it")
        return Treatment(name, None, None), np.array(codes)
    values = [coding.values[int(code)] if coding.values else code for code in distinct.tolist()]
    names = [str(bool(each)) if vector.kind == "boolean" else level_name(each) for each in values]
    if len(values) == 1:
        raise ValueError(
            f"the treatment {name} is constant: it is {names[0]} in every row used, so there is "
            "nothing to compare"
        )
    if len(values) > 2:
        raise ValueError(
            f"the treatment {name} has {len(values)} values, {listing(names)}; choose two of them "
            "with subset=, or give a dose as numbers"
        )
    matches = [treated is None or treated in pair for pair in zip(values, names, strict=True)]
    if not any(matches):
        raise ValueError(
            f"treated={treated!r} is not a value of {name}, which has {listing(names)}"
        )
    chosen = int(matches[1])
    is_treated = (codes == distinct[chosen]) * 1.0
    if arm_sizes(is_treated, frame.groups).min() < 2:
        raise ValueError(
            f"only one {'row' if frame.groups is None else 'group'} has one of the values of "
            f"{name}, so its effect cannot be told from chance"
        )
    return Treatment(name, names[chosen], names[1 - chosen]), is_treated


def _refuse_in_formula(frame: Frame, name: str) -> None:
    schema = frame.schema
    for term in (schema.response.term, *schema.terms, *schema.offsets):
        if any(isinstance(node, Column) and node.name == name for node in nodes(term.expression)):
            raise ValueError(
                f"the treatment {name} cannot be in the formula, but {term.name} is; the "
                "predictors are what was known before the treatment"
            )


def read_propensity(frame: Frame, given: Any, treatment: Treatment) -> FloatArray | None:
    """Each row's known chance of treatment, or its expected dose."""
    if given is None:
        return None
    if isinstance(given, Real):
        known = np.full(len(frame.y), float(given))
    elif (vector := frame.set_aside["propensity"]).kind in NUMERIC:
        known = np.array(vector.values)
    else:
        raise TypeError(f"propensity must be numbers, not {KIND_NAMES[vector.kind]}")
    valid = abs(known) <= LARGEST_RESPONSE if treatment.is_dose else (known > 0) & (known < 1)
    if not valid.all():
        wanted = "a finite expected dose" if treatment.is_dose else "a chance above 0 and below 1"
        row = int(valid.argmin())
        raise ValueError(
            f"propensity must be {wanted}, but row {frame.index[row]} has {known[row]}"
        )
    return known
