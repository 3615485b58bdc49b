"""The best linear summary of the effects, in terms that the user chooses after the fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._frame import Frame, open_table
from ..._frame.messages import suggestion, warn_caller
from ..common.training import product
from .regression import Coefficients, regress
from .study import Study


def project(
    study: Study, frame: Frame, formula: Any, data: Any, target: str, scope: Mapping[str, Any]
) -> tuple[Coefficients, list[str]]:
    """Regress the scores on formulaic's model matrix; give the names of its columns too."""
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError

    if not isinstance(formula, str | Formula):
        raise TypeError(f"formula must be text such as '~ age + C(region)', not {formula!r}")
    table = _training_table(frame, data)
    try:
        parsed = Formula(formula) if isinstance(formula, str) else formula
        if not isinstance(parsed, SimpleFormula):
            raise ValueError(f"the formula must have only a right side, as in '~ age': {formula!r}")
        _require_columns({*map(str, parsed.required_variables)}, table, frame, scope)
        matrix = parsed.get_model_matrix(table, context=scope, na_action="drop")
    except FormulaicError as error:
        reason = str(error).partition("\n")[0]  # The rest has a terminal's colour codes.
        raise ValueError(f"Cannot make the model matrix of {formula!r}. {reason}") from error
    x, rows = np.asarray(matrix, np.float64), matrix.index.to_numpy()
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
    return pd.DataFrame({name: _plain(pd.Series(each)) for name, each in columns.items()})


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A type that formulaic reads as we do, without the levels that no row has."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    return column.astype(object) if pd.api.types.is_string_dtype(column.dtype) else column


def _require_columns(
    names: set[str], table: pd.DataFrame, frame: Frame, scope: Mapping[str, Any]
) -> None:
    for name in sorted(names - set(table.columns)):
        if name in frame.source.forgotten or (frame.source.pickled and name not in scope):
            raise ValueError(
                f"the model keeps no copy of {name!r}, since its table was large or it was "
                "pickled; pass the table as data="
            )
        if name.partition(".")[0] not in scope:
            raise ValueError(f"data has no column {name!r}.{suggestion(name, table.columns)}")
