"""Survival curves: side by side, or under the leaves of a tree."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from .._core.nodes.store import FloatArray, IntArray, Tree
from .._frame import Schema
from .._report.numbers import format_number
from .canvas import BLUE, GREY, add_legend, axes_or_new, colours, name_axes
from .dendrogram import draw_tree
from .text import PLAIN

PANEL_WIDTH, PANEL_HEIGHT, CAPTION = 6.0, 5.0, 2.0  # In ems.


def plot_survival(curves: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """`curves` is times by named curves."""
    ax = axes_or_new(ax, (7.0, 4.0))
    lines = [
        ax.step(curves.index, curve, where="post", color=colour, linewidth=1.6)[0]
        for curve, colour in zip(curves.to_numpy().T, colours(curves.shape[1]), strict=True)
    ]
    name_axes(ax, "time", "share without the event")
    ax.set(ylim=(0, 1.02), xmargin=0)
    add_legend(ax, lines, list(curves.columns), curves.columns.name, beside=True)
    return ax


def plot_leaf_curves(
    tree: Tree,
    schema: Schema,
    times: FloatArray,
    curves_of: Callable[[IntArray], FloatArray],
    *,
    digits: int,
    fontsize: float | None,
    max_depth: int | None,
    ax: Axes | None,
) -> Axes:
    """The tree, with a small panel for each tip's curve. All have the same scales."""

    def label(node: int) -> str:
        risk = format_number(tree.value[node], min(digits, 3))
        return f"risk {risk}\nn = {format_number(tree.weight[node], 7)}"

    room = PANEL_WIDTH + 0.5, PANEL_HEIGHT + CAPTION
    drawing = draw_tree(tree, schema, label, True, fontsize, max_depth, ax, below_tips=room)
    ax, across = drawing.ax, PANEL_WIDTH * times / times[-1]
    for x, y, curve in zip(drawing.x, drawing.y, curves_of(drawing.tips), strict=True):
        left, bottom = x - PANEL_WIDTH / 2, y - PANEL_HEIGHT - 0.3
        frame = Rectangle((left, bottom), PANEL_WIDTH, PANEL_HEIGHT, fill=False, edgecolor=GREY)
        ax.add_patch(frame).set(linewidth=0.5, clip_on=False)
        ax.step(
            left + across, bottom + PANEL_HEIGHT * curve, where="post", color=BLUE, linewidth=1.3
        )
        for share, side in (0, "left"), (1, "right"):
            time = format_number(share * np.max(times), 4)
            place = left + share * PANEL_WIDTH, bottom - 0.3
            ax.text(*place, time, ha=side, va="top", color=GREY, fontsize="x-small", **PLAIN)
    return ax
