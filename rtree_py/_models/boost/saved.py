"""Boosted trees' entries in a file."""

from typing import Any

import numpy as np

from ..._core.boost.boosted import Boosted
from ..._core.boost.losses.registry import LOSSES
from ..._frame import Schema
from ..._storage import Entries, Section
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import read_node_weights, read_trees, write_trees
from .options import BoostOptions
from .result import BoostFit, BoostRecord

OPTIONS = Entries(
    num_trees=int,
    interaction_depth=int,
    shrinkage=float,
    bag_fraction=float,
    min_bucket=int,
    max_bins=int | None,
)
LOSS = Entries(distribution=tuple(LOSSES), parameter=float, n_outputs=int)


def write(fit: BoostFit) -> dict[str, Any]:
    boosted, record = fit._boosted, fit._record
    return {
        "boosted": {
            "trees": write_trees(boosted.trees),
            "start": boosted.start,
            "loss": LOSS.write(boosted.loss),
            "node_weights": boosted.weights,
            "gains": boosted.gains,
        },
        "options": OPTIONS.write(fit._options),
        "record": {
            "n_rows": record.n_rows,
            "train_error": record.train_error,
            "cv_error": record.cv_error,
            "importance": record.importance,
        },
    }


def read(saved: Section, shared: Shared) -> BoostFit:
    options = BoostOptions(**OPTIONS.read(saved["options"]))
    boosted = _read_boosted(saved["boosted"], shared.schema, options.num_trees)
    record = _read_record(saved["record"], options.num_trees, boosted.trees.n_terms)
    return BoostFit(*shared, boosted, options, record)


def _read_boosted(saved: Section, schema: Schema, n_stages: int) -> Boosted:
    entries, n_classes = LOSS.read(saved["loss"]), len(schema.response.classes or ())
    kind = LOSSES[entries["distribution"]]
    saved.require("loss", kind.suits(n_classes))
    loss = kind(n_classes, entries["parameter"])
    saved.require("loss", loss.n_outputs == entries["n_outputs"])
    if kind.parameter_name:
        saved.require("loss", kind.parameter_range[0] < loss.parameter < kind.parameter_range[1])
    trees = read_trees(saved["trees"], schema, n_stages * loss.n_outputs)
    weights = read_node_weights(saved, trees)
    gains = None if weights is None else saved.array("gains", len(weights), low=0, high=np.inf)
    return Boosted(trees, saved.array("start", loss.n_outputs), loss, weights, gains)


def _read_record(saved: Section, n_stages: int, n_terms: int) -> BoostRecord:
    return BoostRecord(
        saved.value("n_rows", int),
        saved.array("train_error", n_stages, high=np.inf),
        saved.array("cv_error", n_stages, high=np.inf) if "cv_error" in saved else None,
        saved.array("importance", n_terms),
    )


FORM = SavedForm("boost", BoostFit, write, read)
