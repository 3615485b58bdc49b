"""A causal forest's entries in a file."""

from typing import Any

import numpy as np

from ..._core.nodes.store import Trees
from ..._storage import Entries, Section, as_array
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import read_trees, write_trees
from .effect_forest import EffectForest
from .options import CausalOptions
from .regression import Coefficients
from .result import CausalFit
from .study import TARGETS, Findings
from .treatment import Treatment

OPTIONS = Entries(
    num_trees=int, mtry=int, min_node_size=int, max_depth=int | None, sample_fraction=float
)
TREATMENT = Entries(name=str, treated=str | None, control=str | None)
SIZES = Entries(n_rows=int, n_groups=int | None, known_propensity=bool)
LARGEST_MOMENT = 1 + 1e-6  # Of values up to 1, with rounding.


def write(fit: CausalFit) -> dict[str, Any]:
    forest, found = fit._forest, fit._findings
    return {
        "options": OPTIONS.write(fit._options),
        "treatment": TREATMENT.write(fit._treatment),
        "trees": write_trees(forest.trees),
        "moments": forest.moments,
        "unit": forest.unit,
        "findings": SIZES.write(found)
        | {
            "propensity_range": found.propensity_range,
            "lacking": found.lacking,
            "averages": {name: _write_fit(each) for name, each in found.averages.items()},
            "calibration": _write_fit(found.calibration),
        },
    }


def read(saved: Section, shared: Shared) -> CausalFit:
    outcome = shared.schema.response
    saved.require("schema", not outcome.is_survival)
    saved.require("schema", outcome.classes is None or len(outcome.classes) == 2)
    options = CausalOptions(**OPTIONS.read(saved["options"]))
    trees = read_trees(saved["trees"], shared.schema, options.num_trees, (0, 2**31), whole=True)
    n_leaves = _checked_leaves(saved, trees)
    moments = saved.array("moments", n_leaves, 4, low=-LARGEST_MOMENT, high=LARGEST_MOMENT)
    forest = EffectForest(trees, moments, saved.value("unit", float))
    treatment = Treatment(**TREATMENT.read(saved["treatment"]))
    return CausalFit(*shared, forest, options, treatment, _read_findings(saved["findings"]))


def _checked_leaves(saved: Section, trees: Trees) -> int:
    """Count them. Each must name a row of its own tree's moments."""
    sizes, is_leaf = np.diff(trees.starts), trees.nodes["offset"] == 0
    counts = np.add.reduceat(is_leaf, trees.starts[:-1], dtype=np.int64)
    saved.require("trees", (2 * counts - 1 == sizes).all())
    saved.require("trees", (trees.nodes["cut"][is_leaf] < counts.repeat(counts)).all())
    return int(counts.sum())


def _read_findings(saved: Section) -> Findings:
    averages = saved["averages"]
    saved.require("averages", "overlap" in averages)
    return Findings(
        **SIZES.read(saved),
        propensity_range=saved.array("propensity_range", 2),
        lacking=saved.array("lacking", len(TARGETS), low=0, high=1),
        averages={name: _read_fit(averages[name], 1) for name in TARGETS if name in averages},
        calibration=_read_fit(saved["calibration"], 2),
    )


def _write_fit(fit: Coefficients) -> dict[str, Any]:
    return {"estimate": fit.estimate, "se": fit.se, "df": as_array(fit.df)}


def _read_fit(saved: Section, length: int) -> Coefficients:
    return Coefficients(
        saved.array("estimate", length, missing=True),
        saved.array("se", length, low=0, missing=True),
        float(saved.array("df", low=1)),
    )


FORM = SavedForm("causal", CausalFit, write, read)
