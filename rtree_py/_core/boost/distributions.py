"""Boosting's distributions: their links, and the scores that a fit starts from."""

from typing import Any, NamedTuple

import numpy as np

from ..grow.settings import rising_order
from ..nodes.store import FloatArray

DISTRIBUTIONS = ("gaussian", "laplace", "quantile", "poisson", "bernoulli", "multinomial")
# The share that a class without rows starts from, and the like for counts that are all 0.
RAREST = 1e-12
CELLS_AT_ONCE = 1 << 20


class Loss(NamedTuple):
    distribution: str
    alpha: float  # The quantile that a leaf steps to.
    n_outputs: int

    @property
    def kind(self) -> int:
        return DISTRIBUTIONS.index(self.distribution)

    @property
    def curved(self) -> bool:
        return self.distribution in ("poisson", "bernoulli", "multinomial")

    def inverse_link(self, scores: FloatArray) -> FloatArray:
        """From outputs by rows, to values or to rows by classes."""
        values: FloatArray = scores[0]
        if self.distribution == "poisson":
            values = np.exp(np.minimum(values, 700))
        elif self.distribution == "bernoulli":
            values = 1 / (1 + np.exp(np.minimum(-values, 700)))
        elif self.distribution == "multinomial":
            odds, largest = np.empty_like(scores), scores.max(axis=0)
            for part in _in_turn(scores):
                np.exp(scores[part] - largest, out=odds[part])
            odds /= odds.sum(axis=0)
            values = odds.T
        return values


class Outcome(NamedTuple):
    y: FloatArray
    weights: FloatArray | None
    offset: FloatArray | None

    def take(self, rows: Any) -> "Outcome":
        weights, offset = (None if each is None else each[rows] for each in self[1:])
        return Outcome(self.y[rows], weights, offset)

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())


def best_constant(loss: Loss, outcome: Outcome) -> FloatArray:
    """The score for each output that has the least loss, beside the offset."""
    y, weights, offset = outcome
    if loss.distribution == "multinomial":
        totals = np.bincount(y.astype(np.intp), weights, loss.n_outputs)
        return np.asarray(np.log(np.maximum(totals / totals.sum(), RAREST)))
    residuals = y if offset is None or loss.curved else y - offset
    if loss.distribution in ("laplace", "quantile"):
        order = rising_order(residuals)
        ends = np.arange(1.0, len(y) + 1) if weights is None else weights[order].cumsum()
        return residuals[order[[np.searchsorted(ends, loss.alpha * ends[-1] * (1 - 1e-12))]]]
    mean = residuals[0] + np.average(residuals - residuals[0], weights=weights)
    if loss.distribution == "gaussian":
        return np.array([mean])
    offset = np.zeros(1) if offset is None else offset
    weights = weights if len(offset) > 1 else None
    if loss.distribution == "poisson":
        expected = np.average(np.exp(offset - offset.max()), weights=weights)
        return np.array([np.log((mean or RAREST) / expected) - offset.max()])
    mean = np.clip(mean, RAREST, 1 - RAREST)
    low, high = np.log(mean / (1 - mean)) - np.array([offset.max(), offset.min()])
    while low < (middle := (low + high) / 2) < high and high - low > 1e-13:
        too_high = np.average(loss.inverse_link(offset[None] + middle), weights=weights) > mean
        low, high = (low, middle) if too_high else (middle, high)
    return np.array([middle])


def first_scores(start: FloatArray, offset: FloatArray | None, n_rows: int) -> FloatArray:
    scores = np.empty((len(start), n_rows))
    for part in _in_turn(scores):
        scores[part] = start[part, None] if offset is None else start[part, None] + offset
    return scores


def _in_turn(scores: FloatArray) -> list[slice]:
    """The outputs, in parts small enough to let Ctrl-C in between them."""
    step = CELLS_AT_ONCE // max(scores.shape[1], 1) + 1
    return [slice(first, first + step) for first in range(0, len(scores), step)]
