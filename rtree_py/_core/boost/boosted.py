"""Boosted trees, and their loss on any rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.columns import Columns
from ..nodes.node import NODE, sum_upward
from ..nodes.store import FloatArray, IntArray, Tree, Trees, concatenate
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
    weights: FloatArray | None = None  # Of the bag's rows at each node. Format 1 lacks them.
    gains: FloatArray | None = None  # Of each split, until the importances have been summed.

    @classmethod
    def constant(cls, start: FloatArray, loss: Loss, n_terms: int, weight: float) -> "Boosted":
        """One stage, whose trees add nothing."""
        n = loss.n_outputs
        nodes, starts = np.array([(0, -1, 0)] * n, NODE), np.arange(n + 1, dtype=np.int64)
        trees = Trees(nodes, np.zeros(n, np.uint8), np.zeros(0, np.int32), starts, n_terms)
        return cls(trees, start, loss, np.full(n, weight), np.zeros(n))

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

    def staged_scores(self, columns: Columns, n_stages: int) -> Iterator[FloatArray]:
        """Outputs by rows, after each stage."""
        n_outputs = self.loss.n_outputs
        sums = np.zeros((n_outputs, columns.n_rows))
        for stage in range(n_stages):
            trees = self.trees.select(stage * n_outputs, (stage + 1) * n_outputs)
            sums += sum_leaves(trees, columns, 1, outputs=self.outputs(trees))
            yield self.start[:, None] + sums

    def reweighted(self, factor: float) -> "Boosted":
        """As if each row's weight had been multiplied by `factor`."""
        weights, gains = np.asarray(self.weights), np.asarray(self.gains)
        return replace(self, weights=factor * weights, gains=factor * gains)

    def divided(self, count: int) -> "Boosted":
        """The mean of `count` fits that were joined."""
        nodes = self.trees.nodes.copy()
        nodes["cut"][nodes["offset"] == 0] /= count
        trees = replace(self.trees, nodes=nodes)
        return replace(self, trees=trees, gains=np.asarray(self.gains) / count)

    def first(self, n_stages: int) -> "Boosted":
        """Only so many stages, and only to predict with."""
        return Boosted(self.stages(n_stages), self.start, self.loss)

    def tree(self, index: int) -> Tree:
        """One tree, as a regression tree whose response is the step that a row takes."""
        assert self.weights is not None
        trees = self.trees.select(index, index + 1)
        weight = self.weights[self.trees.starts[index] : self.trees.starts[index + 1]]
        is_leaf, nodes = trees.nodes["offset"] == 0, trees.nodes.copy()
        steps = np.where(is_leaf, nodes["cut"], 0.0)
        sums = np.column_stack([weight * steps, weight * steps**2])
        sum_upward(trees, sums)
        mean = np.where(is_leaf, steps, sums[:, 0] / weight)
        deviance = np.where(is_leaf, 0.0, np.maximum(sums[:, 1] - mean * sums[:, 0], 0))
        nodes["cut"][is_leaf] = np.nan
        alone = Trees(nodes, trees.rules, trees.levels, trees.starts, trees.n_terms)
        return alone.with_details(weight, weight, deviance, mean).collapse(None)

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
