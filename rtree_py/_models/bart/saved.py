"""The entries of BART's draws in a file."""

from typing import Any

import numpy as np

from ..._core.bart.draws import run_starts
from ..._storage import Entries, Section
from ..common.saved_form import SavedForm, Shared
from ..common.saved_trees import read_trees, write_trees
from ..common.training import refuse_class_offset
from .options import BartOptions
from .result import MOVES, BartFit, Posterior

OPTIONS = Entries(
    num_trees=int,
    num_draws=int,
    burn_in=int,
    thin=int,
    num_chains=int,
    k=float,
    power=float,
    base=float,
    sigma_df=float,
    sigma_quantile=float,
    num_cuts=int,
)
POSTERIOR = Entries(centre=float, n_rows=int, mean_weight=float)


def write(fit: BartFit) -> dict[str, Any]:
    posterior = fit._posterior
    arrays = {"trace": posterior.trace, "moves": posterior.moves}
    return {
        "trees": write_trees(fit._trees),
        "options": OPTIONS.write(fit._options),
        "posterior": POSTERIOR.write(posterior) | arrays,
        "node_weights": fit._node_weights,
    }


def read(saved: Section, shared: Shared) -> BartFit:
    schema, part = shared.schema, saved["posterior"]
    refuse_class_offset(schema)
    options = BartOptions(**OPTIONS.read(saved["options"])).checked()
    saved.require("schema", len(schema.response.classes or ()) in (0, 2))
    n_trees = options.num_chains * options.num_draws * options.num_trees
    trees = read_trees(saved["trees"], schema, n_trees)
    posterior = Posterior(
        trace=part.array("trace", options.num_chains, options.num_sweeps, low=0),
        moves=part.array("moves", 2, len(MOVES), dtype=np.int64, low=0),
        **POSTERIOR.read(part),
    )
    part.require("mean_weight", posterior.mean_weight > 0)
    node_weights = None
    if "node_weights" in saved:
        n_nodes = int(np.diff(trees.starts)[run_starts(trees, options.num_trees)].sum())
        # Shares of the rows: never 0, and at most 1 apart from rounding.
        node_weights = saved.array("node_weights", n_nodes, low=1e-300, high=2)
    return BartFit(*shared, trees, options, posterior, node_weights)


FORM = SavedForm("bart", BartFit, write, read)
