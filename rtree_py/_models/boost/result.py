"""Fitted boosted trees."""

from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..._core.boost.boosted import Boosted
from ..._core.boost.losses.observed import Observed
from ..._core.data.binning import BinnedTable
from ..._core.nodes.store import TIE, FloatArray
from ..._core.nodes.tree_sum import TreeSum
from ..._frame import Frame, Outcome, Schema, Term
from ..._report import Report, format_number
from ..common.arguments import number, whole_number
from ..common.dependence import Grid, average_leaves, average_linked, mean_offset
from ..common.ensemble import Ensemble
from ..common.model import Rows, split_shares
from ..common.saved_trees import needs_refit
from ..common.survival import SurvivalMethods
from ..common.training import terms_of
from ..responses.base import Response
from ..responses.counts import count_residuals
from ..tree.options import TreeControl, TreeOptions
from ..tree.result import TreeFit
from .baseline import Baseline
from .intervals import Residuals, Spread
from .options import BoostOptions
from .problem import Sample, new_sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class HeldOutRecord(NamedTuple):
    errors: FloatArray  # The mean loss after each stage.
    n_folds: int | None  # 0 for a validation table. Format 1 did not keep it.
    set_itself: bool

    @property
    def best(self) -> int:
        return int(self.errors.argmin()) + 1


class BoostRecord(NamedTuple):
    """What the fit measured on its rows."""

    n_rows: int
    train_error: FloatArray | None  # None until it is asked for, if the folds' fits were averaged.
    held_out: HeldOutRecord | None
    importance: FloatArray
    class_weights: FloatArray | None


class BoostFit(Ensemble, SurvivalMethods):
    """Boosted trees from :func:`boost`.

    Attributes
    ----------
    distribution : str
    num_trees : int
    best_num_trees : int or None
        The number of trees with the least held-out error; None if no rows were held out.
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
        spread: Residuals | Spread | None = None,
        response: Response | None = None,
        baseline: Baseline | None = None,
    ) -> None:
        """`kept` is the fit's own copy of the training columns, which may be the user's memory."""
        super().__init__(
            schema, call, training and replace(training, columns=[]), num_threads, response
        )
        self._saved_baseline = baseline
        self._kept = kept
        self._spread = spread
        self._boosted = boosted
        self._options = options
        self._record = record
        self.distribution = boosted.loss.distribution
        self.num_trees = options.num_trees
        self.best_num_trees = None if record.held_out is None else record.held_out.best

    def _frame_for(self, purpose: str) -> Frame:
        frame, kept = super()._frame_for(purpose), self._kept
        return replace(
            frame, columns=kept.least_values() if isinstance(kept, BinnedTable) else kept
        )

    @property
    def _default_trees(self) -> int:
        return self.best_num_trees or self.num_trees

    @property
    def options(self) -> dict[str, Any]:
        """The options of :func:`boost` that the trees were grown with, whether given or chosen."""
        return asdict(self._options)

    @cached_property
    def _train_error(self) -> FloatArray:
        if self._record.train_error is not None:
            return self._record.train_error
        return self._mean_loss(self._training_sample("train_error"))

    def _training_sample(self, purpose: str) -> Sample:
        frame = self._frame_for(purpose)
        weights = None if frame.weights is None else frame.weights / frame.weights.max()
        return Sample(frame.columns, Observed(frame.y, weights, frame.offset, frame.status))

    @cached_property
    def _baseline(self) -> Baseline:
        if self._saved_baseline is not None:
            return self._saved_baseline
        scores = self._scores(self._rows(None), self._default_trees)
        return Baseline.of(self._training_sample("predict_survival").observed, scores)

    def _residuals(self, frame: Frame, type: str) -> FloatArray:
        if frame.status is not None:
            expected = self._training_fits() * self._baseline.at(frame.y)
            return count_residuals(frame.status.astype(np.float64), expected, type)
        if self.distribution == "poisson":
            return count_residuals(frame.y, self._training_fits(), type)
        if type != "usual" and self.classes is None and self.distribution != "gaussian":
            raise ValueError(f"distribution={self.distribution!r} has only type='usual'")
        return super()._residuals(frame, type)

    def _survival_curves(self, rows: Rows | None, times: FloatArray) -> FloatArray:
        return self._baseline.curves(self._fitted(rows or self._rows(None)), times)

    def _mean_loss(self, rows: Sample) -> FloatArray:
        rows = rows.weighted(self._record.class_weights)
        total = self._boosted.staged_loss(rows.columns, rows.observed, self._threads(np.inf))
        return total / rows.observed.total_weight

    @property
    def train_error(self) -> "pd.Series[float]":
        """The mean loss on the training rows, by number of trees."""
        return self._by_num_trees(self._train_error, "train_error")

    @property
    def cv_error(self) -> "pd.Series[float] | None":
        """The mean loss on the folds' held-out rows, by number of trees; None without folds."""
        held = self._record.held_out
        return self._by_num_trees(held.errors, "cv_error") if held and held.n_folds != 0 else None

    @property
    def validation_error(self) -> "pd.Series[float] | None":
        """The mean loss on the `validation` rows, by number of trees; None without any."""
        held = self._record.held_out
        if held is None or held.n_folds != 0:
            return None
        return self._by_num_trees(held.errors, "validation_error")

    def _report(self) -> Report:
        record, loss = self._record, self._boosted.loss
        error, distribution, held = loss.error_name, self.distribution, record.held_out
        if loss.parameter_name:
            distribution += f", {loss.parameter_name} = {loss.parameter:g}"
        if loss.link == "logit":
            first, second = self.classes or (0, 1)
            distribution += f", for the log-odds of {second} against {first}"
        used = f"{np.count_nonzero(record.importance)} of {len(record.importance)}"
        n_used = held.best if held else self.num_trees  # As in predict().
        fields = [
            ("Call", self.call),
            ("Distribution", distribution),
            *self._options.printed(),
            ("Sample size", str(record.n_rows)),
            ("Variables used", used),
            (f"Training {error}", format_number(self._train_error[n_used - 1], 7)),
        ]
        if held:
            source = "validation" if held.n_folds == 0 else "CV"
            fields.append((f"Best number of trees ({source})", str(held.best)))
            label = f"{source[0].upper()}{source[1:]} {error}"
            fields.append((label, format_number(held.errors.min(), 7)))
            fields += self._remarks(held)
        return Report("Boosted trees", fields)

    def _remarks(self, held: HeldOutRecord) -> list[tuple[str, str]]:
        remarks, n_fits = [], held.n_folds if held.set_itself and held.n_folds else 1
        # The folds take turns in the last step, and one of them may creep on by itself.
        is_falling = held.errors[self.num_trees * 9 // 10] > 1.002 * held.errors.min()
        if held.set_itself:
            mean_of = f"; the model is the mean of {n_fits} folds' fits" if n_fits > 1 else ""
            remarks.append(("Options left out", f"Chosen by held-out loss{mean_of}"))
        if held.set_itself and not self._record.importance.any():
            remarks.append(("Note", "No term helped on held-out rows, so the model is a constant"))
        elif held.best == self.num_trees or (is_falling and held.best > self.num_trees - n_fits):
            advice = "give num_trees, or a shrinkage" if held.set_itself else "raise num_trees"
            remarks.append(("Note", f"The best step is the last, so grow more: {advice}"))
        return remarks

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
        >>> rt.boost("Species ~ .", iris).predict(iris.iloc[[0, 149]]).tolist()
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
        >>> curve = rt.boost("medv ~ .", boston[::2], num_trees=100).error_curve(boston[1::2])
        >>> bool(curve[100] < curve[10])
        True
        """
        new = new_sample(self._schema, self._boosted.loss, newdata, weights, "newdata")
        return self._by_num_trees(self._mean_loss(new), "error")

    def predict_interval(self, newdata: Any = None, *, level: float = 0.9) -> pd.DataFrame:
        """An interval for each row's response, which is wider where the response is noisier.

        It rests on the residuals of held-out rows, so a fit with `num_trees` needs `cv_folds` or
        `validation`. The first call fits a small model of those residuals' sizes.

        Parameters
        ----------
        newdata : table, optional
        level : float
            The share of new responses that should fall inside.

        Returns
        -------
        pandas.DataFrame
            Columns `lower` and `upper`, on the index of the rows.

        Examples
        --------
        >>> import rtree_py as rt
        >>> boosted = rt.boost("accel ~ times", rt.datasets.load("mcycle"))
        >>> band = boosted.predict_interval({"times": [5, 30]})
        >>> (band.upper - band.lower).is_monotonic_increasing
        True
        """
        level, loss = number("level", level, 0, 1, above=True, below=True), self._boosted.loss
        if loss.needs_status:
            raise ValueError("predict_interval needs a response of numbers; use predict_survival")
        if loss.link not in ("identity", "log"):
            raise ValueError("predict_interval needs a response of numbers; use type='prob'")
        if (spread := self._fitted_spread()) is None:
            raise ValueError(
                "predict_interval needs held-out residuals; refit without num_trees, or with "
                "cv_folds or validation"
            )
        rows = self._rows(newdata)
        scores = self._scores(rows, self._default_trees)
        bounds = spread.bounds(loss, scores, rows.columns, level, self._threads(len(rows.index)))
        return pd.DataFrame(bounds, rows.index, ["lower", "upper"])

    def _fitted_spread(self) -> Spread | None:
        spread = self._spread
        if isinstance(spread, Residuals):
            self._spread = spread = spread.spread(terms_of(self._schema), self._num_threads)
        return spread

    def get_tree(self, index: int, *, target: Any = None) -> TreeFit:
        """One step's tree, counted from 0, to print or plot.

        It predicts what the step adds on the link's scale, after shrinkage. Its `n` is the weight
        of the rows that it was grown on, and its deviance is the sum of squares of their steps.

        Parameters
        ----------
        index : int
        target : class, optional
            A multinomial step has a tree for each class; by default the first.

        Examples
        --------
        >>> import rtree_py as rt
        >>> boosted = rt.boost("accel ~ times", rt.datasets.load("mcycle"), num_trees=10)
        >>> boosted.get_tree(0).predict({"times": [10, 40]}).round(1).tolist()
        [-2.2, 3.7]
        """
        index = whole_number("index", index, -self.num_trees, self.num_trees - 1) % self.num_trees
        if self._boosted.weights is None:
            raise needs_refit("get_tree", "the nodes' weights")
        n_outputs, classes = self._boosted.loss.n_outputs, self.classes or []
        if target is not None and (n_outputs == 1 or target not in classes):
            raise ValueError(f"target must be a class of a multinomial model, not {target!r}")
        output = 0 if target is None else classes.index(target)
        of_class = f", target={classes[output]!r}" if n_outputs > 1 else ""
        schema = replace(self._schema, response=Outcome(Term("step")), offsets=())
        shared = schema, f"{self.call}.get_tree({index}{of_class})", None, self._num_threads
        control = TreeControl(self._options.min_bucket, 2 * self._options.min_bucket, 0.0)
        tree = self._boosted.tree(index * n_outputs + output)
        return TreeFit(*shared, tree, TreeOptions(control, stops_rows=False))

    def plot(self, newdata: Any = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the error by number of trees: in training, on held-out rows and on `newdata`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.boost("accel ~ times", rt.datasets.load("mcycle")).plot()
        """
        from ... import _plots

        curves = {
            "training": self.train_error,
            "cross-validation": self.cv_error,
            "validation": self.validation_error,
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
