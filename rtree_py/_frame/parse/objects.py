"""formulaic's `Formula` objects, written as the formula text that means the same."""

import ast
import re
from typing import TYPE_CHECKING, Any, TypeAlias

from .syntax import Application, Name, describe, parse

if TYPE_CHECKING:
    from formulaic import Formula

FormulaLike: TypeAlias = "str | Formula"


def formula_text(formula: FormulaLike) -> str:
    """Text as it is, or an object's terms with each column's name quoted, so none becomes code."""
    if isinstance(formula, str):
        return formula
    from formulaic import Formula, SimpleFormula

    if not isinstance(formula, Formula):
        raise TypeError(
            "formula must be text such as 'y ~ x', or a formulaic Formula, "
            f"not {type(formula).__name__}."
        )
    sides: list[Any] = [getattr(formula, side, None) for side in ("lhs", "rhs")]
    if not all(isinstance(side, SimpleFormula) for side in sides):
        raise ValueError("The formula needs one ~ with a response on its left, and no |.")
    left, right = (" + ".join(_term_text(term) for term in side if term.degree) for side in sides)
    return f"{left} ~ {right or 1}"


def right_side_text(formula: FormulaLike) -> str:
    """Of a formula without a response, and without its ``~``."""
    from formulaic import SimpleFormula

    if isinstance(formula, str):
        return formula.strip().removeprefix("~")
    if not isinstance(formula, SimpleFormula):
        raise TypeError(f"formula must be a right side such as '~ age + region', not {formula!r}")
    return " + ".join(["0", *(_term_text(term) if term.degree else "1" for term in formula)])


def _term_text(term: Any) -> str:
    return ":".join(map(_factor_text, term.factors))


def quoted(column: str) -> str:
    """A column's name as a formula writes it."""
    return describe(Name(column))


def _factor_text(factor: Any) -> str:
    if factor.eval_method.value == "lookup":
        return quoted(factor.expr)
    # formulaic rewrites code with Python's precedence, which turns (a + b)^2 into a + b ^ 2.
    for node in ast.walk(ast.parse(re.sub(r"`[^`]*`", "name", factor.expr))):
        inner = list(ast.iter_child_nodes(node))
        if (
            _is_one_of(node, ast.BitXor)
            and any(isinstance(x, ast.BinOp | ast.UnaryOp) for x in inner)
        ) or (
            isinstance(node, ast.Compare | ast.BoolOp)
            and any(_is_one_of(x, ast.BitAnd | ast.BitOr) for x in inner)
        ):
            raise ValueError(
                f"The Formula's term {factor.expr} groups differently in Python and in R. "
                "Write ** for a power and brackets around comparisons, or pass the formula as text."
            )
    return factor.expr if isinstance(parse(factor.expr), Application) else f"I({factor.expr})"


def _is_one_of(node: ast.AST, operators: Any) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)
