"""Where a dendrogram's nodes go, so that no label touches another label or a branch.

Lengths are in ems. Heights come first, from the deviance that each split removes. Then sibling
subtrees are pushed together until their outlines meet, as in Reingold and Tilford's tidy trees.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.nodes.store import FloatArray, IntArray, Tree
from .._report.nodes import leading_splits

FONT_SIZE, SMALL_FONT, SMALLEST_FONT = 9.0, 6.0, 3.5
WHOLE_LEAVES = 64  # A tree with more leaves than this shows only its top,
TOP_LEAVES = 20  # which has this many tips,
MOST_LEAVES = 256  # or up to this many if max_depth asks for them.
USUAL_DEPTH, DEEPEST = 12, 64
SLICE = 0.25  # An outline is a subtree's left and right edge in slices of this height.
GAP = 0.3
SHORTEST_BRANCH = 0.9
SHORTEST_BAR = 2.0


def drawn_splits(tree: Tree, max_depth: int | None) -> list[int]:
    if max_depth is not None:
        return leading_splits(tree, MOST_LEAVES - 1, min(max_depth, DEEPEST))
    if len(tree.nodes) < 2 * WHOLE_LEAVES:
        return leading_splits(tree, WHOLE_LEAVES, DEEPEST)
    return leading_splits(tree, TOP_LEAVES - 1, USUAL_DEPTH)


def smallest_font(tree: Tree, splits: list[int], max_depth: int | None) -> float:
    """Tiny letters are worth it only if they save cutting the tree off."""
    is_cut_anyway = max_depth is None and 2 * len(splits) + 1 < len(tree.nodes)
    return SMALL_FONT if is_cut_anyway else SMALLEST_FONT


@dataclass(frozen=True)
class Sketch:
    """The drawn part of a tree. Every array has an entry per drawn node; children follow parents.

    A split's label stands on its bar, and a tip's label hangs below it.
    """

    nodes: IntArray
    left: IntArray  # 0 at a tip.
    gains: FloatArray
    sizes: FloatArray  # Each label's width and height.
    root_bar: float  # The least length of the root's bar.

    @cached_property
    def splits(self) -> IntArray:
        return np.flatnonzero(self.left)

    @cached_property
    def _above(self) -> FloatArray:
        """``above[i, j]`` is 1 if node j is an ancestor of node i."""
        above = np.zeros((len(self.nodes), len(self.nodes)))
        for split in self.splits:
            children = slice(self.left[split], self.left[split] + 2)
            above[children] = above[split]
            above[children, split] = 1
        return above

    @cached_property
    def _shortest(self) -> FloatArray:
        """The least length of each node's branches: they must hold the children's labels."""
        standing = np.where(self.left > 0, self.sizes[:, 1], 0.0)
        tallest = standing[self.left], standing[np.minimum(self.left + 1, len(self.left) - 1)]
        return np.maximum(*tallest) + SHORTEST_BRANCH

    def _depths(self, scale: float) -> FloatArray:
        top: float = self.sizes[0, 1] * (self.left[0] > 0) + GAP
        return top + self._above @ np.maximum(self._shortest, scale * self.gains)

    def height(self, depths: FloatArray) -> float:
        return float((depths + np.where(self.left > 0, 0.0, self.sizes[:, 1])).max()) + 2 * GAP

    @cached_property
    def least_height(self) -> float:
        return self.height(self._depths(0.0))

    def depths(self, height: float) -> FloatArray:
        """How far down each node is, with branches as long as `height` allows."""
        low, high = 0.0, height / (self.gains.max() or 1.0)
        for _ in range(16):
            middle = (low + high) / 2
            fits = self.height(self._depths(middle)) <= height
            low, high = (middle, high) if fits else (low, middle)
        return self._depths(low)

    def across(self, depths: FloatArray) -> tuple[FloatArray, float]:
        """Each node's distance from the left edge, and the whole width."""
        n_slices = int(self.height(depths) / SLICE) + 2
        # How far each subtree reaches to the left and to the right of its own node, by slice.
        reach = np.full((len(self.nodes), 2, n_slices), -np.inf)
        half_bars = np.zeros(len(self.nodes))

        def occupy(node: int, top: float, bottom: float, half_width: float) -> None:
            part = reach[node, :, max(int(top / SLICE), 0) : int(bottom / SLICE) + 1]
            np.maximum(part, half_width, out=part)

        for node in reversed(range(len(self.nodes))):
            (width, height), depth, left = self.sizes[node], depths[node], self.left[node]
            if not left:
                occupy(node, depth, depth + height + GAP, width / 2)
                continue
            for child in left, left + 1:
                occupy(child, depth, depths[child], GAP)
            needed = (reach[left, 1] + reach[left + 1, 0]).max() + GAP
            half = half_bars[node] = max(needed, SHORTEST_BAR if node else self.root_bar) / 2
            shift = np.array([[half], [-half]])
            reach[node] = np.maximum(reach[left] + shift, reach[left + 1] - shift)
            occupy(node, depth - height - GAP, depth, width / 2)

        to_left, to_right = reach[0].max(axis=1) + 1.0
        positions = np.full(len(self.nodes), to_left)
        for split in self.splits:
            positions[self.left[split]] = positions[split] - half_bars[split]
            positions[self.left[split] + 1] = positions[split] + half_bars[split]
        return positions, float(to_left + to_right)
