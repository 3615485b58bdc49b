"""The nodes as DataFrames, in preorder and indexed by R's node numbers."""

from typing import Any

import numpy as np
import pandas as pd

from .._core.nodes.store import IntArray, Tree
from .._frame import Schema
from .labels import describe_splits


def node_frame(tree: Tree, schema: Schema) -> pd.DataFrame:
    """R's ``fit$frame``: var, n, dev, yval, cutleft and cutright."""
    nodes = tree.layout.preorder
    is_split = ~tree.is_leaf[nodes]
    sides = describe_splits(tree, schema, nodes[is_split])
    names = np.full(len(nodes), "<leaf>", object)
    names[is_split] = sides.names
    cuts = np.full((2, len(nodes)), "", object)
    for row, labels in zip(cuts, (sides.left, sides.right), strict=True):
        row[is_split] = [_without_spacing(label) for label in labels]
    columns = {
        "var": names,
        "n": tree.weight[nodes],
        "dev": tree.deviance[nodes],
        "yval": fitted_values(tree, schema, nodes),
        "cutleft": cuts[0],
        "cutright": cuts[1],
    } | {name: values[nodes] for name, values in tree.extra_columns.items()}
    return pd.DataFrame(columns, index=node_index(tree, nodes), copy=False)


def share_frame(tree: Tree, schema: Schema) -> pd.DataFrame:
    """R's ``fit$frame$yprob``: each node's class shares."""
    if not tree.has_classes:
        raise ValueError("yprob holds class shares, and this is a regression tree")
    nodes = tree.layout.preorder
    return pd.DataFrame(
        tree.shares[nodes], node_index(tree, nodes), schema.response.class_index(), copy=False
    )


def node_index(tree: Tree, nodes: IntArray) -> Any:
    return pd.Index(tree.numbers[nodes], dtype=tree.numbers.dtype, name="node")


def fitted_values(tree: Tree, schema: Schema, nodes: IntArray) -> Any:
    """The nodes' means, or their classes."""
    if tree.has_classes:
        return schema.response.labels(tree.majority[nodes])
    return tree.value[nodes]


def _without_spacing(label: str) -> str:
    """`` < 2`` as ``<2``, and ``: a,b`` as ``:a,b``."""
    if label[0] == ":":
        return ":" + label[2:]
    return label[1:] if label[1] == "i" else label[1] + label[3:]
