"""A forest's entries in a file."""

from typing import Any

import numpy as np

from ..._core.forest.forest import Forest
from ..._frame import Schema
from ..._storage import LARGEST, Added, Entries, Section, as_array
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import LARGEST_WEIGHT, read_trees, write_trees
from ..common.training import refuse_class_offset
from ..responses.base import Response
from ..responses.numbers import Numbers
from ..responses.registry import read_response
from .calibration import Calibration
from .leaf_rows import LeafRows
from .options import ForestOptions
from .out_of_bag import OutOfBag, OutOfBagScores
from .result import ForestFit

OPTIONS = Entries(
    num_trees=int,
    mtry=int,
    min_node_size=int,
    min_bucket=int,
    max_depth=int | None,
    replace=bool,
    sample_fraction=float,
    honest=Added(bool, False),
    tuned_mtry=Added(bool, False),
    tuned_node_size=Added(bool, False),
)


def write(fit: ForestFit) -> dict[str, Any]:
    quantiles, has_curves = fit._options.quantiles, fit._schema.response.is_survival
    return {
        "forest": write_forest(fit._forest),
        "options": OPTIONS.write(fit._options),
        "out_of_bag": _write_scores(fit._out_of_bag),
        "leaf_rows": fit._leaf_rows.write() if quantiles or has_curves else None,
        "calibration": fit._calibration.write() if quantiles and fit._calibration else None,
    }


def read(saved: Section, shared: Shared) -> ForestFit:
    refuse_class_offset(shared.schema)
    response = read_response(saved["response"], shared.schema)
    has_curves = shared.schema.response.is_survival
    quantiles = isinstance(response, Numbers) and "leaf_rows" in saved
    options = ForestOptions(**OPTIONS.read(saved["options"]), quantiles=quantiles)
    forest = read_forest(saved["forest"], shared.schema, response, options.num_trees)
    scores = _read_scores(saved["out_of_bag"], forest, response)
    saved.require("leaf_rows", ("leaf_rows" in saved) == (quantiles or has_curves))
    leaf_rows = None
    if "leaf_rows" in saved:
        leaf_rows = LeafRows.read(saved["leaf_rows"], forest.trees, has_curves)
    calibration = Calibration.read(saved["calibration"]) if "calibration" in saved else None
    return ForestFit(*shared, forest, options, response, scores, leaf_rows, calibration)


def write_forest(forest: Forest) -> dict[str, Any]:
    return {
        "trees": write_trees(forest.trees),
        "n_classes": forest.n_classes,
        "draws": forest.draws,
        "impurity": forest.impurity,
        "shares": forest.shares,
        "totals": forest.totals,
    }


def read_forest(saved: Section, schema: Schema, response: Response, n_trees: int) -> Forest:
    n_classes = len(schema.response.classes or ())
    saved.require("n_classes", saved.value("n_classes", int) == n_classes != 1)
    shares = saved.array("shares", None, n_classes if n_classes > 2 else 1, low=0, high=1)
    saved.require("shares", np.allclose(shares.sum(axis=1), 1))
    last_leaf = n_classes + len(shares) - 1 if n_classes > 2 else 1
    leaves = (0, last_leaf) if n_classes else (-LARGEST, LARGEST)
    trees = read_trees(saved["trees"], schema, n_trees, leaves, whole=n_classes > 2)
    draws = saved.array("draws", len(trees.nodes), dtype=np.uint32, low=1)
    totals = None
    if response.keeps_totals:
        totals = saved.array("totals", len(draws), 2, low=0, high=LARGEST_WEIGHT)
        saved.require("totals", totals[:, 1].all())
    return Forest(trees, n_classes, draws, saved.array("impurity", len(draws)), shares, totals)


def _write_scores(scores: OutOfBag | OutOfBagScores) -> dict[str, Any]:
    return {
        "n_rows": scores.n_rows,
        "n_unscored": scores.n_unscored,
        "error": as_array(scores.error),
        "r_squared": as_array(scores.r_squared),
        "confusion": scores.confusion,
        "curve": scores.curve,
        "permutation": scores.permutation,
    }


def _read_scores(saved: Section, forest: Forest, response: Response) -> OutOfBagScores:
    r_squared = confusion = None
    if n_classes := forest.n_classes:
        confusion = saved.array("confusion", n_classes, n_classes, dtype=np.int64, low=0)
    if isinstance(response, Numbers):
        r_squared = float(saved.array("r_squared", low=-np.inf, missing=True))
    return OutOfBagScores(
        saved.value("n_rows", int),
        saved.value("n_unscored", int) if "n_unscored" in saved else 0,
        float(saved.array("error", missing=True)),
        r_squared,
        confusion,
        saved.array("curve", len(forest.trees), missing=True),
        saved.array("permutation", forest.trees.n_terms, missing=True),
    )


FORM = SavedForm("forest", ForestFit, write, read)
