"""A formula and a table become coded columns, and a schema that codes new rows the same way.

The steps, by module: ``syntax`` and ``formula`` read the text; ``tables`` and ``vectors`` read
the data; ``binding``, ``vocabulary`` and ``learning`` turn a term into an ``expression`` over
``functions``; ``coding`` and ``clock`` turn its values into floats; ``frame`` puts them
together.
"""

from .columns.clock import Clock
from .columns.coding import Coding
from .columns.tables import Table, open_table
from .columns.vectors import FloatArray
from .expressions.expression import Call, Column, Constant, Expression, OwnCall
from .frame import Frame, build_frame
from .schema import NewRows, Schema
from .scope import caller_scope
from .source import Source
from .terms import Response, Term

__all__ = [
    "Call",
    "Clock",
    "Coding",
    "Column",
    "Constant",
    "Expression",
    "FloatArray",
    "Frame",
    "NewRows",
    "OwnCall",
    "Response",
    "Schema",
    "Source",
    "Table",
    "Term",
    "build_frame",
    "caller_scope",
    "open_table",
]
