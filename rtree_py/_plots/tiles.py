"""The tree with a bar under each leaf, which shows how a variable is spread there."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .._core.nodes.store import IntArray, Tree
from .._frame import Schema
from .._report.numbers import format_weights
from .canvas import GREY, MOST_LEGEND_ENTRIES, add_legend, colours
from .dendrogram import draw_tree

TILE_WIDTH, TILE_HEIGHT = 2.0, 4.5
QUARTILE_COLOURS = ("#c6dbef", "#6baed6", "#2171b5", "#08306b")


def plot_tiles(
    tree: Tree,
    schema: Schema,
    ends: NDArray[np.integer[Any]],
    categories: "pd.Series[Any]",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the shares of `categories` among the rows of each leaf; numbers go by quartile."""
    codes, names = _group(categories)
    palette = colours(len(names))
    if _goes_by_quartile(categories):
        palette = [GREY if name == "NA" else QUARTILE_COLOURS[i] for i, name in enumerate(names)]

    def size(node: int) -> str:
        return f"n = {format_weights(tree.weight[node : node + 1])[0]}"

    is_own_figure = ax is None
    room = TILE_WIDTH + 0.5, TILE_HEIGHT
    drawing = draw_tree(tree, schema, size, True, None, None, ax, below_tips=room)
    # A tip's subtree is a run of the preorder, so one sort serves cut-off tips as well as leaves.
    places = tree.layout.place[ends]
    order = np.argsort(places)
    firsts = tree.layout.place[drawing.tips]
    runs = np.searchsorted(
        places[order], [firsts, firsts + 2 * tree.layout.n_leaves[drawing.tips] - 1]
    )
    counts = np.array([np.bincount(codes[order[a:b]], minlength=len(names)) for a, b in runs.T])
    heights = TILE_HEIGHT * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    bottoms = drawing.y[:, None] - heights.cumsum(axis=1)
    bars = [
        drawing.ax.bar(drawing.x, height, TILE_WIDTH, bottom, color=colour, linewidth=0)[0]
        for height, bottom, colour in zip(heights.T, bottoms.T, palette, strict=True)
    ]
    add_legend(drawing.ax, bars, names, categories.name, beside=True)
    figure, legend = drawing.ax.figure, drawing.ax.get_legend()
    if is_own_figure and legend is not None and isinstance(figure, Figure):
        figure.set_figwidth(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi)
    return drawing.ax


def _goes_by_quartile(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "iufmM" and values.nunique() > 5


def _group(values: "pd.Series[Any]") -> tuple[IntArray, list[str]]:
    """Each row's group and the groups' names: no more than a legend holds."""
    if _goes_by_quartile(values):
        # Observed quartiles, rather than interpolated ones, exist for infinities and dates too.
        edges = values.quantile([0.25, 0.5, 0.75], interpolation="higher").drop_duplicates()
        texts = [f"{edge:.6g}" if isinstance(edge, float) else str(edge) for edge in edges]
        between = [f"{low} to < {high}" for low, high in pairwise(texts)]
        names = [f"< {texts[0]}", *between, f">= {texts[-1]}"]
        codes = np.sum([(values >= edge).to_numpy(bool, na_value=False) for edge in edges], axis=0)
    else:
        grouped = pd.Categorical(values)
        codes, names = grouped.codes.astype(np.int64), [str(name) for name in grouped.categories]
    codes = np.where(values.isna(), len(names), codes)
    names.append("NA")
    sizes = np.bincount(codes, minlength=len(names))
    kept = np.flatnonzero(sizes)
    others = []
    if len(kept) > MOST_LEGEND_ENTRIES:
        others = [f"{len(kept) - MOST_LEGEND_ENTRIES + 1} others"]
        kept = np.sort(np.argsort(-sizes, kind="stable")[: MOST_LEGEND_ENTRIES - 1])
    renumbered = np.full(len(names), len(kept))
    renumbered[kept] = np.arange(len(kept))
    return renumbered[codes], [names[group] for group in kept] + others
