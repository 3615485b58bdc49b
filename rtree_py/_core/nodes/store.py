"""The node store: every model's trees, in arrays that NumPy owns.

A node is 16 bytes, ``(cut, term, offset)``, and a byte of rule bits. Its left child stands
``offset`` places after it, and the right child next to that. A leaf has term -1 and offset 0; in
an ensemble its ``cut`` is its value. What ``cut`` means at a split depends on the rule:

- By default it is a number, and ``x >= cut`` goes right. NaN sends every present value left.
- ``LEVEL_MASKS``: its bytes are two 32-bit masks, of the levels that go left and that go right.
- ``LEVEL_LIST``: it is a position in ``levels``, which holds the list's length, then twice the
  cut of an ordered factor (0 for an unordered one), then ``2 * level + side`` in rising order.

``MISSING_LEFT`` and ``MISSING_RIGHT`` give the side that the split learned for missing values.
A row for which the split learned no side stops there in a single tree. In an ensemble it goes to
the heavier child, which is the right one if ``HEAVY_RIGHT`` is set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .node import FACTOR as FACTOR
from .node import HEAVY_RIGHT as HEAVY_RIGHT
from .node import LEVEL_LIST as LEVEL_LIST
from .node import LEVEL_MASKS as LEVEL_MASKS
from .node import LIST_HEADER, extract, lay_out, number_nodes, survey
from .node import MISSING_LEFT as MISSING_LEFT
from .node import MISSING_RIGHT as MISSING_RIGHT
from .node import NUMBER as NUMBER
from .node import ORDERED as ORDERED
from .node import TIE as TIE

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees that can be walked. Tree ``i`` is ``nodes[starts[i]:starts[i + 1]]``."""

    nodes: NDArray[Any]
    rules: NDArray[np.uint8]
    levels: NDArray[np.int32]
    starts: IntArray
    n_terms: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[NDArray[Any], NDArray[np.uint8], NDArray[np.int32], IntArray, int]:
        """What makes a `Trees`."""
        return self.nodes, self.rules, self.levels, self.starts, self.n_terms

    @cached_property
    def usage(self) -> tuple[BoolArray, bool]:
        """Which terms the splits read, and whether any split is on levels."""
        return survey(self, self.n_terms)

    def select(self, first: int, end: int) -> "Trees":
        """A view of the trees from `first` up to `end`."""
        if (first, end) == (0, len(self)):
            return self
        span = slice(self.starts[first], self.starts[end])
        starts = self.starts[first : end + 1] - self.starts[first]
        part = Trees(self.nodes[span], self.rules[span], self.levels, starts, self.n_terms)
        vars(part)["usage"] = self.usage  # It covers the part, and saves a pass over the nodes.
        return part

    def nodes_of(self, chosen: IntArray) -> IntArray:
        """The positions of the chosen trees' nodes."""
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        nodes: IntArray = (self.starts[chosen + 1] - sizes.cumsum()).repeat(sizes)
        return nodes + np.arange(len(nodes))

    def take(self, chosen: IntArray) -> "Trees":
        """A copy of the chosen trees."""
        nodes, starts = self.nodes_of(chosen), np.zeros(len(chosen) + 1, np.int64)
        np.cumsum(self.starts[chosen + 1] - self.starts[chosen], out=starts[1:])
        return Trees(self.nodes.take(nodes), self.rules[nodes], self.levels, starts, self.n_terms)

    def with_details(self, *details: Any) -> "Tree":
        """The only tree here, with the other fields of a `Tree`."""
        return Tree(*self.arrays, *details)

    def split_levels(self, node: int) -> tuple[list[int], list[int]] | None:
        """The levels seen going left and right at a split; None if it compares with its cut."""
        if self.rules[node] & LEVEL_MASKS:
            masks = self.nodes[node : node + 1].view(np.uint32)[:2].tolist()
            left, right = ([i for i in range(mask.bit_length()) if mask >> i & 1] for mask in masks)
            return left, right
        if self.rules[node] & LEVEL_LIST:
            at = int(self.nodes["cut"][node])
            sides: tuple[list[int], list[int]] = [], []
            for entry in self.levels[at + LIST_HEADER :][: self.levels[at]].tolist():
                sides[entry & 1].append(entry >> 1)
            return sides
        return None


def copy_nodes(part: Trees, nodes: NDArray[Any], n_levels: int) -> None:
    """Copy a part's nodes into `nodes`, for a store with `n_levels` entries before its lists."""
    nodes.view(np.int64)[:] = part.nodes.view(np.int64)  # Records copy field by field, slowly.
    if n_levels and len(part.levels):
        nodes["cut"][np.flatnonzero(part.rules & LEVEL_LIST)] += n_levels


def concatenate(parts: Sequence[Trees]) -> Trees:
    """The parts' trees, one after another."""
    nodes = np.empty(sum(len(part.nodes) for part in parts), parts[0].nodes.dtype)
    starts = [np.zeros(1, np.int64)]
    n_nodes = n_levels = 0
    for part in parts:
        copy_nodes(part, nodes[n_nodes : n_nodes + len(part.nodes)], n_levels)
        starts.append(part.starts[1:] + n_nodes)
        n_nodes += len(part.nodes)
        n_levels += len(part.levels)
    rules = np.concatenate([part.rules for part in parts])
    levels = np.concatenate([part.levels for part in parts])
    return Trees(nodes, rules, levels, np.concatenate(starts), parts[0].n_terms)


class Layout(NamedTuple):
    """`preorder` lists the nodes as they print; the others have an entry per node."""

    preorder: IntArray
    parent: IntArray
    depth: IntArray
    n_leaves: IntArray
    place: IntArray  # The inverse of `preorder`.


@dataclass(frozen=True, eq=False)
class Tree(Trees):
    """One tree, with what its training rows showed at each node. Node 0 is the root."""

    weight: FloatArray
    count: FloatArray  # Rows, repeats included.
    deviance: FloatArray
    value: FloatArray  # The mean of each node; for classes, a row of class totals.
    # The class shares to predict, if the totals above were counted on other rows.
    fitted_shares: FloatArray | None = None
    labels: IntArray | None = None  # The class to predict, if that is not the most common.

    # A response may add fields in a subclass, whose arrays have an entry for every node.
    title: ClassVar[str] = "Regression"
    value_name: ClassVar[str] = "yval"

    @property
    def extra_columns(self) -> dict[str, FloatArray]:
        """What the node table shows beside the fitted value."""
        return {}

    @property
    def has_classes(self) -> bool:
        return self.value.ndim == 2

    @cached_property
    def layout(self) -> Layout:
        return Layout(*lay_out(self))

    @cached_property
    def is_leaf(self) -> BoolArray:
        is_leaf: BoolArray = self.nodes["offset"] == 0
        return is_leaf

    @property
    def leaves(self) -> IntArray:
        """In preorder."""
        leaves: IntArray = self.layout.preorder[self.is_leaf[self.layout.preorder]]
        return leaves

    @cached_property
    def left(self) -> IntArray:
        """Each split's left child; the right one is the next node. A leaf points to itself."""
        return np.arange(len(self.nodes), dtype=np.int64) + self.nodes["offset"].astype(np.int64)

    @cached_property
    def shares(self) -> FloatArray:
        if self.fitted_shares is not None:
            return self.fitted_shares
        return self.value / self.weight[:, None]

    @cached_property
    def majority(self) -> IntArray:
        """The class that each node predicts."""
        return largest_class(self.shares) if self.labels is None else self.labels

    @cached_property
    def numbers(self) -> NDArray[Any]:
        """R's node numbers: int64, or Python integers in a tree too deep for that."""
        if self.layout.depth.max() < 63:
            return number_nodes(self)
        numbers = [1] * len(self.nodes)
        for node, left in enumerate(self.left.tolist()):
            if left != node:
                numbers[left], numbers[left + 1] = 2 * numbers[node], 2 * numbers[node] + 1
        return np.array(numbers, dtype=object)

    def over_children(self, values: FloatArray) -> FloatArray:
        """The sum of `values` over each node's two children; 0 for a leaf."""
        splits = np.flatnonzero(~self.is_leaf)
        total = np.zeros_like(values)
        total[splits] = values[self.left[splits]] + values[self.left[splits] + 1]
        return total

    @cached_property
    def ends_rows(self) -> BoolArray:
        """Where training rows end: at leaves, and at splits that could not place them."""
        return self.count > self.over_children(self.count)

    @cached_property
    def ended_totals(self) -> FloatArray:
        """The class totals of the training rows that end at each node."""
        rest = self.value - self.over_children(self.value)
        return np.where(self.ends_rows[:, None] & (rest > TIE * self.value), rest, 0.0)

    @cached_property
    def ended_deviance(self) -> FloatArray:
        """The deviance of the training rows that end at each node; its sum is the tree's."""
        ended = np.where(self.is_leaf, self.deviance, 0.0)
        stops = np.flatnonzero(self.ends_rows & ~self.is_leaf)
        if len(stops) and self.has_classes:
            shares = np.where(self.shares[stops] > 0, self.shares[stops], 1.0)
            ended[stops] = -2 * (self.ended_totals[stops] * np.log(shares)).sum(axis=1)
        elif len(stops):
            ended[stops] = self.deviance[stops]
            for child in self.left[stops], self.left[stops] + 1:
                ended[stops] -= self.deviance_under(child, self.value[stops])
        return np.maximum(ended, 0.0)

    def deviance_under(self, nodes: IntArray, values: FloatArray) -> FloatArray:
        """The deviance of the nodes' rows, if they were fitted by these values."""
        return self.deviance[nodes] + self.weight[nodes] * (self.value[nodes] - values) ** 2

    @cached_property
    def removed_deviance(self) -> FloatArray:
        """The deviance that each split removes; 0 for a leaf."""
        left_over = self.over_children(self.deviance) + self.ended_deviance
        return np.maximum(self.deviance - left_over, 0.0)

    def collapse(self, collapsed: BoolArray | None) -> "Tree":
        """The subtree in which the marked nodes are leaves."""
        nodes, rules, levels, kept = extract(self, collapsed)
        starts = np.array([0, len(nodes)], np.int64)
        by_node = {each.name: getattr(self, each.name) for each in fields(self)[len(self.arrays) :]}
        details: dict[str, Any] = {
            name: values[kept] for name, values in by_node.items() if isinstance(values, np.ndarray)
        }
        return replace(self, nodes=nodes, rules=rules, levels=levels, starts=starts, **details)


def largest_class(shares: FloatArray) -> IntArray:
    """The first class of each row whose share is the largest, apart from rounding."""
    largest: IntArray = (shares >= shares.max(axis=1, keepdims=True) - TIE).argmax(axis=1)
    return largest


def class_deviance(totals: FloatArray) -> FloatArray:
    """The deviance of each row of class totals."""
    shares = totals / totals.sum(axis=1, keepdims=True)
    deviance: FloatArray = 0.0 - 2 * (totals * np.log(np.where(shares > 0, shares, 1.0))).sum(
        axis=1
    )
    return deviance
