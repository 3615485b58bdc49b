"""Formula text to a syntax tree, and back to the name that R would print.

The grammar has R's precedence, so ``a > 1 & b < 2`` and ``-x^2`` mean what they do there, and
accepts Python's spellings beside R's. Nothing here looks at data or runs code.
"""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

MAX_FORMULA_LENGTH = 1_000_000
MAX_NESTING = 100


@dataclass(frozen=True, slots=True)
class Name:
    text: str


@dataclass(frozen=True, slots=True)
class Literal:
    value: float | str | bool | None
    text: str


@dataclass(frozen=True, slots=True)
class Dot:
    """The ``.`` that stands for every other column."""


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator, or one of the brackets ``(`` and ``[`` (indexing)."""

    symbol: str
    operands: tuple["Syntax", ...]


@dataclass(frozen=True, slots=True)
class Application:
    function: str
    arguments: tuple["Syntax", ...]
    keywords: tuple[tuple[str, "Syntax"], ...] = ()


Syntax = Name | Literal | Dot | Operation | Application

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_PRECEDENCE = {
    "~": 1,
    "|": 2,
    "&": 3,
    **dict.fromkeys(COMPARISONS, 5),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/", "%", "//"), 7),
    **dict.fromkeys(("%%", "%/%", "%in%"), 8),
    ":": 9,
    "^": 11,
}
_PREFIX_PRECEDENCE = {"!": 4, "~": 10, "-": 10, "+": 10}
_SYNONYMS = {"**": "^", "&&": "&", "||": "|", "and": "&", "or": "|", "not": "!", "in": "%in%"}
_WORDS: dict[str, float | bool | None] = {
    **dict.fromkeys(("TRUE", "True"), True),
    **dict.fromkeys(("FALSE", "False"), False),
    **dict.fromkeys(("NULL", "None"), None),
    **dict.fromkeys(("NA", "NaN"), float("nan")),
    "Inf": float("inf"),
}
# Any character beyond ASCII may be part of a name: \w leaves out combining marks.
_NAME = r"(?:[A-Za-z_.]|[^\x00-\x7f\s])(?:[A-Za-z0-9_.]|[^\x00-\x7f\s])*"
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?(?![\w.]))
    | (?P<name>{_NAME}|[0-9][\w.]+)
    | (?P<quoted>`(?:[^`\\]|\\.)*`)
    | (?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    | (?P<unclosed>["'`]).*
    | (?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Parser:
    """Precedence climbing. A chain of operators is a loop, so a long sum does not recurse."""

    def __init__(self, formula: str) -> None:
        self.formula = formula
        self.tokens = [
            _Token(kind, match[kind], match.start(kind))
            for match in _TOKEN.finditer(formula.rstrip())
            if (kind := match.lastgroup)
        ]
        self.tokens.append(_Token("end", "", len(formula)))
        self.next = 0

    def fail(self, token: _Token) -> NoReturn:
        if token.kind == "end":
            raise ValueError(f"The formula ends too soon, after {self.formula[-30:]!r}.")
        around = self.formula[max(token.position - 20, 0) : token.position + 20]
        raise ValueError(
            f"The formula has an unexpected {token.text!r} in {around!r}. "
            "A name with spaces or symbols goes in backticks: `my column`."
        )

    def accept(self, symbol: str) -> bool:
        found = self.tokens[self.next].text == symbol
        self.next += found
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.fail(self.tokens[self.next])

    def expression(self, floor: int, depth: int) -> Syntax:
        if depth > MAX_NESTING:
            _refuse_nesting()
        left = self.operand(depth)
        while True:
            if self.accept("["):
                left = Operation("[", (left, self.expression(2, depth + 1)))
                self.expect("]")
                continue
            text = self.tokens[self.next].text
            symbol = _SYNONYMS.get(text, text)
            precedence = _PRECEDENCE.get(symbol, 0)
            if precedence < floor:
                return left
            if symbol in COMPARISONS and is_operation(left, *COMPARISONS):
                raise ValueError("The formula chains comparisons; write a < x & x < b.")
            self.next += 1
            right = self.expression(precedence + (symbol != "^"), depth + 1)
            left = Operation(symbol, (left, right))

    def operand(self, depth: int) -> Syntax:
        kind, text, _ = token = self.tokens[self.next]
        if kind == "end":
            self.fail(token)
        self.next += 1
        if kind == "number":
            digits = text.removesuffix("L")
            whole = digits.isdigit() and len(digits) < 20
            return Literal(int(digits) if whole else float(digits), text)
        if kind == "string":
            return self.string(token)
        if kind == "quoted":
            return Name(re.sub(r"\\([`\\])", r"\1", text[1:-1]))
        if text in _PREFIX_PRECEDENCE or (text == "not" and self.operand_follows()):
            symbol = _SYNONYMS.get(text, text)
            return Operation(symbol, (self.expression(_PREFIX_PRECEDENCE[symbol], depth + 1),))
        if kind == "name":
            if self.accept("("):
                return self.application(text, ")", depth)
            if text in _WORDS:
                return Literal(_WORDS[text], text)
            return Dot() if text == "." else Name(text)
        if text == "(":
            inner = self.expression(2, depth + 1)
            if self.accept(","):
                return Application("c", (inner, *self.application("c", ")", depth).arguments))
            self.expect(")")
            return Operation("(", (inner,))
        if text == "[":
            return self.application("c", "]", depth)
        if text == "{":
            return self.application("I", "}", depth)
        self.fail(token)

    def operand_follows(self) -> bool:
        token = self.tokens[self.next]
        return token.kind not in ("symbol", "end") or token.text == "("

    def string(self, token: _Token) -> Literal:
        try:
            value = ast.literal_eval(token.text)
        except (SyntaxError, ValueError):
            self.fail(token)
        return Literal(value, json.dumps(value, ensure_ascii=False))

    def application(self, function: str, closer: str, depth: int) -> Application:
        arguments, keywords = [], []
        while not self.accept(closer):
            token = self.tokens[self.next]
            if token.kind == "name" and self.tokens[self.next + 1].text == "=":
                self.next += 2
                keywords.append((token.text, self.expression(2, depth + 1)))
            else:
                arguments.append(self.expression(2, depth + 1))
            if not self.accept(","):
                self.expect(closer)
                break
        return Application(function, tuple(arguments), tuple(keywords))


def parse(formula: str) -> Syntax:
    """The syntax tree of a whole formula."""
    if len(formula) > MAX_FORMULA_LENGTH:
        raise ValueError(
            f"The formula is longer than {MAX_FORMULA_LENGTH:,} characters; "
            "write . for all the other columns."
        )
    parser = _Parser(formula)
    tree = parser.expression(1, 0)
    parser.expect("")
    return tree


def _refuse_nesting() -> NoReturn:
    raise ValueError(
        f"The formula nests more than {MAX_NESTING} operations; compute that term as a column."
    )


def is_operation(node: Syntax, *symbols: str) -> bool:
    return isinstance(node, Operation) and node.symbol in symbols


def walk(node: Syntax, depth: int = 0) -> Iterator[Syntax]:
    """Every node of one term, refusing a term too deep for the recursive steps that follow."""
    if depth > MAX_NESTING:
        _refuse_nesting()
    yield node
    children: tuple[Syntax, ...] = ()
    if isinstance(node, Operation):
        children = node.operands
    elif isinstance(node, Application):
        children = (*node.arguments, *(value for _, value in node.keywords))
    for child in children:
        yield from walk(child, depth + 1)


def describe(node: Syntax) -> str:
    """The text of a term, spaced as R prints it."""
    match node:
        case Name(text):
            bare = re.fullmatch(_NAME, text) and text not in _WORDS and text != "."
            return text if bare else "`" + re.sub(r"[`\\]", r"\\\g<0>", text) + "`"
        case Literal(_, text):
            return text
        case Operation("(", (inner,)):
            return f"({describe(inner)})"
        case Operation("[", (whole, key)):
            return f"{describe(whole)}[{describe(key)}]"
        case Operation(symbol, (operand,)):
            return symbol + describe(operand)
        case Operation(symbol, (left, right)):
            gap = "" if symbol in ("^", "/", ":", "%%", "%/%") else " "
            return f"{describe(left)}{gap}{symbol}{gap}{describe(right)}"
        case Application(function, arguments, keywords):
            parts = [describe(argument) for argument in arguments]
            parts += [f"{keyword} = {describe(value)}" for keyword, value in keywords]
            return f"{function}({', '.join(parts)})"
    return "."
