"""The node table, as text and as HTML."""

from html import escape

import numpy as np

from .._core.nodes.store import IntArray, Tree
from .._frame import Schema
from .labels import Room, branch_labels, printable
from .numbers import format_rounded, format_vector, format_weights

PREVIEW_NODES = 255
MANY_LEVELS_ROOM = 60
PREVIEW_ROOM = Room(200, MANY_LEVELS_ROOM)
FULL_DEPTH = 62  # Below this, node numbers outgrow 64 bits.
KEPT_DIGITS = 6


def node_table(
    tree: Tree, schema: Schema, *, digits: int = 4, pretty: int | None = 0, all_levels: bool = False
) -> str:
    """Every node in preorder, as R's ``print.tree`` shows them."""
    room = None if all_levels else Room(many_levels=MANY_LEVELS_ROOM)
    return _table(tree, schema, tree.layout.preorder, digits, pretty, room)


def node_table_preview(tree: Tree, schema: Schema) -> str:
    """The node table; of a large tree, only the top, and of a long list of levels, the start."""
    if len(tree.nodes) <= PREVIEW_NODES:
        return _table(tree, schema, tree.layout.preorder, 4, 0, PREVIEW_ROOM)
    preorder, _, depth, n_leaves, _ = tree.layout
    n_levels = np.searchsorted(np.bincount(depth).cumsum(), PREVIEW_NODES, side="right")
    last_depth = min(int(n_levels) - 1, 30)
    shown = preorder[depth[preorder] <= last_depth]
    return (
        f"{_table(tree, schema, shown, 4, 0, PREVIEW_ROOM)}\n\n"
        f"{len(preorder) - len(shown):,} of {len(preorder):,} nodes lie below depth {last_depth} "
        f"and are left out ({n_leaves[0]:,} leaves in all). print() shows every node."
    )


def preformatted(text: str) -> str:
    # Notebooks typeset what stands between dollar signs, except inside <pre>.
    return f'<pre style="white-space: pre; overflow-x: auto">{escape(text)}</pre>'


def _table(
    tree: Tree,
    schema: Schema,
    nodes: IntArray,
    digits: int,
    pretty: int | None,
    room: Room | None = None,
) -> str:
    columns = [
        _numbering(tree, nodes),
        list(map(printable, branch_labels(tree, schema, nodes, pretty, room))),
        format_weights(tree.weight[nodes]),
        format_rounded(tree.deviance[nodes], digits),
    ]
    columns += [format_rounded(each[nodes], digits) for each in tree.extra_columns.values()]
    heading = ", ".join(["node), split, n, deviance", *tree.extra_columns, tree.value_name])
    if tree.has_classes:
        heading += ", (yprob)"
        classes = [printable(name) for name in schema.response.class_names]
        columns.append([classes[position] for position in tree.majority[nodes].tolist()])
        columns.append(_shares(tree, nodes, digits))
    else:
        columns.append(format_rounded(tree.value[nodes], digits))
    columns.append(["*" if is_leaf else " " for is_leaf in tree.is_leaf[nodes].tolist()])
    lines = map(" ".join, zip(*columns, strict=True))
    return "\n".join([heading, "      * denotes terminal node", "", *lines])


def _shares(tree: Tree, nodes: IntArray, digits: int) -> list[str]:
    texts, n_classes = format_vector(tree.shares[nodes].ravel(), digits), tree.shares.shape[1]
    return [f"( {' '.join(texts[at : at + n_classes])} )" for at in range(0, len(texts), n_classes)]


def _numbering(tree: Tree, nodes: IntArray) -> list[str]:
    """Each line's indentation and node number. Very deep nodes give their depth instead."""
    depths = tree.layout.depth[nodes].tolist()
    numbers = tree.numbers[nodes].tolist()
    if max(depths) > FULL_DEPTH:
        numbers = [
            str(number)
            if depth <= FULL_DEPTH
            else f"[depth {depth}] ...{number % 10**KEPT_DIGITS:0{KEPT_DIGITS}}"
            for depth, number in zip(depths, numbers, strict=True)
        ]
        depths = [min(depth, FULL_DEPTH + 1) for depth in depths]
        width = max(map(len, numbers))
    else:
        width = len(str(max(numbers)))
    patterns = [f"%{width + 2 * depth}s)" for depth in range(FULL_DEPTH + 2)]
    return [patterns[depth] % number for depth, number in zip(depths, numbers, strict=True)]
