"""Taking a tree apart at its root, and putting one together."""

import numpy as np

from ..data.columns import Columns
from ..nodes.node import NODE, extract
from ..nodes.store import (
    LEVEL_LIST,
    MISSING_LEFT,
    MISSING_RIGHT,
    NUMBER,
    ORDERED,
    BoolArray,
    FloatArray,
    Trees,
    concatenate,
)
from ..predict.predict import find_nodes
from ..split.thresholds import cuts_between

LEAF_NODE = np.nan, -1, 0


def _one_tree(
    nodes: list[tuple[float, int, int]], rule: int, levels: list[int], n_terms: int
) -> Trees:
    rules = np.zeros(len(nodes), np.uint8)
    rules[0] = rule
    starts = np.array([0, len(nodes)], np.int64)
    return Trees(np.array(nodes, NODE), rules, np.array(levels, np.int32), starts, n_terms)


def leaf(n_terms: int) -> Trees:
    return _one_tree([LEAF_NODE], 0, [], n_terms)


def stump(term: int, kind: int, x: FloatArray, goes_left: BoolArray, n_terms: int) -> Trees:
    """The split that parts a term's values so. Some that are present must go left."""
    is_missing = np.isnan(x)
    left, right = x[goes_left & ~is_missing], x[~goes_left & ~is_missing]
    rule, cut, levels = 0, np.nan, []
    if is_missing.any():
        rule = MISSING_LEFT if goes_left[is_missing.argmax()] else MISSING_RIGHT
    if len(right) and kind == NUMBER:
        (cut,) = cuts_between([left.max()], [right.min()])
    elif len(right):
        entries = np.unique(np.concatenate([2 * left, 2 * right + 1])).tolist()
        twice_cut = left.max() + right.min() if kind == ORDERED else 0
        rule, cut, levels = rule | LEVEL_LIST, 0, [len(entries), twice_cut, *entries]
    return _one_tree([(cut, term, 1), LEAF_NODE, LEAF_NODE], rule, levels, n_terms)


def _from_node(tree: Trees, node: int, collapsed: BoolArray | None = None) -> Trees:
    starts = np.array([0, len(tree.nodes) - node], np.int64)
    rest = Trees(tree.nodes[node:], tree.rules[node:], tree.levels, starts, tree.n_terms)
    nodes, rules, levels, _ = extract(rest, collapsed)
    return Trees(nodes, rules, levels, np.array([0, len(nodes)], np.int64), tree.n_terms)


def top_of(tree: Trees) -> Trees:
    """The root's split alone."""
    return _from_node(tree, 0, np.arange(len(tree.nodes)) > 0)


def branches_of(tree: Trees) -> list[Trees]:
    return [_from_node(tree, tree.nodes["offset"][0] + side) for side in range(2)]


def join(top: Trees, branches: list[Trees]) -> Trees:
    """A stump with the branches in place of its leaves."""
    joined = concatenate([top, *branches])
    for end, root in enumerate(joined.starts[1:3], 1):
        joined.nodes[end], joined.rules[end] = joined.nodes[root], joined.rules[root]
        if joined.nodes["offset"][end]:
            joined.nodes["offset"][end] += root - end
    return _from_node(joined, 0)


def sends_left(top: Trees, x: FloatArray) -> BoolArray:
    """Which values of its term a stump sends left."""
    left: BoolArray = find_nodes(top, Columns([x] * top.n_terms, len(x)), 1, stop=True)[0] == 1
    return left
