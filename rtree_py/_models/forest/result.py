"""A fitted random forest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.forest.forest import Forest, LeafRows
from ..._core.forest.quantiles import weighted_quantiles
from ..._core.grow.settings import rising_order
from ..._core.nodes.store import FloatArray
from ..._core.nodes.tree_sum import TreeSum
from ..._core.predict.predict import find_nodes
from ..._core.runtime.thread_team import Team
from ..._frame import Frame, Schema
from ..._report import Report, format_number
from ..common.arguments import flag, number, whole_number
from ..common.dependence import Grid, average_leaves, mean_offset
from ..common.model import Ensemble, Rows, split_shares, sum_by_term
from ..common.running import run_batches
from ..common.training import target_of
from ..tree.options import TreeControl, TreeOptions
from ..tree.result import TreeFit
from .out_of_bag import OutOfBag, OutOfBagScores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

QUANTILE_CELLS = 1 << 20


class ForestOptions(NamedTuple):
    num_trees: int
    mtry: int
    min_node_size: int
    min_bucket: int
    max_depth: int | None
    replace: bool
    sample_fraction: float


class ForestFit(Ensemble):
    """A forest from :func:`random_forest`. It prints a report like ranger's.

    Attributes
    ----------
    num_trees, mtry, min_node_size : int
    oob_error : float
        The out-of-bag mean squared error, or misclassification rate.
    r_squared : float or None
        One less `oob_error` over the response's variance; None for classes.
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
        out_of_bag: OutOfBag | OutOfBagScores,
        leaf_rows: LeafRows | None,
    ) -> None:
        super().__init__(schema, call, training, num_threads)
        self._forest = forest
        self._options = options
        self._out_of_bag = out_of_bag
        self._leaf_rows = leaf_rows
        self.num_trees, self.mtry, self.min_node_size = options[:3]
        self.oob_error = out_of_bag.error
        self.r_squared = out_of_bag.r_squared

    def _report(self) -> Report:
        fields = [
            ("Call", self.call),
            ("Type", "Classification" if self._forest.n_classes else "Regression"),
            ("Number of trees", str(self.num_trees)),
            ("Sample size", str(self._out_of_bag.n_rows)),
            ("Number of independent variables", str(len(self._schema.terms))),
            ("Mtry", str(self.mtry)),
            ("Target node size", str(self.min_node_size)),
            ("Splitrule", "gini" if self._forest.n_classes else "variance"),
        ]
        if np.isnan(self.oob_error):
            fields.append(("OOB prediction error", "none: no row was ever out of bag"))
        elif self.r_squared is None:
            fields.append(("OOB prediction error", f"{100 * self.oob_error:.2f} %"))
        else:
            fields.append(("OOB prediction error (MSE)", format_number(self.oob_error, 7)))
            fields.append(("R squared (OOB)", format_number(self.r_squared, 7)))
        return Report("Random forest", fields)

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

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw :meth:`oob_curve`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.random_forest("Species ~ .", rt.datasets.load("iris")).plot()
        """
        from ... import _plots

        error = "error rate" if self._forest.n_classes else "mean squared error"
        curve = self.oob_curve().to_frame("out of bag")
        return _plots.plot_curves(curve, ylabel=f"out-of-bag {error}", ax=ax)

    def _fitted(self, rows: Rows, n_trees: int | None = None) -> FloatArray:
        forest = self._forest.select(0, n_trees or self.num_trees)
        sums = forest.sums(rows.columns, self._threads(len(rows.index) * len(forest.trees)))
        return rows.shifted(forest.means(sums, len(forest.trees)))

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
        return self._present(rows.shifted(fitted), rows.index, type)

    def _predict_per_tree(self, rows: Rows, n_trees: int) -> pd.DataFrame:
        forest = self._forest.select(0, n_trees)
        ends = find_nodes(forest.trees, rows.columns, self._threads(len(rows.index) * n_trees))
        fitted = forest.leaf_predictions()[ends + forest.trees.starts[:-1, None]]
        if not forest.n_classes:
            table = pd.DataFrame(rows.shifted(fitted).T, rows.index, copy=False)
        else:
            labels = map(self._schema.response.labels, fitted)
            table = pd.DataFrame(dict(enumerate(labels)), rows.index, copy=False)
        return table.rename_axis(columns="tree")

    def predict_quantiles(
        self, newdata: Any = None, quantiles: float | Sequence[float] = (0.1, 0.5, 0.9)
    ) -> pd.DataFrame:
        """Conditional quantiles of the response, from a forest grown with ``quantiles=True``.

        Parameters
        ----------
        newdata : table, optional
            Without it, the training rows, out of bag.
        quantiles : float or sequence of float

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
        if (leaf_rows := self._leaf_rows) is None:
            raise ValueError("predict_quantiles needs a forest grown with quantiles=True")
        given = np.atleast_1d(np.asarray(quantiles, dtype=object))
        wanted = [number("quantiles", each, 0, 1) for each in given]
        rising, column_of = np.unique(wanted, return_inverse=True)
        rows, trees = self._rows(newdata), self._forest.trees
        n_rows, size = len(rows.index), 8 * max(QUANTILE_CELLS // len(trees) // 8, 1)
        own = marks = None
        if newdata is None:
            marks = self._bags("predict_quantiles").marks
            own = np.empty(n_rows, np.int64)
            own[rising_order(target_of(self._frame_for("predict_quantiles")))] = np.arange(n_rows)

        def predict_part(values: FloatArray, firsts: Sequence[int]) -> list[FloatArray]:
            parts = []
            for first in firsts:
                part = slice(first, min(first + size, n_rows))
                count = part.stop - first
                ends = find_nodes(trees, Columns(values[:, part], count), 1)
                ranks = counted = None
                if own is not None and marks is not None:
                    bits = marks[:, first // 8 : (part.stop + 7) // 8]
                    ranks, counted = own[part], np.unpackbits(bits, 1, count, "little")
                parts.append(weighted_quantiles(trees, leaf_rows, ends, rising, ranks, counted))
            return parts

        values, firsts = rows.columns.snapshot(Team()), range(0, n_rows, size)
        batches = run_batches(predict_part, values, firsts, threads=self._threads(np.inf))
        found = np.vstack([np.empty((0, len(rising))), *(p for batch in batches for p in batch)])
        return pd.DataFrame(rows.shifted(found.T).T[:, column_of], rows.index, wanted)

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
        return TreeFit(*shared, self._forest.tree(index), TreeOptions(control, stops_rows=False))

    def _tree_sum(self) -> TreeSum:
        return TreeSum(self._forest.trees, *self._forest.leaf_table(), divisor=self.num_trees)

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
        sums = average_leaves(
            forest.trees, frame, weights, grid, table, fitted_rows=rows, threads=threads
        )
        means = forest.means(sums if forest.n_classes > 2 else sums[:, 0], self.num_trees)
        return means + mean_offset(frame, weights)
