"""Loss against size: pruning paths, error by number of trees, and the traces of chains."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from .._core.nodes.store import FloatArray
from .._report.numbers import format_number
from .canvas import BLUE, GREY, RED, add_legend, axes_or_new, colours, name_axes, size_in_points

MOST_MARKERS = 60  # A longer path is a line in a band, on a logarithmic axis.
TICK_ROOM = 42.0  # Points.
ROUND_SIZES = [np.outer(10.0 ** np.arange(10), each).ravel() for each in ([1, 2, 5], [1, 3], [1])]
LOSS_NAMES = {"misclass": "misclassifications"}


def plot_path(
    size: ArrayLike,
    dev: ArrayLike,
    k: ArrayLike,
    *,
    method: str,
    se: ArrayLike | None = None,
    chosen_size: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the loss of each subtree, with its size below and its `k` above."""
    ax = axes_or_new(ax)
    sizes, losses, thresholds = (np.asarray(each, np.float64) for each in (size, dev, k))
    is_long = len(sizes) > MOST_MARKERS
    ax.plot(sizes, losses, color=BLUE, marker="" if is_long else "o", markersize=4, linewidth=1.3)
    if se is not None and is_long:
        errors = np.asarray(se, np.float64)
        ax.fill_between(sizes, losses - errors, losses + errors, color=BLUE, alpha=0.2, linewidth=0)
    elif se is not None:
        ax.errorbar(sizes, losses, se, fmt="none", ecolor=BLUE, elinewidth=0.8, capsize=2)
    if chosen_size is not None:
        line = ax.axvline(chosen_size, color=RED, linestyle="--", linewidth=1)
        chosen = sizes == chosen_size
        ax.plot(sizes[chosen], losses[chosen], "o", color=RED, markersize=6, zorder=3)
        add_legend(ax, [line], [f"chosen size: {chosen_size}"], beside=False)

    loss = LOSS_NAMES.get(method, method)
    name_axes(ax, "size (leaves)", loss if se is None else f"cross-validated {loss}")
    ticks, firsts = np.unique(sizes, return_index=True)
    if is_long:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
        # A round size takes the k of the smallest subtree that has so many leaves.
        rounds = _round_sizes(ticks[0], ticks[-1], size_in_points(ax)[0])
        if len(rounds) > 2:
            ticks, firsts = rounds, firsts[np.searchsorted(ticks, rounds)]
    kept = _spaced(np.log(ticks) if is_long else ticks, size_in_points(ax)[0])
    ax.set_xticks(ticks[kept], [f"{each:.0f}" for each in ticks[kept]])
    top = ax.secondary_xaxis("top")
    top.set_xticks(ticks[kept], [format_number(each, 3) for each in thresholds[firsts[kept]]])
    top.tick_params(labelsize="small")
    top.tick_params(which="minor", length=0)
    top.set_xlabel("k")
    ax.spines["right"].set_visible(True)
    return ax


def _round_sizes(least: float, most: float, width: float) -> FloatArray:
    """The finest regular ticks of a logarithmic axis that all have room."""
    for series in ROUND_SIZES:
        rounds: FloatArray = series[(least <= series) & (series <= most)]
        if len(rounds) < 2 or len(_spaced(np.log(rounds), width)) == len(rounds):
            break
    return rounds


def _spaced(positions: FloatArray, width: float) -> list[int]:
    """Which of the rising positions to tick, so that their labels stay apart."""
    gap = max(np.ptp(positions) * TICK_ROOM / (0.95 * width), 1e-9)
    ticked, at = [], 0
    while at < len(positions):
        ticked.append(at)
        at = int(np.searchsorted(positions, positions[at] + gap))
    return ticked


def plot_curves(
    table: pd.DataFrame, *, ylabel: str, best: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each column against the number of trees, and mark the `best` number."""
    ax = axes_or_new(ax)
    names = list(table.columns)
    marker = "o" if len(table) == 1 else ""
    lines = [
        ax.plot(table.index.to_numpy(), values, color=colour, marker=marker, linewidth=1.3)[0]
        for values, colour in zip(table.to_numpy(float).T, colours(len(names)), strict=True)
    ]
    if best is not None:
        lines.append(ax.axvline(best, color=GREY, linestyle="--", linewidth=1))
        names.append(f"best number: {best}")
    if len(lines) > 1:
        add_legend(ax, lines, names, beside=len(lines) > 5)
    name_axes(ax, "number of trees", ylabel)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return ax


def plot_trace(values: ArrayLike, *, burn_in: int, ylabel: str, ax: Axes | None = None) -> Axes:
    """Draw each chain (a row of `values`) by sweep, with the burn-in shaded."""
    ax = axes_or_new(ax)
    chains = np.atleast_2d(np.asarray(values, np.float64))
    sweeps = np.arange(1, chains.shape[1] + 1)
    handles: list[Artist] = []
    names = []
    if burn_in:
        handles.append(ax.axvspan(0, burn_in + 0.5, color=GREY, alpha=0.2, linewidth=0))
        names.append("burn-in")
    for number, (chain, colour) in enumerate(zip(chains, colours(len(chains)), strict=True), 1):
        lines = ax.plot(sweeps, chain, color=colour, linewidth=0.7, alpha=0.85)
        if len(chains) > 1:
            handles += lines
            names.append(f"chain {number}")
    if handles:
        add_legend(ax, handles, names, beside=True)  # A trace leaves no corner free.
    name_axes(ax, "sweep", ylabel)
    ax.set_xlim(0, len(sweeps) + 1)
    return ax
