"""What the terms do: their importance, and the partial dependence on one or two of them."""

from collections.abc import Callable
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from .._core.nodes.store import FloatArray
from .._report.numbers import format_number
from .canvas import (
    BLUE,
    GREY,
    LEGEND_ABOVE,
    add_colour_bar,
    add_legend,
    axes_or_new,
    colours,
    height_for_names,
    is_discrete,
    name_axes,
    name_rows,
    place_values,
    size_for_names,
)

IMPORTANCE_NAMES = {
    "impurity": "impurity importance",
    "permutation": "permutation importance",
    "shap": "mean absolute Shapley value",
    "splits": "share of splits",
}
MOST_LINES = 6
# Trees often give two levels the same curve, and dashes let both be seen.
DASHES: tuple[Any, ...] = ("-", (0, (6, 2)), (0, (3, 3)), (0, (1, 2)))
LONG_GRID = 10


class Band(NamedTuple):
    lower: FloatArray
    upper: FloatArray
    level: float


def plot_importance(
    series: "pd.Series[float]", *, top: int | None = 20, ax: Axes | None = None
) -> Axes:
    """Draw a bar for each of the `top` most important terms, the largest first."""
    shown = series.sort_values(ascending=False, kind="stable").iloc[:top]
    ax = axes_or_new(ax, size_for_names(list(shown.index)))
    ax.barh(np.arange(len(shown)), shown.to_numpy(float), height=0.7, color=BLUE)
    name_rows(ax, list(shown.index))
    if (shown < 0).any():
        ax.axvline(0, color=GREY, linewidth=0.8)
    kind = str(series.name or "importance")
    cut_off = f"top {len(shown)} of {len(series):,} terms" if len(shown) < len(series) else ""
    name_axes(ax, IMPORTANCE_NAMES.get(kind, kind), cut_off)
    return ax


def plot_partial_dependence(
    table: "pd.Series[float] | pd.DataFrame",
    *,
    band: Band | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the average prediction over the grid of one term, with any `band`, or of two."""
    grid = table.index
    if isinstance(grid, pd.MultiIndex):
        width, height = (
            height_for_names(len(each) * is_discrete(each), 0.16) for each in grid.levels
        )
        ax = axes_or_new(ax, (min(max(width + 2, 6.0), 30.0), min(max(height, 4.0), 30.0)))
        _two_terms(ax, table, grid)
        return ax
    groups = table.columns if isinstance(table, pd.DataFrame) else None
    name = "probability" if isinstance(table, pd.DataFrame) else _response_name(table)
    values = np.asarray(table, np.float64).reshape(len(grid), -1)
    if isinstance(grid, pd.CategoricalIndex):
        ax = axes_or_new(ax, size_for_names(list(grid), 0.14 + 0.04 * min(values.shape[1], 6)))
        _sorted_dots(ax, grid, values, name, groups, band)
        return ax
    ax = axes_or_new(ax)
    positions = _lines(ax, grid, values, name, groups)
    if band and (is_discrete(_levels_if_few(grid)) or len(grid) == 1):
        _name_band(ax, ax.vlines(positions, band.lower, band.upper, BLUE, alpha=0.4), band)
    elif band:
        area = ax.fill_between(
            positions, band.lower, band.upper, color=BLUE, alpha=0.2, linewidth=0
        )
        _name_band(ax, area, band)
    return ax


def _name_band(ax: Axes, drawn: Artist, band: Band) -> None:
    ax.legend([drawn], [f"{100 * band.level:g}% credible interval"], **LEGEND_ABOVE)


def _sorted_dots(
    ax: Axes,
    grid: "pd.CategoricalIndex[Any]",
    values: FloatArray,
    name: str,
    groups: "pd.Index[Any] | None",
    band: Band | None,
) -> None:
    """A line for each level, the highest first. An ordered factor keeps its order."""
    lines, n_groups = np.arange(len(grid)), values.shape[1]
    order = lines if grid.ordered else np.argsort(-values[:, 0], kind="stable")
    size = name_rows(ax, list(grid[order]))
    nudges = (np.arange(n_groups) - (n_groups - 1) / 2) * min(0.15, 0.6 / n_groups)
    dots = [
        ax.plot(column, lines + nudge, "o", color=colour, markersize=0.7 * size)[0]
        for column, nudge, colour in zip(values[order].T, nudges, colours(n_groups), strict=True)
    ]
    ax.grid(axis="y", linewidth=0.5, alpha=0.4)
    name_axes(ax, name, str(grid.name))
    if band:
        ends = band.lower[order], band.upper[order]
        _name_band(ax, ax.hlines(lines, *ends, BLUE, alpha=0.4, linewidth=2.5), band)
    if groups is not None:
        add_legend(ax, dots, list(groups), groups.name, beside=True)


def _response_name(series: "pd.Series[float]") -> str:
    return "partial dependence" if series.name is None else str(series.name)


def _levels_if_few(grid: "pd.Index[Any]") -> "pd.Index[Any]":
    """A few consecutive whole numbers, such as an indicator's, are drawn like a factor's levels."""
    if grid.dtype.kind not in "iuf" or len(grid) > MOST_LINES:
        return grid
    values = grid.to_numpy(float)
    if not (values[0].is_integer() and (np.diff(values) == 1).all()):
        return grid
    return pd.Index([f"{value:.0f}" for value in values], name=grid.name)


def _hide_far_ends(
    axis: Axis, set_limits: Callable[[float, float], object], grid: "pd.Index[Any]"
) -> None:
    """Stop short of an outlier that would squeeze the rest of the grid, and say so on the axis."""
    if grid.dtype.kind not in "iuf" or len(grid) < LONG_GRID:
        return
    lowest, low, high, highest = np.sort(grid.to_numpy(float))[[0, 1, -2, -1]]
    span = high - low
    start = low - span / 10 if low - lowest > 2 * span else lowest
    end = high + span / 10 if highest - high > 2 * span else highest
    if span and (start, end) != (lowest, highest):
        set_limits(start, end)
        whole = f"{format_number(lowest, 4)} to {format_number(highest, 4)}"
        axis.label.set_text(f"{axis.label.get_text()} (part of {whole})")


def _lines(
    ax: Axes, grid: "pd.Index[Any]", values: FloatArray, name: str, groups: "pd.Index[Any] | None"
) -> FloatArray:
    """A line for each column of `values`, or over levels, points. Gives the grid's positions."""
    name_axes(ax, "", name)
    grid = _levels_if_few(grid)
    positions = place_values(ax, ax.xaxis, grid, str(grid.name))
    n_lines = values.shape[1]
    style: dict[str, Any] = {"linewidth": 1.6, "marker": "o" if len(grid) == 1 else ""}
    nudges = np.zeros(n_lines)
    if is_discrete(grid):
        style = {"linestyle": "", "marker": "o", "markersize": 7 if len(grid) < 30 else 3}
        nudges = (np.arange(n_lines) - (n_lines - 1) / 2) * min(0.1, 0.6 / n_lines)
        ax.set_xlim(-0.5, len(grid) - 0.5)
        ax.grid(axis="y", linewidth=0.5, alpha=0.5)
    else:
        # The line is known only at these marks, which thin out where the rows do.
        ax.vlines(positions, 0, 0.025, GREY, linewidth=0.6, transform=ax.get_xaxis_transform())
    lines = [
        ax.plot(positions + nudge, column, color=colour, **style)[0]
        for column, nudge, colour in zip(values.T, nudges, colours(n_lines), strict=True)
    ]
    if not is_discrete(grid):
        _hide_far_ends(ax.xaxis, ax.set_xlim, grid)
        for line, dashes in zip(lines, cycle(DASHES)):
            line.set_linestyle(dashes)
    if groups is not None:
        add_legend(ax, lines, list(groups), groups.name, beside=True)
    return positions


def _two_terms(ax: Axes, table: "pd.Series[float] | pd.DataFrame", index: pd.MultiIndex) -> None:
    (rows, first), (columns, second) = (index.get_level_values(i).factorize() for i in (0, 1))
    first = _levels_if_few(pd.Index(first, name=index.names[0]))
    second = _levels_if_few(pd.Index(second, name=index.names[1]))
    surface = np.full((len(first), len(second), *table.shape[1:]), np.nan)
    surface[rows, columns] = table.to_numpy(float)
    if isinstance(table, pd.Series):
        for grid, groups, values in (first, second, surface), (second, first, surface.T):
            if is_discrete(groups) and len(groups) <= MOST_LINES:
                _lines(ax, grid, values, _response_name(table), groups)
                return
    x, y = _cell_edges(ax, ax.xaxis, first), _cell_edges(ax, ax.yaxis, second)
    _hide_far_ends(ax.xaxis, ax.set_xlim, first)
    _hide_far_ends(ax.yaxis, ax.set_ylim, second)
    if isinstance(table, pd.Series):
        mesh = ax.pcolormesh(x, y, surface.T, cmap="viridis", rasterized=True)
        add_colour_bar(ax, mesh, _response_name(table))
        return
    # Many classes: each cell shows the likeliest, more strongly the likelier it is.
    palette = colours(surface.shape[2])
    likeliest = surface.argmax(axis=2).T
    cells = ListedColormap(palette)(likeliest)
    cells[..., :3] = 1 - (1 - cells[..., :3]) * surface.max(axis=2).T[..., None].clip(0, 1)
    ax.pcolormesh(x, y, cells, rasterized=True)
    shown = np.unique(likeliest)
    patches = [Patch(color=palette[position]) for position in shown]
    add_legend(ax, patches, list(table.columns[shown]), "likeliest class", beside=True)


def _cell_edges(ax: Axes, axis: Axis, grid: "pd.Index[Any]") -> FloatArray:
    """Cells meet halfway between points, and a map of numbers ends where its grid does."""
    centres = place_values(ax, axis, grid, str(grid.name))
    margin = 0.5 if is_discrete(grid) or len(grid) == 1 else 0.0
    return np.array([centres[0] - margin, *(centres[1:] + centres[:-1]) / 2, centres[-1] + margin])
