"""The methods of a model that can be fitted to ``Surv(time, status)``."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._core.nodes.store import FloatArray
from ..._core.survival.concordance import concordance
from ..responses.survival import Survival
from .model import Model, Rows
from .training import row_weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 12  # More rows than this are drawn as quarters, by risk,
ROWS_FOR_QUARTERS = 2000  # each averaged over its part of this many.
QUARTERS = "lowest quarter", "second quarter", "third quarter", "highest quarter"


class SurvivalMethods(Model):
    @abstractmethod
    def _survival_curves(self, rows: Rows | None, times: FloatArray) -> FloatArray:
        """Rows by rising times. Without `rows`, the training rows."""

    @abstractmethod
    def predict(self, newdata: Any = None) -> Any: ...

    def _survival(self, purpose: str) -> Survival:
        if not isinstance(self._response, Survival):
            raise ValueError(f"{purpose} needs a model of Surv(time, status)")
        return self._response

    def _times(self, purpose: str, times: Any) -> FloatArray:
        if times is None:
            return self._survival(purpose).knots
        self._survival(purpose)
        given = np.atleast_1d(times)
        if given.ndim != 1 or given.dtype.kind not in "iuf":
            raise TypeError(f"times must be a number or a sequence of numbers, not {times!r}")
        if not ((given >= 0) & np.isfinite(given)).all():
            raise ValueError(f"times must be finite and not negative, not {times!r}")
        return given

    def predict_survival(self, newdata: Any = None, times: Any = None) -> pd.DataFrame:
        """Each row's chance to be without the event until after each time.

        Parameters
        ----------
        newdata : table, optional
            By default the training rows, which a forest predicts out of bag.
        times : number or sequence of numbers, optional
            By default 0 and the times of the training events, or 1,000 spread over them.

        Returns
        -------
        pandas.DataFrame
            Rows by times.

        Examples
        --------
        >>> import rtree_py as rt
        >>> lives = {"weeks": [1, 2, 3, 4], "relapsed": [1, 0, 1, 1], "dose": [5, 5, 5, 5]}
        >>> fit = rt.tree("Surv(weeks, relapsed) ~ dose", lives)
        >>> fit.predict_survival({"dose": [5]}, times=[1, 3])
        time     1      3
        0     0.75  0.375
        """
        times, rows = self._times("predict_survival", times), self._rows(newdata)
        rising, column_of = np.unique(times.astype(np.float64), return_inverse=True)
        curves = self._survival_curves(None if newdata is None else rows, rising)
        if not np.array_equal(rising, times):
            curves = curves[:, column_of]
        return pd.DataFrame(curves, rows.index, pd.Index(times, name="time", copy=True), copy=False)

    def concordance(self, newdata: Any = None, *, weights: Any = None) -> float:
        """Of two rows, how often the one that has the event sooner has the higher risk.

        This is Harrell's C, as R's ``concordance`` gives it: 0.5 for a guess, and 1 at best.

        Parameters
        ----------
        newdata : table, optional
            With the time and the status; rows that lack either are left out. By default the
            training rows with their weights, which a forest scores out of bag.
        weights : column name, array or Series, optional
            The new rows' weights.

        Examples
        --------
        >>> import rtree_py as rt
        >>> lives = {"weeks": [1, 2, 3, 4], "relapsed": [1, 0, 1, 1], "dose": [0, 0, 5, 5]}
        >>> rt.tree("Surv(weeks, relapsed) ~ dose", lives, minsize=2, mincut=1).concordance()
        0.75
        """
        self._survival("concordance")
        if newdata is None:
            if weights is not None:
                raise ValueError("weights needs newdata")
            rows: Any = self._frame_for("concordance without newdata")
            weights = row_weights(rows)
        else:
            rows = self._schema.code(newdata, response=True, weights=weights)
            weights = rows.weights
        risks = self.predict(newdata).to_numpy()
        known = ~np.isnan(risks + rows.y)
        if not known.any():
            raise ValueError(f"no row has a value of {self._schema.response.name} and a risk")
        status, weights = rows.status[known], None if weights is None else weights[known]
        return concordance(rows.y[known], status.view(np.uint8), risks[known], weights)

    def plot_survival(
        self, newdata: Any = None, *, times: Any = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw survival curves: one for each of a few new rows, or of a tree's leaves.

        Many rows are sorted by risk into quarters, and each quarter's mean curve is drawn.

        Examples
        --------
        >>> import rtree_py as rt
        >>> lives = {"weeks": [1, 2, 3, 4], "relapsed": [1, 0, 1, 1], "dose": [0, 0, 5, 5]}
        >>> ax = rt.tree("Surv(weeks, relapsed) ~ dose", lives).plot_survival()
        """
        from ... import _plots

        times = np.unique(self._times("plot_survival", times).astype(np.float64))
        return _plots.plot_survival(self._curves_to_plot(newdata, times), ax=ax)

    def _curves_to_plot(self, newdata: Any, times: FloatArray) -> pd.DataFrame:
        """Times by curves."""
        rows = self._rows(newdata)
        if len(rows.index) <= MOST_CURVES:
            curves = self._survival_curves(rows, times)
            return pd.DataFrame(curves.T, times, pd.Index(list(rows.index), name="row"))
        count = min(len(rows.index), ROWS_FOR_QUARTERS)
        places = np.linspace(0, len(rows.index) - 1, count).astype(np.intp)
        chosen = np.argsort(self._fitted(rows), kind="stable")[places]
        curves = self._survival_curves(rows.take(chosen), times)
        means = [part.mean(axis=0) for part in np.array_split(curves, len(QUARTERS))]
        return pd.DataFrame(np.transpose(means), times, pd.Index(QUARTERS, name="risk"))
