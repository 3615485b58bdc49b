"""The best linear summary of the effects, in terms that the user chooses after the fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._frame import Frame, LinearFormula, open_table
from ..._frame.messages import warn_caller
from ..common.training import product
from .regression import Coefficients, regress
from .study import Study


def project(
    study: Study, frame: Frame, formula: Any, data: Any, target: str, scope: Mapping[str, Any]
) -> tuple[Coefficients, list[str]]:
    """Regress the scores on formulaic's model matrix; give the names of its columns too."""
    parsed, table = LinearFormula(formula), _training_table(frame, data)
    _require_kept(parsed.names - set(table.columns), frame, scope)
    matrix = parsed.model_matrix(open_table(table, "data"), scope)
    x, rows = matrix.to_numpy(), matrix.index.to_numpy()
    if not x.size or not np.isfinite(x).all():
        raise ValueError(f"the model matrix of {formula!r} is empty, or has infinite values")
    if n_dropped := len(table) - len(rows):
        warn_caller(
            f"{n_dropped} of {len(table)} rows lack a term of {formula!r}, and are left out."
        )
    weights = product(study.weights, study.variance if target == "overlap" else None)
    weights, groups = (None if each is None else each[rows] for each in (weights, study.groups))
    found = regress(x, study.scores[rows], weights, groups)
    return found._replace(df=min(found.df, study.most_df)), list(matrix.columns)


def _training_table(frame: Frame, data: Any) -> pd.DataFrame:
    """The rows used, from `data`, or else from what the model has kept of its table."""
    source, columns = frame.source, {}
    table = source.table if data is None else open_table(data, "data")
    if not table.index.equals(source.table.index):
        raise ValueError("data must have the rows of the table that the forest was grown on")
    for term, codes in zip(frame.schema.terms, frame.columns, strict=True):
        if term.computed is None and term.name not in table.arrays:
            columns[term.name] = term.decode(codes)
    for name in table.arrays:
        array = table.array(name)
        columns[name] = array if source.rows is None else array[source.rows]
    return pd.DataFrame(columns, pd.RangeIndex(len(frame.y)))


def _require_kept(names: set[str], frame: Frame, scope: Mapping[str, Any]) -> None:
    for name in sorted(names):
        if name in frame.source.forgotten or (frame.source.pickled and name not in scope):
            raise ValueError(
                f"the model keeps no copy of {name!r}, since its table was large or it was "
                "pickled; pass the table as data="
            )
