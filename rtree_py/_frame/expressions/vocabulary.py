"""The functions that a formula can name, and the rule that builds each one's expression."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from . import learning
from .expression import Constant, Expression
from .functions import DATE_PARTS, FUNCTIONS
from .learning import FALSE, MAX_SEQUENCE, NONE, TRUE, ZERO, Learner

#: Takes a `Learner` and the written arguments as expressions.
Rule = Callable[..., Expression | list[Expression]]


def _builtin(function: str, learner: Learner, /, *arguments: Expression) -> Expression:
    return learner.call(function, *arguments)


def _folded(function: str, learner: Learner, /, x: Expression, *others: Expression) -> Expression:
    """Pairwise by halves, which keeps the tree shallow however many operands there are."""
    if not others:
        return x
    half = len(others) // 2
    left, right = (
        _folded(function, learner, x, *others[:half]),
        _folded(function, learner, *others[half:]),
    )
    return learner.call(function, left, right)


def _seq(
    learner: Learner,
    /,
    start: Expression,
    to: Expression,
    by: Expression | None = None,
    length_out: Expression | None = None,
) -> Expression:
    first, last = float(learner.scalar(start, "from")), float(learner.scalar(to, "to"))
    if not np.isfinite(last - first):
        raise learner.error("a sequence's ends are too far apart.")
    if length_out is not None:
        count = learner.whole(length_out, "length.out", 1, MAX_SEQUENCE)
        return Constant(tuple(np.linspace(first, last, count).tolist()))
    step = (1.0 if first <= last else -1.0) if by is None else float(learner.scalar(by, "by"))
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
    digits: Expression = ZERO,
    decimals: Expression | None = None,
) -> Expression:
    return learner.call(
        "round", x, Constant(learner.whole(decimals or digits, "digits", -308, 308))
    )


def _clip(
    learner: Learner,
    /,
    x: Expression,
    lower: Expression = NONE,
    upper: Expression = NONE,
    **limits: Expression,
) -> Expression:
    lower = limits.pop("a_min", limits.pop("min", lower))
    upper = limits.pop("a_max", limits.pop("max", upper))
    if limits:
        raise learner.error(f"it has no option {min(limits)!r}.")
    x = x if lower == NONE else learner.call("maximum", x, lower)
    return x if upper == NONE else learner.call("minimum", x, upper)


def _summaries(spread_ddof: int) -> dict[str, Rule]:
    plain = ("mean", "median", "min", "max", "sum")
    return {
        **{name: partial(learning.summary, name, None) for name in plain},
        **{name: partial(learning.summary, name, spread_ddof) for name in ("std", "var")},
        "quantile": partial(learning.quantile, 1.0),
        "percentile": partial(learning.quantile, 100.0),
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
    "sd": partial(learning.summary, "std", 1),
    "I": lambda learner, x: x,
    "c": learning.combine,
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
    **dict.fromkeys(("factor", "as.factor", "C"), learning.factor),
    **dict.fromkeys(("ordered", "as.ordered"), partial(learning.factor, ordered=TRUE)),
    **dict.fromkeys(("as.numeric", "as.double"), learning.number),
    "as.integer": lambda learner, x: learner.call("trunc", learning.number(learner, x)),
    "as.logical": lambda learner, x: learner.call("not_equal", learning.number(learner, x), ZERO),
    "as.Date": lambda learner, x, format=NONE: learner.call(
        "date", x, Constant(learner.option(format, "format"))
    ),
    "scale": learning.scale,
    "center": partial(learning.scale, scale=FALSE),
    "poly": learning.poly,
    "cut": learning.cut,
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
