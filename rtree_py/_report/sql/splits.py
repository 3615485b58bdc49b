"""The tests at a split.

A test need only be right for the rows that reach it. So each term keeps what the path has shown
of its value, and a split on levels lists the fewest that tell those rows apart. The text for an
ordered factor then grows with the tree, and not with the tree times the levels.
"""

import datetime
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.nodes.store import (
    HEAVY_RIGHT,
    MISSING_LEFT,
    MISSING_RIGHT,
    Trees,
)
from ..._frame import Call, Column, Expression, Term
from ..labels import has_levels, routed_levels
from .dialects import FALSE, TRUE, Untranslatable, is_not_true
from .terms import Translator, kind_of, levels_of, microseconds_of

STOP = 2  # Beside the sides 0 and 1.
MANY_CUTS = 1000


class Tests(NamedTuple):
    #: For stopping at the split; empty if no row can.
    stops: str
    #: For going to the side that was asked about, of the rows that do not stop.
    goes: str
    #: What is known of the term on the left and on the right.
    known: tuple[Any, Any]


class Splits:
    """The splits on one term."""

    #: Whether the tests only compare a column.
    is_plain: bool
    #: About the length of the shortest test.
    width: int

    def __init__(self, trees: Trees, stops: bool) -> None:
        self.trees, self.stops = trees, stops

    def unplaced_side(self, rule: int) -> int:
        return STOP if self.stops else int(bool(rule & HEAVY_RIGHT))

    def missing_side(self, rule: int) -> int:
        return 0 if rule & MISSING_LEFT else 1 if rule & MISSING_RIGHT else self.unplaced_side(rule)

    def at(self, node: int, rule: int, cut: float, side: int, known: Any) -> Tests:
        """`known` is from the last split on this term along the path, or None."""
        raise NotImplementedError


class NumberSplits(Splits):
    """What is known is whether the value is present."""

    def __init__(self, trees: Trees, stops: bool, sql: Translator, term: Term, at: int) -> None:
        super().__init__(trees, stops)
        self.dialect, expression = sql.dialect, term.expression
        cuts = np.unique(trees.nodes["cut"][trees.nodes["term"] == at])
        cuts = limits = cuts[~np.isnan(cuts)]
        if clock := term.coding.clock:
            if clock.step < 1000:
                raise Untranslatable("times finer than a microsecond")
            limits = np.array([microseconds_of(time) for time in term.decode(cuts)])
        self.is_plain = isinstance(expression, Column) and not clock
        if isinstance(expression, Column) and expression.kind == "number":
            self.value = sql.columns.number(expression.name, cuts=cuts.tolist())
        else:
            self.value = sql.number(expression, outermost=True)
        self.width = len(self.value)
        self.present_value = self.dialect.without_nan.format(self.value)
        template = self.dialect.one_of_many if len(trees.nodes) > 2 * MANY_CUTS else "{0}"
        self.literals = {
            cut: template.format(self.dialect.double(limit))
            for cut, limit in zip(cuts.tolist(), limits.tolist(), strict=True)
        }

    def at(self, node: int, rule: int, cut: float, side: int, known: Any) -> Tests:
        missing = None if known else self.missing_side(rule)
        if math.isnan(cut):
            goes = FALSE if side else f"{self.present_value} IS NOT NULL"
            goes = f"({goes} OR {self.present_value} IS NULL)" if missing == side else goes
        else:
            # A database that keeps NaN holds it for the largest number, and sends it right.
            value = self.present_value if missing == 0 else self.value
            goes = f"{value} {'>=' if side else '<'} {self.literals[cut]}"
            goes = f"COALESCE({goes}, {TRUE})" if missing == side else goes
        stops = f"{self.present_value} IS NULL" if missing == STOP else ""
        return Tests(stops, goes, (missing != 0, missing != 1))


class LevelSplits(Splits):
    """What is known is the positions of the levels that can arrive.

    One more position stands for a missing value, and for a level that training never saw.
    """

    def __init__(
        self,
        trees: Trees,
        stops: bool,
        sql: Translator,
        expression: Expression,
        levels: tuple[Any, ...],
    ) -> None:
        super().__init__(trees, stops)
        self.sql, self.expression, self.levels = sql, expression, levels
        match expression:
            case Column() | Call("factor", (Column(), *_)):
                self.is_plain = not isinstance(levels[0], datetime.date)
            case _:
                self.is_plain = False
        sql.member(expression, levels)  # What cannot be written is refused before any tree.
        self.width = len(sql.member(expression, levels[:1]))

    def _sides(self, node: int, rule: int, cut: float) -> NDArray[np.int8]:
        sides = np.full(len(self.levels) + 1, self.unplaced_side(rule), np.int8)
        left, right = routed_levels(self.trees, node, len(self.levels))
        sides[left], sides[right] = 0, 1
        return sides

    def at(self, node: int, rule: int, cut: float, side: int, known: Any) -> Tests:
        sides = self._sides(node, rule, cut)
        sides[-1] = self.missing_side(rule)
        arriving = np.arange(len(sides)) if known is None else known
        left, right, stopped = (arriving[sides[arriving] == each] for each in (0, 1, STOP))
        stops = self._tell(stopped, np.union1d(left, right)) if len(stopped) else ""
        return Tests(stops, self._tell(*((right, left) if side else (left, right))), (left, right))

    def _tell(self, yes: NDArray[np.intp], no: NDArray[np.intp]) -> str:
        """A test that is true for `yes` and not for `no`. Only named levels can be listed."""
        missing = len(self.levels)
        if missing in yes or (missing not in no and len(no) < len(yes)):
            return is_not_true(self._member(no))
        return self._member(yes)

    def _member(self, positions: NDArray[np.intp]) -> str:
        return self.sql.member(self.expression, [self.levels[at] for at in positions.tolist()])


class PositionSplits(LevelSplits):
    """On ``as.numeric(factor)``, whose own SQL would list every level at every split."""

    def _sides(self, node: int, rule: int, cut: float) -> NDArray[np.int8]:
        return (np.arange(1, len(self.levels) + 2) >= cut).astype(np.int8)


def splits_on(trees: Trees, stops: bool, sql: Translator, term: Term, at: int) -> Splits:
    if has_levels(term):
        return LevelSplits(trees, stops, sql, term.expression, term.coding.values)
    match term.expression:
        case Call("number", (x,)) | Call("trunc", (Call("number", (x,)),)) if kind_of(x) in (
            "factor",
            "ordered",
        ):
            return PositionSplits(trees, stops, sql, x, levels_of(x))
    return NumberSplits(trees, stops, sql, term, at)
