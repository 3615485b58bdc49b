"""The node store in a file. Reading checks all that the core will index with."""

from typing import Any

import numpy as np

from ..._core.nodes.node import NODE
from ..._core.nodes.store import FloatArray, Trees
from ..._core.nodes.validation import find_fault
from ..._frame import Schema, Term
from ..._storage import LARGEST, Section, damaged
from .training import terms_of

LARGEST_WEIGHT, LARGEST_COUNT = 1e300, 2.0**53  # What a fit accepts as their totals.


def write_trees(trees: Trees) -> dict[str, Any]:
    return {
        "nodes": trees.nodes,
        "rules": trees.rules,
        "levels": trees.levels,
        "starts": trees.starts,
        "n_terms": trees.n_terms,
    }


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


def read_node_weights(saved: Section, trees: Trees) -> FloatArray | None:
    """The training weight that reached each node, which version 1 did not keep for every model."""
    if "node_weights" not in saved:
        return None
    return saved.array("node_weights", len(trees.nodes), low=0, high=LARGEST_WEIGHT)


def needs_refit(purpose: str, lacking: str) -> ValueError:
    """The error for a question that a model from an older file cannot answer."""
    return ValueError(
        f"{purpose} needs {lacking}, which the release that saved this model did not keep; "
        "refit the model"
    )
