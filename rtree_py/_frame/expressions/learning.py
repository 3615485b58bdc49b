"""The formula functions that learn from the training rows: statistics, levels, breaks, scales.

A rule takes the training rows and its arguments as expressions. Whatever it needs from the rows as
a whole (a mean, the levels, the breaks) it computes now and leaves in the tree as a constant.
"""

import sys
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..columns.vectors import (
    LEVELLED,
    TEMPORAL,
    FloatArray,
    Vector,
    all_text,
    as_levels,
    from_constants,
    used_levels,
    without_unused_levels,
)
from .expression import Call, Column, Constant, Expression, TableRows, evaluate, nodes
from .functions import FUNCTIONS, MAX_DEGREE, numbers

MAX_NODES = 10_000
MAX_CASES = 50_000_000
MAX_SEQUENCE = 100_000
NONE, TRUE, FALSE = Constant(None), Constant(True), Constant(False)
#: R names a number by so many digits, which makes 0.1 + 0.2 and 0.3 one level.
NAME_DIGITS = 15
ZERO, ONE = Constant(0), Constant(1)


@dataclass(slots=True)
class Learner:
    """The training rows, and the name of the term being built."""

    rows: TableRows
    term: str

    def error(self, reason: str) -> ValueError:
        return ValueError(f"Cannot compute {self.term}: {reason}")

    def values(self, node: Expression) -> Vector:
        if isinstance(node, Constant) and isinstance(node.value, tuple):
            return from_constants(node.value, self.term)
        return evaluate(node, self.rows, self.term)

    def numbers(self, node: Expression) -> FloatArray:
        try:
            return numbers(self.values(node))
        except TypeError as error:
            raise self.error(str(error)) from None

    def cases(self, node: Expression) -> Any:
        """An index that repeats each row by its count, so that a table equals its repeated rows."""
        if self.rows.counts is None or isinstance(node, Constant):
            return slice(None)
        counts = np.nan_to_num(self.rows.pick(self.rows.counts)).clip(0, MAX_CASES + 1)
        if counts.sum() > MAX_CASES:
            raise self.error(f"counts stand for over {MAX_CASES:,} cases; compute it as a column.")
        return np.repeat(np.arange(len(counts)), counts.astype(np.intp))

    def finite(self, node: Expression, *, by_case: bool = False) -> FloatArray:
        values = self.numbers(node)[self.cases(node) if by_case else slice(None)]
        return values[np.isfinite(values)]

    def option(self, node: Expression, name: str) -> Any:
        if not isinstance(node, Constant):
            raise self.error(f"{name} must be a constant, not a column.")
        return node.value

    def scalar(self, node: Expression, name: str) -> float:
        """A number; a boolean stays one."""
        value = self.option(node, name)
        if not isinstance(value, int | float) or not abs(value) <= sys.float_info.max:
            raise self.error(f"{name} must be one finite number, not {value!r:.40}.")
        return value

    def sequence(self, node: Expression, name: str) -> tuple[Any, ...]:
        value = self.option(node, name)
        return value if isinstance(value, tuple) else (value,)

    def whole(self, node: Expression, name: str, lowest: int, highest: int) -> int:
        value = self.option(node, name)
        if not (isinstance(value, int | float) and lowest <= value <= highest and value % 1 == 0):
            raise self.error(f"{name} must be a whole number from {lowest} to {highest:,}.")
        return int(value)

    def call(self, function: str, *arguments: Expression) -> Expression:
        """A call of a built-in, or its value if no column is involved."""
        count = FUNCTIONS[function].operands
        if len(arguments) != count + FUNCTIONS[function].options:
            raise self.error(f"{function} takes {count} arguments, not {len(arguments)}.")
        constants = [node.value for node in arguments[:count] if isinstance(node, Constant)]
        lengths = {len(value) for value in constants if isinstance(value, tuple)}
        if len(constants) < count:
            if any(not pd.api.types.is_scalar(value) for value in constants):
                raise self.error(
                    "it combines a column with a list of values, which new rows would not line "
                    "up with. Add the list to the table as a column."
                )
            call = Call(function, tuple(_needed(function, node) for node in arguments))
            # A rule that uses its argument twice doubles the tree each time it is nested.
            if next(islice(nodes(call), MAX_NODES, None), None):
                raise self.error(f"it has over {MAX_NODES:,} steps; compute it as a column.")
            return call
        if not lengths:
            (value,) = self.values(Call(function, arguments)).to_series().tolist()
            return Constant(None if value is pd.NA else value)
        if len(lengths) > 1:
            raise self.error("its lists have different lengths.")
        (length,) = lengths
        columns = [value if isinstance(value, tuple) else (value,) * length for value in constants]
        items = [
            self.call(function, *map(Constant, row), *arguments[count:])
            for row in zip(*columns, strict=True)
        ]
        return combine(self, *items)


def _needed(function: str, node: Expression) -> Expression:
    """A factor that is only matched by name is read as text, so that none of its levels is kept."""
    by_name = function in ("equal", "not_equal", "isin", "text", "where", "date")
    if not isinstance(node, Column) or node.kind not in LEVELLED:
        return node
    if function == "is_missing" or (by_name and all_text(node.levels)):
        return Column(node.name, "text")
    return node


def spellings(learner: Learner, x: Expression, value: Any) -> tuple[Any, ...]:
    """What a constant is among the values of `x`, where true may be True, "TRUE" or "True"."""
    if not isinstance(value, bool) and not (isinstance(value, str) and value in ("TRUE", "FALSE")):
        return (value,)
    vector, in_r, in_python = learner.values(x), str(value).upper(), str(value).title()
    if vector.kind == "boolean" or any(isinstance(level, bool) for level in vector.levels):
        return (in_python == "True",)
    if isinstance(value, str) or vector.kind not in LEVELLED:
        return (value,)
    # In a column that has both spellings, they are different values.
    return (in_r,) if {in_r, in_python} <= set(vector.levels) else (in_r, in_python)


def summary(
    method: str,
    default_ddof: int | None,
    learner: Learner,
    /,
    x: Expression,
    *,
    na_rm: Expression = TRUE,
    ddof: Expression | None = None,
) -> Expression:
    """A statistic of the training rows. Missing values never count, whatever `na_rm` says."""
    options = {}
    if default_ddof is not None:
        options["ddof"] = default_ddof if ddof is None else learner.whole(ddof, "ddof", 0, 1)
    values = _orderable(learner, x)
    if method not in ("min", "max"):
        values = values.iloc[learner.cases(x)]
    with np.errstate(all="ignore"):
        value = getattr(values, method)(**options)
    return Constant(value.item() if isinstance(value, np.generic) else value)


def _orderable(learner: Learner, x: Expression) -> "pd.Series[Any]":
    vector = learner.values(x)
    if vector.kind in TEMPORAL:
        return vector.to_series()
    return pd.Series(learner.numbers(x))


def quantile(
    whole: float,
    learner: Learner,
    /,
    x: Expression,
    probs: Expression | None = None,
    **options: Expression,
) -> Expression:
    probs = options.pop("q", probs) or Constant(tuple(np.linspace(0, whole, 5).tolist()))
    if unknown := options.keys() - {"na_rm", "names"}:
        raise learner.error(f"it has no option {min(unknown)!r}.")
    shares = learner.finite(probs) / whole
    if len(shares) == 0 or shares.min() < 0 or shares.max() > 1:
        raise learner.error(f"the quantiles must be from 0 to {whole:g}.")
    cases = _orderable(learner, x).iloc[learner.cases(x)]
    with np.errstate(all="ignore"):
        found = cases.quantile(shares)
        if found.dtype == float and not np.isfinite(found).all():  # NumPy subtracts infinities.
            below, above = cases.quantile(shares, "lower"), cases.quantile(shares, "higher")
            found = found.where(np.isfinite(found), below.where(below == above, below + above))
    values = tuple(found.tolist())
    return Constant(values if isinstance(learner.option(probs, "probs"), tuple) else values[0])


def combine(learner: Learner, /, *items: Expression) -> Expression:
    return Constant(tuple(value for item in items for value in learner.sequence(item, "c()")))


def factor(
    learner: Learner,
    /,
    x: Expression,
    levels: Expression = NONE,
    labels: Expression = NONE,
    ordered: Expression | None = None,
) -> Expression:
    x = _as_named(learner, x)
    vector = learner.values(x)
    present = without_unused_levels(as_levels(vector)).levels
    known = present if levels == NONE else _as_levels_of(learner, x, levels, set(present))
    if len(set(known)) < len(known):
        raise learner.error("its levels repeat.")
    names = known if labels == NONE else learner.sequence(labels, "labels")
    if any(pd.isna(each) is True for each in (*known, *names)):
        raise learner.error("a level or a label cannot be missing; see fillna().")
    if isinstance(x, Column) and x.kind == "ordered":
        x = replace(x, levels=present)
    is_ordered = vector.kind == "ordered" if ordered is None else learner.option(ordered, "ordered")
    return learner.call("factor", x, Constant(known), Constant(names), Constant(bool(is_ordered)))


def _as_levels_of(
    learner: Learner, x: Expression, levels: Expression, present: set[Any]
) -> tuple[Any, ...]:
    """The levels that a formula lists, in the form in which `x` has them."""
    found = []
    for level in learner.sequence(levels, "levels"):
        if isinstance(level, float) and level not in present:
            level = learner.option(_as_named(learner, Constant(level)), "levels")
        first, *others = spellings(learner, x, level)
        found.append(next((other for other in others if other in present), first))
    return tuple(found)


def _as_named(learner: Learner, x: Expression) -> Expression:
    """Fractions without the noise in their last digits. Whole numbers may be long identifiers."""
    vector = learner.values(x)
    if vector.kind != "number" or not (vector.values > np.floor(vector.values)).any():
        return x
    rounded = learner.call("signif", x, Constant(NAME_DIGITS))
    is_clean = np.array_equal(learner.numbers(rounded), vector.values, equal_nan=True)
    return x if is_clean and isinstance(x, Column) else rounded


def as_factor(learner: Learner, /, x: Expression, **options: Expression) -> Expression:
    is_one = learner.values(x).kind in ("factor", "ordered")
    return x if is_one and not options else factor(learner, x, **options)


def text(learner: Learner, /, x: Expression) -> Expression:
    if learner.values(x).kind == "boolean":
        return learner.call("where", x, Constant("TRUE"), Constant("FALSE"))
    return learner.call("text", _as_named(learner, x))


def number(learner: Learner, /, x: Expression) -> Expression:
    vector = learner.values(x)
    if isinstance(x, Column) and x.kind == "factor":
        # A level without rows holds its place, and gives up its name.
        declared = learner.rows.column(x.name)
        used = zip(declared.levels, used_levels(declared), strict=True)
        places = tuple(
            level if has_rows else f"<unused {at}>" for at, (level, has_rows) in enumerate(used)
        )
        x = factor(learner, x, Constant(places))
    elif vector.kind in ("factor", "ordered"):  # Fix the positions, whatever made this factor.
        x = factor(learner, x, Constant(vector.levels))
    return learner.call("number", x)


def scale(
    learner: Learner, /, x: Expression, center: Expression = TRUE, scale: Expression = TRUE
) -> Expression:
    from formulaic.transforms import scale as learn_scale

    values = learner.finite(x, by_case=True)
    state: dict[str, Any] = {}
    options = learner.scalar(center, "center"), learner.scalar(scale, "scale")
    if len(values) == 0:
        return x
    with np.errstate(all="ignore"):
        learn_scale(values, *options, _state=state)
    if state["center"] is not None:
        x = learner.call("subtract", x, Constant(float(state["center"])))
    # A constant column has no spread to divide by; it stays constant instead of going missing.
    if state["scale"] is not None and abs(state["scale"]) > 0:
        x = learner.call("divide", x, Constant(float(state["scale"])))
    return x


def poly(
    learner: Learner, /, x: Expression, degree: Expression = ONE, raw: Expression = FALSE
) -> list[Expression]:
    from formulaic.transforms import poly as learn_poly

    top = learner.whole(degree, "degree", 1, MAX_DEGREE)
    if learner.option(raw, "raw"):
        return [learner.call("power", x, Constant(power)) for power in range(1, top + 1)]
    values = learner.finite(x, by_case=True)
    if len(np.unique(values)) <= top:
        raise learner.error("the degree must be less than the number of distinct values.")
    state: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        learn_poly(values, top, _state=state)
    alpha = tuple(float(state["alpha"][k]) for k in range(top))
    norms = tuple(float(state["norms2"][k]) for k in range(top + 1))
    if not np.isfinite(norms).all():
        raise learner.error("the degree is too high for values of this size.")
    return [
        learner.call("poly", x, Constant(alpha[:k]), Constant(norms[: k + 1]))
        for k in range(1, top + 1)
    ]


def cut(
    learner: Learner,
    /,
    x: Expression,
    breaks: Expression,
    labels: Expression = NONE,
    include_lowest: Expression = FALSE,
    right: Expression = TRUE,
    dig_lab: Expression | None = None,
    ordered_result: Expression = FALSE,
) -> Expression:
    if len(learner.sequence(breaks, "breaks")) == 1:
        count = Constant(learner.sequence(breaks, "breaks")[0])
        edges = _even_breaks(learner, x, learner.whole(count, "breaks", 2, MAX_SEQUENCE))
    else:
        edges = np.sort(learner.numbers(breaks))
        if len(edges) < 2 or not (edges[:-1] < edges[1:]).all():
            raise learner.error("its breaks must be distinct numbers.")
    on_right = bool(learner.option(right, "right"))
    closed = bool(learner.option(include_lowest, "include.lowest"))
    wanted = learner.option(labels, "labels")
    if wanted is None or wanted is False:
        digits = 3 if dig_lab is None else learner.whole(dig_lab, "dig.lab", 1, 17)
        names = _interval_names(edges, on_right, closed, digits)
    else:
        names = learner.sequence(labels, "labels")
    options = tuple(edges.tolist()), names, on_right, closed
    intervals = learner.call("cut", x, *map(Constant, options))
    if wanted is False:
        return learner.call("number", intervals)
    if learner.option(ordered_result, "ordered_result"):
        return factor(learner, intervals, Constant(names), ordered=TRUE)
    return intervals


def _even_breaks(learner: Learner, x: Expression, count: int) -> FloatArray:
    """Equal intervals over the range, with the outer ends moved out by a thousandth of it."""
    values = learner.finite(x)
    if len(values) == 0:
        raise learner.error("there are no values to cut.")
    low, high = float(values.min()), float(values.max())
    margin = ((high - low) or abs(low) or 1.0) / 1000
    if not np.isfinite((high + margin) - (low - margin)):
        raise learner.error("its values are too far apart for even intervals; give the breaks.")
    if low == high:
        return np.linspace(low - margin, high + margin, count + 1)
    edges = np.linspace(low, high, count + 1)
    edges[0], edges[-1] = low - margin, high + margin
    return edges


def _interval_names(edges: FloatArray, right: bool, closed: bool, digits: int) -> tuple[str, ...]:
    for precision in range(digits, 18):
        texts = [f"{edge + 0.0:.{precision}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    last = len(texts) - 2
    return tuple(
        ("[" if not right or (closed and k == 0) else "(")
        + f"{texts[k]},{texts[k + 1]}"
        + ("]" if right or (closed and k == last) else ")")
        for k in range(last + 1)
    )
