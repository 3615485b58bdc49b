"""What a fitted model knows about its inputs, and the coding of new rows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arguments import check_amounts, read_amounts
from .columns.coding import NUMBER
from .columns.tables import open_table
from .columns.vectors import FloatArray, is_plain
from .expressions.expression import Call, Column, TableRows, nodes
from .messages import listing, suggestion, warn_caller
from .outcome import Outcome
from .serialization import check_labels, read_terms, write_terms
from .terms import Term

_NAMED_LOG = re.compile(r"^(?i:log|ln)[_. A-Z]|[_. ](?i:log|ln)$")


@dataclass(slots=True)
class NewRows:
    """New data, coded as the training rows were. `columns` may be views of the caller's table."""

    columns: list[FloatArray]
    index: "pd.Index[Any]"
    offset: FloatArray | None = None
    y: FloatArray | None = None
    weights: FloatArray | None = None
    status: NDArray[np.bool_] | None = None


@dataclass(slots=True)
class Schema:
    """A formula bound to its training table. It holds no training rows."""

    formula: str
    response: Outcome
    terms: Sequence[Term]
    #: The terms written as ``offset(...)``, which add up to the offset.
    offsets: Sequence[Term] = ()

    @property
    def has_offset(self) -> bool:
        return bool(self.offsets)

    @property
    def has_log_offset(self) -> bool:
        """Whether an offset takes a logarithm, or reads a column named like ``log_exposure``."""
        return any(
            (isinstance(node, Call) and node.function in ("log", "log2", "log10", "log1p"))
            or (isinstance(node, Column) and _NAMED_LOG.search(node.name))
            for term in self.offsets
            for node in nodes(term.expression)
        )

    def converted_terms(self) -> dict[int, Term]:
        """By position, the terms that are not numbers; a wide table has few."""
        return {at: term for at, term in enumerate(self.terms) if term.coding is not NUMBER}

    def term_position(self, name: str) -> int:
        """Where a term is in `terms`. Backticks, and spaces in a computed term, do not matter."""
        names = [term.name for term in self.terms]
        name = str(name)
        for spelling in (name, name.strip("`")):
            if spelling in names:
                return names.index(spelling)
        for position, term in enumerate(self.terms):
            if term.computed and _squeezed(term.name) == _squeezed(name):
                return position
        raise ValueError(f"The model has no term {name!r}.{suggestion(name, names)}")

    def code(self, newdata: Any, *, response: bool = False, weights: Any = None) -> NewRows:
        """Code new rows; with `response`, also their response and `weights` (``nwts``)."""
        table = open_table(newdata, "newdata")
        rows = TableRows(replace(table, spoken_for=self._column_names()))
        columns, complaints = [], []
        for term in self.terms:
            if term.coding is NUMBER and term.computed is None:
                array = table.arrays.get(term.name)
                if is_plain(array):
                    columns.append(array)
                    continue
            columns.append(term.code(rows))
            if rows.unseen:
                complaints.append(f"{term.name} has {listing(list(dict.fromkeys(rows.unseen)))}")
                rows.unseen.clear()
        new = NewRows(columns, table.index)
        if self.offsets:
            new.offset = np.sum([term.code(rows) for term in self.offsets], axis=0)
        if response:
            new.y, new.status = self.response.code(TableRows(rows.table))
            if weights is not None:
                unused = np.isnan(new.y)
                amounts = read_amounts(weights, table, "nwts")
                new.weights = np.where(unused & np.isnan(amounts), 0.0, amounts)
                check_amounts(new.weights, table.index, "nwts")
        if complaints:
            warn_caller(
                f"Levels never seen in training are treated as missing: {'; '.join(complaints)}."
            )
        return new

    def _column_names(self) -> Iterator[str]:
        for term in (self.response.term, *self.terms, *self.offsets):
            yield from (node.name for node in nodes(term.expression) if isinstance(node, Column))

    def to_json(self) -> dict[str, Any]:
        """The schema in plain JSON types. A user's function is recorded by its name only."""
        check_labels(self.response.name, self.response.classes or ())
        state: dict[str, Any] = {
            "formula": self.formula,
            "response": write_terms([self.response.term]),
            "terms": write_terms(self.terms),
            "offsets": write_terms(self.offsets),
        }
        if self.response.status:
            state["status"] = [*write_terms([self.response.status]), self.response.event]
        return state

    @classmethod
    def from_json(
        cls, state: Any, functions: Mapping[str, Callable[..., Any]] | None = None
    ) -> "Schema":
        """Rebuild a schema from `to_json`, trusting nothing in it and running none of it."""
        match state:
            case {
                "formula": str(formula),
                "response": [first],
                "terms": [*middle],
                "offsets": [*last],
            }:
                (response,) = read_terms([first], functions or {})
                outcome = Outcome(response)
                match state.get("status"):
                    case [status, 1 | 2 as event] if response.kind == "number":
                        (term,) = read_terms([status], functions or {})
                        outcome = Outcome(response, term, int(event))
                terms, offsets = (read_terms(part, functions or {}) for part in (middle, last))
                if (
                    response.coding.clock is None
                    and not response.coding.empty
                    and outcome.is_survival == ("status" in state)
                    and all(term.kind == "number" for term in offsets)
                    and len({term.name for term in terms}) == len(terms)
                ):
                    return cls(formula, outcome, terms, offsets)
        raise ValueError("The saved model's formula is damaged.")


def _squeezed(name: str) -> str:
    return name.replace(" ", "").replace("**", "^").replace("'", '"')
