"""The functions that a formula can name, each rewritten as a tree of row-by-row built-ins.

A rule takes the training rows and its arguments as expressions. Whatever it needs from the rows as
a whole (a mean, the levels, the breaks) it computes now and leaves in the tree as a constant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from .expression import Call, Constant, Expression, Rows, evaluate
from .functions import DATE_PARTS, FUNCTIONS, numbers
from .vectors import (
    TEMPORAL,
    FloatArray,
    Vector,
    as_levels,
    from_constants,
    without_unused_levels,
)

MAX_DEGREE = 100
MAX_SEQUENCE = 100_000
_NONE, _TRUE, _FALSE = Constant(None), Constant(True), Constant(False)
_ZERO, _ONE = Constant(0), Constant(1)


@dataclass(slots=True)
class Learner:
    """The training rows, and the name of the term being built."""

    rows: Rows
    term: str

    def error(self, reason: str) -> ValueError:
        return ValueError(f"Cannot compute {self.term}: {reason}")

    def values(self, node: Expression) -> Vector:
        if isinstance(node, Constant) and isinstance(node.value, tuple):
            return from_constants(node.value, self.term)
        return evaluate(node, self.rows, self.term)

    def finite(self, node: Expression) -> FloatArray:
        try:
            values = numbers(self.values(node))
        except TypeError as error:
            raise self.error(str(error)) from None
        return values[np.isfinite(values)]

    def option(self, node: Expression, name: str) -> Any:
        if not isinstance(node, Constant):
            raise self.error(f"{name} must be a constant, not a column.")
        return node.value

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
            return Call(function, arguments)
        if not lengths:
            return Constant(self.values(Call(function, arguments)).to_series().tolist()[0])
        if len(lengths) > 1:
            raise self.error("its lists have different lengths.")
        (length,) = lengths
        columns = [value if isinstance(value, tuple) else (value,) * length for value in constants]
        items = [
            self.call(function, *map(Constant, row), *arguments[count:])
            for row in zip(*columns, strict=True)
        ]
        return _combine(self, *items)


Rule = Callable[..., Expression | list[Expression]]


def _builtin(function: str, learner: Learner, /, *arguments: Expression) -> Expression:
    return learner.call(function, *arguments)


def _folded(function: str, learner: Learner, /, x: Expression, *others: Expression) -> Expression:
    return reduce(partial(learner.call, function), others, x)


def _summary(
    method: str,
    default_ddof: int | None,
    learner: Learner,
    /,
    x: Expression,
    *,
    na_rm: Expression = _TRUE,
    ddof: Expression | None = None,
) -> Expression:
    """A statistic of the training rows. Missing values never count, whatever `na_rm` says."""
    options = {}
    if default_ddof is not None:
        options["ddof"] = default_ddof if ddof is None else learner.whole(ddof, "ddof", 0, 1)
    with np.errstate(all="ignore"):
        value = getattr(_orderable(learner, x), method)(**options)
    return Constant(value.item() if isinstance(value, np.generic) else value)


def _orderable(learner: Learner, x: Expression) -> "pd.Series[Any]":
    vector = learner.values(x)
    if vector.kind in TEMPORAL:
        return vector.to_series()
    learner.finite(x)  # Refuses text.
    return pd.Series(numbers(vector))


def _quantile(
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
    values = tuple(_orderable(learner, x).quantile(shares).tolist())
    return Constant(values if isinstance(learner.option(probs, "probs"), tuple) else values[0])


def _combine(learner: Learner, /, *items: Expression) -> Expression:
    return Constant(tuple(value for item in items for value in learner.sequence(item, "c()")))


def _seq(
    learner: Learner,
    /,
    start: Expression,
    to: Expression,
    by: Expression | None = None,
    length_out: Expression | None = None,
) -> Expression:
    first, last = float(learner.option(start, "from")), float(learner.option(to, "to"))
    if length_out is not None:
        count = learner.whole(length_out, "length.out", 1, MAX_SEQUENCE)
        return Constant(tuple(np.linspace(first, last, count).tolist()))
    step = (1.0 if first <= last else -1.0) if by is None else float(learner.option(by, "by"))
    if step == 0 or not 0 <= (last - first) / step < MAX_SEQUENCE:
        raise learner.error(f"a sequence must reach its end within {MAX_SEQUENCE:,} steps.")
    return Constant(tuple(first + step * k for k in range(int((last - first) / step + 1e-10) + 1)))


def _log(learner: Learner, /, x: Expression, base: Expression | None = None) -> Expression:
    if base is None:
        return learner.call("log", x)
    if isinstance(base, Constant) and base.value in (2, 10):
        return learner.call(f"log{int(base.value)}", x)
    return learner.call("divide", learner.call("log", x), learner.call("log", base))


def _round(
    learner: Learner,
    /,
    x: Expression,
    digits: Expression = _ZERO,
    decimals: Expression | None = None,
) -> Expression:
    return learner.call(
        "round", x, Constant(learner.whole(decimals or digits, "digits", -308, 308))
    )


def _clip(
    learner: Learner,
    /,
    x: Expression,
    lower: Expression = _NONE,
    upper: Expression = _NONE,
    **limits: Expression,
) -> Expression:
    lower = limits.pop("a_min", limits.pop("min", lower))
    upper = limits.pop("a_max", limits.pop("max", upper))
    if limits:
        raise learner.error(f"it has no option {min(limits)!r}.")
    x = x if lower == _NONE else learner.call("maximum", x, lower)
    return x if upper == _NONE else learner.call("minimum", x, upper)


def _factor(
    learner: Learner,
    /,
    x: Expression,
    levels: Expression | None = None,
    labels: Expression | None = None,
    ordered: Expression | None = None,
) -> Expression:
    vector = learner.values(x)
    if levels is None:
        known = without_unused_levels(as_levels(vector)).levels
    else:
        known = learner.sequence(levels, "levels")
        if len(set(known)) < len(known):
            raise learner.error("its levels repeat.")
    names = known if labels is None else learner.sequence(labels, "labels")
    is_ordered = vector.kind == "ordered" if ordered is None else learner.option(ordered, "ordered")
    return learner.call("factor", x, Constant(known), Constant(names), Constant(bool(is_ordered)))


def _number(learner: Learner, /, x: Expression) -> Expression:
    vector = learner.values(x)
    if vector.kind in ("factor", "ordered"):  # Fix the positions, whatever made this factor.
        x = _factor(learner, x, Constant(vector.levels))
    return learner.call("number", x)


def _scale(
    learner: Learner, /, x: Expression, center: Expression = _TRUE, scale: Expression = _TRUE
) -> Expression:
    from formulaic.transforms import scale as learn_scale

    values = learner.finite(x)
    state: dict[str, Any] = {}
    options = learner.option(center, "center"), learner.option(scale, "scale")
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


def _poly(
    learner: Learner, /, x: Expression, degree: Expression = _ONE, raw: Expression = _FALSE
) -> list[Expression]:
    from formulaic.transforms import poly as learn_poly

    top = learner.whole(degree, "degree", 1, MAX_DEGREE)
    if learner.option(raw, "raw"):
        return [learner.call("power", x, Constant(power)) for power in range(1, top + 1)]
    values = learner.finite(x)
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


def _cut(
    learner: Learner,
    /,
    x: Expression,
    breaks: Expression,
    labels: Expression = _NONE,
    include_lowest: Expression = _FALSE,
    right: Expression = _TRUE,
    dig_lab: Expression | None = None,
    ordered_result: Expression = _FALSE,
) -> Expression:
    if len(learner.sequence(breaks, "breaks")) == 1:
        count = Constant(learner.sequence(breaks, "breaks")[0])
        edges = _even_breaks(learner, x, learner.whole(count, "breaks", 2, MAX_SEQUENCE))
    else:
        learner.finite(breaks)  # Refuses text.
        edges = np.sort(numbers(learner.values(breaks)))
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
        return _factor(learner, intervals, Constant(names), ordered=_TRUE)
    return intervals


def _even_breaks(learner: Learner, x: Expression, count: int) -> FloatArray:
    """Equal intervals over the range, with the outer ends moved out by a thousandth of it."""
    values = learner.finite(x)
    if len(values) == 0:
        raise learner.error("there are no values to cut.")
    low, high = float(values.min()), float(values.max())
    margin = ((high - low) or abs(low) or 1.0) / 1000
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


def _summaries(spread_ddof: int) -> dict[str, Rule]:
    plain = ("mean", "median", "min", "max", "sum")
    return {
        **{name: partial(_summary, name, None) for name in plain},
        **{name: partial(_summary, name, spread_ddof) for name in ("std", "var")},
        "quantile": partial(_quantile, 1.0),
        "percentile": partial(_quantile, 100.0),
    }


_RENAMED = {
    **{"abs": "absolute", "ceiling": "ceil", "asin": "arcsin", "acos": "arccos"},
    **{"atan": "arctan", "atan2": "arctan2", "asinh": "arcsinh"},
    **dict.fromkeys(("is.na", "is.nan", "isna", "isnull"), "is_missing"),
    **{"is.finite": "isfinite", "is.infinite": "isinf", "xor": "not_equal"},
    **{"as.character": "text", "dayofweek": "weekday"},
}
_SAME_NAME = (
    *("sqrt", "exp", "expm1", "log2", "log10", "log1p", "floor", "trunc", "sign"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", *DATE_PARTS),
)

#: By the name written in a formula. ``x.name(...)`` is read as ``name(x, ...)``.
RULES: dict[str, Rule] = {
    **{name: partial(_builtin, name) for name in _SAME_NAME},
    **{name: partial(_builtin, function) for name, function in _RENAMED.items()},
    **_summaries(1),
    "sd": partial(_summary, "std", 1),
    "I": lambda learner, x: x,
    "c": _combine,
    "seq": _seq,
    "log": _log,
    "round": _round,
    "clip": _clip,
    "pmin": partial(_folded, "minimum"),
    "pmax": partial(_folded, "maximum"),
    "ifelse": lambda learner, test, yes, no: learner.call("where", test, yes, no),
    "fillna": lambda learner, x, value: learner.call(
        "where", learner.call("is_missing", x), value, x
    ),
    "isin": lambda learner, x, values: learner.call(
        "isin", x, Constant(learner.sequence(values, "the set of values"))
    ),
    **dict.fromkeys(("factor", "as.factor", "C"), _factor),
    **dict.fromkeys(("ordered", "as.ordered"), partial(_factor, ordered=_TRUE)),
    **dict.fromkeys(("as.numeric", "as.double"), _number),
    "as.integer": lambda learner, x: learner.call("trunc", _number(learner, x)),
    "as.logical": lambda learner, x: learner.call("not_equal", _number(learner, x), _ZERO),
    "as.Date": lambda learner, x, format=_NONE: learner.call(
        "date", x, Constant(learner.option(format, "format"))
    ),
    "scale": _scale,
    "center": partial(_scale, scale=_FALSE),
    "poly": _poly,
    "cut": _cut,
}

#: By the function object, however the caller spells it. Others of NumPy's count as the user's own.
NUMPY_RULES: dict[Any, Rule] = {
    **{
        getattr(np, name): partial(_builtin, name)
        for name in FUNCTIONS
        if isinstance(vars(np).get(name), np.ufunc)
    },
    **{
        getattr(np, prefix + name): rule
        for name, rule in _summaries(0).items()
        for prefix in ("", "nan")
    },
    **{np.amin: RULES["min"], np.amax: RULES["max"], np.round: _round, np.around: _round},
    **{np.clip: _clip, np.where: RULES["ifelse"], np.isin: RULES["isin"]},
    **dict.fromkeys((np.isnan, pd.isna), RULES["is.na"]),
}
