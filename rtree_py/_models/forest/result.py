"""A fitted random forest."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.forest.forest import Forest
from ..._core.forest.quantiles import weighted_quantiles
from ..._core.grow.settings import rising_order
from ..._core.nodes.store import FloatArray, IntArray
from ..._core.nodes.tree_sum import TreeSum
from ..._core.predict.predict import find_nodes
from ..._core.runtime.thread_team import Team
from ..._core.survival.curves import neighbours_survival
from ..._frame import Frame, Schema
from ..._report import Report, format_number
from ..common.arguments import flag, number, one_of, whole_number
from ..common.dependence import Grid, average_leaves
from ..common.ensemble import Ensemble
from ..common.model import Rows, split_shares, sum_by_term
from ..common.saved_trees import needs_refit
from ..common.survival import SurvivalMethods
from ..common.training import target_of
from ..responses.base import Response
from ..responses.numbers import Numbers
from ..tree.options import TreeControl, TreeOptions
from ..tree.result import TreeFit
from .calibration import CALIBRATION_ROWS, GRID, Calibration
from .confidence import HonestTrees, interval
from .leaf_rows import LeafRows, Summarise
from .options import ForestOptions
from .out_of_bag import OutOfBag, OutOfBagScores, ScoredRows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ForestFit(Ensemble, SurvivalMethods):
    """A forest from :func:`random_forest`. It prints a report like ranger's.

    Attributes
    ----------
    num_trees, mtry, min_node_size : int
    oob_error : float
        The out-of-bag mean squared error, misclassification rate or mean Poisson deviance; or
        one less the concordance.
    r_squared : float or None
        One less `oob_error` over the response's variance; None unless it holds plain numbers.
    """

    _importance_kinds = ("permutation", "impurity", "splits")

    def __init__(
        self,
        schema: Schema,
        call: str,
        training: Frame | None,
        num_threads: int | None,
        forest: Forest,
        options: ForestOptions,
        response: Response,
        out_of_bag: OutOfBag | OutOfBagScores,
        leaf_rows: LeafRows | None = None,
        calibration: Calibration | None = None,
    ) -> None:
        super().__init__(schema, call, training, num_threads, response)
        self._forest = forest
        self._options = options
        self._out_of_bag = out_of_bag
        self._saved_leaf_rows, self._saved_calibration = leaf_rows, calibration
        self.num_trees, self.mtry, self.min_node_size = options[:3]
        self.oob_error = out_of_bag.error
        self.r_squared = out_of_bag.r_squared

    def _report(self) -> Report:
        fields = [
            ("Call", self.call),
            ("Type", self._response.title),
            ("Number of trees", str(self.num_trees)),
            ("Sample size", str(self._out_of_bag.n_rows)),
            ("Number of independent variables", str(len(self._schema.terms))),
            ("Mtry", str(self.mtry) + " (tuned)" * self._options.tuned_mtry),
            (
                "Target node size",
                str(self.min_node_size) + " (tuned)" * self._options.tuned_node_size,
            ),
            ("Splitrule", self._response.split_rule),
        ]
        n_rows, n_unscored = self._out_of_bag.n_rows, self._out_of_bag.n_unscored
        if np.isnan(self.oob_error):
            fields.append(("OOB prediction error", "none: no row was ever out of bag"))
        else:
            fields.append(self._response.describe_error(self.oob_error))
            if self.r_squared is not None:
                fields.append(("R squared (OOB)", format_number(self.r_squared, 7)))
            if n_unscored:
                left_out = f"{n_unscored} of {n_rows}, which were in every bag; grow more trees"
                fields.append(("Rows left out of the OOB scores", left_out))
        return Report("Honest random forest" if self._options.honest else "Random forest", fields)

    def _bags(self, purpose: str) -> OutOfBag:
        self._frame_for(purpose)
        assert isinstance(self._out_of_bag, OutOfBag)
        return self._out_of_bag

    @property
    def oob_predictions(self) -> "pd.Series[Any]":
        """Each training row's out-of-bag value or class; NaN if it was in every bag."""
        self._bags("oob_predictions")
        predictions: pd.Series[Any] = self.predict()
        return predictions

    @property
    def confusion_matrix(self) -> pd.DataFrame | None:
        """Out-of-bag counts, true classes by predicted ones; None for regression."""
        if self._out_of_bag.confusion is None:
            return None
        true, predicted = map(self._schema.response.class_index, ("true", "predicted"))
        return pd.DataFrame(self._out_of_bag.confusion.copy(), true, predicted)

    def oob_curve(self) -> "pd.Series[float]":
        """The out-of-bag error by number of trees.

        Examples
        --------
        >>> import rtree_py as rt
        >>> curve = rt.random_forest("medv ~ .", rt.datasets.load("boston"), seed=1).oob_curve()
        >>> bool(curve[500] < curve[5])
        True
        """
        return self._by_num_trees(self._out_of_bag.curve, "oob_error")

    def error_curve(self, newdata: Any, *, weights: Any = None) -> "pd.Series[float]":
        """The error on new rows by number of trees, measured as `oob_error` is.

        Examples
        --------
        >>> import rtree_py as rt
        >>> boston = rt.datasets.load("boston")
        >>> curve = rt.random_forest("medv ~ .", boston[::2], seed=1).error_curve(boston[1::2])
        >>> bool(curve[500] < curve[1])
        True
        """
        rows = self._schema.code(newdata, response=True, weights=weights)
        scored, columns = self._response.scored(rows), Columns(rows.columns, len(rows.index))
        if np.isnan(scored.y).all():
            raise ValueError(f"newdata has no row with a value of {self._schema.response.name}")
        judge = ScoredRows(self._response, scored, rows.weights)
        threads = self._threads(len(rows.index))
        return self._by_num_trees(judge.curve(self._forest, columns, None, threads), "error")

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw :meth:`oob_curve`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.random_forest("Species ~ .", rt.datasets.load("iris")).plot()
        """
        from ... import _plots

        curve = self.oob_curve().to_frame("out of bag")
        return _plots.plot_curves(curve, ylabel=f"out-of-bag {self._response.error_name}", ax=ax)

    def _fitted(self, rows: Rows, n_trees: int | None = None) -> FloatArray:
        forest = self._forest.select(0, n_trees or self.num_trees)
        sums = forest.sums(rows.columns, self._threads(len(rows.index) * len(forest.trees)))
        return self._response.with_offset(forest.means(sums, len(forest.trees)), rows.offset)

    def predict(
        self,
        newdata: Any = None,
        type: str | None = None,
        *,
        num_trees: int | None = None,
        per_tree: bool = False,
    ) -> Any:
        """Predict new rows; without any, the training rows, out of bag.

        Parameters
        ----------
        newdata : table, optional
        type : {"response", "class", "prob"}, optional
            By default values, or class labels. "prob" gives the averaged leaf shares, of which
            the label is the largest.
        num_trees : int, optional
            Use only the first so many trees.
        per_tree : bool
            Give a column of values or labels for each tree. Needs `newdata`.

        Returns
        -------
        pandas.Series or pandas.DataFrame

        Examples
        --------
        >>> import rtree_py as rt
        >>> iris = rt.datasets.load("iris")
        >>> rt.random_forest("Species ~ .", iris, seed=1).predict(iris.head(1), type="prob")
           setosa  versicolor  virginica
        0     1.0         0.0        0.0
        """
        type = self._prediction_type(type)
        count = self.num_trees if num_trees is None else num_trees
        count = whole_number("num_trees", count, 1, self.num_trees)
        if flag("per_tree", per_tree) and (newdata is None or type == "prob"):
            raise ValueError("per_tree=True needs newdata, and gives values or labels, not 'prob'")
        rows = self._rows(newdata)
        if per_tree:
            return self._predict_per_tree(rows, count)
        if newdata is not None:
            return self._present(self._fitted(rows, count), rows.index, type)
        bags = self._bags("predict")
        fitted = bags.fitted.copy() if count == self.num_trees else bags.fitted_by(count)
        return self._present(self._response.with_offset(fitted, rows.offset), rows.index, type)

    def _training_fits(self) -> FloatArray:
        offset = self._frame_for("residuals").offset
        return self._response.with_offset(self._bags("residuals").fitted, offset)

    def _summary_importance(self) -> "pd.Series[float]":
        return self.importance("impurity" if np.isnan(self.oob_error) else None)

    def _predict_per_tree(self, rows: Rows, n_trees: int) -> pd.DataFrame:
        forest = self._forest.select(0, n_trees)
        ends = find_nodes(forest.trees, rows.columns, self._threads(len(rows.index) * n_trees))
        fitted = forest.leaf_predictions()[ends + forest.trees.starts[:-1, None]]
        if not forest.n_classes:
            table = pd.DataFrame(self._response.with_offset(fitted, rows.offset).T, rows.index)
        else:
            labels = map(self._schema.response.labels, fitted)
            table = pd.DataFrame(dict(enumerate(labels)), rows.index, copy=False)
        return table.rename_axis(columns="tree")

    def predict_quantiles(
        self,
        newdata: Any = None,
        quantiles: float | Sequence[float] = (0.1, 0.5, 0.9),
        *,
        calibrate: bool = True,
    ) -> pd.DataFrame:
        """Conditional quantiles of the response, from a forest grown with ``quantiles=True``.

        Parameters
        ----------
        newdata : table, optional
            Without it, the training rows, out of bag.
        quantiles : float or sequence of float
        calibrate : bool
            Adjust each quantile so that it covers its share of the out-of-bag rows. Without this
            they are Meinshausen's, which can be much too narrow or too wide.

        Returns
        -------
        pandas.DataFrame
            A column for each quantile.

        Examples
        --------
        >>> import rtree_py as rt
        >>> boston = rt.datasets.load("boston")
        >>> forest = rt.random_forest("medv ~ .", boston, quantiles=True, seed=1)
        >>> band = forest.predict_quantiles(boston, [0.1, 0.9])
        >>> bool((band[0.1] <= band[0.9]).all())
        True
        """
        if not self._options.quantiles:
            raise ValueError("predict_quantiles needs a forest grown with quantiles=True")
        given = np.atleast_1d(np.asarray(quantiles, dtype=object))
        wanted = [number("quantiles", each, 0, 1) for each in given]
        return self._quantiles(newdata, wanted, flag("calibrate", calibrate))

    def predict_interval(
        self, newdata: Any = None, *, level: float = 0.9, kind: str = "prediction"
    ) -> pd.DataFrame:
        """An interval that holds a new response with probability `level`.

        Its ends are calibrated quantiles, so it is wider where the response is noisier. A forest
        that is loaded from a file must have been grown with ``quantiles=True``.

        With ``kind="confidence"``, an honest forest gives an interval for the mean response, or for
        the probability of the second of two classes. It does not allow for the forest's smoothing.

        Returns
        -------
        pandas.DataFrame
            Columns `lower` and `upper`. Without `newdata`, for the training rows, out of bag.

        Examples
        --------
        >>> import rtree_py as rt
        >>> forest = rt.random_forest("accel ~ times", rt.datasets.load("mcycle"), seed=1)
        >>> forest.predict_interval({"times": [5]}).columns.tolist()
        ['lower', 'upper']
        """
        if one_of("kind", kind, "prediction", "confidence") == "confidence":
            return self._confidence_interval(newdata, level)
        tail = (1 - number("level", level, 0, 1, above=True, below=True)) / 2
        if not isinstance(self._response, Numbers):
            raise ValueError(f"predict_interval needs plain numbers, not {self._response.kind}")
        if self._training is None and not self._options.quantiles:
            raise ValueError("predict_interval of a loaded forest needs quantiles=True at the fit")
        if self._calibration is None:
            raise needs_refit("predict_interval", "the calibration of its quantiles")
        ends = self._quantiles(newdata, [tail, 1 - tail], True, as_ends=True)
        return ends.set_axis(["lower", "upper"], axis=1)

    def _confidence_interval(self, newdata: Any, level: float) -> pd.DataFrame:
        if not self._options.honest or self._forest.n_classes > 2:
            raise ValueError("kind='confidence' needs honest=True, and no more than two classes")
        rows = self._rows(newdata)
        masks = self._bags("this").masks if newdata is None else None
        values, threads = rows.columns.snapshot(Team()), self._threads(np.inf)
        found = HonestTrees(self._forest.trees).estimate(values, threads, masks, with_errors=True)
        ends = interval(found[0], found[1], level)
        if not isinstance(self._response, Numbers):
            ends = ends.clip(0, 1 if self._forest.n_classes else np.inf)
        ends = self._response.with_offset(ends, rows.offset)
        return pd.DataFrame(ends.T, rows.index, ["lower", "upper"])

    @cached_property
    def _leaf_rows(self) -> LeafRows:
        if self._saved_leaf_rows is not None:
            return self._saved_leaf_rows
        return LeafRows.of(self._forest.trees, self._frame_for("this"), self._threads(np.inf))

    @cached_property
    def _calibration(self) -> Calibration | None:
        if (frame := self._training) is None:
            return self._saved_calibration
        y, responses = target_of(frame), self._leaf_rows.responses
        step = len(y) / min(len(y), CALIBRATION_ROWS)
        rows = rising_order(y)[np.arange(step / 2, len(y), step).astype(np.intp)].astype(np.int64)
        found = self._summarise(None, lambda each: weighted_quantiles(each, responses, GRID), rows)
        return Calibration.of(
            found, y[rows], None if frame.weights is None else frame.weights[rows]
        )

    def _summarise(
        self, rows: Rows | None, summarise: Summarise, chosen: IntArray | None = None
    ) -> FloatArray:
        """Summarise each row's neighbours; without `rows`, the `chosen` ones' out of bag."""
        trees, threads = self._forest.trees, self._threads(np.inf)
        if rows is not None:
            values = rows.columns.snapshot(Team())
            return self._leaf_rows.on_new_rows(trees, values, summarise, threads)
        frame, masks = self._frame_for("this"), self._bags("this").masks
        chosen = np.arange(len(frame.y), dtype=np.int64) if chosen is None else chosen
        return self._leaf_rows.out_of_bag(trees, frame, masks, chosen, summarise, threads)

    def _quantiles(
        self, newdata: Any, wanted: list[float], calibrate: bool, *, as_ends: bool = False
    ) -> pd.DataFrame:
        rows, responses = self._rows(newdata), self._leaf_rows.responses
        rising, column_of = np.unique(wanted, return_inverse=True)
        shifts = np.zeros(len(rising))
        if calibrate and self._calibration is not None:
            rising, shifts = self._calibration.at(rising, as_ends)
        found = self._summarise(
            None if newdata is None else rows,
            lambda each: weighted_quantiles(each, responses, rising),
        )
        found = np.clip(found + shifts, responses[0], responses[-1])
        return pd.DataFrame(rows.shifted(found.T).T[:, column_of], rows.index, wanted)

    def _survival_curves(self, rows: Rows | None, times: FloatArray) -> FloatArray:
        lives, status = self._leaf_rows.responses, self._leaf_rows.status
        assert status is not None
        return self._summarise(rows, lambda each: neighbours_survival(each, lives, status, times))

    def get_tree(self, index: int) -> TreeFit:
        """One of the trees, counted from 0, to print, plot or prune. Its `n` counts draws.

        Examples
        --------
        >>> import rtree_py as rt
        >>> forest = rt.random_forest("Species ~ .", rt.datasets.load("iris"), max_depth=1)
        >>> forest.get_tree(0).n_leaves
        2
        """
        index = whole_number("index", index, -self.num_trees, self.num_trees - 1) % self.num_trees
        options = self._options
        min_size = max(options.min_node_size + 1, 2 * options.min_bucket)
        control = TreeControl(options.min_bucket, min_size, 0.0)
        shared = self._schema, f"{self.call}.get_tree({index})", None, self._num_threads
        tree = self._response.forest_tree(self._forest, index)
        return TreeFit(
            *shared,
            tree,
            TreeOptions(control, stops_rows=False),
            response=self._response.for_one_tree(),
        )

    def _tree_sum(self) -> TreeSum:
        forest = self._forest
        # Where a leaf holds its own value, a large forest need not be copied.
        values, rows = (
            forest.leaf_table() if forest.n_classes > 2 else (forest.trees.nodes["cut"], None)
        )
        return TreeSum(forest.trees, values, rows, divisor=self.num_trees, link=self._response.link)

    def _ending_weights(self) -> NDArray[np.uint32]:
        return self._forest.draws

    def _importance(self, kind: str) -> FloatArray:
        terms, n_terms = self._forest.trees.nodes["term"], self._forest.trees.n_terms
        if kind == "splits":
            return split_shares(terms, n_terms)
        if kind == "impurity":
            return sum_by_term(terms, self._forest.removed_impurity(), n_terms) / self.num_trees
        if np.isnan(self._out_of_bag.permutation).any():
            raise ValueError("no row was ever out of bag; use importance('impurity')")
        return self._out_of_bag.permutation

    def _average(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        forest, threads = self._forest, self._threads(len(frame.y) * self.num_trees)
        table, rows = forest.leaf_table()

        def average(weights: FloatArray | None) -> FloatArray:
            sums = average_leaves(
                forest.trees, frame, weights, grid, table, fitted_rows=rows, threads=threads
            )
            return forest.means(sums, self.num_trees)

        return self._response.averaged(average, frame, weights)
