"""Boosted trees, and their loss on any rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.columns import Columns
from ..nodes.store import FloatArray, IntArray, Trees, concatenate
from ..predict.predict import find_nodes, sum_leaves
from .booster import replay
from .losses.loss import Loss
from .losses.observed import Observed, first_scores

# Rows by trees that are walked at once; but each walk copies the rows, so it takes a few trees.
WALKED_CELLS, FEWEST_WALKED = 1 << 20, 16


@dataclass(frozen=True, eq=False)
class Boosted:
    """Each stage has a tree for each of the loss's outputs, in turn."""

    trees: Trees
    start: FloatArray
    loss: Loss
    # By node: the weight of the rows in the tree's bag, and a split's gain. Format 1 kept neither.
    weights: FloatArray | None
    gains: FloatArray | None

    def __len__(self) -> int:
        return len(self.trees) // self.loss.n_outputs

    def stages(self, count: int) -> Trees:
        return self.trees.select(0, count * self.loss.n_outputs)

    def outputs(self, stages: Trees) -> IntArray:
        return np.arange(len(stages), dtype=np.int64) % self.loss.n_outputs

    def scores(
        self, columns: Columns, offset: FloatArray | None, n_stages: int, threads: int
    ) -> FloatArray:
        """Outputs by rows."""
        scores = first_scores(self.start, offset, columns.n_rows)
        if n_stages:
            trees = self.stages(n_stages)
            scores += sum_leaves(trees, columns, threads, outputs=self.outputs(trees))
        return scores

    def reweighted(self, factor: float) -> "Boosted":
        """As if each row's weight had been multiplied by `factor`."""
        weights, gains = np.asarray(self.weights), np.asarray(self.gains)
        return replace(self, weights=factor * weights, gains=factor * gains)

    def importance(self, n_stages: int) -> FloatArray:
        """The total gain of each term's splits."""
        terms = self.stages(n_stages).nodes["term"]
        gains = np.asarray(self.gains)[: len(terms)]
        return np.bincount(terms + 1, gains, self.trees.n_terms + 1)[1:].astype(np.float64)

    def staged_loss(self, columns: Columns, observed: Observed, threads: int) -> FloatArray:
        """The total loss after each stage."""
        return add_stages(self.loss.on(observed, self.start), self.trees, columns, threads)


def add_stages(loss: Loss, trees: Trees, columns: Columns, threads: int) -> FloatArray:
    """Add trees to the scores of a loss that is on these rows; give its total after each stage."""
    n_trees = max(WALKED_CELLS // columns.n_rows, FEWEST_WALKED)
    step = max(n_trees // loss.n_outputs, 1) * loss.n_outputs
    parts = (trees.select(at, min(at + step, len(trees))) for at in range(0, len(trees), step))
    return np.concatenate(
        [replay(loss, each, find_nodes(each, columns, threads)) for each in parts]
    )


def join(parts: Sequence[Boosted], chosen: IntArray | None = None) -> Boosted:
    """The parts' trees one after another, or those of them that are `chosen`."""
    if len(parts) == 1 and chosen is None:
        return parts[0]
    trees = concatenate([part.trees for part in parts])
    weights = np.concatenate([np.asarray(part.weights) for part in parts])
    gains = np.concatenate([np.asarray(part.gains) for part in parts])
    if chosen is not None:
        trees, nodes = trees.take(chosen), trees.nodes_of(chosen)
        weights, gains = weights[nodes], gains[nodes]
    return Boosted(trees, parts[0].start, parts[0].loss, weights, gains)
