"""Check that a user's function gives each row the value that it would give that row alone."""

import math

import numpy as np

from ..columns.vectors import LEVELLED, NUMERIC, Vector
from .expression import Constant, Expression, OwnCall, TableRows, evaluate, nodes

_EVENLY_SPREAD = 8


def check_row_by_row(expression: Expression, rows: TableRows, term: str) -> None:
    """Try single rows against the whole: some evenly spread, the extremes, and a missing one."""
    if len(rows) < 2:
        return
    for call in nodes(expression):
        if not isinstance(call, OwnCall):
            continue
        whole = evaluate(call, rows, term)
        inputs = [
            evaluate(node, rows, term) for node in call.inputs if not isinstance(node, Constant)
        ]
        for row in _telling_rows([whole, *inputs], len(rows)):
            try:
                alone = evaluate(call, rows.narrowed([row]), term)
            except (TypeError, ValueError) as error:
                raise _refusal(call, term) from error
            if not _same(alone, whole, row):
                raise _refusal(call, term)


def _telling_rows(vectors: list[Vector], n_rows: int) -> list[int]:
    chosen = set(np.linspace(0, n_rows - 1, _EVENLY_SPREAD).astype(int).tolist())
    for vector in vectors:
        missing = vector.missing()
        chosen.add(int(missing.argmax()))
        if len(present := np.flatnonzero(~missing)):
            values = vector.values[present]
            chosen.update((int(present[values.argmin()]), int(present[values.argmax()])))
    return sorted(chosen)


def _same(alone: Vector, whole: Vector, row: int) -> bool:
    first, second = alone.values[0], whole.values[row]
    if np.isnan(first) or np.isnan(second):
        return bool(np.isnan(first) and np.isnan(second))
    if alone.kind in LEVELLED and whole.kind in LEVELLED:
        return bool(alone.levels[int(first)] == whole.levels[int(second)])
    if alone.kind in NUMERIC and whole.kind in NUMERIC:
        return math.isclose(first, second, rel_tol=1e-12)  # Vector code may round differently.
    return alone.kind == whole.kind and bool(first == second)


def _refusal(call: OwnCall, term: str) -> ValueError:
    return ValueError(
        f"Cannot compute {term}: {call.name}() gives a row another value alone than among the "
        "other rows, so predictions would depend on what else is predicted. Use scale(), cut(), "
        "or statistics such as mean(x), which keep their fitted values; or add the result to the "
        "table as a column."
    )
