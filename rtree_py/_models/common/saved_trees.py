"""Read the node store from a file, and check all that the core will index with."""

import numpy as np

from ..._core.forest.forest import LeafRows
from ..._core.nodes.node import NODE
from ..._core.nodes.store import Tree, Trees
from ..._core.nodes.validation import find_fault
from ..._frame import Schema, Term
from ..._storage import LARGEST, Section, damaged
from .training import WEIGHT_RANGE, terms_of

ANY_LEAF = np.nan, np.nan  # A single tree keeps its values apart from its nodes.
LARGEST_WEIGHT, LARGEST_COUNT = 1e300, 2.0**53  # What a fit accepts as their totals.
ROUNDING = 1e-6


def read_trees(
    saved: Section,
    schema: Schema,
    n_trees: int,
    leaves: tuple[float, float] = (-LARGEST, LARGEST),
    *,
    whole: bool = False,
) -> Trees:
    """Trees whose leaves hold values in the range `leaves`, or if `whole`, positions in it."""
    nodes = saved.array("nodes", None, dtype=NODE)
    rules = saved.array("rules", len(nodes), dtype=np.uint8)
    levels = saved.array("levels", None, dtype=np.int32)
    starts = saved.array("starts", n_trees + 1, dtype=np.int64, low=0, high=len(nodes))
    saved.require("starts", n_trees and starts[0] == 0 and starts[-1] == len(nodes))
    saved.require("starts", (starts[:-1] < starts[1:]).all())
    saved.require("n_terms", saved.value("n_terms", int) == len(schema.terms))
    trees = Trees(nodes, rules, levels, starts, len(schema.terms))
    converted, n_levels = schema.converted_terms(), np.zeros(trees.n_terms, np.int64)
    n_levels[list(converted)] = [len(term.levels) for term in converted.values()]
    if fault := find_fault(trees, terms_of(schema).kinds, n_levels, *leaves, whole):
        raise damaged(fault)
    _check_times(trees, converted)
    return trees


def _check_times(trees: Trees, terms: dict[int, Term]) -> None:
    """A cut on a time must be a time that can be printed."""
    for position, term in terms.items():
        if term.coding.clock:
            cuts = trees.nodes["cut"][trees.nodes["term"] == position]
            cuts = cuts[np.isfinite(cuts)]
            try:
                with np.errstate(all="raise"):
                    for cut in (cuts.min(), cuts.max()) if len(cuts) else ():
                        term.format_cut(cut)
            except (ArithmeticError, NotImplementedError, ValueError):
                raise damaged(f"a cut on {term.name!r} is not a time") from None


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


def read_leaf_rows(saved: Section, trees: Trees) -> LeafRows:
    responses, weights = saved.array("responses", None), None
    n_rows = len(responses)
    saved.require("responses", n_rows and (responses[:-1] <= responses[1:]).all())
    if "weights" in saved:
        weights = saved.array("weights", n_rows, low=0, high=LARGEST_WEIGHT)
        # A share of a leaf that rounded to 0 would list its row twice.
        saved.require("weights", 0 < weights.min() >= weights.max() / WEIGHT_RANGE)
    members = saved.array("members", len(trees), n_rows, dtype=np.int32, low=0, high=n_rows - 1)
    limits = saved.array("limits", len(trees.nodes), dtype=np.int32, low=0, high=n_rows)
    falls = limits[1:] < limits[:-1]
    falls[trees.starts[1:-1] - 1] = False
    saved.require("limits", not falls.any() and (limits[trees.starts[1:] - 1] == n_rows).all())
    return LeafRows(responses, weights, members, limits)
