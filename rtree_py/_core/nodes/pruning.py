"""The pruning sequence of a tree, and the loss along it."""

from typing import NamedTuple

import numpy as np

from .store import TIE, FloatArray, IntArray, Tree
from .weakest_links import collapse_points, group_steps

SAME_STRENGTH = 1e-9


class NodeLoss(NamedTuple):
    """For each node, the loss of its fitted value on the rows that pass it, and that end at it."""

    passing: FloatArray
    ending: FloatArray


class Sequence(NamedTuple):
    """Step 0 is the whole tree. A node is a split only before its step."""

    tree: Tree
    k: FloatArray
    steps: IntArray

    @property
    def sizes(self) -> IntArray:
        collapsed = np.bincount(self.steps[~self.tree.is_leaf], minlength=len(self.k))
        sizes: IntArray = 1 + collapsed.sum() - collapsed.cumsum()
        return sizes

    def steps_at(self, k: FloatArray) -> IntArray:
        """The last step whose threshold is at most each `k`."""
        reach = k * (1 + np.sign(k) * SAME_STRENGTH)
        return np.searchsorted(self.k, reach, side="right") - 1

    def step_for(self, n_leaves: int) -> int:
        """The last step with at least so many leaves, or else the first."""
        return max(int(np.count_nonzero(self.sizes >= n_leaves)) - 1, 0)

    def subtree(self, step: int) -> Tree:
        return self.tree.collapse(self.steps <= step)

    def losses(self, loss: NodeLoss) -> FloatArray:
        """The total loss of the subtree at each step."""
        change = np.bincount(self.steps, _gains(self.tree, loss), minlength=len(self.k))
        change[0] = loss.ending.sum()
        return change.cumsum()


def _gains(tree: Tree, loss: NodeLoss) -> FloatArray:
    gains = loss.passing - loss.ending - tree.over_children(loss.passing)
    gains[np.abs(gains) <= TIE * loss.passing] = 0
    return gains


def weakest_links(tree: Tree, loss: NodeLoss) -> Sequence:
    points = collapse_points(tree, _gains(tree, loss))
    splits = np.flatnonzero(~tree.is_leaf)
    splits = splits[np.argsort(points[splits])]
    rising = points[splits]
    steps = np.zeros(len(points), np.int64)
    steps[splits] = numbers = group_steps(rising)
    firsts = np.flatnonzero(np.diff(numbers, prepend=0))
    return Sequence(tree, np.concatenate([[-np.inf], rising[firsts]]), steps)
