"""Decision trees, forests, boosting and BART with R's formula interface."""

from . import datasets
from ._models.bart import bart
from ._models.bart_fit import BartFit
from ._models.boosting import boost
from ._models.boosting_fit import BoostFit
from ._models.cross_validation import CrossValidation, cv_tree
from ._models.forest import random_forest
from ._models.forest_fit import ForestFit
from ._models.pruning import PruningPath, misclass_tree, prune_misclass, prune_tree, snip_tree
from ._models.saving import load
from ._models.tree import tree
from ._models.tree_fit import TreeFit
from ._models.tree_options import TreeControl, tree_control
from ._models.tree_plots import partition_tree, tile_tree

__version__ = "0.1.0"

__all__ = [
    "BartFit",
    "BoostFit",
    "CrossValidation",
    "ForestFit",
    "PruningPath",
    "TreeControl",
    "TreeFit",
    "bart",
    "boost",
    "cv_tree",
    "datasets",
    "load",
    "misclass_tree",
    "partition_tree",
    "prune_misclass",
    "prune_tree",
    "random_forest",
    "snip_tree",
    "tile_tree",
    "tree",
    "tree_control",
]
