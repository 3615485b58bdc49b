"""Small forests that foretell a large one's out-of-bag loss, at every node size at once.

A tree that is grown to small nodes holds the trees for all larger sizes: a row just stops at the
first node that is small enough. A mean of few trees is noisy, and most of all for small nodes, so
the loss is a square, from which the trees' own variance can be taken out exactly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.data.columns import Columns
from ..._core.forest.forest import Forest, ForestPlan, OobMasks, grow_trees
from ..._core.nodes.node import sum_upward
from ..._core.nodes.store import FloatArray, IntArray
from ..._core.predict.predict import find_nodes
from ..responses.counts import forest_rates

NODE_WORK = 18  # Splitting a node costs as much as this many more rows in it.


class Pilot(NamedTuple):
    plan: ForestPlan
    sizes: IntArray  # Rising.
    rows: IntArray  # Those that are scored.
    values: FloatArray  # Terms by those rows.
    centre: float  # Taken from the fits, so that their squares keep their digits.


class Tally(NamedTuple):
    """Totals over trees. Of the fits, they are sizes by rows by outputs, and out of bag."""

    fits: FloatArray
    squares: FloatArray
    n_trees: FloatArray  # By row.
    work: FloatArray  # By size: the draws in the nodes that are split, and their own cost.

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*map(np.add, self, other))

    def moments(self, num_trees: int) -> tuple[FloatArray, FloatArray]:
        """Unbiased estimates of the fit of `num_trees` trees, and of its square."""
        count = np.maximum(self.n_trees, 2)[:, None]
        means = self.fits / count
        variances = (self.squares - self.fits * means) / (count - 1)
        return means, means**2 - variances * (1 / count - 1 / num_trees)


def tally_trees(pilot: Pilot, batches: Sequence[Sequence[int]]) -> list[Tally]:
    """Grow and score each batch of seeds."""
    return [_tally(pilot, *grow_trees(pilot.plan, seeds)) for seeds in batches]


def _tally(pilot: Pilot, forest: Forest, oob_masks: OobMasks) -> Tally:
    trees, draws, n_rows = forest.trees, forest.draws, len(pilot.rows)
    splits = np.flatnonzero(trees.nodes["offset"])
    left = splits + trees.nodes["offset"][splits]
    parents, parent_draws = np.zeros(len(draws), np.intp), np.full(len(draws), np.inf)
    parents[left] = parents[left + 1] = splits
    parent_draws[left] = parent_draws[left + 1] = draws[splits]
    is_out = np.unpackbits(oob_masks, axis=1, bitorder="little")[:, pilot.rows]
    tree, row = np.nonzero(is_out)
    nodes = find_nodes(trees, Columns(pilot.values, n_rows), 1)[tree, row] + trees.starts[tree]
    node_fits = _node_fits(forest) - pilot.centre
    sums = np.empty((2, len(pilot.sizes), n_rows, node_fits.shape[1]))
    cells = (row[:, None] * node_fits.shape[1] + np.arange(node_fits.shape[1])).ravel()
    for at, size in enumerate(pilot.sizes):
        rising = np.flatnonzero(parent_draws[nodes] <= size)
        while len(rising):
            nodes[rising] = above = parents[nodes[rising]]
            rising = rising[parent_draws[above] <= size]
        fits = node_fits.take(nodes, axis=0).ravel()
        for total, each in zip(sums[:, at], (fits, fits**2), strict=True):
            total.ravel()[:] = np.bincount(cells, each, total.size)
    held = draws[splits].astype(np.float64)
    n_smaller = np.searchsorted(pilot.sizes, held)
    work = np.bincount(n_smaller, held + NODE_WORK, len(pilot.sizes) + 1)[:0:-1].cumsum()[::-1]
    return Tally(sums[0], sums[1], is_out.sum(axis=0, dtype=np.float64), work.astype(np.float64))


def _node_fits(forest: Forest) -> FloatArray:
    """Nodes by outputs: what each would predict as a leaf."""
    if forest.totals is not None:
        return forest_rates(forest)[:, None]
    table, rows = forest.leaf_table()
    draws, is_leaf = forest.draws[:, None], forest.trees.nodes["offset"][:, None] == 0
    totals = (table[:, None] if rows is None else table[rows]) * (draws * is_leaf)
    sum_upward(forest.trees, totals)
    return np.asarray(totals / draws)
