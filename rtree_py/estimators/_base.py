"""From scikit-learn's X and y to a formula and a table, and from a model back to arrays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date, timedelta
from enum import Enum
from typing import Any, Self, TypeVar, dataclass_transform

import narwhals
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .._core.data.columns import Columns
from .._core.nodes.store import FloatArray, IntArray, largest_class
from .._core.survival.concordance import concordance
from .._frame import Table, open_table
from .._models.common.keywords import names_its_keywords
from .._models.common.model import Model, Rows

Kind = TypeVar("Kind")
NOT_NUMBERS = str, bytes, Enum, date, timedelta, type(pd.NA)


class Estimator(BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass fits its model, and a mixin codes the response and reads the predictions."""

    _importance_kind = "impurity"
    model_: Any

    @abstractmethod
    def _fit_model(self, formula: str, table: Table, weights: FloatArray | None) -> Model: ...

    @abstractmethod
    def _response(self, y: NDArray[Any]) -> Any: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, or pandas, polars or pyarrow table
            Text and categorical columns are factors. Any column may have missing values.
        y : array
            For a regressor, it may be scikit-survival's array of (event, time) records.
        sample_weight : array, optional
            The model's `weights`, matched with the rows by position.
        """
        if self.__sklearn_is_fitted__():
            del self.model_  # If this fit fails, the old model has the wrong columns.
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        X = self._checked(X, reset=True)
        table = _as_table(X)
        self._all_numbers = isinstance(X, np.ndarray) and X.dtype == np.float64
        n_rows, left_side = len(table.index), self._add_response(table, y)
        self.model_ = self._fit_model(f"{left_side} ~ .", table, _weights(sample_weight, n_rows))
        return self

    def _add_response(self, table: Table, y: Any) -> str:
        """Give the formula's left side."""
        return _add_column(table, "y", self._response(_checked_response(y, len(table.index))))

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A table as it is, an array of floats, or an array whose columns have to be read."""
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
            X = X.astype(np.float64, copy=False)
            if not reset and self._all_numbers and X.shape[1] == self.n_features_in_:
                return X  # scikit-learn's checks take longer than predicting a few rows.
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if not isinstance(X, np.ndarray) and narwhals.dependencies.is_into_dataframe(X):
            if X.shape[1] == 0:
                raise ValueError("X has no columns.")
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, np.ma.MaskedArray):
            X = np.where(np.ma.getmaskarray(X), np.array(np.nan, object), X.data)
        elif isinstance(X, list | tuple):
            X = np.array(X, dtype=object)  # Or numbers beside text would become text.
        dtype = None if isinstance(X, np.ndarray) and _is_mixed(X) else np.float64
        return validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=False)

    def _rows(self, X: Any) -> Rows:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        model: Model = self.model_
        X = self._checked(X, reset=False)
        if self._all_numbers and isinstance(X, np.ndarray) and X.dtype == np.float64:
            columns = Columns(np.require(X, requirements="A").T, len(X))
            return Rows(columns, pd.RangeIndex(len(X)), None)
        table = _as_table(X)
        table.arrays = dict(zip(model.terms, table.arrays.values(), strict=True))
        return model._rows(table)

    def _fitted(self, X: Any) -> FloatArray:
        rows = self._rows(X)
        fitted: FloatArray = self.model_._fitted(rows)
        return fitted

    @property
    def feature_importances_(self) -> FloatArray:
        """Each column's share of the model's default importance, with none below 0."""
        check_is_fitted(self)
        importances = self._importances()
        return importances / (importances.sum() or 1.0)

    def _importances(self) -> FloatArray:
        importances: FloatArray = self.model_._importance(self._importance_kind)
        return importances

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


@dataclass_transform(kw_only_default=True)
def parameters(estimator: type[Kind]) -> type[Kind]:
    """Write the constructor from the class's fields. scikit-learn prints and compares it itself."""
    dataclass(repr=False, eq=False, kw_only=True)(estimator)
    estimator.__init__ = names_its_keywords(estimator.__init__)  # type: ignore[method-assign]
    return estimator


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def _response(self, y: NDArray[Any]) -> Any:
        return y.astype(np.float64, copy=False)

    def predict(self, X: Any) -> FloatArray:
        """The fitted value of each row; for times to an event, its risk."""
        return self._fitted(X)

    def _add_response(self, table: Table, y: Any) -> str:
        if not _is_survival(y):
            return super()._add_response(table, y)
        events, times = _events_and_times(y, len(table.index))
        return f"Surv({_add_column(table, 'time', times)}, {_add_column(table, 'event', events)})"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared; for times to an event, the concordance."""
        if not _is_survival(y):
            return float(super().score(X, y, sample_weight))
        risks = self.predict(X)
        (events, times), weights = _events_and_times(y, len(risks)), _weights(sample_weight, len(y))
        weights = None if weights is None else np.ascontiguousarray(weights)
        return concordance(times, events.view(np.uint8), risks, weights)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def _response(self, y: NDArray[Any]) -> Any:
        codes, classes = pd.factorize(y, sort=True)
        if y.dtype.kind not in "biuU":
            # The distinct labels tell the kind of target; thrice, or it warns that none repeats.
            check_classification_targets(np.tile(classes, 3))
        self.classes_: NDArray[Any] = classes.astype(y.dtype, copy=False)
        return pd.Categorical.from_codes(codes, pd.Index(classes.tolist()), validate=False)

    def _class_weights(self, class_weight: Any) -> Any:
        """A fold may lack a class that the dict names."""
        if isinstance(class_weight, dict) and set(class_weight) >= set(self.classes_.tolist()):
            return {label: class_weight[label] for label in self.classes_.tolist()}
        return class_weight

    def predict_proba(self, X: Any) -> FloatArray:
        """Rows by classes of probabilities, in the order of `classes_`."""
        return self._fitted(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        positions = self._class_positions(X)
        return self.classes_.take(positions)

    def _class_positions(self, X: Any) -> IntArray:
        return largest_class(self._fitted(X))


def _add_column(table: Table, name: str, values: Any) -> str:
    """Give the name that it got, which no column of X has."""
    while name in table.arrays:
        name += "_"
    table.arrays[name] = values
    return name


def _is_survival(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def _events_and_times(y: NDArray[Any], n_rows: int) -> tuple[NDArray[np.bool_], FloatArray]:
    fields = y.dtype.names or ()
    if len(fields) != 2 or y.dtype[0] != np.bool_:
        raise ValueError("A structured y must have two fields: a boolean event, and then the time.")
    times = _checked_response(y[fields[1]], n_rows).astype(np.float64)
    return np.ascontiguousarray(y[fields[0]]), times


def _is_mixed(X: NDArray[Any]) -> bool:
    """Whether the array holds more than numbers, so that each column has a type of its own."""
    if X.dtype == object:
        return any(issubclass(found, NOT_NUMBERS) for found in set(map(type, X.flat)))
    return X.dtype.kind in "USTMm"


def _as_table(X: Any) -> Table:
    """A view of the columns. Those of an array get scikit-learn's names: x0, x1 and so on."""
    if not isinstance(X, np.ndarray):
        return open_table(X, "X")
    names = map("x{}".format, range(X.shape[1]))
    return Table(dict(zip(names, X.T, strict=True)), pd.RangeIndex(len(X)), False, "X")


def _checked_response(y: Any, n_rows: int) -> NDArray[Any]:
    values: NDArray[Any] = np.asarray(y) if type(y) is pd.Series else y
    if not (type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind != "c"):
        values = column_or_1d(y, warn=True)
    if len(values) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows}, {len(values)}.")
    if pd.isna(values).any() or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise ValueError("Input y contains NaN or infinity; leave those rows out.")
    return values


def _weights(sample_weight: Any, n_rows: int) -> FloatArray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, and X has {n_rows} rows.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row.")
    return np.broadcast_to(weights, n_rows)
