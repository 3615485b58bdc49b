"""A fitted tree."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ... import _report
from ..._core.explain.partial_dependence import divide_undecided
from ..._core.nodes.store import FloatArray, IntArray, Tree
from ..._core.nodes.tree_sum import TreeSum
from ..._core.predict.predict import find_nodes
from ..._core.runtime.thread_team import Team
from ..._frame import Frame, Schema
from ..common.arguments import (
    checked_digits,
    checked_label,
    flag,
    number,
    one_of,
    optional_whole_number,
)
from ..common.dependence import Grid, average_leaves
from ..common.model import Rows, split_shares, sum_by_term
from ..common.survival import SurvivalMethods
from ..responses.base import Response, RoutedRows
from ..responses.survival import SurvivalTree
from .competitors import competing_splits, find_node
from .losses import checked_scoring, pruning_sequence, route_new_rows
from .options import TreeControl, TreeOptions
from .plan import TreePlan
from .rows import RowFacts, row_facts

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class TreeFit(SurvivalMethods):
    """A tree from :func:`tree`, or a pruned one. It prints as R's node table."""

    def __init__(
        self,
        schema: Schema,
        call: str,
        training: Frame | None,
        num_threads: int | None,
        nodes: Tree,
        options: TreeOptions,
        *,
        response: Response | None = None,
        snipped: bool = False,
        facts: RowFacts | None = None,
    ) -> None:
        super().__init__(schema, call, training, num_threads, response)
        self._tree = nodes
        self._options = options
        self._snipped = snipped
        self._known_facts = facts

    def _with_subtree(self, nodes: Tree) -> "TreeFit":
        facts = self._known_facts and self._known_facts._replace(residual_quantiles=None)
        shared = self._schema, self.call, self._training, self._num_threads
        return TreeFit(
            *shared, nodes, self._options, response=self._response, snipped=True, facts=facts
        )

    def __str__(self) -> str:
        return self.to_string()

    def __repr__(self) -> str:
        return _report.node_table_preview(self._tree, self._schema)

    def _repr_html_(self) -> str:
        return _report.outline_html(self._tree, self._schema)

    def to_string(
        self, *, digits: int = 4, pretty: int | None = 0, all_levels: bool = False
    ) -> str:
        """The node table.

        Parameters
        ----------
        digits : int
            Significant digits of the deviances and fitted values.
        pretty : int or None
            0 shows levels' names, a larger number abbreviates them to that length, and None
            shows letters, as in R.
        all_levels : bool
            List every level of a factor that has more than 32. By default a long list of those
            ends in a count of the rest.

        Examples
        --------
        >>> import rtree_py as rt
        >>> fit = rt.tree("accel ~ times", rt.datasets.load("mcycle"), max_depth=0)
        >>> fit.to_string(digits=6).splitlines()[-1]
        '1) root 133 308223 -25.5459 *'
        """
        digits, pretty = checked_digits(digits), optional_whole_number("pretty", pretty, 0)
        return _report.node_table(
            self._tree,
            self._schema,
            digits=digits,
            pretty=pretty,
            all_levels=flag("all_levels", all_levels),
        )

    @property
    def control(self) -> TreeControl:
        """The limits that the tree was grown with."""
        return self._options.control

    @property
    def proven(self) -> bool:
        """Whether :func:`optimal_tree` ruled out every other tree. False once it is pruned."""
        search = self._options.search
        return search is not None and search.proven and not self._snipped

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return (len(self._tree.nodes) + 1) // 2

    @property
    def frame(self) -> pd.DataFrame:
        """A row per node, by node number: var, n, dev, yval, cutleft and cutright."""
        return self._frame.copy()

    @cached_property
    def _frame(self) -> pd.DataFrame:
        return _report.node_frame(self._tree, self._schema)

    @property
    def yprob(self) -> pd.DataFrame | None:
        """Each node's class shares; None for regression."""
        return _report.share_frame(self._tree, self._schema) if self._tree.has_classes else None

    @property
    def where(self) -> "pd.Series[int]":
        """The number of the node where each training row ends."""
        index = self._frame_for("where").index.view()
        return pd.Series(self._tree.numbers[self._training_ends], index, name="where")

    @cached_property
    def _training_ends(self) -> NDArray[np.int32]:
        return self._ends(self._rows(None))

    @property
    def _stops(self) -> bool:
        """Whether a row stops where a split cannot place it. In a forest's tree it goes on."""
        return self._options.stops_rows

    def _route(self, newdata: Any, nwts: Any) -> RoutedRows:
        threads = self._threads(np.inf)
        return route_new_rows(
            self._tree, self._schema, self._response, newdata, nwts, threads, self._stops
        )

    def _ends(self, rows: Rows) -> NDArray[np.int32]:
        threads = self._threads(np.inf)
        ends: NDArray[np.int32] = find_nodes(self._tree, rows.columns, threads, stop=self._stops)[0]
        return ends

    @cached_property
    def _node_fits(self) -> FloatArray:
        return np.ascontiguousarray(self._response.node_fits(self._tree))

    def _fitted(self, rows: Rows, split: bool = False) -> FloatArray:
        if split:
            fits = self._node_fits.reshape(len(self._node_fits), -1)
            fitted = divide_undecided(self._tree, rows.columns.snapshot(Team()), fits)
            fitted = fitted.reshape(len(rows.index), *self._node_fits.shape[1:])
        else:
            fitted = self._node_fits.take(self._ends(rows), axis=0)
        return self._response.with_offset(fitted, rows.offset)

    def predict(
        self, newdata: Any = None, type: str | None = None, *, split: bool = False, nwts: Any = None
    ) -> Any:
        """Predict new rows, or the training rows.

        A row stops at an inner node if the split there never saw its level, or learned no side
        for its missing value.

        Parameters
        ----------
        newdata : table, optional
        type : {"response", "class", "prob", "vector", "where", "tree"}, optional
            By default values, or class labels. "prob" gives class shares, and "vector" R's
            default: values or shares. "where" gives node numbers. "tree" gives this tree with
            each node's `n` and deviance measured on `newdata`.
        split : bool
            Instead of stopping a row, share it between the children by their weights.
        nwts : column name, array or Series, optional
            The new rows' weights, for ``type="tree"``.

        Returns
        -------
        pandas.Series, pandas.DataFrame or TreeFit
            On the index of the rows.

        Examples
        --------
        >>> import rtree_py as rt
        >>> iris = rt.datasets.load("iris")
        >>> rt.tree("Species ~ .", iris).predict(iris.iloc[[0, 70]]).tolist()
        ['setosa', 'virginica']
        """
        type = self._prediction_type(type, "vector", "where", "tree")
        if flag("split", split) and type in ("where", "tree"):
            raise ValueError(f"split=True shares a row between nodes, so type cannot be {type!r}")
        if nwts is not None and (type != "tree" or newdata is None):
            raise ValueError("nwts needs newdata and type='tree'")
        if type == "tree":
            return self if newdata is None else self._measured_on(newdata, nwts)
        rows = self._rows(newdata)
        if type == "where":
            return pd.Series(self._tree.numbers[self._ends(rows)], rows.index, name="where")
        if type == "class" and not split:
            response = self._schema.response
            labels = response.labels(self._tree.majority.take(self._ends(rows)))
            return pd.Series(labels, rows.index, name=response.name, copy=False)
        return self._present(self._fitted(rows, split), rows.index, type)

    def _measured_on(self, newdata: Any, nwts: Any) -> "TreeFit":
        measured = self._response.remeasure(self._tree, self._route(newdata, nwts))
        shared = self._schema, self.call, None, self._num_threads
        options = self._options._replace(search=None)  # Nothing is proven of these rows.
        return TreeFit(*shared, measured, options, response=self._response, facts=RowFacts())

    def deviance(self, *, detail: bool = False) -> Any:
        """The deviance of the leaves, or with `detail` a Series of every node's.

        As in R, this leaves out the rows that ``na_action="pass"`` stops above the leaves.

        Examples
        --------
        >>> import rtree_py as rt
        >>> round(rt.tree("accel ~ times", rt.datasets.load("mcycle")).deviance())
        59022
        """
        if flag("detail", detail):
            return self._by_node(self._tree.deviance, "dev")
        return float(self._tree.deviance[self._tree.is_leaf].sum())

    def _by_node(self, values: FloatArray, name: str) -> "pd.Series[float]":
        preorder = self._tree.layout.preorder
        return pd.Series(
            values[preorder], pd.Index(self._tree.numbers[preorder], name="node"), name=name
        )

    def error_curve(self, newdata: Any, *, weights: Any = None) -> "pd.Series[float]":
        """The mean loss on new rows of each tree of the pruning sequence, by its number of leaves.

        Examples
        --------
        >>> import rtree_py as rt
        >>> mcycle = rt.datasets.load("mcycle")
        >>> curve = rt.tree("accel ~ times", mcycle[::2]).error_curve(mcycle[1::2])
        >>> bool(curve[3] < curve[1])
        True
        """
        rows, response = self._route(newdata, weights), self._response
        scoring = checked_scoring(response, None, None)
        sequence = pruning_sequence(self._tree, response, scoring)
        losses = sequence.losses(response.held_out_loss(self._tree, rows, scoring))
        losses /= len(rows.y) if rows.weights is None else rows.weights.sum()
        sizes = pd.Index(sequence.sizes[::-1], name="n_leaves")
        return pd.Series(losses[::-1], sizes, name="error")

    @cached_property
    def _facts(self) -> RowFacts:
        if self._training is None:
            return self._known_facts or RowFacts()
        residuals = None if self._tree.has_classes else np.asarray(self.residuals(), np.float64)
        return row_facts(self._training, residuals)

    def summary(self) -> _report.TreeSummary:
        """R's summary of the tree, with `used`, `size`, `dev`, `df` and `misclass`.

        Examples
        --------
        >>> import rtree_py as rt
        >>> rt.tree("Species ~ .", rt.datasets.load("iris")).summary().size
        6
        """
        facts, search = self._facts._asdict(), self._options.search
        if search is not None and not self._snipped:
            facts["search"] = search.describe(self._schema, self._options.max_depth)
        return _report.summarise(
            self._tree, self._schema, call=self.call, snipped=self._snipped, **facts
        )

    def rules(self) -> pd.DataFrame:
        """A row per leaf, with its merged conditions, size and prediction.

        For classes, `yprob` is the predicted class's share, and each class's share follows under
        its label; or under ``yprob_label``, if a class is named like one of the other columns.

        Examples
        --------
        >>> import rtree_py as rt
        >>> len(rt.tree("accel ~ times", rt.datasets.load("mcycle")).rules())
        8
        """
        return _report.rule_frame(self._tree, self._schema)

    def competitors(self, node: int) -> pd.DataFrame:
        """Each term's best split at a node, the best first, to show how close the choice was.

        Parameters
        ----------
        node : int
            Its number, as the tree prints it. It may be a leaf.

        Returns
        -------
        pandas.DataFrame
            By term: the `split`, as its left side's condition; the `gain`, which is the deviance
            or Gini total that it removes; and that gain `relative` to the best. A term without
            an allowed split is left out.

        Examples
        --------
        >>> import rtree_py as rt
        >>> rt.tree("Species ~ .", rt.datasets.load("iris")).competitors(3).head(2).round(2)
                                    split   gain  relative
        term
        Petal.Width    Petal.Width < 1.75  95.68      1.00
        Petal.Length  Petal.Length < 4.75  91.13      0.95
        """
        frame, position = self._frame_for("competitors"), find_node(self._tree, "node", node)
        plan = TreePlan.of(frame, self._response, self._options)
        return competing_splits(self._tree, position, frame, self._training_ends, plan)

    def to_dot(self) -> str:
        """The tree in Graphviz's DOT language.

        Examples
        --------
        >>> import rtree_py as rt
        >>> rt.tree("accel ~ times", rt.datasets.load("mcycle")).to_dot()[:7]
        'digraph'
        """
        return _report.to_dot(self._tree, self._schema)

    def plot(
        self,
        *,
        style: str = "dendrogram",
        label: str | None = "yval",
        uniform: bool = False,
        digits: int = 4,
        fontsize: float | None = None,
        max_depth: int | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the tree.

        Parameters
        ----------
        style : {"dendrogram", "boxes", "survival"}
            R's picture; a coloured box for every node, with the conditions on the branches; or for
            a survival tree, each leaf's Kaplan-Meier curve.
        label : {"yval", "yprob", None}
            What a dendrogram's leaf shows: its value or class, its class shares, or nothing.
        uniform : bool
            Give a dendrogram's branches one length, not the deviance that their splits remove.
        digits : int
        fontsize : float, optional
        max_depth : int, optional
            Draw only this many levels. By default a large tree shows as much as stays legible.
        ax : matplotlib.axes.Axes, optional

        Examples
        --------
        >>> import rtree_py as rt
        >>> ax = rt.tree("Species ~ .", rt.datasets.load("iris")).plot(label="yprob")
        """
        from ... import _plots

        label, uniform = checked_label(label), flag("uniform", uniform)
        shared: dict[str, Any] = {
            "digits": checked_digits(digits),
            "fontsize": None if fontsize is None else number("fontsize", fontsize, 1, 200),
            "max_depth": optional_whole_number("max_depth", max_depth, 0),
            "ax": ax,
        }
        if one_of("style", style, "dendrogram", "boxes", "survival") == "survival":
            times = self._survival("style='survival'").knots
            curves = partial(self._node_curves, times=times)
            return _plots.plot_leaf_curves(self._tree, self._schema, times, curves, **shared)
        if style == "boxes":
            return _plots.plot_boxes(self._tree, self._schema, **shared)
        return _plots.plot_dendrogram(
            self._tree, self._schema, label=label, uniform=uniform, **shared
        )

    def _node_curves(self, nodes: IntArray, times: FloatArray) -> FloatArray:
        assert isinstance(self._tree, SurvivalTree)
        return self._tree.curves(nodes, self._survival("this").hazard_at(times))

    def _survival_curves(self, rows: Rows | None, times: FloatArray) -> FloatArray:
        ends = self._training_ends if rows is None else self._ends(rows)
        nodes, node_of = np.unique(ends, return_inverse=True)
        return self._node_curves(nodes.astype(np.int64), times)[node_of]

    def _curves_to_plot(self, newdata: Any, times: FloatArray) -> pd.DataFrame:
        if newdata is not None:
            return super()._curves_to_plot(newdata, times)
        tree, leaves = self._tree, self._tree.leaves
        leaves = leaves[np.argsort(tree.value[leaves], kind="stable")]
        names = [f"{tree.numbers[leaf]} (risk {tree.value[leaf]:.3g})" for leaf in leaves]
        return pd.DataFrame(self._node_curves(leaves, times).T, times, pd.Index(names, name="leaf"))

    def _tree_sum(self) -> TreeSum:
        labels = self._tree.majority if self._tree.has_classes else None
        return TreeSum(
            self._tree, self._node_fits, link=self._response.link, stops=self._stops, labels=labels
        )

    def _ending_weights(self) -> FloatArray:
        tree = self._tree
        return np.where(
            tree.ends_rows, np.maximum(tree.weight - tree.over_children(tree.weight), 0), 0
        )

    def _importance(self, kind: str) -> FloatArray:
        terms, n_terms = self._tree.nodes["term"], self._tree.n_terms
        if kind == "splits":
            return split_shares(terms, n_terms)
        return sum_by_term(terms, self._tree.removed_deviance, n_terms)

    def _average(self, frame: Frame, weights: FloatArray | None, grid: Grid) -> FloatArray:
        def average(weights: FloatArray | None) -> FloatArray:
            return average_leaves(self._tree, frame, weights, grid, self._node_fits, stop=True)

        return self._response.averaged(average, frame, weights)
