"""Single trees, with scikit-learn's arguments and its scale of pruning."""

import math
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .._core.nodes.pruning import NodeLoss, weakest_links
from .._core.nodes.store import FloatArray, IntArray, Tree, class_deviance
from .._frame import Table, build_frame
from .._models.common.arguments import number, one_of, optional_whole_number, whole_number
from .._models.common.model import sum_by_term
from .._models.responses.registry import learn_response
from .._models.tree.fitting import fit_tree
from .._models.tree.options import TreeControl, TreeOptions
from .._models.tree.result import TreeFit
from ._base import Classifier, Estimator, Regressor, parameters


@parameters
class _Tree(Estimator):
    _criteria: ClassVar[tuple[str, ...]]

    criterion: str = "squared_error"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    ccp_alpha: float = 0.0
    random_state: Any = None
    num_threads: int | None = None

    def _fit_model(self, formula: str, table: Table, weights: FloatArray | None) -> TreeFit:
        self._criterion = one_of("criterion", self.criterion, *self._criteria)
        alpha, n_rows = number("ccp_alpha", self.ccp_alpha, 0), len(table.index)
        mincut = _row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        minsize = _row_count("min_samples_split", self.min_samples_split, 2, n_rows)
        options = TreeOptions(
            TreeControl(mincut, max(minsize, 2 * mincut), 0.0),
            "gini" if self.criterion == "gini" else "deviance",
            optional_whole_number("max_depth", self.max_depth),
            optional_whole_number("max_leaf_nodes", self.max_leaf_nodes, 2),
            min_weight_share=number(
                "min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5
            ),
        )
        frame = build_frame(formula, table, scope={}, weights=weights, survival=True)
        response = learn_response(frame, None).with_costs(frame, None, self._weights_of_classes())
        call = f"{type(self).__name__}().fit(X, y)"
        fit = fit_tree(frame, response, options, call, self.num_threads, False)
        if alpha == 0:
            return fit
        sequence = weakest_links(fit._tree, self._node_loss(fit))
        return fit._with_subtree(sequence.subtree(int(sequence.steps_at(np.array(alpha)))))

    def _weights_of_classes(self) -> Any:
        return None

    def _impurities(self, nodes: Tree, response: Any) -> FloatArray:
        """Each node's impurity times its share of the weight."""
        impurities: FloatArray = nodes.deviance / nodes.weight[0]
        return impurities

    def _node_loss(self, fit: TreeFit) -> NodeLoss:
        nodes, costs = fit._tree, self._impurities(fit._tree, fit._response)
        return NodeLoss(costs, np.where(nodes.is_leaf, costs, 0.0))

    def _importances(self) -> FloatArray:
        nodes = self.model_._tree
        passing, ending = self._node_loss(self.model_)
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
        loss = grown._node_loss(grown.model_)
        sequence = weakest_links(grown.model_._tree, loss)
        return Bunch(ccp_alphas=np.maximum(sequence.k, 0.0), impurities=sequence.losses(loss))

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The position of the node where each row ends."""
        rows = self._rows(X)
        ends: NDArray[np.int32] = self.model_._ends(rows)
        return ends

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


@parameters
class TreeRegressor(_Tree, Regressor):
    """A regression tree that grows out, as scikit-learn's ``DecisionTreeRegressor`` does.

    Parameters
    ----------
    criterion : {"squared_error"}
    max_depth : int, optional
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that is split, and in a leaf. A float is a share of the rows.
    min_weight_fraction_leaf : float
        The least share of the rows' weight in a leaf.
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


@parameters
class TreeClassifier(_Tree, Classifier):
    """A classification tree that grows out, as scikit-learn's ``DecisionTreeClassifier`` does.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
    class_weight : "balanced" or dict, optional
    max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes, ccp_alpha : optional
    min_weight_fraction_leaf, random_state, num_threads : optional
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

    criterion: str = "gini"
    class_weight: Any = None

    def _weights_of_classes(self) -> Any:
        return self._class_weights(self.class_weight)

    def _impurities(self, nodes: Tree, response: Any) -> FloatArray:
        totals = nodes.value * (1 if response.class_weights is None else response.class_weights)
        if self._criterion == "gini":
            impurities = (totals * (1 - response.node_fits(nodes))).sum(axis=1)
        else:  # Entropy is in bits, and deviance in twice the natural logarithm.
            impurities = class_deviance(totals) / (2 * math.log(2))
        return np.asarray(impurities / totals[0].sum())

    def _class_positions(self, X: Any) -> IntArray:
        rows = self._rows(X)
        positions: IntArray = self.model_._tree.majority.take(self.model_._ends(rows))
        return positions
