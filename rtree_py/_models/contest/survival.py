"""Scoring survival curves by the integrated Brier score (Graf et al., 1999)."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.nodes.store import FloatArray
from ..._core.survival.concordance import concordance
from ..._core.survival.curves import kaplan_meier
from ..._frame import Frame
from ..common.folds import Codes
from .judges import Judge, Mask

N_TIMES = 30
HORIZON = 0.9  # Past this quantile of the times, a few rows would stand for all the censored ones.


class SurvivalJudge(Judge):
    loss_name = "integrated Brier score"

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        assert frame.status is not None
        self._status = frame.status
        self._times = np.quantile(frame.y, HORIZON) * (np.arange(N_TIMES) + 0.5) / N_TIMES

    def strata(self) -> NDArray[Any]:
        return self._status

    def can_learn_from(self, training: Mask) -> bool:
        return bool(self._status[training].any())

    def forecast(self, fit: Any, new: Any) -> FloatArray:
        return np.column_stack([fit.predict(new), fit.predict_survival(new, times=self._times)])

    def constant(self, training: Mask) -> FloatArray:
        lives = self.frame.y[training], self._status[training], self.weights[training]
        return np.append(1.0, _curve(*lives, self._times))

    def losses(self, forecast: FloatArray) -> FloatArray:
        """A row whose state is known counts by one over its chance to be still uncensored."""
        y, status, curves = self.frame.y, self._status, forecast[:, 1:]
        ends = np.where(status, np.nextafter(y, -np.inf), y)  # At a tie, events come first.
        is_alive = y[:, None] > self._times
        at_times, at_ends = (_curve(ends, ~status, self.weights, at) for at in (self._times, ends))
        chances = np.where(is_alive, at_times, at_ends[:, None])
        chances[~is_alive & ~status[:, None]] = np.inf
        return np.asarray(((is_alive - curves) ** 2 / chances).mean(axis=1))

    def measures(self, forecast: FloatArray, folds: Codes) -> dict[str, float]:
        """Each fold's model has its own scale of risk, so only rows of one fold are paired."""
        columns = self.frame.y, self._status.view(np.uint8), forecast[:, 0], self.weights
        by_fold = [
            concordance(*(each[folds == fold] for each in columns))
            for fold in range(folds.max() + 1)
        ]
        return {"concordance": float(pd.Series(by_fold).mean())}


def _curve(times: FloatArray, status: Mask, weights: FloatArray, at: FloatArray) -> FloatArray:
    order, (rising, places) = times.argsort(kind="stable"), np.unique(at, return_inverse=True)
    return kaplan_meier(times[order], status[order].view(np.uint8), weights[order], rising)[places]
