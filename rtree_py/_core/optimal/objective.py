"""A problem's loss in whole numbers, which add up to the same total in any order.

A leaf's loss is the sum of its rows' `bases`, less a gain that is worked out from their `amounts`:

- For squares, an amount is w * y, a base is w * y^2, and the gain is (sum of w * y)^2 / sum of w.
- For two classes, a base is half of what misclassifying the row costs, and an amount is that with
  the sign of its class. The gain is the size of the amounts' sum.
- For many classes, a base is the row's worst cost, and the gain is the most that one label saves.

A row's stake is the most that it can add to any tree's loss.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..nodes.store import FloatArray
from .problem import SearchProblem
from .stumps import MANY_CLASSES, SQUARES, TWO_CLASSES

TOTAL = 2.0**48  # About what the bases add up to. A double counts exactly up to 2^53.
# Charged for each leaf on top of k, so that of trees that differ by rounding the smallest wins.
LEAF_CHARGE = 2.0**15
ROUNDING = 2.0**10  # More than a tree's gains of squares can be off by.


class Objective(NamedTuple):
    kind: int
    scale: float  # Whole numbers for each unit of loss.
    bases: FloatArray
    stakes: FloatArray
    amounts: FloatArray
    weights: FloatArray  # Only squares read them.
    labels: NDArray[np.int32] | None = None
    n_classes: int = 0
    # What each label saves on each class, for each unit of amount. None if only its own saves.
    gains: FloatArray | None = None
    rounding: float = 0
    leaf_cost: float = 0
    min_count: float = 1
    counts: FloatArray | None = None

    def limit(self, loss: float, n_leaves: int) -> float:
        """A cost that a tree of this loss does not exceed, however its rows were rounded."""
        slack = 4 * len(self.bases) + LEAF_CHARGE / 2
        return float(np.ceil(loss * self.scale + n_leaves * self.leaf_cost + slack))


def objective_of(problem: SearchProblem) -> Objective:
    """For rows whose loss in one leaf is not 0."""
    objective = _squares(problem) if problem.costs is None else _classes(problem, problem.costs)
    counts = problem.targets.counts
    return objective._replace(
        leaf_cost=round(min(float(problem.k) * objective.scale, 4 * TOTAL)) + LEAF_CHARGE,
        min_count=problem.settings.min_count,
        counts=np.ones(len(problem.weights)) if counts is None else counts,
    )


def _scale_for(total: float) -> float:
    """A power of two, so that whole weights stay whole."""
    return float(2.0 ** np.floor(np.log2(TOTAL / total)))


def _squares(problem: SearchProblem) -> Objective:
    assert problem.targets.y is not None
    y = problem.targets.y - np.average(problem.targets.y, weights=problem.weights)
    variance = np.average(y**2, weights=problem.weights)
    y, scale = y / np.sqrt(variance), _scale_for(problem.weights.sum())
    amounts = np.rint(scale * problem.weights * y)
    weights = np.maximum(np.rint(scale * problem.weights), 1)
    y = amounts / weights
    stakes = np.ceil(weights * np.maximum(y - y.min(), y.max() - y) ** 2) + 1
    bases = np.ceil(amounts * y)
    return Objective(
        SQUARES, float(scale / variance), bases, stakes, amounts, weights, rounding=ROUNDING
    )


def _classes(problem: SearchProblem, costs: FloatArray) -> Objective:
    assert problem.targets.labels is not None
    labels = problem.targets.labels.astype(np.int32)
    worst = costs.max(axis=1)
    gains = worst[:, None] - costs
    stakes = problem.weights * worst[labels]
    scale = _scale_for(stakes.sum())
    if np.count_nonzero(gains) > np.count_nonzero(gains.diagonal()):
        amounts = scale * problem.weights
        bases = np.rint(amounts * worst[labels])
        return Objective(
            MANY_CLASSES, scale, bases, bases, amounts, amounts, labels, len(costs), gains
        )
    # Only its own label saves a row anything, so the classes without rows can be left out.
    is_present = np.bincount(labels) > 0
    labels, n_classes = (is_present.cumsum() - 1).astype(np.int32)[labels], int(is_present.sum())
    if n_classes == 2:
        halves = np.rint(scale * stakes / 2)
        return Objective(TWO_CLASSES, scale, halves, 2 * halves, halves * (2 * labels - 1), halves)
    bases = np.rint(scale * stakes)
    return Objective(MANY_CLASSES, scale, bases, bases, bases, bases, labels, n_classes)
