"""How held-out predictions are scored, for each kind of response.

A forecast is a matrix with a line for each row. Its first column is the value, the class or the
risk, and the others are probabilities: of each class, or of surviving each of some times.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.nodes.store import FloatArray, largest_class
from ..._frame import Frame
from ..boost.result import BoostFit
from ..common.folds import Codes
from ..common.model import Model
from ..common.training import target_of, weight_unit
from ..responses.base import EPS
from ..responses.counts import Counts, unit_deviances
from ..tree.result import TreeFit

Mask = NDArray[np.bool_]


class Judge(ABC):
    def __init__(self, frame: Frame) -> None:
        self.frame, weights = frame, frame.weights
        self.weights = np.ones(len(frame.y)) if weights is None else weights / weight_unit(weights)

    @property
    @abstractmethod
    def loss_name(self) -> str: ...

    def strata(self) -> NDArray[Any] | None:
        """Kinds of row that every fold should have its share of."""
        return None

    def can_learn_from(self, training: Mask) -> bool:
        return True

    @abstractmethod
    def forecast(self, fit: Any, new: Any) -> FloatArray: ...

    @abstractmethod
    def constant(self, training: Mask) -> FloatArray:
        """The forecast of the other rows, by a model without predictors. One line may serve all."""

    @abstractmethod
    def losses(self, forecast: FloatArray) -> FloatArray: ...

    def measures(self, forecast: FloatArray, folds: Codes) -> dict[str, float]:
        """What is reported beside the loss."""
        return {}

    def present(self, forecast: FloatArray) -> "pd.Series[float] | pd.DataFrame":
        return pd.Series(forecast[:, 0], self.frame.index)


class NumberJudge(Judge):
    """The loss follows what the models were fitted for, so it is known once they all have been."""

    def __init__(self, frame: Frame, distribution: str | None) -> None:
        super().__init__(frame)
        self._are_counts = self._offset_multiplies = distribution == "poisson"
        self._quantiles: set[float | None] = set()  # None stands for the mean.

    @property
    def _quantile(self) -> float | None:
        return next(iter(self._quantiles)) if len(self._quantiles) == 1 else None

    @property
    def loss_name(self) -> str:
        if self._are_counts:
            return "mean Poisson deviance"
        if self._quantile is None:
            return "mean squared error"
        return "mean absolute error" if self._quantile == 0.5 else "mean pinball loss"

    def forecast(self, fit: Any, new: Any) -> FloatArray:
        quantile = None
        if isinstance(fit, BoostFit):
            loss = fit._boosted.loss
            self._are_counts |= fit.distribution == "poisson"
            self._offset_multiplies |= loss.link == "log"
            quantile = {"laplace": 0.5, "quantile": loss.parameter}.get(fit.distribution)
        elif isinstance(fit, Model) and isinstance(fit._response, Counts):
            self._are_counts = self._offset_multiplies = True
        self._quantiles.add(quantile)
        return np.asarray(fit.predict(new), np.float64).reshape(-1, 1)

    def constant(self, training: Mask) -> FloatArray:
        y, weights = self.frame.y[training], self.weights[training]
        offset = np.zeros(len(training)) if self.frame.offset is None else self.frame.offset
        if self._offset_multiplies:
            exposure = np.exp(offset - offset.max())
            rate = (y * weights).sum() / (exposure[training] * weights).sum()
            return np.asarray(rate * exposure[~training, None])
        target = target_of(self.frame)[training]
        centre = np.average(target, weights=weights)
        if self._quantile is not None:
            order = target.argsort()
            reached = weights[order].cumsum()
            centre = target[order[np.searchsorted(reached, self._quantile * reached[-1])]]
        return np.asarray(centre + offset[~training, None])

    def losses(self, forecast: FloatArray) -> FloatArray:
        y, fitted = self.frame.y, forecast[:, 0]
        if self._are_counts:
            Counts(self.frame.schema.response).scored(self.frame)  # It refuses what are no counts.
            # A model of plain numbers may predict 0 or less, whose deviance is infinite.
            return unit_deviances(y, np.where(fitted > 0, fitted, EPS * y.mean()))
        if self._quantile is None:
            return (y - fitted) ** 2
        pinball = (y - fitted) * (self._quantile - (y < fitted))
        return np.asarray(2 * pinball if self._quantile == 0.5 else pinball)


class ClassJudge(Judge):
    loss_name = "log loss"

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self._labels = frame.y.astype(np.intp)
        self._classes = frame.schema.response.class_index()
        totals = np.bincount(self._labels, self.weights)
        self._present = np.flatnonzero(totals)
        if len(self._present) == 1:
            raise ValueError(f"the response {frame.schema.response.name} has only one class")
        # One leaf that rules out the true class would otherwise make the loss infinite.
        self._least_probability = min(EPS, totals[self._present].min() / totals.sum() / 10)

    def strata(self) -> NDArray[Any]:
        return self._labels

    def can_learn_from(self, training: Mask) -> bool:
        return bool(np.ptp(self._labels[training]))

    def forecast(self, fit: Any, new: Any) -> FloatArray:
        given = fit.predict(new, type="prob")
        if not isinstance(given, pd.DataFrame) or not given.columns.isin(self._classes).all():
            raise TypeError(
                "predict(newdata, type='prob') must give a DataFrame whose columns are among the "
                f"classes {self._classes.tolist()}"
            )
        shares = np.zeros((len(given), len(self._classes)))  # A fold may lack a class.
        shares[:, self._classes.get_indexer(given.columns)] = given.to_numpy(np.float64)
        labels = largest_class(shares)
        if isinstance(fit, TreeFit):  # With costs, its label need not be the likeliest.
            labels = self._classes.get_indexer(pd.Index(fit.predict(new).tolist()))
        return np.column_stack([labels, shares])

    def constant(self, training: Mask) -> FloatArray:
        totals = np.bincount(self._labels[training], self.weights[training], len(self._classes))
        return np.append(totals.argmax(), totals / totals.sum())

    def losses(self, forecast: FloatArray) -> FloatArray:
        of_truth = forecast[np.arange(len(forecast)), 1 + self._labels]
        return np.asarray(0.0 - np.log(np.maximum(of_truth, self._least_probability)))

    def measures(self, forecast: FloatArray, folds: Codes) -> dict[str, float]:
        error_rate = np.average(forecast[:, 0] != self._labels, weights=self.weights)
        areas = [
            _area_under_curve(forecast[:, 1 + label], self._labels == label, self.weights, folds)
            for label in self._present
        ]
        return {"error_rate": float(error_rate), "auc": float(pd.Series(areas).mean())}

    def present(self, forecast: FloatArray) -> pd.DataFrame:
        return pd.DataFrame(forecast[:, 1:], self.frame.index, self._classes)


def _area_under_curve(
    scores: FloatArray, is_case: Mask, weights: FloatArray, folds: Codes
) -> float:
    """The share of pairs of a case and another row that the scores put in order; a tie is half.

    Only rows of one fold are paired. Across folds, even the constant model would not score 0.5.
    """
    order = np.lexsort((scores, folds))
    folds, scores = folds[order], scores[order]
    starts = np.flatnonzero(np.append(True, (np.diff(scores) != 0) | (np.diff(folds) != 0)))
    cases, others = (np.add.reduceat((weights * on)[order], starts) for on in (is_case, ~is_case))
    folds = folds[starts]
    in_fold = np.bincount(folds, others)
    below = others.cumsum() - others / 2 - (in_fold.cumsum() - in_fold)[folds]
    pairs = (cases * in_fold[folds]).sum()
    return float((cases * below).sum() / pairs) if pairs else np.nan
