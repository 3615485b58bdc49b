"""Single trees, with scikit-learn's arguments and its scale of pruning."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .._core.nodes.pruning import NodeLoss, weakest_links
from .._core.nodes.store import FloatArray, IntArray, Tree
from .._frame import Table
from .._models.common.arguments import number, one_of, optional_whole_number, whole_number
from .._models.common.model import sum_by_term
from .._models.tree.fitting import tree
from .._models.tree.result import TreeFit
from ._base import Classifier, Estimator, Regressor


class _Tree(Estimator):
    _criteria: tuple[str, ...]
    criterion: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    max_leaf_nodes: int | None
    ccp_alpha: float
    num_threads: int | None

    def _fit_model(self, formula: str, table: Table, weights: FloatArray | None) -> TreeFit:
        self._criterion = one_of("criterion", self.criterion, *self._criteria)
        alpha, n_rows = number("ccp_alpha", self.ccp_alpha, 0), len(table.index)
        mincut = _row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        minsize = _row_count("min_samples_split", self.min_samples_split, 2, n_rows)
        fit = tree(
            formula,
            table,
            weights=weights,
            mincut=mincut,
            minsize=max(minsize, 2 * mincut),
            mindev=0,
            split="gini" if self.criterion == "gini" else "deviance",
            max_depth=optional_whole_number("max_depth", self.max_depth),
            max_leaves=optional_whole_number("max_leaf_nodes", self.max_leaf_nodes, 2),
            num_threads=self.num_threads,
            progress=False,
        )
        if alpha == 0:
            return fit
        sequence = weakest_links(fit._tree, self._node_loss(fit._tree))
        return fit._with_subtree(sequence.subtree(int(sequence.steps_at(np.array(alpha)))))

    def _node_loss(self, nodes: Tree) -> NodeLoss:
        """Each node's impurity times its share of the weight."""
        if self._criterion == "gini":
            totals = (nodes.value * (1 - nodes.shares)).sum(axis=1)
        else:  # Entropy is in bits, and deviance in twice the natural logarithm.
            totals = nodes.deviance / (2 * math.log(2) if nodes.has_classes else 1)
        costs = totals / nodes.weight[0]
        return NodeLoss(costs, np.where(nodes.is_leaf, costs, 0.0))

    def _importances(self) -> FloatArray:
        nodes = self.model_._tree
        passing, ending = self._node_loss(nodes)
        removed = np.maximum(passing - ending - nodes.over_children(passing), 0.0)
        return sum_by_term(nodes.nodes["term"], removed, nodes.n_terms)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """The values of `ccp_alpha` at which the grown tree loses branches.

        Returns
        -------
        sklearn.utils.Bunch
            `ccp_alphas`, rising from 0, and the total `impurities` of the leaves at each. Branches
            that go at the same alpha make one step.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from rtree_py.estimators import TreeClassifier
        >>> path = TreeClassifier().cost_complexity_pruning_path(*load_iris(return_X_y=True))
        >>> path.ccp_alphas[-2:].round(4)
        array([0.2598, 0.3333])
        """
        grown = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        loss = grown._node_loss(grown.model_._tree)
        sequence = weakest_links(grown.model_._tree, loss)
        return Bunch(ccp_alphas=np.maximum(sequence.k, 0.0), impurities=sequence.losses(loss))

    def get_depth(self) -> int:
        """The most splits on a path from the root."""
        check_is_fitted(self)
        return int(self.model_._tree.layout.depth.max())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return int(self.model_.n_leaves)


def _row_count(name: str, value: object, least: int, n_rows: int) -> int:
    """A whole number of rows, or a float that is a share of them."""
    if isinstance(value, Integral):
        return whole_number(name, value, least)
    return max(math.ceil(number(name, value, 0, 1, above=True) * n_rows), least)


class TreeRegressor(_Tree, Regressor):
    """A regression tree that grows out, as scikit-learn's ``DecisionTreeRegressor`` does.

    Parameters
    ----------
    criterion : {"squared_error"}
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that is split, and in a leaf. A float is a share of the rows.
    max_leaf_nodes : int, optional
        Grow best first, up to this many leaves.
    ccp_alpha : float
        Prune with this penalty per leaf, on the scale of the mean impurity.
    random_state : optional
        It has no effect: of two equal splits, the earlier column's is taken.
    num_threads : int, optional
        By default, the cores that this process may use, or a joblib worker's share; -1 means all.

    Attributes
    ----------
    model_ : TreeFit
    feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import rtree_py as rt
    >>> from rtree_py.estimators import TreeRegressor
    >>> mcycle = rt.datasets.load("mcycle")
    >>> TreeRegressor(ccp_alpha=100).fit(mcycle[["times"]], mcycle["accel"]).get_n_leaves()
    4
    """

    _criteria = ("squared_error",)

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_leaf_nodes: int | None = None,
        ccp_alpha: float = 0.0,
        random_state: Any = None,
        num_threads: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.ccp_alpha = ccp_alpha
        self.random_state = random_state
        self.num_threads = num_threads


class TreeClassifier(_Tree, Classifier):
    """A classification tree that grows out, as scikit-learn's ``DecisionTreeClassifier`` does.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
    max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes, ccp_alpha : optional
    random_state, num_threads : optional
        As in :class:`TreeRegressor`.

    Attributes
    ----------
    model_ : TreeFit
    classes_, feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import rtree_py as rt
    >>> from rtree_py.estimators import TreeClassifier
    >>> X = rt.datasets.load("iris")
    >>> y = X.pop("Species")
    >>> TreeClassifier(max_depth=2).fit(X, y).score(X, y)
    0.96
    """

    _criteria = ("gini", "entropy", "log_loss")

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_leaf_nodes: int | None = None,
        ccp_alpha: float = 0.0,
        random_state: Any = None,
        num_threads: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.ccp_alpha = ccp_alpha
        self.random_state = random_state
        self.num_threads = num_threads

    def _class_positions(self, X: Any) -> IntArray:
        rows = self._rows(X)
        positions: IntArray = self.model_._tree.majority.take(self.model_._ends(rows))
        return positions
