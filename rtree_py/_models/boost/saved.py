"""Boosted trees' entries in a file."""

from typing import Any

import numpy as np

from ..._core.boost.boosted import Boosted
from ..._core.boost.losses.registry import LOSSES
from ..._frame import Schema
from ..._storage import Added, Entries, Section
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import read_node_weights, read_trees, write_trees
from ..responses.registry import read_response
from .baseline import Baseline
from .intervals import SIZE_LOSS, Spread
from .options import BoostOptions
from .problem import suits
from .result import BoostFit, BoostRecord, HeldOutRecord

OPTIONS = Entries(
    num_trees=int,
    interaction_depth=int,
    shrinkage=float,
    bag_fraction=float,
    min_bucket=int,
    mtry=Added(int | None, None),
    l2=Added(float, 0.0),
    random_cuts=Added(bool, False),
    max_bins=int | None,
)
LOSS = Entries(distribution=tuple(LOSSES), parameter=float, n_outputs=int)
HELD_OUT = Entries(n_folds=Added(int | None, None), set_itself=Added(bool, False))


def write(fit: BoostFit) -> dict[str, Any]:
    boosted, record = fit._boosted, fit._record
    held, spread = record.held_out, fit._fitted_spread()
    return {
        "boosted": {
            "trees": write_trees(boosted.trees),
            "start": boosted.start,
            "loss": LOSS.write(boosted.loss),
            "node_weights": boosted.weights,
        },
        "options": OPTIONS.write(fit._options),
        "record": {
            "n_rows": record.n_rows,
            "train_error": fit._train_error,
            "cv_error": held and held.errors,
            **(HELD_OUT.write(held) if held else {}),
            "importance": record.importance,
            "class_weights": record.class_weights,
        },
        "baseline": fit._baseline.write() if boosted.loss.needs_status else None,
        "spread": spread
        and {
            "num_trees": len(spread.log_size),
            "trees": write_trees(spread.log_size.trees),
            "start": spread.log_size.start,
            "ratios": spread.ratios,
        },
    }


def read(saved: Section, shared: Shared) -> BoostFit:
    options = BoostOptions(**OPTIONS.read(saved["options"]))
    boosted = _read_boosted(saved["boosted"], shared.schema, options.num_trees)
    record = _read_record(saved["record"], options.num_trees, shared.schema)
    spread = _read_spread(saved["spread"], shared.schema) if "spread" in saved else None
    response = read_response(saved["response"], shared.schema)
    baseline = Baseline.read(saved["baseline"]) if boosted.loss.needs_status else None
    return BoostFit(*shared, boosted, options, record, None, spread, response, baseline)


def _read_spread(saved: Section, schema: Schema) -> Spread:
    trees = read_trees(saved["trees"], schema, saved.value("num_trees", int))
    ratios = saved.array("ratios", None)
    saved.require("ratios", len(ratios) and (ratios[:-1] <= ratios[1:]).all())
    return Spread(Boosted(trees, saved.array("start", 1), SIZE_LOSS), ratios)


def _read_boosted(saved: Section, schema: Schema, n_stages: int) -> Boosted:
    entries, n_classes = LOSS.read(saved["loss"]), len(schema.response.classes or ())
    kind = LOSSES[entries["distribution"]]
    saved.require("loss", suits(kind, schema.response))
    loss = kind(n_classes, entries["parameter"])
    saved.require("loss", loss.n_outputs == entries["n_outputs"])
    if kind.parameter_name:
        saved.require("loss", kind.parameter_range[0] < loss.parameter < kind.parameter_range[1])
    trees = read_trees(saved["trees"], schema, n_stages * loss.n_outputs)
    weights = read_node_weights(saved, trees)
    saved.require("node_weights", weights is None or weights.all())
    return Boosted(trees, saved.array("start", loss.n_outputs), loss, weights)


def _read_record(saved: Section, n_stages: int, schema: Schema) -> BoostRecord:
    held = class_weights = None
    if "class_weights" in saved:
        class_weights = saved.array("class_weights", len(schema.response.classes or ()), low=0)
        saved.require("class_weights", len(class_weights) and class_weights.all())
    if "cv_error" in saved:
        held = HeldOutRecord(saved.array("cv_error", n_stages, high=np.inf), **HELD_OUT.read(saved))
    return BoostRecord(
        saved.value("n_rows", int),
        saved.array("train_error", n_stages, high=np.inf),
        held,
        saved.array("importance", len(schema.terms)),
        class_weights,
    )


FORM = SavedForm("boost", BoostFit, write, read)
