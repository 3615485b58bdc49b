"""The left of a formula: numbers, classes, or the time and status of ``Surv()``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .columns.coding import NUMBER, learn_coding
from .columns.vectors import KIND_NAMES, NUMERIC, TEMPORAL, FloatArray, Vector, level_positions
from .expressions.expression import Call, TableRows, evaluate
from .messages import listing
from .parse.formula import ParsedFormula
from .predictors import Scope, single_term
from .screening import screen_text
from .terms import Term

MAX_CLASSES = 1_000


@dataclass(slots=True)
class Outcome:
    """What a model predicts: numbers, classes coded by their position, or times to an event."""

    #: For survival, the time.
    term: Term
    #: For survival: the status as written, and its value at an event. One less is censored.
    status: Term | None = None
    event: int = 1

    @property
    def name(self) -> str:
        return self.term.name

    @property
    def prediction_name(self) -> str:
        """An axis called ``Surv(time, status)`` would suggest that higher means a longer life."""
        return "relative risk" if self.is_survival else self.name

    @property
    def is_survival(self) -> bool:
        return self.status is not None

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels in their own Python types, or None for regression."""
        coding = self.term.coding
        if coding.kind == "number":
            return None
        return (False, True) if coding.kind == "boolean" else coding.values

    @property
    def class_names(self) -> tuple[str, ...]:
        return ("False", "True") if self.term.kind == "boolean" else self.term.levels

    def class_index(self, name: str | None = None) -> "pd.Index[Any]":
        index: pd.Index[Any] = pd.Index(list(self.classes or ()), name=name, tupleize_cols=False)
        return index

    def class_position(
        self, target: Any, classes: Sequence[Any] | None, argument: str = "target"
    ) -> int:
        """Where a user's `target` is among the model's `classes`, by value or by printed name."""
        if classes is None:
            raise ValueError(
                f"{argument} needs a response of classes, and {self.name} holds numbers"
            )
        position = level_positions(classes).get(target) if np.ndim(target) == 0 else None
        if position is None:
            raise ValueError(
                f"{argument} names {target!r}, which is not a class of {self.name}; it has "
                f"{list(classes)}"
            )
        return position

    def labels(self, positions: Any) -> Any:
        """The labels at class positions, where NaN or -1 is missing."""
        codes = np.asarray(positions)
        if codes.dtype.kind == "i" and self.term.kind != "boolean":
            return pd.Categorical.from_codes(codes, dtype=self.term.coding.dtype, validate=False)
        return self.term.decode(np.where(codes < 0, np.nan, codes))

    def code(self, rows: TableRows) -> tuple[FloatArray, NDArray[np.bool_] | None]:
        """New rows' response and status. The response is NaN where either is missing."""
        y = self.term.code(rows).copy()
        if rows.unseen:
            raise ValueError(
                f"The response {self.name!r} in newdata has classes that the model "
                f"was not fitted on: {listing(rows.unseen)}."
            )
        if np.isinf(y).any():
            raise ValueError(f"The response {self.name!r} in newdata is infinite.")
        if self.status is None:
            return y, None
        status = self.status.values(rows)
        y[status.missing()] = np.nan
        return y, _events(self, y, status, rows)


class LeftSide(NamedTuple):
    """The left side on the training rows, some of which may yet be dropped."""

    outcome: Outcome
    values: Vector
    status: Vector | None = None

    def missing(self) -> NDArray[np.bool_]:
        missing = self.values.missing()
        return missing if self.status is None else missing | self.status.missing()


def read_outcome(plan: ParsedFormula, rows: TableRows, scope: Scope) -> LeftSide:
    if plan.survival is None:
        term, values = single_term(plan.response, rows, scope)
        return LeftSide(Outcome(term), values)
    (time, values), (status, codes) = (single_term(part, rows, scope) for part in plan.survival)
    expression = time.computed
    assert expression is not None
    if values.kind == "duration":
        expression = Call("number", (expression,))
        values = evaluate(expression, rows, time.name)
    if values.kind != "number":
        raise TypeError(
            f"The time in {time.name} must be numbers or durations, such as end - start, "
            f"not {KIND_NAMES[values.kind]}."
        )
    return LeftSide(Outcome(Term(time.name, NUMBER, expression), status), values, codes)


def code_outcome(
    observed: LeftSide, rows: TableRows
) -> tuple[FloatArray, NDArray[np.bool_] | None]:
    """Give the response its coding, once its missing rows are gone. Returns codes and status."""
    outcome, vector, status = observed
    term = outcome.term
    if vector.kind in TEMPORAL:
        raise TypeError(
            f"The response {term.name!r} holds {KIND_NAMES[vector.kind]}; "
            "write as.numeric() around it to predict a number of days."
        )
    if vector.kind == "text" and term.computed is None:
        screen_text(vector, term.name, rows, response=True)
    if len(vector.levels) > MAX_CLASSES:
        raise ValueError(
            f"The response {term.name!r} has {len(vector.levels):,} classes; "
            f"the limit is {MAX_CLASSES:,}."
        )
    term.coding, y = learn_coding(vector, term.name, response=True)
    if status is None or outcome.status is None:
        return y.copy(), None
    codes = status.values
    if status.kind == "number" and (codes == 1).all():
        # These rows may be all events or all censored: only the rest of the table can tell.
        codes = outcome.status.values(TableRows(rows.table)).values
    outcome.event = 2 if (codes == 2).any() and not (codes == 0).any() else 1
    events = _events(outcome, y, status, rows)
    if not events.any():
        raise ValueError(f"{term.name} has no events: every row that is used is censored.")
    return y.copy(), events


def _events(
    outcome: Outcome, times: FloatArray, status: Vector, rows: TableRows
) -> NDArray[np.bool_]:
    """Check times and their status, and tell the events from the censored rows."""
    if (negative := times < 0).any():
        row = negative.argmax()
        raise ValueError(
            f"{outcome.name} has the negative time {times[row]:g} in row {rows.label(row)}; "
            "times count from the start of follow-up."
        )
    event = 1 if status.kind == "boolean" else outcome.event
    known = np.isin(status.values, (event - 1, event)) & (status.kind in NUMERIC)
    if not (known | status.missing()).all():
        found = status.to_series().dropna().drop_duplicates().sort_values().tolist()
        coded = "0 and 1, or 1 and 2" if event == 1 else "1 and 2, as in training"
        raise ValueError(
            f"The status in {outcome.name} has the values {listing(found)}. For censored and "
            f"event it must have {coded}, or be a comparison such as status == {found[-1]!r}."
        )
    events: NDArray[np.bool_] = status.values == event
    return events
