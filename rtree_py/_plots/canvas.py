"""What all plots share: the Axes, colours, legends, and axes in the user's own units."""

from collections.abc import Sequence
from textwrap import wrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import colormaps, dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex

from .._core.nodes.store import FloatArray
from .._report.labels import one_line
from .._report.nodes import PALETTE
from .text import PLAIN, measure

BLUE, RED = PALETTE[:2]
GREY = "#808080"
MOST_LEGEND_ENTRIES = 12
TICK_SIZE, SMALLEST_TICK = 9.0, 4.0
TALLEST = 80.0  # Inches.
LEGEND_ABOVE: dict[str, Any] = {
    "loc": "lower center",
    "bbox_to_anchor": (0.5, 1),
    "borderaxespad": 0,
    "frameon": False,
    "fontsize": "small",
}
DURATION_UNITS = {"days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0}


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (6.0, 4.0)) -> Axes:
    if ax is None:
        return plt.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(one_line(x, 76), **PLAIN)
    ax.set_ylabel("\n".join(wrap(one_line(y, 76), 44)), **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)


def size_in_points(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


def height_for_names(count: int, inches_each: float = 0.24) -> float:
    """The inches for a figure with a line for each of so many names."""
    return min(1.2 + inches_each * max(count, 3), TALLEST)


def size_for_names(
    names: Sequence[Any], inches_each: float = 0.24, length: int = 40
) -> tuple[float, float]:
    """A figure's inches, with a line for each name, and room for the longest beside the plot."""
    longest = max((one_line(name, length) for name in names), key=len, default="")
    return 5.4 + measure(longest)[0] * TICK_SIZE / 72, height_for_names(len(names), inches_each)


def name_rows(ax: Axes, names: Sequence[Any], length: int = 40) -> float:
    """Name every line from the top down, in letters that fit, and give their size."""
    size = max(min(TICK_SIZE, 0.75 * size_in_points(ax)[1] / max(len(names), 1)), 1.0)
    labels = [one_line(name, length) for name in names]
    ax.set_yticks(range(len(names)), labels, fontsize=size, **PLAIN)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return size


def colours(count: int) -> list[str]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0.05, 0.95, count))]


def add_legend(
    ax: Axes, handles: Sequence[Artist], names: Sequence[Any], title: Any = None, *, beside: bool
) -> None:
    """A legend of the first few handles, `beside` the plot or where it covers least."""
    handles = handles[:MOST_LEGEND_ENTRIES]
    heading = "" if title is None else one_line(title)
    if len(names) > len(handles):
        heading += f" ({len(handles)} of {len(names)})"
    # Names go in afterwards: matplotlib would drop one that starts with an underscore.
    legend = ax.legend(
        handles,
        ["name"] * len(handles),
        title=heading.strip(),
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        loc="upper left" if beside else "best",
        bbox_to_anchor=(1, 1) if beside else None,
    )
    legend.get_title().set(**PLAIN)
    for text, name in zip(legend.get_texts(), names, strict=False):
        text.set(text=one_line(name), **PLAIN)


def add_colour_bar(ax: Axes, scale: ScalarMappable, name: str) -> None:
    ax.figure.colorbar(scale, ax=ax).set_label(one_line(name), **PLAIN)


def place_values(ax: Axes, axis: Axis, values: "pd.Index[Any]", name: str) -> FloatArray:
    """Name and tick `axis` for numbers, times, durations or levels; give the values' positions."""
    if isinstance(values, pd.DatetimeIndex):
        locator = dates.AutoDateLocator(values.tz, minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, values.tz))  # type: ignore[no-untyped-call]
        universal = values if values.tz is None else values.tz_convert(None)
        positions = dates.date2num(universal.to_numpy())  # type: ignore[no-untyped-call]
    elif isinstance(values, pd.TimedeltaIndex):
        seconds = values.to_numpy() / np.timedelta64(1, "s")
        longest = np.nanmax(np.abs(seconds))
        unit = next((u for u, length in DURATION_UNITS.items() if longest >= 3 * length), "seconds")
        positions, name = seconds / DURATION_UNITS[unit], f"{name} ({unit})"
    elif is_discrete(values):
        positions = np.arange(len(values))
        _tick_levels(ax, axis, [one_line(value, 24) for value in values])
    else:
        positions = values.to_numpy()
    axis.set_label_text(one_line(name), **PLAIN)
    return np.asarray(positions, np.float64)


def is_discrete(values: "pd.Index[Any]") -> bool:
    return values.dtype.kind not in "iufmM"


def _tick_levels(ax: Axes, axis: Axis, names: list[str]) -> None:
    """Name the levels, in smaller letters and upright if need be; of too many, only some."""
    is_horizontal = axis is ax.xaxis
    points = 0.8 * size_in_points(ax)[0 if is_horizontal else 1]
    size = float(np.clip(points / len(names), SMALLEST_TICK, TICK_SIZE))
    step = int(np.ceil(0.999 * size * len(names) / points))
    shown = names[::step]
    upright = is_horizontal and max(measure(name)[0] for name in shown) * len(shown) * size > points
    axis.set_ticks(range(0, len(names), step), shown, rotation=90 * upright, fontsize=size, **PLAIN)
