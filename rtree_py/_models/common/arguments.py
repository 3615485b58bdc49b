"""Checks on the public functions' arguments. Every error names its argument."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from ..._frame import FormulaLike, formula_text
from ..._report.numbers import RELIABLE_DIGITS

Choice = TypeVar("Choice")
Seed = int | np.random.Generator | None

LARGEST_COUNT = 2**31 - 1


def number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    above: bool = False,
    below: bool = False,
) -> float:
    """A finite number from `low` to `high`; `above` and `below` leave those ends out."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    checked = float(value)
    at_open_end = (above and checked == low) or (below and checked == high)
    if at_open_end or not (math.isfinite(checked) and low <= checked <= high):
        limits = [f"{'above' if above else 'at least'} {low:g}"] * (low > -math.inf)
        limits += [f"{'below' if below else 'at most'} {high:g}"] * (high < math.inf)
        raise ValueError(f"{name} must be a finite number {' and '.join(limits)}, not {value!r}")
    return checked


def whole_number(name: str, value: object, low: int = 1, high: int = LARGEST_COUNT) -> int:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not isinstance(value, Integral) and not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    checked = int(value)  # type: ignore[call-overload]
    if not low <= checked <= high:
        limit = f"at least {low}" if checked < low else f"at most {high}"
        raise ValueError(f"{name} must be {limit}, not {value!r}")
    return int(checked)


def optional_whole_number(
    name: str, value: object, low: int = 1, high: int = LARGEST_COUNT
) -> int | None:
    return None if value is None else whole_number(name, value, low, high)


def terms_to_try(mtry: object, n_terms: int) -> int:
    """`mtry` is a count of the terms, or as a float of up to 1, a share of them."""
    if isinstance(mtry, str):
        raise TypeError(f"mtry must be a count of the terms or a share such as 0.5, not {mtry!r}")
    if isinstance(mtry, Real) and not isinstance(mtry, Integral) and float(mtry) <= 1:
        return min(max(round(number("mtry", mtry, 0, above=True) * n_terms), 1), n_terms)
    return whole_number("mtry", mtry, 1, n_terms)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(name: str, value: Choice, *choices: str) -> Choice:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def checked_digits(digits: object) -> int:
    """R takes up to 22, though a double holds fewer."""
    return min(whole_number("digits", digits, 1, 22), RELIABLE_DIGITS)


def checked_label(label: str | None) -> str | None:
    return None if label is None else one_of("label", label, "yval", "yprob")


def generator(seed: Seed) -> np.random.Generator:
    if seed is not None and not isinstance(seed, np.random.Generator):
        seed = whole_number("seed", seed, 0, 2**128)
    return np.random.default_rng(seed)


def describe_call(
    function: str,
    formula: FormulaLike,
    given: Mapping[str, Any],
    defaults: Mapping[str, Any] | None,
) -> str:
    """One line of Python for a report, with the arguments that are not at their defaults."""
    parts = [repr(formula_text(formula)), "data"]
    for name, default in (defaults or {}).items():
        value = given[name]
        if value is default or name in ("num_threads", "progress", "executor"):
            continue
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str | Real | None):
            parts += [f"{name}={value!r}"] * (value != default)
        elif hasattr(value, "_fields") or isinstance(value, dict):
            parts.append(f"{name}={value!r}")
        else:
            parts.append(f"{name}=...")
    return f"{function}({', '.join(parts)})"
