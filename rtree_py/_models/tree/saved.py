"""A single tree's entries in a file."""

from typing import Any

import numpy as np

from ..._core.nodes.store import Tree
from ..._frame import Schema
from ..._storage import Added, Entries, Section, as_array
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import LARGEST_COUNT, LARGEST_WEIGHT, read_trees, write_trees
from ..common.training import refuse_class_offset
from ..optimal.search import Search
from ..responses.base import Response
from ..responses.registry import read_response
from .options import TreeControl, TreeOptions
from .result import TreeFit
from .rows import RowFacts

ANY_LEAF = np.nan, np.nan  # A single tree keeps its values apart from its nodes.

CONTROL = Entries(mincut=int, minsize=int, mindev=float)
OPTIONS = Entries(
    split=str,
    max_depth=int | None,
    max_leaves=int | None,
    factor_split=str,
    na_action=("keep", "omit", "pass", "fail"),
    min_weight_share=Added(float, 0.0),
    stops_rows=bool,
)
FACTS = Entries(n_dropped=int, n_incomplete=int)


def write(fit: TreeFit) -> dict[str, Any]:
    quantiles = as_array(fit._facts.residual_quantiles)
    return {
        "tree": write_tree(fit._tree, fit._response),
        "options": OPTIONS.write(fit._options) | {"control": CONTROL.write(fit.control)},
        "search": fit._options.search and fit._options.search.write(),
        "snipped": fit._snipped,
        "facts": FACTS.write(fit._facts) | {"residual_quantiles": quantiles},
    }


def read(saved: Section, shared: Shared) -> TreeFit:
    refuse_class_offset(shared.schema)
    response = read_response(saved["response"], shared.schema)
    tree = read_tree(saved["tree"], shared.schema, response)
    control = TreeControl(**CONTROL.read(saved["options"]["control"]))
    search = Search.read(saved["search"], shared.schema) if "search" in saved else None
    options = TreeOptions(control, **OPTIONS.read(saved["options"]), search=search)
    quantiles = None
    if "residual_quantiles" in saved["facts"]:
        quantiles = saved["facts"].array("residual_quantiles", 6).tolist()
    facts = RowFacts(quantiles, **FACTS.read(saved["facts"]))
    return TreeFit(
        *shared, tree, options, response=response, snipped=saved.value("snipped", bool), facts=facts
    )


def write_tree(tree: Tree, response: Response) -> dict[str, Any]:
    sizes = {"weight": tree.weight, "count": tree.count, "deviance": tree.deviance}
    return write_trees(tree) | sizes | response.write_nodes(tree)


def read_tree(saved: Section, schema: Schema, response: Response) -> Tree:
    trees = read_trees(saved, schema, 1, ANY_LEAF)
    weight = saved.array("weight", len(trees.nodes), low=0, high=LARGEST_WEIGHT)
    count = saved.array("count", len(weight), low=0, high=LARGEST_COUNT)
    return response.read_nodes(saved, trees, weight, count, saved.array("deviance", len(weight)))


FORM = SavedForm("tree", TreeFit, write, read)
