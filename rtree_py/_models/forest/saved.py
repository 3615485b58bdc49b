"""A forest's entries in a file."""

from typing import Any

import numpy as np

from ..._core.forest.forest import Forest, LeafRows
from ..._core.nodes.store import Trees
from ..._frame import Schema
from ..._storage import LARGEST, Entries, Section, as_array
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import LARGEST_WEIGHT, read_trees, write_trees
from ..common.training import WEIGHT_RANGE, refuse_class_offset
from .out_of_bag import OutOfBag, OutOfBagScores
from .result import ForestFit, ForestOptions

OPTIONS = Entries(
    num_trees=int,
    mtry=int,
    min_node_size=int,
    min_bucket=int,
    max_depth=int | None,
    replace=bool,
    sample_fraction=float,
)


def write(fit: ForestFit) -> dict[str, Any]:
    return {
        "forest": write_forest(fit._forest),
        "options": OPTIONS.write(fit._options),
        "out_of_bag": _write_scores(fit._out_of_bag),
        "leaf_rows": None if fit._leaf_rows is None else write_leaf_rows(fit._leaf_rows),
    }


def read(saved: Section, shared: Shared) -> ForestFit:
    refuse_class_offset(shared.schema)
    options = ForestOptions(**OPTIONS.read(saved["options"]))
    forest = read_forest(saved["forest"], shared.schema, options.num_trees)
    scores = _read_scores(saved["out_of_bag"], forest)
    saved.require("leaf_rows", not (forest.n_classes and "leaf_rows" in saved))
    leaf_rows = read_leaf_rows(saved["leaf_rows"], forest.trees) if "leaf_rows" in saved else None
    return ForestFit(*shared, forest, options, scores, leaf_rows)


def write_forest(forest: Forest) -> dict[str, Any]:
    return {
        "trees": write_trees(forest.trees),
        "n_classes": forest.n_classes,
        "draws": forest.draws,
        "impurity": forest.impurity,
        "shares": forest.shares,
    }


def read_forest(saved: Section, schema: Schema, n_trees: int) -> Forest:
    n_classes = len(schema.response.classes or ())
    saved.require("n_classes", saved.value("n_classes", int) == n_classes != 1)
    shares = saved.array("shares", None, n_classes if n_classes > 2 else 1, low=0, high=1)
    saved.require("shares", np.allclose(shares.sum(axis=1), 1))
    last_leaf = n_classes + len(shares) - 1 if n_classes > 2 else 1
    leaves = (0, last_leaf) if n_classes else (-LARGEST, LARGEST)
    trees = read_trees(saved["trees"], schema, n_trees, leaves, whole=n_classes > 2)
    draws = saved.array("draws", len(trees.nodes), dtype=np.uint32, low=1)
    return Forest(trees, n_classes, draws, saved.array("impurity", len(draws)), shares)


def _write_scores(scores: OutOfBag | OutOfBagScores) -> dict[str, Any]:
    return {
        "n_rows": scores.n_rows,
        "error": as_array(scores.error),
        "r_squared": as_array(scores.r_squared),
        "confusion": scores.confusion,
        "curve": scores.curve,
        "permutation": scores.permutation,
    }


def _read_scores(saved: Section, forest: Forest) -> OutOfBagScores:
    r_squared = confusion = None
    if n_classes := forest.n_classes:
        confusion = saved.array("confusion", n_classes, n_classes, dtype=np.int64, low=0)
    else:
        r_squared = float(saved.array("r_squared", low=-np.inf, missing=True))
    return OutOfBagScores(
        saved.value("n_rows", int),
        float(saved.array("error", missing=True)),
        r_squared,
        confusion,
        saved.array("curve", len(forest.trees), missing=True),
        saved.array("permutation", forest.trees.n_terms, missing=True),
    )


def write_leaf_rows(rows: LeafRows) -> dict[str, Any]:
    return {
        "responses": rows.responses,
        "weights": rows.weights,
        "members": rows.members,
        "limits": rows.limits,
    }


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


FORM = SavedForm("forest", ForestFit, write, read)
