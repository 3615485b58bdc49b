"""The outcome of a contest."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._core.nodes.store import FloatArray
from ..._report.labels import printable
from ..common.folds import Codes, standard_error
from ..common.read_only import ReadOnly
from .judges import Judge

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLOSE = 2  # Standard errors.


class Comparison(ReadOnly):
    """The held-out scores from :func:`compare`. It prints as a table, with the best model first.

    Attributes
    ----------
    best : str
        The name of the model with the least loss, which may be "constant".
    loss_name : str
    predictions : pandas.DataFrame
        Each row's prediction by the model that did not see it, with a column for each model. For
        classes, ``predictions[name]`` has a column of probabilities for each class.
    folds : pandas.Series
        Each row's fold, counted from 1.
    fold_losses : pandas.DataFrame
        The mean loss, folds by models.
    """

    def __init__(
        self,
        judge: Judge,
        forecasts: Mapping[Any, FloatArray],
        folds: Codes,
        seconds: Mapping[Any, float],
    ) -> None:
        names = pd.Index(list(forecasts), name="model", tupleize_cols=False)
        losses = np.column_stack([judge.losses(each) for each in forecasts.values()])
        parts = losses * (judge.weights / judge.weights.sum())[:, None]
        loss = parts.sum(axis=0)
        # Of equal losses, the constant's goes first.
        order = np.lexsort((np.arange(len(loss)) < len(loss) - 1, loss))
        gaps = parts - parts[:, order[:1]]
        table = pd.DataFrame([judge.measures(each, folds) for each in forecasts.values()], names)
        scores = {
            "loss": loss,
            "se": _standard_error(parts, judge, folds),
            "gap": gaps.sum(axis=0),
            "gap_se": _standard_error(gaps, judge, folds),
            **{name: table[name].to_numpy() for name in table},
            "seconds": [seconds[name] for name in forecasts],
        }
        self._table = pd.DataFrame(scores, names).iloc[order]
        self._formula = judge.frame.schema.formula
        self.best, self.loss_name = names[order[0]], judge.loss_name
        predictions = [judge.present(each) for each in forecasts.values()]
        self.predictions = pd.concat(predictions, axis=1, keys=names)
        self.folds = pd.Series(folds + 1, judge.frame.index, name="fold")
        by_fold, weights = _totals(losses * judge.weights[:, None], judge, folds)
        numbers = pd.RangeIndex(1, len(weights) + 1, name="fold")
        self.fold_losses = pd.DataFrame(by_fold / weights[:, None], numbers, names)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, from the best to the worst.

        `loss` is the mean over the held-out rows, and `se` its standard error. `gap` is the loss
        less the best model's, and `gap_se` the standard error of that difference.
        Classes add `error_rate` and `auc`, and survival `concordance`. `seconds` is the time to
        fit and predict one fold.

        Examples
        --------
        >>> import rtree_py as rt
        >>> contest = rt.compare({"tree": rt.tree}, "Species ~ .", rt.datasets.load("iris"), seed=1)
        >>> contest.to_frame()["auc"].round(1).to_dict()
        {'tree': 1.0, 'constant': 0.5}
        """
        return self._table.copy()

    def _heading(self) -> str:
        sizes = f"{len(self.fold_losses)} folds of {len(self.folds)} rows"
        return f"{self._formula}: held-out {self.loss_name}, in {sizes}"

    def _shown(self) -> pd.DataFrame:
        """The losses share their decimals, which give the least one four digits."""
        size = int(np.floor(np.log10(min(filter(None, self._table["loss"]), default=1))))
        style = f"{{:.{max(3 - size, 0)}f}}" if -5 < size < 10 else "{:.3e}"
        shown = self._table.map("{:.3f}".format)
        for name in "loss", "se", "gap", "gap_se":
            shown[name] = self._table[name].map(style.format)
        return shown.set_axis([printable(str(name)) for name in shown.index])

    def _verdict(self) -> str:
        others = self._table.iloc[1:]
        close = ", ".join(map(str, others.index[others["gap"] <= CLOSE * others["gap_se"]]))
        verdict = f"Least loss: {self.best}."
        return f"{verdict} Within two standard errors of it: {close}." if close else verdict

    def __repr__(self) -> str:
        parts = printable(self._heading()), self._shown().to_string(), printable(self._verdict())
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        heading, verdict = escape(self._heading()), escape(self._verdict())
        return f"<pre>{heading}</pre>{self._shown().to_html(border=0)}<pre>{verdict}</pre>"

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's loss in each fold, and its mean with one standard error.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.compare({"tree": rt.tree}, "medv ~ .", rt.datasets.load("boston")).plot()
        """
        from ... import _plots

        table, baseline = self._table, self.fold_losses.columns[-1]
        by_fold = self.fold_losses.reindex(columns=table.index)
        return _plots.plot_contest(
            by_fold, table["loss"], table["se"], baseline=baseline, loss=self.loss_name, ax=ax
        )


def _totals(parts: FloatArray, judge: Judge, units: Codes) -> tuple[FloatArray, FloatArray]:
    """Each unit's total of each column, and its weight."""
    totals = np.column_stack([np.bincount(units, each) for each in (*parts.T, judge.weights)])
    return totals[:, :-1].astype(np.float64), totals[:, -1].astype(np.float64)


def _standard_error(parts: FloatArray, judge: Judge, folds: Codes) -> FloatArray:
    """A few folds can agree by luck, while the rows cannot show what a whole fold has in common."""
    units = np.arange(len(folds)) if judge.frame.groups is None else judge.frame.groups
    return np.maximum(*(standard_error(*_totals(parts, judge, each)) for each in (units, folds)))
