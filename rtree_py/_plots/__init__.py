"""Nodes, a schema and curves -> matplotlib. The models import this package on first use."""

from .boxes import plot_boxes
from .causal import pair_of_axes, plot_doses, plot_overlap, plot_sorted_effects
from .contest import plot_contest
from .curves import plot_curves, plot_path, plot_trace
from .dendrogram import plot_dendrogram
from .effects import Band, plot_importance, plot_partial_dependence
from .partition import plot_partition
from .reasons import plot_effect, plot_swarm, plot_waterfall
from .survival import plot_leaf_curves, plot_survival
from .tiles import plot_tiles

__all__ = [
    "Band",
    "pair_of_axes",
    "plot_boxes",
    "plot_contest",
    "plot_curves",
    "plot_dendrogram",
    "plot_doses",
    "plot_effect",
    "plot_importance",
    "plot_leaf_curves",
    "plot_overlap",
    "plot_partial_dependence",
    "plot_partition",
    "plot_path",
    "plot_sorted_effects",
    "plot_survival",
    "plot_swarm",
    "plot_tiles",
    "plot_trace",
    "plot_waterfall",
]
