"""The functions that a formula can name, and the rule that builds each one's expression."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from . import learning, matching
from .expression import Constant, Expression
from .functions import DATE_PARTS, FUNCTIONS
from .learning import FALSE, MAX_SEQUENCE, NONE, ONE, TRUE, ZERO, Learner

#: Takes a `Learner` and the written arguments as expressions.
Rule = Callable[..., Expression | list[Expression]]


def _builtin(function: str, learner: Learner, /, *arguments: Expression) -> Expression:
    return learner.call(function, *arguments)


def _extreme(
    function: str,
    learner: Learner,
    /,
    x: Expression,
    *others: Expression,
    na_rm: Expression = FALSE,
) -> Expression:
    """Pairwise by halves, which keeps the tree shallow however many operands there are."""
    if not others:
        return x
    half = len(others) // 2
    left = _extreme(function, learner, x, *others[:half], na_rm=na_rm)
    right = _extreme(function, learner, *others[half:], na_rm=na_rm)
    skipping = {"minimum": "fmin", "maximum": "fmax"}[function]
    return learner.call(skipping if learner.option(na_rm, "na.rm") else function, left, right)


def _seq(
    learner: Learner,
    /,
    start: Expression | None = None,
    to: Expression | None = None,
    by: Expression | None = None,
    length_out: Expression | None = None,
    length: Expression | None = None,
) -> Expression:
    length = length_out or length
    if start and not (to or by or length):
        start, to = ONE, start
    first, last = (
        float(learner.scalar(start or ONE, "from")),
        float(learner.scalar(to or ONE, "to")),
    )
    if not np.isfinite(last - first):
        raise learner.error("a sequence's ends are too far apart.")
    step = float(learner.scalar(by, "by")) if by else 1.0 if length or first <= last else -1.0
    if length:
        count = learner.whole(length, "length.out", 1, MAX_SEQUENCE)
        if not (start and to):
            steps = range(1 - count, 1) if to else range(count)
            return Constant(tuple((last if to else first) + step * k for k in steps))
        if by:
            raise learner.error("a sequence takes only three of from, to, by and length.out.")
        return Constant(tuple(np.linspace(first, last, count).tolist()))
    if step == 0 or not 0 <= (last - first) / step < MAX_SEQUENCE:
        raise learner.error(f"a sequence must reach its end within {MAX_SEQUENCE:,} steps.")
    # Rounding must neither lose the last step nor carry it past the end.
    values = first + step * np.arange(int((last - first) / step + 1e-10) + 1)
    return Constant(tuple(values.clip(min(first, last), max(first, last)).tolist()))


def _log(learner: Learner, /, x: Expression, base: Expression | None = None) -> Expression:
    if base is None:
        return learner.call("log", x)
    if isinstance(base, Constant) and base.value in (2, 10):
        return learner.call(f"log{int(base.value)}", x)
    return learner.call("divide", learner.call("log", x), learner.call("log", base))


def _round(
    function: str,
    learner: Learner,
    /,
    x: Expression,
    digits: Expression = ZERO,
    decimals: Expression | None = None,
) -> Expression:
    places = learner.whole(decimals or digits, "digits", -308, 308)
    return learner.call(function if places > 0 else "round", x, Constant(places))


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
    **{"acosh": "arccosh", "atanh": "arctanh", "dayofweek": "weekday"},
    **dict.fromkeys(("is.na", "is.nan", "isna", "isnull"), "is_missing"),
    **{"is.finite": "isfinite", "is.infinite": "isinf"},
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
    "round": partial(_round, "nearest"),
    "signif": lambda learner, x, digits=None: learner.call(
        "signif", x, Constant(learner.whole(digits, "digits", 1, 15) if digits else 6)
    ),
    "xor": lambda learner, x, y: learner.call(
        "not_equal", learner.call("logical_not", x), learner.call("logical_not", y)
    ),
    "clip": _clip,
    "pmin": partial(_extreme, "minimum"),
    "pmax": partial(_extreme, "maximum"),
    "ifelse": matching.ifelse,
    "fillna": lambda learner, x, value: learner.call(
        "where", learner.call("is_missing", x), value, x
    ),
    "isin": matching.isin,
    **dict.fromkeys(("factor", "C"), learning.factor),
    "as.factor": learning.as_factor,
    **dict.fromkeys(("ordered", "as.ordered"), partial(learning.factor, ordered=TRUE)),
    **dict.fromkeys(("as.numeric", "as.double"), learning.number),
    "as.integer": lambda learner, x: learner.call("trunc", learning.number(learner, x)),
    "as.logical": matching.as_logical,
    "as.character": learning.text,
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
    **{np.amin: RULES["min"], np.amax: RULES["max"]},
    **dict.fromkeys((np.round, np.around), partial(_round, "round")),
    **{np.clip: _clip, np.where: RULES["ifelse"], np.isin: RULES["isin"]},
    **dict.fromkeys((np.isnan, pd.isna), RULES["is.na"]),
}
