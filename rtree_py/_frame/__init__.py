"""A formula and a table become coded columns, and a schema that codes new rows the same way.

``parse`` reads the text, ``columns`` reads the table, ``expressions`` computes a term from the two,
and ``frame`` puts them together.
"""

from .columns.clock import Clock
from .columns.coding import Coding
from .columns.tables import Table, open_table, take_rows
from .columns.vectors import FloatArray
from .expressions.expression import Call, Column, Constant, Expression, OwnCall
from .frame import Frame, build_frame
from .linear import LinearFormula
from .messages import suggestion
from .outcome import Outcome
from .parse.objects import FormulaLike, formula_text, quoted
from .schema import NewRows, Schema
from .scope import ScopedFormula, caller_scope
from .source import Source
from .terms import Term

__all__ = [
    "Call",
    "Clock",
    "Coding",
    "Column",
    "Constant",
    "Expression",
    "FloatArray",
    "FormulaLike",
    "Frame",
    "LinearFormula",
    "NewRows",
    "Outcome",
    "OwnCall",
    "Schema",
    "ScopedFormula",
    "Source",
    "Table",
    "Term",
    "build_frame",
    "caller_scope",
    "formula_text",
    "open_table",
    "quoted",
    "suggestion",
    "take_rows",
]
