"""A term's syntax, the table and the caller's names become an expression."""

import builtins
import copy
import datetime
import inspect
import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ..columns.tables import Table
from ..columns.vectors import without_unused_levels
from ..messages import suggestion
from ..parse.syntax import Application, Literal, Name, Operation, Syntax, walk
from .expression import (
    Column,
    Constant,
    Expression,
    OwnCall,
    TableRows,
    call_own,
)
from .independence import check_row_by_row
from .learning import Learner
from .matching import equal
from .vocabulary import NUMPY_RULES, RULES, Rule

_BINARY = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power"},
    **{"%%": "remainder", "%": "remainder", "%/%": "floor_divide", "//": "floor_divide"},
    **{"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"},
    **{"&": "logical_and", "|": "logical_or"},
}
_UNARY = {"-": "negative", "+": "positive", "!": "logical_not", "~": "logical_not"}
_ALWAYS_KNOWN = {"np": np, "numpy": np, "pd": pd, "pi": math.pi, "T": True, "F": False}
_ABSENT = object()


class Binder(Learner):
    """A name is a column if the table has it, and otherwise one of the caller's."""

    def __init__(self, rows: TableRows, term: str, scope: Mapping[str, Any]) -> None:
        super().__init__(rows, term)
        self.scope = scope

    def bind_all(self, node: Syntax) -> list[Expression]:
        """The expressions of a whole term: one, except for ``poly``."""
        bound = self._apply(node) if isinstance(node, Application) else self.bind(node)
        expressions = bound if isinstance(bound, list) else [bound]
        if any(isinstance(expression, Constant) for expression in expressions):
            for name in names_in(node) if not columns_in(node, self.rows.table) else ():
                self.rows.table.require(name)
            raise self.error("it is a constant, not a value for each row.")
        check_row_by_row(expressions[0], self.rows, self.term)
        return expressions

    def bind(self, node: Syntax) -> Expression:
        match node:
            case Name(text):
                return self._name(text)
            case Literal(value, text):
                is_word = text[0].isalpha() and text in self.rows.table.arrays
                return self._name(text) if is_word else Constant(value)
            case Operation(symbol, operands):
                return self._operate(symbol, [self.bind(operand) for operand in operands])
        assert isinstance(node, Application)
        bound = self._apply(node)
        if not isinstance(bound, list):
            return bound
        if len(bound) > 1:
            raise self.error(f"{node.function}() gives several columns, so it must stand alone.")
        return bound[0]

    def _name(self, name: str) -> Expression:
        table = self.rows.table
        if name in table.arrays:
            vector = self.rows.column(name)
            # An ordered level has a place even without rows; any other would only be a leak.
            if vector.kind == "factor":
                vector = without_unused_levels(vector)
            levels = () if vector.kind == "text" else vector.levels
            return Column(name, vector.kind, levels, vector.zone)
        if _is_date_part(name, table):
            return self.bind(Application(name, ()))
        value = self._look_up(name)
        if value is _ABSENT:
            table.require(name)
        return Constant(_frozen(value))

    def _look_up(self, dotted: str) -> Any:
        first, *attributes = dotted.split(".")
        start = self.scope.get(first, _ALWAYS_KNOWN.get(first, _ABSENT))
        return reduce(lambda value, name: getattr(value, name, _ABSENT), attributes, start)

    def _operate(self, symbol: str, operands: list[Expression]) -> Expression:
        if symbol == "(":
            return operands[0]
        if symbol == "[":
            whole, key = (self.option(operand, "each part of a[i]") for operand in operands)
            try:
                return Constant(_frozen(whole[key]))
            except (LookupError, TypeError) as error:
                raise self.error(f"there is no element {key!r}.") from error
        if symbol in ("==", "!="):
            same = equal(self, *operands)
            return same if symbol == "==" else self.call("logical_not", same)
        if symbol in (":", "%in%"):
            bound = self._run(RULES["seq" if symbol == ":" else "isin"], symbol, operands, {})
            assert not isinstance(bound, list)
            return bound
        return self.call((_UNARY if len(operands) == 1 else _BINARY)[symbol], *operands)

    def _apply(self, node: Application) -> Expression | list[Expression]:
        name = node.function
        if name == "Q" and len(node.arguments) == 1 and isinstance(node.arguments[0], Literal):
            self.rows.table.require(str(node.arguments[0].value))
            return self._name(str(node.arguments[0].value))
        arguments = [self.bind(argument) for argument in node.arguments]
        keywords = {keyword: self.bind(value) for keyword, value in node.keywords}
        function = self._look_up(name)
        if name in RULES and not self._is_callers_own(function):
            return self._run(RULES[name], name, arguments, keywords)
        owner = _owner(name, self.rows.table)
        if owner and (method := name.rpartition(".")[2]) in RULES and owner not in ("np", "pd"):
            return self._run(RULES[method], method, [self._name(owner), *arguments], keywords)
        if function is _ABSENT and name in ("float", "int", "str", "len", "pow"):
            function = getattr(builtins, name)
        if function is _ABSENT and name == "cbind":
            raise self.error(
                "there is one response. For rpart's cbind(years, claims), write "
                "claims ~ ... + offset(log(years)) with distribution='poisson'."
            )
        if not callable(function):
            raise self.error(
                f"there is no function {name!r}.{suggestion(name, RULES)} "
                "A function of your own must be defined where the model is fitted."
            )
        for known, rule in NUMPY_RULES.items():
            if known is function:
                return self._run(rule, name, arguments, keywords)
        return self._own(
            OwnCall(
                name,
                function,
                tuple(map(self._as_given, node.arguments, arguments)),
                tuple((key, self._as_given(value, keywords[key])) for key, value in node.keywords),
            )
        )

    def _as_given(self, node: Syntax, bound: Expression) -> Expression:
        """A user's function gets the caller's list or array itself, not a tuple of its values."""
        if (
            isinstance(node, Name)
            and isinstance(bound, Constant)
            and isinstance(bound.value, tuple)
        ):
            return Constant(copy.deepcopy(self._look_up(node.text)))
        return bound

    def _is_callers_own(self, function: object) -> bool:
        """Only a function written by the caller hides a built-in; ``from math import log`` not."""
        return inspect.isfunction(function) and function.__module__ == self.scope.get("__name__")

    def _run(
        self, rule: Rule, name: str, arguments: list[Expression], keywords: dict[str, Expression]
    ) -> Expression | list[Expression]:
        options = {
            "start" if keyword == "from" else keyword.replace(".", "_"): value
            for keyword, value in keywords.items()
        }
        try:
            return rule(self, *arguments, **options)
        except TypeError as error:
            reason = _mismatch(rule, self, *arguments, **options) or error
            raise self.error(f"wrong arguments to {name}(): {reason}") from error

    def _own(self, call: OwnCall) -> Expression:
        result = call_own(call, self.rows, self.term)
        constant = all(isinstance(node, Constant) for node in call.inputs)
        if constant or np.ndim(result) == 0:  # A statistic of the training rows is kept as it is.
            return Constant(_frozen(result))
        return call


def _mismatch(rule: Rule, /, *arguments: object, **options: object) -> str | None:
    """Why arguments do not fit a rule, without the counts that include its hidden ones."""
    try:
        inspect.signature(rule).bind(*arguments, **options)
    except TypeError as error:
        return f"{error}."
    return None


def _frozen(value: Any) -> Any:
    """A copy of one of the caller's values, in plain Python types where it has them."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, datetime.date | np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, list | tuple | set | frozenset | range | pd.Index | np.ndarray):
        return tuple(map(_frozen, value))
    if isinstance(value, pd.Series) and isinstance(value.index, pd.RangeIndex):
        return tuple(map(_frozen, value))
    if inspect.ismodule(value):
        raise ValueError(f"The formula uses the module {value.__name__} as a value.")
    return copy.deepcopy(value)


def _owner(dotted: str, table: Table) -> str | None:
    """The column in ``column.method`` or ``column.dt.part``."""
    owner = dotted.rpartition(".")[0]
    candidates = (owner, owner.removesuffix(".dt")) if owner else ()
    return next((name for name in candidates if name in table.arrays), None)


def _is_date_part(name: str, table: Table) -> bool:
    return name not in table.arrays and ".dt." in name and _owner(name, table) is not None


def is_bare(node: Syntax, table: Table) -> bool:
    """Whether a term is just a column's name, rightly spelled or not."""
    return isinstance(node, Name) and not _is_date_part(node.text, table)


def names_in(node: Syntax) -> Iterator[str]:
    return (inner.text for inner in walk(node) if isinstance(inner, Name))


def columns_in(node: Syntax, table: Table) -> set[str]:
    """The columns that a term reads, even if only to learn a constant from them."""
    if isinstance(node, Name) and is_bare(node, table):
        return {node.text}
    found: set[str | None] = set()
    for inner in walk(node):
        match inner:
            case Application("Q", (Literal(str(name)),)):
                found.add(name)
            case Application(function) if function not in RULES:
                found.add(None if function.startswith(("np.", "pd.")) else _owner(function, table))
            case Name(text):
                found.add(_owner(text, table) if _is_date_part(text, table) else text)
            case Literal(_, text) if text[0].isalpha():
                found.add(text)
    return {name for name in found if name is not None and name in table.arrays}
