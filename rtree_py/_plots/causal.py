"""A causal forest's effects, and the overlap of its arms."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .._core.nodes.store import BoolArray, FloatArray
from .canvas import BLUE, GREY, RED, add_legend, axes_or_new, name_axes
from .effects import Band

MOST_INTERVALS, MOST_POINTS = 400, 5000
BINS = 40
HEADROOM = 0.15  # For the legend.


def pair_of_axes(ax: Any) -> tuple[Axes, Axes]:
    if ax is None:
        ax = plt.subplots(1, 2, figsize=(10.0, 4.0), layout="constrained")[1]
    if np.shape(ax) != (2,):
        raise TypeError("ax must be a pair of Axes; for one, use plot_effects or plot_overlap")
    return axes_or_new(ax[0]), axes_or_new(ax[1])


def _evenly(count: int, most: int) -> Any:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def plot_sorted_effects(
    effects: FloatArray, band: Band, average: tuple[str, float], name: str, ax: Axes | None
) -> Axes:
    """Draw the effects in rising order, with the intervals of evenly spaced ones."""
    ax = axes_or_new(ax)
    order = np.argsort(effects)[: np.count_nonzero(~np.isnan(effects))]
    places = _evenly(len(order), MOST_INTERVALS)
    rows, percents = order[places], 100 * (places + 0.5) / max(len(order), 1)
    ax.axhline(0, color=GREY, linewidth=0.8)
    handles: list[Artist] = [
        *ax.plot(percents, effects[rows], color=BLUE, linewidth=1.6, zorder=3),
        ax.vlines(percents, band.lower[rows], band.upper[rows], BLUE, alpha=0.25, linewidth=0.8),
        ax.axhline(average[1], color=RED, linestyle="--", linewidth=1),
    ]
    names = ["out-of-bag effect", f"{100 * band.level:g}% confidence interval", average[0]]
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + HEADROOM * (high - low))
    ax.legend(handles, names, loc="upper left", frameon=False, fontsize="small")
    name_axes(ax, "rows, sorted by effect (%)", name)
    ax.set_xlim(0, 100)
    return ax


def plot_overlap(
    propensities: FloatArray,
    is_treated: BoolArray,
    weights: FloatArray | None,
    names: Sequence[str],
    limits: tuple[float, float],
    ax: Axes | None,
) -> Axes:
    """Draw each arm's histogram, and shade the propensities that are too extreme to compare."""
    ax = axes_or_new(ax)
    weights = np.ones(len(propensities)) if weights is None else weights
    handles: list[Artist] = []
    for rows, colour in ((is_treated, RED), (~is_treated, BLUE)):
        totals, edges = np.histogram(propensities[rows], BINS, (0, 1), weights=weights[rows])
        handles.append(
            ax.stairs(100 * totals / totals.sum(), edges, fill=True, color=colour, alpha=0.5)
        )
    shaded = [
        ax.axvspan(*span, color=GREY, alpha=0.15, linewidth=0, zorder=0)
        for span in ((0, limits[0]), (limits[1], 1))
    ]
    add_legend(ax, [*handles, shaded[0]], [*names, "poor overlap"], beside=False)
    name_axes(ax, "propensity", "rows of the arm (%)")
    ax.set_xlim(0, 1)
    return ax


def plot_doses(expected: FloatArray, doses: FloatArray, name: str, ax: Axes | None) -> Axes:
    """There is overlap where the doses spread about the line."""
    ax = axes_or_new(ax)
    rows = np.argsort(expected)[_evenly(len(doses), MOST_POINTS)]
    ax.scatter(expected[rows], doses[rows], 6, BLUE, alpha=0.35, linewidths=0)
    ax.plot(expected[rows], expected[rows], color=GREY, linewidth=1)
    name_axes(ax, f"expected {name}", name)
    return ax
