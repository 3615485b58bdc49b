"""A tree of one or two terms, drawn where it lives: as steps, or as rectangles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.patches import Patch

from .._core.nodes.store import FloatArray, IntArray, Tree
from .._frame import Schema
from .._report.labels import has_levels
from .._report.rules import Condition, leaf_conditions
from .canvas import (
    BLUE,
    GREY,
    add_colour_bar,
    add_legend,
    axes_or_new,
    colours,
    name_axes,
    place_values,
    size_in_points,
)
from .dendrogram import leaf_labeller
from .text import PLAIN, Fitted, LabelFitter, measure

MOST_POINTS = 30_000
MOST_LABELS = 200
FONT_SIZES = 9.0, 5.5


@dataclass(frozen=True)
class TermAxis:
    """A term's axis: the coded range that it shows, and where the two ends of that are drawn."""

    term: int
    coded: tuple[float, float]
    drawn: tuple[float, float]
    is_discrete: bool

    def place(self, values: FloatArray) -> FloatArray:
        return np.interp(values, self.coded, self.drawn)

    def place_rows(self, columns: FloatArray, rows: IntArray) -> FloatArray:
        """Where training rows go; those of one level are spread, so that they can be seen."""
        values = columns[self.term, rows]
        if self.is_discrete:
            values = values + np.random.default_rng(self.term).uniform(-0.3, 0.3, len(values))
        return self.place(values)

    def spans(self, condition: Condition | None) -> list[tuple[float, float]]:
        """The coded intervals that a condition allows. A set of levels may need several."""
        low, high = self.coded
        if condition is None:
            return [(low, high)]
        lower, upper, levels, present, _ = condition
        if levels is not None:
            starts = sorted(level - 0.5 for level in levels if level - 1 not in levels)
            ends = sorted(level + 0.5 for level in levels if level + 1 not in levels)
            return list(zip(starts, ends, strict=True))
        low = low if lower is None else max(low, lower)
        high = high if upper is None else min(high, upper)
        return [(low, high)] if present and low < high else []


def plot_partition(
    tree: Tree,
    schema: Schema,
    columns: FloatArray | None,
    y: FloatArray | IntArray | None,
    *,
    label: str | None = "yval",
    terms: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the leaves over the training rows, if there are any."""
    chosen = _choose_terms(tree, schema, terms)
    leaf_text = leaf_labeller(tree, schema, label, 4 if label == "yprob" else 3)
    ax = axes_or_new(ax, (6.0, 4.0) if len(chosen) == 1 else (6.6, 5.0))
    name_axes(ax, "", _value_name(tree, schema))
    scales = [
        _scale(ax, axis, tree, schema, term, columns)
        for axis, term in zip((ax.xaxis, ax.yaxis), chosen, strict=False)
    ]
    leaves, boxes = _boxes(tree, schema, scales)
    points = np.empty((len(scales) + 1, 0))
    # One row's own relative risk is 0 or may be huge, and would flatten the leaves' risks.
    if columns is not None and y is not None and not schema.response.is_survival:
        rows = np.arange(len(y))
        if len(y) > MOST_POINTS:
            rows = np.random.default_rng(0).choice(len(y), MOST_POINTS, replace=False)
        points = np.array([*(scale.place_rows(columns, rows) for scale in scales), y[rows]])
    ax.set_xlim(scales[0].drawn)
    if len(scales) == 1:
        _draw_steps(ax, tree, schema, leaves, boxes[:, 0], points)
    else:
        ax.set_ylim(scales[1].drawn)
        ax.spines[["top", "right"]].set_visible(True)
        _draw_rectangles(ax, tree, schema, leaves, boxes, points)
        _label_rectangles(ax, leaves, boxes, leaf_text)
    return ax


def _choose_terms(tree: Tree, schema: Schema, wanted: Sequence[str] | None) -> list[int]:
    names = [term.name for term in schema.terms]
    used = np.flatnonzero(tree.usage[0]).tolist()
    if len(used) > 2:
        listed = ", ".join(names[term] for term in used[:5]) + ", ..." * (len(used) > 5)
        raise ValueError(
            f"partition_tree draws one or two terms, and this tree splits on {len(used)} "
            f"({listed}); prune it, or fit it on fewer terms"
        )
    if not names:
        raise ValueError("partition_tree needs a term to draw, and the formula has none")
    if wanted is None:
        return used or [0]
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    chosen = [schema.term_position(name) for name in wanted]
    if not (1 <= len(set(chosen)) == len(chosen) <= 2 and set(used) <= set(chosen)):
        needed = [names[term] for term in used]
        raise ValueError(f"terms must name one or two different terms, and include {needed}")
    return chosen


def _scale(
    ax: Axes, axis: Axis, tree: Tree, schema: Schema, at: int, columns: FloatArray | None
) -> TermAxis:
    """Set up a term's axis, wide enough for its rows and its cuts."""
    term = schema.terms[at]
    if has_levels(term) or term.kind == "boolean":
        levels = term.levels if has_levels(term) else ["False", "True"]
        place_values(ax, axis, pd.Index(levels), term.name)
        ends = -0.5, len(levels) - 0.5
        return TermAxis(at, ends, ends, True)
    values = tree.nodes["cut"][tree.nodes["term"] == at]
    if columns is not None:
        values = np.concatenate([values, columns[at]])
    values = values[np.abs(values) < 1e300]  # A cut beside an infinity is too far out to show.
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    margin = (high - low) * (0.25 if columns is None else 0.03) or abs(low) * 0.01 or 1.0
    ends = low - margin, high + margin
    if term.coding.clock:  # Only whole steps of a clock are times.
        ends = np.floor(ends[0]), np.ceil(ends[1])
    start, end = place_values(ax, axis, pd.Index(term.decode(np.array(ends))), term.name)
    return TermAxis(at, ends, (start, end), False)


def _boxes(tree: Tree, schema: Schema, scales: list[TermAxis]) -> tuple[IntArray, FloatArray]:
    """Each box's leaf, and its start and end on each axis."""
    leaves = tree.leaves.tolist()
    regions = leaf_conditions(tree, schema, lambda _, condition: condition)
    owners, spans = [], []
    for leaf, region in zip(leaves, regions, strict=True):
        for box in product(*(scale.spans(region.get(scale.term)) for scale in scales)):
            owners.append(leaf)
            spans.append(box)
    boxes = np.array(spans).reshape(len(owners), len(scales), 2)
    for position, scale in enumerate(scales):
        boxes[:, position] = scale.place(boxes[:, position])
    return np.array(owners, np.int64), boxes


def _value_name(tree: Tree, schema: Schema) -> str:
    name = schema.response.prediction_name
    return f"rate of {name}" if tree.value_name == "rate" else name


def _point_size(count: int) -> float:
    return float(np.clip(400 / np.sqrt(count + 1), 1.0, 16.0))


def _draw_steps(
    ax: Axes, tree: Tree, schema: Schema, leaves: IntArray, spans: FloatArray, points: FloatArray
) -> None:
    order = np.argsort(spans[:, 0])
    leaves, x = leaves[order].repeat(2), spans[order].ravel()
    classes = schema.response.class_names
    if len(classes) > 2:
        palette = colours(len(classes))
        lines = [
            ax.plot(x, shares, color=colour, linewidth=1.8)[0]
            for shares, colour in zip(tree.shares[leaves].T, palette, strict=True)
        ]
        # The rows are a rug below the curves, in their classes' colours.
        rug = to_rgba_array(palette)[points[1].astype(int)]
        ax.scatter(points[0], np.full(len(rug), -0.05), c=rug, marker="|", linewidths=0.8)
        add_legend(ax, lines, classes, schema.response.name, beside=True)
        ax.set_ylabel("probability")
        return
    count = points.shape[1]
    size, many = _point_size(count), count > 2000
    ax.scatter(points[0], points[1], size, GREY, alpha=0.6, linewidths=0, rasterized=many)
    ax.plot(x, tree.shares[leaves, -1] if classes else tree.value[leaves], color=BLUE, linewidth=2)
    if classes:
        name_axes(ax, ax.get_xlabel(), f"probability of {schema.response.name} = {classes[-1]}")


def _draw_rectangles(
    ax: Axes, tree: Tree, schema: Schema, leaves: IntArray, boxes: FloatArray, points: FloatArray
) -> None:
    if tree.has_classes:
        classes = schema.response.class_names
        palette = colours(len(classes))
        strong = to_rgba_array(palette)
        fills, dots = strong[tree.majority[leaves]], strong[points[2].astype(int)]
        fills[:, :3] = 1 - 0.2 * (1 - fills[:, :3])
        patches = [Patch(color=colour) for colour in palette]
        add_legend(ax, patches, classes, schema.response.name, beside=True)
    else:
        values = tree.value[tree.is_leaf]
        if points.size:
            values = np.append(values, np.quantile(points[2], [0.02, 0.98]))
        scale = ScalarMappable(Normalize(values.min(), values.max()), colormaps["coolwarm"])
        add_colour_bar(ax, scale, _value_name(tree, schema))
        fills, dots = scale.to_rgba(tree.value[leaves]), scale.to_rgba(points[2])
    corners = np.stack([boxes[:, 0, [0, 1, 1, 0]], boxes[:, 1, [0, 0, 1, 1]]], axis=-1)
    width = 0.8 if len(boxes) < 100 else 0.2
    ax.add_collection(PolyCollection(list(corners), facecolors=fills, edgecolors="none"), False)
    count = points.shape[1]
    ax.scatter(
        points[0],
        points[1],
        _point_size(count),
        dots,
        edgecolors="#333333",
        linewidths=0.3 if count <= 2000 else 0.05,
        rasterized=count > 2000,
    )
    frames = PolyCollection(list(corners), facecolors="none", edgecolors="k", linewidths=width)
    ax.add_collection(frames, False)


def _label_rectangles(
    ax: Axes, leaves: IntArray, boxes: FloatArray, leaf_text: Callable[[int], str]
) -> None:
    """Write in each of the largest boxes; a label with too little room stays hidden."""
    sides = boxes[:, :, 1] - boxes[:, :, 0]
    to_points = np.array(size_in_points(ax)) / np.abs(ax.viewLim.size)
    halo = [patheffects.withStroke(linewidth=2.2, foreground="white")]
    labels = []
    for box in np.argsort(-sides.prod(axis=1), kind="stable")[:MOST_LABELS]:
        text = leaf_text(leaves[box])
        if not text:
            continue
        ems, room = np.array(measure(text)), sides[box] * to_points
        turned = (room / ems).min() < min((room / ems[::-1]).min(), 0.8 * FONT_SIZES[0])
        x, y = boxes[box].mean(axis=1)
        artist = ax.text(x, y, text, ha="center", va="center", rotation=90 * turned, **PLAIN)
        artist.set(color="black", path_effects=halo, in_layout=False, clip_on=True)
        labels.append(Fitted(artist, *sides[box] / (ems[::-1] if turned else ems)))
    fitter = LabelFitter(labels, *FONT_SIZES)
    ax.add_artist(fitter)
    fitter.fit()
