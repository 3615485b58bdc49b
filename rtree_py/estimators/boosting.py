"""Boosting. Its arguments are those of the function that fits it."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.nodes.store import FloatArray, largest_class
from .._core.predict.predict import find_nodes
from .._models.boost.fitting import boost
from ._base import Classifier, Regressor, parameters
from .ensembles import _Ensemble


@parameters
class _Boost(_Ensemble):
    _function = boost

    num_trees: int | None = field(default=None, kw_only=False)
    interaction_depth: int | None = None
    shrinkage: float | None = None
    bag_fraction: float | None = None
    min_bucket: int | None = None
    mtry: float | None = None
    l2: float | None = None
    random_cuts: bool | None = None
    max_bins: int | str | None = "auto"
    monotone: Mapping[str, int] | None = None
    cv_folds: int | None = None
    random_state: Any = None
    num_threads: int | None = None

    def _arguments(self) -> dict[str, Any]:
        is_repeatable = self.num_trees is None and self.random_state is None  # As `boost` is.
        return super()._arguments() | ({"random_state": 0} if is_repeatable else {})

    def _leaves(self, X: Any) -> NDArray[np.int32]:
        """Rows by steps by outputs."""
        rows, model = self._rows(X), self.model_
        trees = model._boosted.stages(model._default_trees)
        leaves = find_nodes(trees, rows.columns, model._threads(len(rows.index) * len(trees)))
        return leaves.T.reshape(len(rows.index), model._default_trees, -1)

    def _staged_scores(self, X: Any) -> Iterator[FloatArray]:
        rows, model = self._rows(X), self.model_
        yield from model._boosted.staged_scores(rows.columns, model._default_trees)

    def _staged_fits(self, X: Any) -> Iterator[FloatArray]:
        return (self.model_._linked(scores) for scores in self._staged_scores(X))


@parameters
class BoostRegressor(_Boost, Regressor):
    """:func:`rtree_py.boost` for numbers, with `random_state` for its `seed`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from rtree_py.estimators import BoostRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(BoostRegressor().fit(X, y).score(X, y), 1)
    0.7
    """

    distribution: str | None = None
    alpha: float = 0.5
    power: float | None = None
    delta: float | None = None

    def _arguments(self) -> dict[str, Any]:
        # A search may try other distributions beside one value of these.
        users = {"alpha": "quantile", "power": "tweedie", "delta": "huber"}
        unused = {name: None for name, user in users.items() if user != self.distribution}
        return super()._arguments() | unused

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Rows by trees: the position of the leaf that each row reaches."""
        return self._leaves(X)[:, :, 0]

    def staged_predict(self, X: Any) -> Iterator[FloatArray]:
        """The predictions after each step, up to the one that `predict` uses."""
        return self._staged_fits(X)


@parameters
class BoostClassifier(_Boost, Classifier):
    """:func:`rtree_py.boost` for classes, with `random_state` for its `seed`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from rtree_py.estimators import BoostClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> BoostClassifier().fit(X, y).predict(X[[0, 149]])
    array([0, 2])
    """

    class_weight: Any = None

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        arguments["class_weights"] = arguments.pop("class_weight")
        return arguments

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Rows by steps by classes (1 for two): the position of the leaf that each row reaches."""
        return self._leaves(X)

    def decision_function(self, X: Any) -> FloatArray:
        """The log-odds of the second of two classes; for more, rows by classes of scores."""
        rows = self._rows(X)
        return _by_row(self.model_._scores(rows, self.model_._default_trees))

    def staged_decision_function(self, X: Any) -> Iterator[FloatArray]:
        """`decision_function` after each step, up to the one that `predict` uses."""
        return map(_by_row, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[FloatArray]:
        """The probabilities after each step."""
        return self._staged_fits(X)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """The classes after each step."""
        return (self.classes_.take(largest_class(shares)) for shares in self._staged_fits(X))


def _by_row(scores: FloatArray) -> FloatArray:
    return scores[0] if len(scores) == 1 else scores.T
