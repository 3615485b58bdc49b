"""A model's predictors and its response."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .columns.coding import NUMBER, Coding, TermKind
from .columns.tables import as_array
from .columns.vectors import FloatArray, Vector, categorical, read, read_new
from .expressions.expression import Column, Expression, TableRows, evaluate
from .expressions.independence import check_row_by_row
from .messages import listing


@dataclass(slots=True)
class Term:
    """One predictor: an expression over the table's columns, and the coding of its values.

    Attributes
    ----------
    name
        As R prints it; a bare column has no backticks.
    coding
        ``coding.values`` are a factor's levels in their original types, in the order of `levels`;
        ``coding.clock`` says how times are counted.
    computed
        The expression, or None when the term is the column called `name`.
    """

    name: str
    coding: Coding = NUMBER
    computed: Expression | None = None

    @property
    def kind(self) -> TermKind:
        return self.coding.kind

    @property
    def levels(self) -> tuple[str, ...]:
        """The printed names of a factor's levels."""
        return self.coding.names

    @property
    def expression(self) -> Expression:
        """The term's tree, with all learned state in its constants; see `expression`."""
        if self.computed is not None:
            return self.computed
        clock = self.coding.clock
        return Column(self.name, self.kind, self.coding.values, clock.zone if clock else None)

    def format_cut(self, cut: float) -> str:
        """Text for a cut such that ``x < text`` holds exactly when the code is below `cut`."""
        if self.coding.clock:
            return self.coding.clock.format_cut(cut, self.kind)
        for digits in range(6, 17):
            text = f"{cut:.{digits}g}"
            if float(text) == cut:
                return text
        return f"{cut:.17g}"

    def decode(self, values: FloatArray) -> Any:
        """Codes as a user knows them: floats, booleans, a Categorical, or a pandas time array.

        A code between two steps of a time's clock becomes the later step.
        """
        codes = np.asarray(values, dtype=np.float64)
        if self.coding.clock:
            return self.coding.clock.decode(codes, self.kind).to_series().array
        if self.kind in ("factor", "ordered"):
            return categorical(
                codes,
                self.coding.values,
                ordered=self.kind == "ordered",
                level_type=self.coding.level_type,
            )
        return as_array(Vector(self.kind, codes).to_series(), self.name)

    def encode(self, values: Any) -> FloatArray:
        """The codes of values of this term: the inverse of `decode`."""
        unseen: list[str] = []
        codes = self.coding.apply(read(as_array(values, self.name), self.name), self.name, unseen)
        if unseen:
            raise ValueError(
                f"{self.name!r} has no level {listing(unseen)}; it has {listing(self.levels)}."
            )
        return codes

    def code(self, rows: TableRows) -> FloatArray:
        """The codes of new rows. Unknown levels are added to ``rows.unseen``."""
        if self.computed is None:
            vector = read_new(rows.pick(rows.table.array(self.name)), self.name)
        else:
            vector = evaluate(self.computed, rows, self.name)
            # Training rows cannot show every dependence: one on missing values, if they had none.
            check_row_by_row(self.computed, rows, self.name)
        return self.coding.apply(vector, self.name, rows.unseen)


@dataclass(slots=True)
class Outcome:
    """What a model predicts: numbers, or classes coded by their position in `classes`."""

    term: Term

    @property
    def name(self) -> str:
        return self.term.name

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

    def labels(self, positions: Any) -> Any:
        """The labels at class positions, where NaN or -1 is missing."""
        codes = np.asarray(positions)
        if codes.dtype.kind == "i" and self.term.kind != "boolean":
            return pd.Categorical.from_codes(codes, dtype=self.term.coding.dtype, validate=False)
        return self.term.decode(np.where(codes < 0, np.nan, codes))
