"""Shapley values: all rows as a swarm, one row as a waterfall, and one term's effect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from .._core.nodes.store import FloatArray, IntArray
from .._frame import Term
from .._report.labels import one_line
from .._report.numbers import format_number
from .canvas import (
    BLUE,
    GREY,
    LEGEND_ABOVE,
    RED,
    add_legend,
    axes_or_new,
    name_axes,
    name_rows,
    place_values,
    size_for_names,
    size_in_points,
)
from .text import PLAIN, measure

MOST_POINTS = 5000
SWARM_BINS, SWARM_HEIGHT = 120, 0.4
LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#d9c9a5", RED])
LEVEL_COLOUR, MISSING_COLOUR = "#009e73", "#555555"
NOTE_SIZE, LONGEST_REASON = 7.0, 70


def plot_swarm(
    terms: Sequence[Term],
    columns: FloatArray,
    values: FloatArray,
    scale: str,
    top: int | None,
    ax: Axes | None,
) -> Axes:
    """A line of dots for each term, those that matter most first. The arrays are terms by rows."""
    order = np.argsort([-np.nansum(np.abs(each)) for each in values], kind="stable")[:top]
    rows = _sample(values.shape[1])
    ax = axes_or_new(ax, (7.5, 1.3 + 0.42 * max(min(len(order), 200), 4)))
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    for line, position in enumerate(order):
        term, codes, shifts = terms[position], columns[position, rows], values[position, rows]
        if term.kind == "factor":
            colours = np.where(np.isnan(codes), MISSING_COLOUR, LEVEL_COLOUR)
        else:
            colours = LOW_TO_HIGH.with_extremes(bad=MISSING_COLOUR)(_ranks(codes))
        _dots(ax, shifts, line + _swarm_offsets(shifts), colours)
    name_rows(ax, [terms[position].name for position in order])
    for line, position in enumerate(order):
        if terms[position].kind == "factor":
            _name_extreme_levels(ax, line, terms[position], columns[position], values[position])
    cut_off = f"top {len(order)} of {len(terms):,} terms" if len(order) < len(terms) else ""
    name_axes(ax, f"effect on the {scale}", cut_off)
    _explain_colours(ax, [terms[position] for position in order], columns[order[:, None], rows])
    return ax


def _sample(n_rows: int) -> IntArray:
    """The rows in a fixed random order, so that no group is drawn over the others."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, MOST_POINTS), replace=False)


def _dots(ax: Axes, x: FloatArray, y: FloatArray, colours: Any) -> None:
    size = 22 if len(x) < 100 else 10 if len(x) < 1500 else 5
    ax.scatter(x, y, s=size, c=colours, linewidths=0, alpha=0.8, rasterized=len(x) > 1500)


def _ranks(codes: FloatArray) -> FloatArray:
    """From 0 for the lowest value to 1 for the highest, which outliers do not distort."""
    ranks = np.asarray(pd.Series(codes).rank(), np.float64)
    present = ranks[~np.isnan(ranks)]
    if len(present) == 0 or np.ptp(present) == 0:
        return ranks * 0 + 0.5
    scaled: FloatArray = (ranks - present.min()) / np.ptp(present)
    return scaled


def _swarm_offsets(values: FloatArray) -> FloatArray:
    """Pile the dots of nearly equal values above and below the line, in turn."""
    values = np.nan_to_num(values)
    bins = np.round((values - values.min()) / (np.ptp(values) or 1.0) * SWARM_BINS)
    place = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    offsets: FloatArray = (place + 1) // 2 * (-1.0) ** place
    return offsets * SWARM_HEIGHT / max(float(np.abs(offsets).max()), 4)


def _level_means(term: Term, codes: FloatArray, values: FloatArray) -> "pd.Series[float]":
    """By the code of each level that the rows have; missing values have the code after the last."""
    levels = np.nan_to_num(codes, nan=len(_level_names(term)) - 1).astype(np.int64)
    return pd.Series(values).groupby(levels).mean()


def _level_names(term: Term) -> list[str]:
    return [*(("False", "True") if term.kind == "boolean" else term.levels), "NA"]


def _name_extreme_levels(
    ax: Axes, line: int, term: Term, codes: FloatArray, values: FloatArray
) -> None:
    """Levels have no order to colour by, so name the ones that lower and raise the most."""
    means, names = _level_means(term, codes, values), _level_names(term)
    if means.max() > means.min():
        low, high = (one_line(names[at], 18) for at in means.sort_values().index[[0, -1]])
        place: dict[str, Any] = {
            "xycoords": ax.get_yaxis_transform(),
            "textcoords": "offset points",
        }
        style: dict[str, Any] = {"va": "center", "fontsize": NOTE_SIZE, "color": GREY, **PLAIN}
        ax.annotate(f"← {low}\n→ {high}", (1, line), (3, 0), **place, **style)


def _explain_colours(ax: Axes, terms: Sequence[Term], codes: FloatArray) -> None:
    is_factor = [term.kind == "factor" for term in terms]
    keys = {"low value": BLUE, "high value": RED} if not all(is_factor) else {}
    keys |= {"a level": LEVEL_COLOUR} if any(is_factor) else {}
    keys |= {"missing": MISSING_COLOUR} if np.isnan(codes).any() else {}
    dots = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in keys.values()]
    if keys:
        ax.legend(dots, keys, ncols=4, handletextpad=0, columnspacing=1, **LEGEND_ABOVE)


def plot_waterfall(
    terms: Sequence[Term],
    codes: FloatArray,
    values: FloatArray,
    base: float,
    scale: str,
    row: Any,
    top: int | None,
    ax: Axes | None,
) -> Axes:
    """From the base at the top, a step for each term, down to the row's prediction."""
    if np.isnan(values).any():
        raise ValueError(f"row {row!r} has no prediction to draw, since its offset is missing")
    order = np.argsort(-np.abs(values), kind="stable")
    n_named = len(order) if top is None or len(order) <= top + 1 else top
    names = [
        f"{one_line(terms[at].name, 34)} = {_value_text(terms[at], codes[at])}"
        for at in order[:n_named]
    ]
    steps = values[order[:n_named]]
    if n_named < len(order):
        names.append(f"{len(order) - n_named:,} other terms")
        steps = np.append(steps, values[order[n_named:]].sum())
    stations = base + np.append(0, steps.cumsum())
    lines = np.arange(1, len(steps) + 1)
    names = ["average prediction", *names, f"prediction for row {row}"]
    ax = axes_or_new(ax, size_for_names(names, 0.3, LONGEST_REASON))
    ax.barh(lines, steps, 0.62, stations[:-1], color=[RED if each > 0 else BLUE for each in steps])
    ax.vlines(stations, np.append(0, lines), np.append(lines, len(steps) + 1), GREY, linewidth=0.7)
    ends = stations[[0, -1]]
    ax.plot(ends, [0, len(steps) + 1], "o", color=rcParams["text.color"], markersize=6)
    size = name_rows(ax, names, LONGEST_REASON)
    span = float(np.ptp(stations)) or abs(base) or 1.0
    decimals = int(np.clip(2 - np.floor(np.log10(span)), 0, 99))
    form = f".{decimals}f" if 1e-4 < span < 1e9 else ".3g"
    notes = [f"{ends[0]:,{form}}", *(f"{step:+,{form}}" for step in steps), f"{ends[1]:,{form}}"]
    rights = [ends[0], *np.maximum(stations[:-1], stations[1:]), ends[1]]
    for line, (note, right) in enumerate(zip(notes, rights, strict=True)):
        weight = "bold" if line in (0, len(notes) - 1) else "normal"
        style: dict[str, Any] = {"va": "center", "fontsize": size, "fontweight": weight}
        ax.annotate(
            note.replace("-", "\N{MINUS SIGN}"),
            (right, line),
            (6, 0),
            textcoords="offset points",
            **style,
        )
    room = max(measure(note)[0] for note in notes) * size / size_in_points(ax)[0]
    ax.set_xlim(stations.min() - 0.05 * span, stations.max() + (0.08 + 1.8 * room) * span)
    name_axes(ax, scale, "")
    return ax


def _value_text(term: Term, code: float) -> str:
    if np.isnan(code):
        return "NA"
    if term.kind == "number":
        return (
            f"{code:.0f}"
            if float(code).is_integer() and abs(code) < 1e15
            else format_number(code, 6)
        )
    if term.levels:
        return one_line(term.levels[int(code)], 32)
    return str(pd.Index(term.decode(np.array([code]))).astype(str)[0])


def plot_effect(
    term: Term, codes: FloatArray, values: FloatArray, scale: str, ax: Axes | None
) -> Axes:
    """A dot for each row: the term's Shapley value against its own value."""
    effect = f"effect on the {scale}"
    if term.levels or term.kind == "boolean":
        return _effect_by_level(term, codes, values, effect, ax)
    rows = _sample(len(codes))
    codes, values = codes[rows], values[rows]
    ax = axes_or_new(ax, (6.5, 4.2))
    name_axes(ax, "", effect)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    placed, missing = np.isfinite(codes), np.isnan(codes)
    if placed.any():
        positions = place_values(ax, ax.xaxis, pd.Index(term.decode(codes[placed])), term.name)
        _dots(ax, positions, values[placed], BLUE)
    if missing.any():  # They have no place on the axis, and stand at its left edge.
        edge = np.full(missing.sum(), 0.012), values[missing]
        marks = ax.plot(*edge, "_", color=MISSING_COLOUR, transform=ax.get_yaxis_transform())
        add_legend(ax, marks, ["missing"], beside=True)
    return ax


def _effect_by_level(
    term: Term, codes: FloatArray, values: FloatArray, effect: str, ax: Axes | None
) -> Axes:
    means, names = _level_means(term, codes, values), _level_names(term)
    if term.kind == "factor":
        means = means.sort_values(ascending=False, kind="stable")
    shown = [names[level] for level in means.index]
    ax = axes_or_new(ax, size_for_names(shown, 0.4 if len(means) < 15 else 0.2))
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    rows = _sample(len(codes))
    lines = means.index.get_indexer(pd.Index(np.nan_to_num(codes[rows], nan=len(names) - 1)))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(rows))
    _dots(ax, values[rows], lines + jitter, BLUE)
    marks = ax.plot(means.to_numpy(), np.arange(len(means)), "D", color=RED, markersize=5)
    ax.legend(marks, ["mean of the level"], **LEGEND_ABOVE)
    name_rows(ax, shown)
    name_axes(ax, effect, term.name)
    return ax
