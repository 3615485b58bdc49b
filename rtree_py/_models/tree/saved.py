"""A single tree's entries in a file."""

from typing import Any

import numpy as np

from ..._core.nodes.store import Tree
from ..._frame import Schema
from ..._storage import Entries, Section, as_array
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import LARGEST_COUNT, LARGEST_WEIGHT, read_trees, write_trees
from ..common.training import refuse_class_offset
from .options import TreeControl, TreeOptions
from .result import TreeFit
from .rows import RowFacts

ANY_LEAF = np.nan, np.nan  # A single tree keeps its values apart from its nodes.
ROUNDING = 1e-6

CONTROL = Entries(mincut=int, minsize=int, mindev=float)
OPTIONS = Entries(
    split=str,
    max_depth=int | None,
    max_leaves=int | None,
    factor_split=str,
    na_action=("keep", "omit", "pass", "fail"),
    stops_rows=bool,
)
FACTS = Entries(n_dropped=int, n_incomplete=int)


def write(fit: TreeFit) -> dict[str, Any]:
    quantiles = as_array(fit._facts.residual_quantiles)
    return {
        "tree": write_tree(fit._tree),
        "options": OPTIONS.write(fit._options) | {"control": CONTROL.write(fit.control)},
        "snipped": fit._snipped,
        "facts": FACTS.write(fit._facts) | {"residual_quantiles": quantiles},
    }


def read(saved: Section, shared: Shared) -> TreeFit:
    refuse_class_offset(shared.schema)
    tree = read_tree(saved["tree"], shared.schema)
    control = TreeControl(**CONTROL.read(saved["options"]["control"]))
    options = TreeOptions(control, **OPTIONS.read(saved["options"]))
    quantiles = None
    if "residual_quantiles" in saved["facts"]:
        quantiles = saved["facts"].array("residual_quantiles", 6).tolist()
    facts = RowFacts(quantiles, **FACTS.read(saved["facts"]))
    return TreeFit(*shared, tree, options, snipped=saved.value("snipped", bool), facts=facts)


def write_tree(tree: Tree) -> dict[str, Any]:
    return write_trees(tree) | {
        "weight": tree.weight,
        "count": tree.count,
        "deviance": tree.deviance,
        "value": tree.value,
        "fitted_shares": tree.fitted_shares,
    }


def read_tree(saved: Section, schema: Schema) -> Tree:
    trees = read_trees(saved, schema, 1, ANY_LEAF)
    n_nodes, classes = len(trees.nodes), schema.response.classes
    weight = saved.array("weight", n_nodes, low=0, high=LARGEST_WEIGHT)
    count = saved.array("count", n_nodes, low=0, high=LARGEST_COUNT)
    deviance, shares = saved.array("deviance", n_nodes), None
    if classes is None:
        value = saved.array("value", n_nodes)
    else:
        value = saved.array("value", n_nodes, len(classes), low=0, high=LARGEST_WEIGHT)
        if "fitted_shares" in saved:
            shares = saved.array("fitted_shares", *value.shape, low=0, high=1 + ROUNDING)
        else:
            saved.require("weight", weight.all())
        saved.require("value", (abs(value.sum(axis=1) - weight) <= ROUNDING * weight[0]).all())
    return trees.with_details(weight, count, deviance, value, shares)


FORM = SavedForm("tree", TreeFit, write, read)
