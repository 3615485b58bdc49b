"""Fitted boosted trees."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.boost.boosted import Boosted
from ..._core.data.binning import BinnedTable
from ..._core.nodes.store import TIE, FloatArray
from ..._core.nodes.tree_sum import TreeSum
from ..._frame import Frame, Schema
from ..._report import Report, format_number
from ..common.arguments import whole_number
from ..common.dependence import Grid, average_leaves, average_linked, mean_offset
from ..common.model import Ensemble, Rows, split_shares
from ..common.saved_trees import needs_refit
from .options import BoostOptions
from .problem import new_sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class BoostRecord(NamedTuple):
    """What the fit measured on its rows."""

    n_rows: int
    train_error: FloatArray
    cv_error: FloatArray | None
    importance: FloatArray


class BoostFit(Ensemble):
    """Boosted trees from :func:`boost`.

    Attributes
    ----------
    distribution : str
    num_trees : int
    best_num_trees : int or None
        The number of trees with the least cross-validated error; None without `cv_folds`.
    """

    def __init__(
        self,
        schema: Schema,
        call: str,
        training: Frame | None,
        num_threads: int | None,
        boosted: Boosted,
        options: BoostOptions,
        record: BoostRecord,
        kept: BinnedTable | FloatArray | None = None,
    ) -> None:
        """`kept` is the fit's own copy of the training columns, which may be the user's memory."""
        super().__init__(schema, call, training and replace(training, columns=[]), num_threads)
        self._kept = kept
        self._boosted = boosted
        self._options = options
        self._record = record
        self.distribution = boosted.loss.distribution
        self.num_trees = options.num_trees
        self.best_num_trees = None if record.cv_error is None else int(record.cv_error.argmin()) + 1

    def _frame_for(self, purpose: str) -> Frame:
        frame, kept = super()._frame_for(purpose), self._kept
        return replace(
            frame, columns=kept.least_values() if isinstance(kept, BinnedTable) else kept
        )

    @property
    def _default_trees(self) -> int:
        return self.best_num_trees or self.num_trees

    @property
    def train_error(self) -> "pd.Series[float]":
        """The mean loss on the training rows, by number of trees."""
        return self._by_num_trees(self._record.train_error, "train_error")

    @property
    def cv_error(self) -> "pd.Series[float] | None":
        """The cross-validated mean loss, by number of trees; None without `cv_folds`."""
        errors = self._record.cv_error
        return None if errors is None else self._by_num_trees(errors, "cv_error")

    def _report(self) -> Report:
        record, loss = self._record, self._boosted.loss
        error, distribution = loss.error_name, self.distribution
        if loss.parameter_name:
            distribution += f", {loss.parameter_name} = {loss.parameter:g}"
        if loss.link == "logit":
            first, second = self.classes or (0, 1)
            distribution += f", for the log-odds of {second} against {first}"
        used = f"{np.count_nonzero(record.importance)} of {len(record.importance)}"
        fields = [
            ("Call", self.call),
            ("Distribution", distribution),
            *self._options.printed(),
            ("Sample size", str(record.n_rows)),
            ("Variables used", used),
            (f"Training {error}", format_number(record.train_error[-1], 7)),
        ]
        if record.cv_error is not None:
            fields.append(("Best number of trees (CV)", str(self.best_num_trees)))
            fields.append((f"CV {error}", format_number(record.cv_error.min(), 7)))
        return Report("Boosted trees", fields)

    def _scores(self, rows: Rows, n_trees: int) -> FloatArray:
        threads = self._threads(len(rows.index) * n_trees)
        return self._boosted.scores(rows.columns, rows.offset, n_trees, threads)

    def _fitted(self, rows: Rows, n_trees: int | None = None) -> FloatArray:
        return self._linked(self._scores(rows, self._default_trees if n_trees is None else n_trees))

    def _linked(self, scores: FloatArray) -> FloatArray:
        fitted = self._boosted.loss.inverse_link(scores)
        of_two_classes = fitted.ndim == 1 and self._schema.response.classes is not None
        return np.column_stack([1 - fitted, fitted]) if of_two_classes else fitted

    def predict(
        self, newdata: Any = None, type: str | None = None, *, num_trees: int | None = None
    ) -> Any:
        """Predict new rows, or the training rows.

        Parameters
        ----------
        newdata : table, optional
        type : {"response", "class", "prob", "link"}, optional
            By default values on the response's scale, or class labels. "link" gives the sum of
            the trees and any offset, before the logistic or exponential function. For two
            classes that is the log-odds of the second.
        num_trees : int, optional
            By default `best_num_trees`, or else all.

        Returns
        -------
        pandas.Series or pandas.DataFrame

        Examples
        --------
        >>> import rtree_py as rt
        >>> iris = rt.datasets.load("iris")
        >>> rt.boost("Species ~ .", iris).predict(iris.iloc[[0, 149]], num_trees=20).tolist()
        ['setosa', 'virginica']
        """
        zero_or_one = self._boosted.loss.link == "logit" and self.classes is None
        type = self._prediction_type(type, "link", *("class", "prob") * zero_or_one)
        count = self._default_trees if num_trees is None else num_trees
        count = whole_number("num_trees", count, 0, self.num_trees)
        rows = self._rows(newdata)
        if type == "link":
            scores = self._scores(rows, count)
            return self._present(scores[0] if len(scores) == 1 else scores.T, rows.index, type)
        fitted = self._fitted(rows, count)
        if zero_or_one and type == "prob":
            return pd.DataFrame({0: 1 - fitted, 1: fitted}, rows.index)
        if zero_or_one and type == "class":
            fitted = (fitted > 0.5 + TIE).astype(np.int64)
        return self._present(fitted, rows.index, type)

    def error_curve(self, newdata: Any, *, weights: Any = None) -> "pd.Series[float]":
        """The mean loss on new rows by number of trees, from one pass over the trees.

        Parameters
        ----------
        newdata : table
            With the response; rows that lack it are left out.
        weights : column name, array or Series, optional

        Examples
        --------
        >>> import rtree_py as rt
        >>> boston = rt.datasets.load("boston")
        >>> curve = rt.boost("medv ~ .", boston[::2]).error_curve(boston[1::2])
        >>> bool(curve[100] < curve[10])
        True
        """
        new = new_sample(self._schema, self._boosted.loss, newdata, weights, "newdata")
        total = self._boosted.staged_loss(new.columns, new.observed, self._threads(np.inf))
        return self._by_num_trees(total / new.observed.total_weight, "error")

    def plot(self, newdata: Any = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the error by number of trees: in training, in cross-validation and on `newdata`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.boost("accel ~ times", rt.datasets.load("mcycle"), cv_folds=5).plot()
        """
        from ... import _plots

        curves = {
            "training": self.train_error,
            "cross-validation": self.cv_error,
            "new data": None if newdata is None else self.error_curve(newdata),
        }
        table = pd.DataFrame({name: curve for name, curve in curves.items() if curve is not None})
        error = self._boosted.loss.error_name
        return _plots.plot_curves(table, ylabel=error, best=self.best_num_trees, ax=ax)

    def _tree_sum(self) -> TreeSum:
        boosted, trees = self._boosted, self._boosted.stages(self._default_trees)
        outputs, link = boosted.outputs(trees), boosted.loss.link
        return TreeSum(trees, trees.nodes["cut"], outputs=outputs, start=boosted.start, link=link)

    def _ending_weights(self) -> FloatArray:
        if self._boosted.weights is None:
            raise needs_refit("explaining a prediction", "the nodes' weights")
        return self._boosted.weights

    def _importance(self, kind: str) -> FloatArray:
        if kind == "impurity":
            return self._record.importance
        trees = self._boosted.stages(self._default_trees)
        return split_shares(trees.nodes["term"], trees.n_terms)

    def _average(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        trees, start = self._boosted.stages(self._default_trees), self._boosted.start[:, None]
        threads = self._threads(len(frame.y) * len(trees))

        def link(sums: FloatArray, part: slice) -> FloatArray:
            return self._linked(
                sums + (start if frame.offset is None else start + frame.offset[part])
            )

        if self._boosted.loss.link != "identity":
            outputs = self._boosted.outputs(trees)
            return average_linked(trees, outputs, link, frame, weights, grid, threads)
        sums = average_leaves(trees, frame, weights, grid, trees.nodes["cut"], threads=threads)
        return sums[:, 0] + float(self._boosted.start[0]) + mean_offset(frame, weights)
