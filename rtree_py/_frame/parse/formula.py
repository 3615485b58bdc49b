"""Formula text to a plan: its response, terms and offsets. A plan knows nothing of any table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from .syntax import (
    COMPARISONS,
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

MAX_ALGEBRA = 1_000


@dataclass(frozen=True, slots=True)
class Part:
    """One term as written."""

    name: str
    syntax: Syntax
    #: A bare 0 or 1 is R's intercept, and means nothing unless a column has that name.
    optional: bool = False

    def calls(self, function: str) -> bool:
        return isinstance(self.syntax, Application) and self.syntax.function == function


DOT = Part(".", Dot())


@dataclass(frozen=True, slots=True)
class ParsedFormula:
    response: Part
    terms: tuple[Part, ...]
    offsets: tuple[Part, ...]
    removed: tuple[Part, ...]
    #: The time and the status, if the response is ``Surv(time, status)``.
    survival: tuple[Part, Part] | None = None


@lru_cache(maxsize=256)
def plan_formula(formula: str) -> ParsedFormula:
    """Parse a formula and work out which terms it leaves in."""
    match parse(formula):
        case Operation("~", (left, right)) if not is_operation(left, "~"):
            pass
        case _:
            raise ValueError(
                "The formula needs one ~ with a response on its left, as in 'y ~ x + z'; "
                f"got {formula[:80]!r}."
            )
    response = _response(left)
    pieces = [] if right == Literal(1, "1") else list(_pieces(right))
    kept = _term_algebra(pieces)
    gone = dict.fromkeys(piece for piece in pieces if isinstance(piece, Part)).keys() - {DOT, *kept}
    return ParsedFormula(
        response,
        terms=tuple(part for part in kept if not part.calls("offset")),
        offsets=tuple(_offset(part) for part in kept if part.calls("offset")),
        removed=tuple(sorted(gone, key=lambda part: part.name)),
        survival=_survival(response) if response.calls("Surv") else None,
    )


def parse_condition(text: str) -> Part:
    node = parse(text)
    if is_operation(node, "~") or any(isinstance(inner, Dot) for inner in walk(node)):
        raise ValueError("A condition has no ~ or '.' in it.")
    return _value(text, node)


def _value(name: str, node: Syntax) -> Part:
    """A part that is computed, even from a bare column, so that it can bear another name."""
    return Part(name, Operation("(", (node,)))


def _offset(part: Part) -> Part:
    match part.syntax:
        case Application(_, (inner,), ()):
            return _value(part.name, inner)
    raise ValueError(f"{part.name} must have exactly one argument.")


def _survival(part: Part) -> tuple[Part, Part]:
    assert isinstance(part.syntax, Application)
    named, given = dict(part.syntax.keywords), list(part.syntax.arguments)
    kind = named.pop("type", Literal("right", ""))
    if len(given) + len(named) > 2 or "time2" in named or getattr(kind, "value", 0) != "right":
        raise ValueError(
            f"{part.name} is not supported: start-stop, interval and left-censored data need other "
            "methods. Give each subject one row, and write Surv(time, status)."
        )
    named |= dict(zip((key for key in ("time", "event") if key not in named), given, strict=False))
    if "time" not in named or named.keys() - {"time", "event"}:
        raise ValueError(f"{part.name} must be Surv(time, status), or Surv(time=, event=).")
    # Without a status every row is an event, as in R.
    event = named.get("event", Operation("!", (Application("is.na", (named["time"],)),)))
    return _value(part.name, named["time"]), part_of(event)


def _response(node: Syntax) -> Part:
    while isinstance(node, Operation) and node.symbol == "(":
        node = node.operands[0]
    if isinstance(node, Dot):
        raise ValueError("The formula's response cannot be '.'; name one column.")
    part = part_of(node)
    if _adds_variables(node):
        raise ValueError(
            f"The formula has more than one response, {part.name}. Fit one model for each, "
            f"or write I({part.name}) for their sum."
        )
    return part


def _adds_variables(node: Syntax) -> bool:
    match node:
        case Operation("+" | "-" as sign, (left, right)):
            shifts = isinstance(left, Literal) or isinstance(right, Literal)
            return (sign == "+" and not shifts) or _adds_variables(left)
    return False


def part_of(node: Syntax) -> Part:
    match node:
        case Dot():
            return DOT
        case Name(text):
            return Part(text, node)
        case Literal(value, text) if not isinstance(value, str):
            return Part(text, Name(text), optional=text in ("0", "1"))
    if any(isinstance(inner, Dot) for inner in walk(node)):
        raise ValueError(
            f"In the formula, '.' cannot be part of {describe(node)}. "
            "Trees find interactions themselves; write y ~ . and add other terms with +."
        )
    return Part(describe(node), node)


def _pieces(node: Syntax) -> Iterator[Part | str]:
    """The right side in reading order: its terms, and the signs and brackets between them."""
    later = []
    while isinstance(node, Operation) and node.symbol in ("+", "-") and len(node.operands) == 2:
        later.append((node.symbol, node.operands[1]))
        node = node.operands[0]
    match node:
        case Operation("(" | "+", (inner,)):
            yield from ("(", *_pieces(inner), ")")
        case Operation("-", (inner,)):
            yield from ("(", "-", *_pieces(inner), ")")
        case _:
            part = part_of(node)
            _check_term(part)
            yield part
    for sign, operand in reversed(later):
        yield sign
        yield from _pieces(operand)


def _check_term(part: Part) -> None:
    if isinstance(part.syntax, Literal):
        raise ValueError(
            f"The formula has the text {part.name} as a term. A column's name goes in backticks."
        )
    if not isinstance(part.syntax, Operation):
        return
    symbol, operands = part.syntax.symbol, part.syntax.operands
    if symbol == "%in%" and isinstance(operands[1], Application) and operands[1].function == "c":
        return  # Membership of a list; between two columns it is R's nesting.
    if symbol in (":", "*", "/", "^", "%in%"):
        raise ValueError(
            f"The formula term {part.name} is an interaction, and trees find interactions "
            "themselves. Write a + b for two predictors, or arithmetic inside I(), "
            "as in I(a*b) or I(x^2)."
        )
    if symbol == "|":
        raise ValueError(
            f"The formula has | in {part.name}, but trees have no grouping or second part. "
            "Add the column with +, pass it as groups=, or write I(a | b) for 'or'."
        )
    swallows_terms = any(
        isinstance(inner, Operation) and inner.symbol in ("+", "-") and len(inner.operands) == 2
        for inner in operands
    )
    if symbol not in (*COMPARISONS, "!", "[") or swallows_terms:
        raise ValueError(
            f"The formula term {part.name} is ambiguous; put each computed term inside I()."
        )


def _term_algebra(pieces: list[Part | str]) -> list[Part]:
    """Run formulaic's term algebra on placeholders, so that it never sees a column's name."""
    from formulaic.parser import DefaultFormulaParser

    parser = DefaultFormulaParser(include_intercept=False)
    runs, words = _runs(pieces)

    def solve(dot: str) -> list[Part]:
        text = " ".join(dot if word == "." else word for word in words)
        return [part for term in parser.get_terms(text).root for part in runs[str(term)]]

    in_order = solve("dot")
    if "." not in words or "-" not in words:
        return list(dict.fromkeys(in_order))
    # One placeholder stands for all the columns that the formula does not name, however many.
    named = [word for word, run in runs.items() if isinstance(run[0].syntax, Name)]
    members = dict.fromkeys(solve(f"({' + '.join(['dot', *named])})"))
    return [part for part in dict.fromkeys([*in_order, *members]) if part in members]


def _runs(pieces: list[Part | str]) -> tuple[dict[str, list[Part]], list[str]]:
    """The terms behind each placeholder, and the formula in placeholders.

    formulaic takes time quadratic in the terms, so neighbours that must share a fate (they have the
    same sign, and appear nowhere else) share a placeholder.
    """
    mentions, removes = Counter(pieces), "-" in pieces
    if not removes:  # Brackets then change nothing.
        pieces = [word for part in pieces if isinstance(part, Part) for word in ("+", part)][1:]
    runs: dict[str, list[Part]] = {"dot": [DOT]}
    placeholders: dict[Part, str] = {DOT: "."}
    words: list[str] = []
    open_run = None
    for piece in pieces:
        if isinstance(piece, str):
            words.append(piece)
            open_run = open_run if piece in "+-" else None
            continue
        sign = "-" if words[-1:] == ["-"] else "+"
        fate = (sign, removes and isinstance(piece.syntax, Name))
        solitary = (mentions[piece] == 1 or not removes) and piece is not DOT
        if solitary and fate == open_run:
            words.pop()
            runs[words[-1]].append(piece)
            continue
        if solitary or piece not in placeholders:
            placeholders[piece] = f"t{len(runs)}"
            runs[placeholders[piece]] = [piece]
        words.append(placeholders[piece])
        open_run = fate if solitary else None
    if len(words) > 2 * MAX_ALGEBRA:
        raise ValueError(
            f"The formula switches between + and - more than {MAX_ALGEBRA:,} times; "
            "list the terms to add, and then those to remove."
        )
    return runs, words
