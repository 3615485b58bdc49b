"""From scikit-learn's X and y to a formula and a table, and from a model back to arrays."""

from abc import ABC, abstractmethod
from datetime import date, timedelta
from enum import Enum
from typing import Any, Self

import narwhals
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .._core.data.columns import Columns
from .._core.nodes.store import FloatArray, IntArray, largest_class
from .._frame import Table, open_table
from .._models.common.model import Model, Rows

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
        y = _checked_response(y, len(table.index))
        name = "y"
        while name in table.arrays:
            name += "_"
        self._all_numbers = isinstance(X, np.ndarray) and X.dtype == np.float64
        table.arrays[name] = self._response(y)
        self.model_ = self._fit_model(f"{name} ~ .", table, _weights(sample_weight, len(y)))
        return self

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
        tags.input_tags.allow_nan = True
        return tags


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def _response(self, y: NDArray[Any]) -> Any:
        return y.astype(np.float64, copy=False)

    def predict(self, X: Any) -> FloatArray:
        """The fitted value of each row."""
        return self._fitted(X)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def _response(self, y: NDArray[Any]) -> Any:
        codes, classes = pd.factorize(y, sort=True)
        if y.dtype.kind not in "biuU":
            # The distinct labels tell the kind of target; thrice, or it warns that none repeats.
            check_classification_targets(np.tile(classes, 3))
        self.classes_: NDArray[Any] = classes.astype(y.dtype, copy=False)
        return pd.Categorical.from_codes(codes, pd.Index(classes.tolist()), validate=False)

    def predict_proba(self, X: Any) -> FloatArray:
        """Rows by classes of probabilities, in the order of `classes_`."""
        return self._fitted(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        positions = self._class_positions(X)
        return self.classes_.take(positions)

    def _class_positions(self, X: Any) -> IntArray:
        return largest_class(self._fitted(X))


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
