"""A tree in Graphviz's DOT language."""

import numpy as np

from .._core.nodes.store import Tree
from .._frame import Schema
from .labels import describe_splits, printable
from .numbers import format_each, format_weights

LINE_LENGTH = 60
# Graphviz reads backslashes and HTML entities even inside quotes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(tree: Tree, schema: Schema) -> str:
    """A box per node, with its value and size; each edge carries its condition."""
    if tree.has_classes:
        classes = [_text(name) for name in schema.response.class_names]
        shares = tree.shares.max(axis=1).tolist()
        values = [
            f"{classes[position]} ({share:.0%})"
            for position, share in zip(tree.majority.tolist(), shares, strict=True)
        ]
    else:
        values = format_each(tree.value, 4)
    sizes = format_weights(tree.weight)
    styles = np.where(tree.is_leaf, ', style="rounded,filled"', "").tolist()
    lines = [
        "digraph tree {",
        "  graph [ordering=out];",
        '  node [shape=box, style=rounded, fillcolor="#e3eef7", fontname=Helvetica];',
        "  edge [fontname=Helvetica, fontsize=11];",
    ]
    lines += [
        f'  {node} [label="{value}\\nn = {size}"{style}];'
        for node, (value, size, style) in enumerate(zip(values, sizes, styles, strict=True))
    ]
    splits = np.flatnonzero(~tree.is_leaf)
    sides = describe_splits(tree, schema, splits)
    for node, child, name, left, right in zip(
        splits.tolist(), tree.left[splits].tolist(), *sides, strict=True
    ):
        if right.startswith(" > "):
            right = " >=" + right[2:]
        lines.append(f'  {node} -> {child} [label=" {_text(name + left)} "];')
        lines.append(f'  {node} -> {child + 1} [label=" {_text(name + right)} "];')
    return "\n".join([*lines, "}\n"])


def _text(label: str) -> str:
    """The inside of a quoted string that shows `label`, in lines that Graphviz can lay out."""
    if len(label) <= LINE_LENGTH and label.isprintable():
        return label.translate(_ESCAPES)
    lines = []
    for rest in map(printable, label.split("\n")):
        while len(rest) > LINE_LENGTH:
            end = rest.rfind(",", 0, LINE_LENGTH) + 1 or LINE_LENGTH
            lines.append(rest[:end])
            rest = rest[end:]
        lines.append(rest)
    # Joined strings, because Graphviz limits the length of a single one.
    return '\\n" + "'.join(line.translate(_ESCAPES) for line in lines)
