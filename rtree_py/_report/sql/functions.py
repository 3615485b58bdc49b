"""The functions of numbers, in SQL that every dialect shares. Operands are doubles.

Outside a function's domain some databases raise an error and others give NULL, also where the
answer is infinite, so each template gives those answers itself.
"""


def _logarithm(x: str, base: int | None = None) -> str:
    value = f"LN({x})"
    if base:  # Dividing logarithms misses whole powers by a rounding error.
        value = f"{value} / LN({{one}} * {base})"
        whole = f"ROUND({value})"
        value = f"CASE WHEN {x} = POWER({base}, {whole}) THEN {whole} ELSE {value} END"
    return f"CASE WHEN {x} > 0 THEN {value} WHEN {x} = 0 THEN -1 * {{infinity}} END"


# ATAN2 tells 0 from -0.
_BY_ZERO = "WHEN {1} = 0 AND {0} <> 0 THEN SIGN({0} * ATAN2({1}, -1)) * {infinity} END"
_WRAPS = "CASE WHEN {fmod} * SIGN({1}) < 0 THEN 1 ELSE 0 END"

#: NaN passes through these.
ARITHMETIC = {
    **{name: f"{name.upper()}({{0}})" for name in ("exp", "floor", "ceil")},
    **{
        name: f"CASE WHEN ABS({{0}}) <= 1.7976931348623157e308 THEN {name.upper()}({{0}}) END"
        for name in ("sin", "cos", "tan")
    },
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "square": "({0} * {0})",
    "negative": "(-1 * {0})",
    "positive": "{0}",
    "absolute": "ABS({0})",
    "fabs": "ABS({0})",
    "trunc": "CASE WHEN {0} < 0 THEN CEIL({0}) ELSE FLOOR({0}) END",
    "rint": "CASE WHEN {0} - FLOOR({0}) < 0.5 THEN FLOOR({0})"
    " WHEN {0} - FLOOR({0}) > 0.5 THEN CEIL({0}) ELSE 2 * ROUND({0} / 2) END",
    "remainder": "CASE WHEN {1} <> 0 THEN {fmod} + {1} * " + _WRAPS + " END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "exp2": "POWER(2, {0})",
    "expm1": "CASE WHEN EXP({0}) = 1 THEN {0}"
    " WHEN ABS({0}) < 1 THEN (EXP({0}) - 1) * {0} / LN(EXP({0})) ELSE EXP({0}) - 1 END",
    "log": _logarithm("{0}"),
    "log2": _logarithm("{0}", 2),
    "log10": _logarithm("{0}", 10),
    "log1p": "CASE WHEN 1 + {0} = 1 THEN {0}"
    " WHEN ABS({0}) < 1 THEN LN(1 + {0}) * {0} / (1 + {0} - 1)"
    f" ELSE {_logarithm('(1 + {0})')} END",
    "arcsin": "CASE WHEN ABS({0}) <= 1 THEN ASIN({0}) END",
    "arccos": "CASE WHEN ABS({0}) <= 1 THEN ACOS({0}) END",
    "arctan": "ATAN({0})",
    **dict.fromkeys(("radians", "deg2rad"), "({0} * (PI() / 180))"),
    **dict.fromkeys(("degrees", "rad2deg"), "({0} * (180 / PI()))"),
}
#: Those that are built from others, and so differ from NumPy's in the last bits.
APPROXIMATE = ("expm1", "log1p", "log2", "log10")
#: These compare their operands, which must therefore be free of NaN.
COMPARING = {
    "divide": "CASE WHEN {1} <> 0 THEN {0} / {1} " + _BY_ZERO,
    "floor_divide": "CASE WHEN {1} <> 0 THEN ROUND(({0} - {fmod}) / {1}) - "
    + f"{_WRAPS} {_BY_ZERO}",
    "power": "CASE WHEN {0} = 1 OR {1} = 0 THEN {one}"
    " WHEN {0} = 0 AND {1} < 0 THEN POWER(SIGN(ATAN2({0}, -1)), CASE WHEN {1} = FLOOR({1})"
    " THEN {1} ELSE 0 END) * {infinity}"
    " WHEN {0} >= 0 OR {1} = FLOOR({1}) OR {0} < -1.7976931348623157e308 THEN POWER({0}, {1}) END",
    "sign": "({one} * SIGN({0}))",
    "minimum": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "maximum": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "fmin": "CASE WHEN {0} > {1} THEN {1} ELSE COALESCE({0}, {1}) END",
    "fmax": "CASE WHEN {0} < {1} THEN {1} ELSE COALESCE({0}, {1}) END",
}
_BELOW, _ABOVE = "FLOOR(ABS({0}) * {1})", "CEIL(ABS({0}) * {1})"
_LEAD = f"(ABS({{0}}) - {_BELOW} / {{1}}) - ({_ABOVE} / {{1}} - ABS({{0}}))"
#: R's rounding of {0} to a multiple of 1 / {1}: the nearer neighbour, or the even one.
NEAREST = (
    f"CASE WHEN {_BELOW} < 1e15 THEN SIGN({{0}}) * CASE SIGN({_LEAD}) WHEN -1 THEN {_BELOW}"
    f" WHEN 1 THEN {_ABOVE} ELSE CASE WHEN {_BELOW} = 2 * FLOOR({_BELOW} / 2) THEN {_BELOW}"
    f" ELSE {_ABOVE} END END / {{1}} ELSE {{0}} END"
)
#: Those that also apply to times and durations, and those that turn two durations into a number.
OF_TIMES = ("add", "subtract", "negative", "absolute", "minimum", "maximum", "fmin", "fmax")
RATIOS = ("divide", "floor_divide")
COMPARISONS = {
    **{"equal": "=", "not_equal": "<>", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">="},
}
LOGIC = {"logical_and": "({0} AND {1})", "logical_or": "({0} OR {1})", "logical_not": "(NOT {0})"}

DAY = "864e8"
_DAYS = f"FLOOR({{time}} / {DAY})"
#: {time} is in microseconds since 1970.
DATE_PARTS = {
    "year": "{year}",
    "month": "{month}",
    "day": "{day}",
    "quarter": "CEIL({month} / 3)",
    "hour": f"(FLOOR({{time}} / 36e8) - 24 * {_DAYS})",
    "minute": "(FLOOR({time} / 6e7) - 60 * FLOOR({time} / 36e8))",
    "second": "(FLOOR({time} / 1e6) - 60 * FLOOR({time} / 6e7))",
    "weekday": f"({_DAYS} + 3 - 7 * FLOOR(({_DAYS} + 3) / 7))",  # 1970 began on a Thursday.
    "dayofyear": f"({_DAYS} + 719163 - FLOOR(365.25 * ({{year}} - 1))"
    " + FLOOR(({year} - 1) / 100) - FLOOR(({year} - 1) / 400))",
}
