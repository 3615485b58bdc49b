"""Decision trees, forests, boosting and BART with R's formula interface."""

from . import datasets
from ._models.bart.fitting import bart
from ._models.bart.result import BartFit
from ._models.boost.fitting import boost
from ._models.boost.result import BoostFit
from ._models.causal.fitting import causal_forest
from ._models.causal.result import CausalFit
from ._models.contest.comparing import compare
from ._models.contest.result import Comparison
from ._models.explain.explanation import Explanation
from ._models.forest.fitting import random_forest
from ._models.forest.result import ForestFit
from ._models.optimal.fitting import optimal_tree
from ._models.saving import load
from ._models.tree.cross_validation import CrossValidation, cv_tree
from ._models.tree.fitting import tree
from ._models.tree.options import TreeControl, tree_control
from ._models.tree.plots import partition_tree, tile_tree
from ._models.tree.pruning import PruningPath, misclass_tree, prune_misclass, prune_tree, snip_tree
from ._models.tree.result import TreeFit

__version__ = "0.2.0"

__all__ = [
    "BartFit",
    "BoostFit",
    "CausalFit",
    "Comparison",
    "CrossValidation",
    "Explanation",
    "ForestFit",
    "PruningPath",
    "TreeControl",
    "TreeFit",
    "bart",
    "boost",
    "causal_forest",
    "compare",
    "cv_tree",
    "datasets",
    "load",
    "misclass_tree",
    "optimal_tree",
    "partition_tree",
    "prune_misclass",
    "prune_tree",
    "random_forest",
    "snip_tree",
    "tile_tree",
    "tree",
    "tree_control",
]
