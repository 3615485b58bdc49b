"""Forests and BART. Their arguments are those of the functions that fit them."""

from collections.abc import Callable
from dataclasses import field
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from .._core.nodes.store import FloatArray
from .._core.predict.predict import find_nodes
from .._frame import Table
from .._models.bart.fitting import bart
from .._models.common.model import Model
from .._models.forest.fitting import random_forest
from ._base import Classifier, Estimator, Regressor, parameters


class _Ensemble(Estimator):
    _function: ClassVar[Callable[..., Model]]

    def _arguments(self) -> dict[str, Any]:
        return dict(self.get_params(deep=False))

    def _fit_model(self, formula: str, table: Table, weights: FloatArray | None) -> Model:
        arguments = self._arguments()
        seed = arguments.pop("random_state")
        if not isinstance(seed, Integral | np.random.Generator):
            seed = check_random_state(seed).randint(2**31 - 1)
        if isinstance(self, Classifier) and "class_weight" in arguments:
            arguments["class_weights"] = self._class_weights(arguments.pop("class_weight"))
        function = type(self)._function
        return function(formula, table, weights=weights, seed=seed, progress=False, **arguments)


@parameters
class _Forest(_Ensemble):
    _function = random_forest

    num_trees: int = field(default=500, kw_only=False)
    mtry: float | None = None
    min_node_size: int | None = None
    tune: bool = False
    min_bucket: int = 1
    max_depth: int | None = None
    replace: bool | None = None
    sample_fraction: float | None = None
    honest: bool = False
    random_state: Any = None
    num_threads: int | None = None

    def _importances(self) -> FloatArray:
        """Out of bag, since the impurity prefers noise of many values to a flag that matters."""
        if np.isnan(self.model_.oob_error):
            return super()._importances()
        rises: FloatArray = np.maximum(self.model_._importance("permutation"), 0)
        return rises if rises.any() else super()._importances()

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Rows by trees: the position of the leaf that each row reaches."""
        rows, trees = self._rows(X), self.model_._forest.trees
        return find_nodes(trees, rows.columns, self.model_._threads(len(rows.index) * len(trees))).T


@parameters
class ForestRegressor(_Forest, Regressor):
    """:func:`rtree_py.random_forest` for numbers, with `random_state` for its `seed`.

    Examples
    --------
    >>> import rtree_py as rt
    >>> from rtree_py.estimators import ForestRegressor
    >>> X = rt.datasets.load("boston")
    >>> y = X.pop("medv")
    >>> round(ForestRegressor(random_state=1).fit(X, y).model_.r_squared, 1)
    0.9
    """


@parameters
class ForestClassifier(_Forest, Classifier):
    """:func:`rtree_py.random_forest` for classes, with `random_state` for its `seed`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from rtree_py.estimators import ForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ForestClassifier(random_state=1).fit(X, y).predict_proba(X[:1])
    array([[1., 0., 0.]])
    """

    class_weight: Any = None


@parameters
class _Bart(_Ensemble):
    _function = bart
    _importance_kind = "splits"

    num_trees: int = field(default=200, kw_only=False)
    num_draws: int = 1000
    burn_in: int = 100
    thin: int = 1
    num_chains: int = 1
    k: float = 2
    power: float = 2
    base: float = 0.95
    sigma_df: float = 3
    sigma_quantile: float = 0.9
    num_cuts: int = 100
    random_state: Any = None
    num_threads: int | None = None


@parameters
class BartRegressor(_Bart, Regressor):
    """:func:`rtree_py.bart` for numbers, with `random_state` for its `seed`.

    Examples
    --------
    >>> import rtree_py as rt
    >>> from rtree_py.estimators import BartRegressor
    >>> mcycle = rt.datasets.load("mcycle")
    >>> X, y = mcycle[["times"]], mcycle["accel"]
    >>> round(BartRegressor(random_state=1).fit(X, y).score(X, y), 1)
    0.8
    """


@parameters
class BartClassifier(_Bart, Classifier):
    """:func:`rtree_py.bart` for two classes, with `random_state` for its `seed`.

    For more classes, wrap it in scikit-learn's ``OneVsRestClassifier``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from rtree_py.estimators import BartClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> BartClassifier(random_state=1).fit(X, y == 0).predict(X[[0, 149]])
    array([ True, False])
    """

    def _response(self, y: NDArray[Any]) -> Any:
        response = super()._response(y)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {len(self.classes_)} classes; "
                "wrap BartClassifier in OneVsRestClassifier."
            )
        return response

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
