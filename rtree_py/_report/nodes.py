"""What the pictures of a tree show: which nodes, and each one's words and colour."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from .._core.nodes.store import FloatArray, IntArray, Tree
from .._frame import Schema
from .labels import one_line
from .numbers import format_each

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6d31", "#555555")
MOST_SHARES = 4
NAME_LENGTH = 24


class NodeViews(NamedTuple):
    """An entry for each of some nodes, of which the root is the first."""

    fits: list[str]  # The prediction.
    details: list[list[str]]  # Such as each class's share.
    sizes: FloatArray  # The share of the rows.
    values: FloatArray  # The one number to colour by, which is a `measure`.
    measure: str
    is_share: bool = False
    hues: IntArray | None = None  # Of more than two classes, the predicted one.

    def value_text(self, value: float, digits: int) -> str:
        return percent(value) if self.is_share else format_each(np.array([value]), digits)[0]


def view_nodes(tree: Tree, schema: Schema, nodes: IntArray, digits: int) -> NodeViews:
    sizes, name = tree.count[nodes] / (tree.count[0] or 1), one_line(schema.response.name, 40)
    if not tree.has_classes:
        values, what = tree.value[nodes], "mean" if tree.value_name == "yval" else tree.value_name
        extras = [
            [f"{column} {text}" for text in format_each(numbers[nodes], digits)]
            for column, numbers in tree.extra_columns.items()
        ]
        details = [[each[place] for each in extras] for place in range(len(nodes))]
        return NodeViews(format_each(values, digits), details, sizes, values, f"{what} of {name}")
    classes = [one_line(each, NAME_LENGTH) for each in schema.response.class_names]
    shares, labels = tree.shares[nodes], tree.majority[nodes]
    fits = [classes[label] for label in labels]
    details = [[f"{classes[i]} {percent(row[i])}" for i in main_classes(row)] for row in shares]
    if len(classes) > 2:
        largest = shares[np.arange(len(nodes)), labels]
        return NodeViews(fits, details, sizes, largest, f"predicted {name}", True, labels)
    rarer = len(classes) - 1 - int(shares[0, ::-1].argmin())  # It is the one that people look for.
    measure = f"share of {name} = {classes[rarer]}"
    return NodeViews(fits, details, sizes, shares[:, rarer], measure, True)


def main_classes(shares: FloatArray) -> IntArray:
    """All the classes in their order, or of many, the largest few."""
    if len(shares) <= MOST_SHARES:
        return np.arange(len(shares))
    return np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), MOST_SHARES)]


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%.

    >>> [percent(share) for share in (0, 0.0001, 0.004, 0.114, 0.996, 0.9999, 1)]
    ['0%', '<0.1%', '0.4%', '11%', '99.6%', '>99.9%', '100%']
    """
    to_end = min(share, 1 - share)
    if to_end < 1e-12 or to_end >= 0.0095:
        return f"{share:.0%}"
    return f"{share:.1%}" if to_end >= 0.001 else "<0.1%" if share < 0.5 else ">99.9%"


def leading_splits(tree: Tree, most: int, max_depth: int) -> list[int]:
    """Up to `most` splits from the top, each after its parent, those that matter most first."""
    splits: list[int] = []
    waiting = [(0.0, 0, 0)]
    while waiting and len(splits) < most:
        _, depth, node = heappop(waiting)
        offset = int(tree.nodes["offset"][node])
        if offset and depth < max_depth:
            splits.append(node)
            for child in node + offset, node + offset + 1:
                heappush(waiting, (-tree.deviance[child], depth + 1, child))
    return splits


def shown_nodes(tree: Tree, splits: list[int]) -> tuple[IntArray, IntArray]:
    """The root and the children of `splits`; and each one's left child among them, 0 at a tip."""
    children = tree.left[np.array(splits, np.int64)]
    nodes = np.append(0, np.column_stack([children, children + 1]))
    left_of = {node: 1 + 2 * place for place, node in enumerate(splits)}
    return nodes, np.array([left_of.get(node, 0) for node in nodes.tolist()])
