"""Numbers written as R writes them: a vector shares its decimals, its notation and its width."""

from collections.abc import Sequence
from math import isfinite

import numpy as np
import pandas as pd

from .._core.nodes.store import FloatArray, IntArray

DEFAULT_DIGITS = 7  # What R shows when it is not told otherwise.
RELIABLE_DIGITS = 15  # A double holds no more.
_TRAILING_ZEROS = 10 ** np.arange(1, RELIABLE_DIGITS, dtype=np.int64)


def _shift(values: FloatArray, places: IntArray) -> FloatArray:
    """``values * 10**places``, by whole powers of ten, which are exact where inverses are not."""
    first = np.minimum(np.abs(places), 300)
    power, rest = 10.0**first, 10.0 ** (np.abs(places) - first)
    with np.errstate(over="ignore"):
        shifted: FloatArray = np.where(places >= 0, values * power * rest, values / power / rest)
    return shifted


def _exponents(values: FloatArray) -> IntArray:
    usable = np.isfinite(values) & (values != 0)
    return np.asarray(np.floor(np.log10(np.where(usable, np.abs(values), 1.0))), np.int64)


def round_significant(values: FloatArray, digits: int) -> FloatArray:
    """R's ``signif``."""
    places = digits - 1 - _exponents(values)
    scaled = _shift(values, places)
    # A mean that lies halfway must not round by the order in which its rows were added.
    halves = np.floor(scaled) + 0.5
    with np.errstate(invalid="ignore"):
        halfway = np.abs(scaled - halves) < np.minimum(1e-13 * np.abs(scaled), 1e-6)
    return _shift(np.rint(np.where(halfway, halves, scaled)), -places)


def _common_format(values: FloatArray, digits: int) -> str:
    """The ``%`` format with the fewest decimals that show `digits` of every value.

    It is scientific only where that is narrower.
    """
    finite = values[np.isfinite(values)]
    if not len(finite):
        return "%f"
    exponents = _exponents(finite)
    mantissas = np.rint(_shift(np.abs(finite), digits - 1 - exponents)).astype(np.int64)
    zeros = (mantissas[:, None] % _TRAILING_ZEROS[: digits - 1] == 0).sum(axis=1)
    exponents += mantissas >= 10**digits
    significant = digits - zeros
    negative = finite < 0

    decimals = max(int((significant - exponents).max()) - 1, 0)
    fixed_width = int((np.maximum(exponents, 0) + negative).max()) + 1 + decimals + (decimals > 0)
    places = int(significant.max()) - 1
    exponent_width = 4 if np.abs(exponents).max() < 100 else 5
    scientific_width = int(negative.any()) + 1 + places + (places > 0) + exponent_width
    if fixed_width <= scientific_width:
        return f"%{fixed_width}.{decimals}f"
    return f"%{scientific_width}.{places}e"


def format_vector(values: FloatArray | Sequence[float], digits: int = DEFAULT_DIGITS) -> list[str]:
    """R's ``format(values, digits=digits)``."""
    # Adding zero drops the sign of -0. Few rounded values are distinct, and writing is slow.
    positions, distinct = pd.factorize(np.asarray(values, np.float64) + 0.0, use_na_sentinel=False)
    pattern = _common_format(distinct, digits)
    texts: list[str] = np.array([pattern % x for x in distinct.tolist()], object)[
        positions
    ].tolist()
    return texts


def format_rounded(values: FloatArray, digits: int) -> list[str]:
    """R's ``format(signif(values, digits))``."""
    return format_vector(round_significant(values, digits))


def format_number(value: float, digits: int = DEFAULT_DIGITS) -> str:
    """One number, rounded to `digits` significant digits, as R prints it.

    >>> format_number(59021.86, 4), format_number(0.00001234, 2)
    ('59020', '1.2e-05')
    """
    return format_each(np.array([value], np.float64), digits)[0]


def format_each(values: FloatArray, digits: int) -> list[str]:
    """Each value rounded and written by itself, without a common format."""
    return [_shortest(value, digits) for value in round_significant(values, digits).tolist()]


def _shortest(value: float, digits: int) -> str:
    if not isfinite(value):
        return "NaN" if value != value else "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0.0:.{digits - 1}e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
    scientific = f"{mantissa}e{exponent}"
    decimals = max(len(mantissa.partition(".")[2]) - int(exponent), 0)
    fixed = f"{float(scientific):.{decimals}f}"
    return fixed if len(fixed) <= len(scientific) else scientific


def format_weights(weights: FloatArray) -> list[str]:
    """Nodes' sizes, to two decimals at most."""
    if weights.max() < 2**53 and np.array_equal(weights, np.rint(weights)):
        return list(map(str, weights.astype(np.int64).tolist()))
    return [f"{round(weight, 2):.15g}" for weight in weights.tolist()]
