"""One term of a model: a predictor, an offset, or the response's column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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

    def values(self, rows: TableRows) -> Vector:
        """The term on new rows, not yet coded."""
        if self.computed is None:
            return read_new(rows.pick(rows.table.array(self.name)), self.name)
        vector = evaluate(self.computed, rows, self.name)
        # Training rows cannot show every dependence: one on missing values, if they had none.
        check_row_by_row(self.computed, rows, self.name)
        return vector

    def code(self, rows: TableRows) -> FloatArray:
        """The codes of new rows. Unknown levels are added to ``rows.unseen``."""
        return self.coding.apply(self.values(rows), self.name, rows.unseen)
