"""Boosted trees' entries in a file."""

from typing import Any

import numpy as np

from ..._core.boost.boosting import Boosted
from ..._core.boost.distributions import DISTRIBUTIONS, Loss
from ..._frame import Schema
from ..._storage import Entries, Section
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import read_trees, write_trees
from .result import BoostFit, BoostOptions, BoostRecord

OPTIONS = Entries(
    num_trees=int,
    interaction_depth=int,
    shrinkage=float,
    bag_fraction=float,
    min_bucket=int,
    max_bins=int | None,
)
LOSS = Entries(distribution=DISTRIBUTIONS, alpha=float, n_outputs=int)


def write(fit: BoostFit) -> dict[str, Any]:
    boosted, record = fit._boosted, fit._record
    return {
        "boosted": {
            "trees": write_trees(boosted.trees),
            "start": boosted.start,
            "loss": LOSS.write(boosted.loss),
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
    loss, n_classes = Loss(**LOSS.read(saved["loss"])), len(schema.response.classes or ())
    suitable = {"multinomial": n_classes > 1, "bernoulli": n_classes in (0, 2)}
    n_outputs = n_classes if loss.distribution == "multinomial" else 1
    saved.require("loss", suitable.get(loss.distribution, n_classes == 0))
    saved.require("loss", loss.n_outputs == n_outputs)
    trees = read_trees(saved["trees"], schema, n_stages * n_outputs)
    return Boosted(trees, saved.array("start", n_outputs), loss)


def _read_record(saved: Section, n_stages: int, n_terms: int) -> BoostRecord:
    return BoostRecord(
        saved.value("n_rows", int),
        saved.array("train_error", n_stages, high=np.inf),
        saved.array("cv_error", n_stages, high=np.inf) if "cv_error" in saved else None,
        saved.array("importance", n_terms),
    )


FORM = SavedForm("boost", BoostFit, write, read)
