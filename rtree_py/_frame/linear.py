"""A linear model matrix. formulaic expands the formula; a term means what it does in a tree."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .columns.coding import learn_coding
from .columns.tables import Table
from .expressions.binding import names_in
from .expressions.expression import TableRows
from .parse.formula import part_of
from .parse.objects import FormulaLike, right_side_text
from .parse.syntax import (
    Application,
    Dot,
    Literal,
    Name,
    Operation,
    Syntax,
    describe,
    is_operation,
    parse,
    walk,
)
from .predictors import Scope, part_columns

# These turn one column into several, or into contrasts, which only a linear model needs.
BASES = ("bs", "cc", "cr", "cs", "center", "standardize")


class LinearFormula:
    """A right side, such as ``~ age * region + I(age^2)``."""

    def __init__(self, formula: FormulaLike) -> None:
        self.text = right_side_text(formula)
        self._syntax = parse(self.text)
        if is_operation(self._syntax, "~"):
            raise ValueError(f"the formula must have only a right side, as in '~ age': {formula!r}")
        if any(isinstance(node, Dot) for node in walk(self._syntax)):
            raise ValueError(f"the formula must name its terms, without '.': {formula!r}")
        self.names = set(names_in(self._syntax))

    def model_matrix(self, table: Table, scope: Scope) -> pd.DataFrame:
        """Without the rows that lack a term. Its index has the positions of the others."""
        from formulaic import model_matrix
        from formulaic.errors import FormulaicError

        terms = _Placeholders(TableRows(table), scope)
        algebra = terms.algebra(self._syntax)
        columns = pd.DataFrame(terms.columns, pd.RangeIndex(len(table.index))).dropna()
        try:
            matrix = model_matrix(algebra, columns, context=scope, na_action="drop")
        except FormulaicError as error:
            reason = terms.named(str(error).partition("\n")[0])  # The rest has colour codes.
            raise ValueError(f"Cannot make the model matrix of {self.text!r}. {reason}") from error
        names = [terms.named(name) for name in matrix.columns]
        return pd.DataFrame(np.asarray(matrix, np.float64), matrix.index, names)


class _Placeholders:
    """formulaic would run a term as Python, where ``^`` is no power and NaN > 2 is false."""

    def __init__(self, rows: TableRows, scope: Scope) -> None:
        self._rows, self._scope = rows, scope
        self._names: list[str] = []
        self.columns: dict[str, Any] = {}

    def algebra(self, node: Syntax) -> str:
        match node:
            case Literal(_, "0" | "1" as text):
                return text
            case Operation("(", (inner,)):
                return f"({self.algebra(inner)})"
            case Operation("+" | "-" as sign, (inner,)):
                return sign + self.algebra(inner)
            case Operation("^", (left, Literal(_, degree))):
                return f"{self.algebra(left)} ** {degree}"
            case Operation("+" | "-" | "*" | "/" | ":" as symbol, (left, right)):
                return f"{self.algebra(left)} {symbol} {self.algebra(right)}"
            case Application(function, (first, *others), keywords) if function in BASES or (
                function == "C" and (others or keywords)
            ):
                inner = Name(self._computed(first)[0])
                return describe(replace(node, arguments=(inner, *others)))
        return f"({' + '.join(self._computed(node))})"

    def _computed(self, node: Syntax) -> list[str]:
        placeholders = []
        for term, vector in part_columns(part_of(node), self._rows, self._scope):
            term.coding, codes = learn_coding(vector, term.name)
            if term.coding.clock:
                raise ValueError(f"{term.name} holds times; write as.numeric() around it")
            if term.name not in self._names:
                self._names.append(term.name)
            placeholders.append(f"term_{self._names.index(term.name)}_")
            is_factor = term.kind in ("factor", "ordered")
            self.columns[placeholders[-1]] = (
                term.decode(codes).remove_unused_categories() if is_factor else codes
            )
        return placeholders

    def named(self, text: str) -> str:
        return re.sub(r"\bterm_(\d+)_\b", lambda found: self._names[int(found[1])], text)
