"""The tree as coloured boxes, with a term at each fork and a condition on each branch.

Lengths are in ems. Each depth has a row of the picture, and sibling subtrees are pushed together
until their outlines meet.
"""

import re
from functools import cache
from itertools import zip_longest
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.patches import FancyBboxPatch

from .._core.nodes.store import FloatArray, Tree
from .._frame import Schema
from .._report.labels import Room, describe_splits, one_line
from .._report.nodes import NodeViews, percent, shown_nodes, view_nodes
from .canvas import GREY, axes_or_new, colours, size_in_points
from .layout import FONT_SIZE, drawn_splits, smallest_font
from .text import PLAIN, Fitted, LabelFitter, measure

# Blue below the root's value and orange above it, all pale enough for dark text.
SCALE = LinearSegmentedColormap.from_list("boxes", ["#5b9fd4", "#f4f2ec", "#ec8a3c"])
INK = "#1a1a1a"
SMALL, BOLD_WIDENING = 0.85, 1.12
PADDING, GAP, STEM, DROP = 0.25, 0.6, 0.6, 0.6
LEVEL_ROOM, LINE_LENGTH = Room(44, 44), 18
UNBROKEN, GLUE = re.compile(r"^[<≥] |or NA$|\+\d+ more"), "\N{NO-BREAK SPACE}"
KEY_HEIGHT, KEY_WIDTH = 4.2, 14.0


class Label(NamedTuple):
    text: str
    size: float = 1.0
    bold: bool = False


class BoxPlaces(NamedTuple):
    """By shown node. `y` is the top of its box, measured downward."""

    x: FloatArray
    y: FloatArray
    width: float
    height: float


def plot_boxes(
    tree: Tree,
    schema: Schema,
    *,
    digits: int,
    fontsize: float | None,
    max_depth: int | None,
    ax: Axes | None,
) -> Axes:
    splits, largest = drawn_splits(tree, max_depth), fontsize or FONT_SIZE
    picture = _Picture(tree, schema, splits, digits)
    if ax is None:
        width, height = picture.layout.width, picture.layout.height
        ax = axes_or_new(None, (width * largest / 72 + 0.2, height * largest / 72 + 0.2))
    else:
        room = np.array(size_in_points(axes_or_new(ax)))
        smallest = fontsize or smallest_font(tree, splits, max_depth)
        while splits and (room / picture.layout[2:]).min() < smallest:
            splits = splits[: len(splits) * 7 // 8]
            picture = _Picture(tree, schema, splits, digits)
        width, height = room / min((room / picture.layout[2:]).min(), largest)
    spare = (width - picture.layout.width) / 2
    ax.set(xlim=(-spare, width - spare), ylim=(height, 0))
    ax.set_axis_off()
    fitter = LabelFitter(picture.draw(ax), largest)
    ax.add_artist(fitter)
    fitter.fit()
    return ax


class _Picture:
    def __init__(self, tree: Tree, schema: Schema, splits: list[int], digits: int) -> None:
        nodes, self.left = shown_nodes(tree, splits)
        self.splits: list[int] = np.flatnonzero(self.left).tolist()
        self.depth, self.is_leaf = tree.layout.depth[nodes], tree.is_leaf[nodes]
        self.views, self.digits = view_nodes(tree, schema, nodes, digits), digits
        self.n_classes = len(schema.response.classes or ())
        self.extent = cache(_extent)
        sides = describe_splits(
            tree, schema, np.array(splits, np.int64), room=LEVEL_ROOM, comma=", "
        )
        self.terms = [Label(_wrapped(one_line(name, 44), 24), bold=True) for name in sides.names]
        pairs = zip(sides.left, sides.right, strict=True)
        self.conditions = [Label(""), *(_condition(side) for pair in pairs for side in pair)]
        self.contents = [
            self._content(at, tree.layout.n_leaves[node]) for at, node in enumerate(nodes)
        ]
        extents = [np.array([self.extent(line) for line in lines]) for lines in self.contents]
        self.boxes = (
            np.array([(each[:, 0].max(), each[:, 1].sum()) for each in extents]) + 2 * PADDING
        )
        self.layout = self._lay_out()

    def _content(self, place: int, n_leaves: int) -> list[Label]:
        details = self.views.details[place]
        notes = ["\n".join(details)] if details else []
        notes.append(f"{percent(self.views.sizes[place])} of rows")
        if n_leaves > 1 and not self.left[place]:
            notes.append(f"{n_leaves:,} leaves below")
        return [Label(self.views.fits[place], bold=True), *(Label(note, SMALL) for note in notes)]

    def _term(self, place: int) -> Label:
        return self.terms[int(self.left[place]) // 2]

    def _lay_out(self) -> BoxPlaces:
        conditions = np.array([self.extent(each) for each in self.conditions])
        halves = (np.maximum(self.boxes[:, 0], conditions[:, 0]) + GAP) / 2
        # For each subtree and each of its depths, how far it reaches to the left and the right.
        reach = [[(half, half)] for half in halves]
        arms = np.zeros(len(halves))
        for place in reversed(self.splits):
            first, second = reach[self.left[place]], reach[self.left[place] + 1]
            needed = max(one[1] + other[0] for one, other in zip(first, second, strict=False))
            arm = arms[place] = max(needed, self.extent(self._term(place))[0] + 2 * GAP) / 2
            reach[place] += [
                (max(one[0] + arm, other[0] - arm), max(one[1] - arm, other[1] + arm))
                for one, other in zip_longest(first, second, fillvalue=(-np.inf, -np.inf))
            ]
        to_left, to_right = np.max(reach[0], axis=0)
        width = max(to_left + to_right, self.key_width)
        x = np.full(len(halves), (width + to_left - to_right) / 2)
        # By depth, the tallest box, and the tallest term and condition above the boxes.
        tallest = np.zeros((3, self.depth.max() + 1))
        np.maximum.at(tallest[0], self.depth, self.boxes[:, 1])
        np.maximum.at(tallest[2], self.depth, conditions[:, 1])
        for place in self.splits:
            left, below = self.left[place], self.depth[place] + 1
            x[left : left + 2] = x[place] - arms[place], x[place] + arms[place]
            tallest[1, below] = max(tallest[1, below], self.extent(self._term(place))[1])
        boxes, terms, above = tallest
        ends = np.cumsum(boxes + (terms + above + STEM + PADDING + DROP) * (terms > 0)) + GAP
        self.forks = np.append(0, ends[:-1]) + STEM + terms / 2
        return BoxPlaces(x, (ends - boxes)[self.depth], width, ends[-1] + self.key_height)

    @property
    def key_width(self) -> float:
        return max(KEY_WIDTH, self.extent(Label(self.views.measure, SMALL))[0]) + 8

    @property
    def key_height(self) -> float:
        return KEY_HEIGHT if self.views.hues is None and np.ptp(self.views.values) else GAP

    def draw(self, ax: Axes) -> list[Fitted]:
        written: list[Fitted] = []

        def write(label: Label, x: float, top: float, colour: Any = None) -> float:
            height = self.extent(label)[1]
            weight = "bold" if label.bold else "normal"
            style = {"ha": "center", "va": "center", "color": colour, "weight": weight, **PLAIN}
            text = ax.text(x, top + height / 2, label.text, in_layout=False, **style)
            written.append(Fitted(text, label.size, label.size, label.size))
            return top + height

        x, y = self.layout[:2]
        for place, lines in enumerate(self.contents):
            top = y[place] + PADDING
            for line in lines:
                top = write(line, x[place], top, INK)
        branches, sizes = [], []
        for place in self.splits:
            fork, (width, height) = (
                self.forks[self.depth[place] + 1],
                self.extent(self._term(place)),
            )
            write(self._term(place), x[place], fork - height / 2)
            stem = [(x[place], y[place] + self.boxes[place, 1]), (x[place], fork - height / 2)]
            branches.append(stem)
            sizes.append(self.views.sizes[place])
            for child, side in (self.left[place], -1), (self.left[place] + 1, 1):
                top = y[child] - DROP - self.extent(self.conditions[child])[1]
                bottom = write(self.conditions[child], x[child], top)
                arm = [(x[place] + side * width / 2, fork), (x[child], fork), (x[child], top)]
                branches += [arm, [(x[child], bottom), (x[child], y[child])]]
                sizes += [self.views.sizes[child]] * 2
        widths = 0.6 + 2.4 * np.array(sizes)
        ax.add_collection(LineCollection(branches, colors=GREY, linewidths=widths), autolim=False)
        self._draw_boxes(ax)
        if self.key_height == KEY_HEIGHT:
            self._draw_scale(ax, write)
        return written

    def _draw_boxes(self, ax: Axes) -> None:
        shapes = [
            FancyBboxPatch((x - width / 2, y), width, height, "round,pad=0,rounding_size=0.45")
            for x, y, (width, height) in zip(*self.layout[:2], self.boxes, strict=True)
        ]
        edges = [rcParams["axes.edgecolor"] if is_leaf else "#b0b0b0" for is_leaf in self.is_leaf]
        fills = _fills(self.views, self.n_classes)
        boxes = PatchCollection(
            shapes, facecolors=fills, edgecolors=edges, linewidths=0.7, zorder=2.5
        )
        ax.add_collection(boxes, autolim=False)

    def _draw_scale(self, ax: Axes, write: Any) -> None:
        values, middle = self.views.values, self.layout.width / 2
        top = write(Label(self.views.measure, SMALL), middle, self.layout.height - KEY_HEIGHT + 1.4)
        steps = np.linspace(values.min(), values.max(), 64)
        edges = middle + np.linspace(-KEY_WIDTH, KEY_WIDTH, len(steps) + 1) / 2
        shades = SCALE(_from_root(steps, values))[None]
        ax.pcolormesh(edges, [top + 0.2, top + 0.9], shades, rasterized=True)
        for end, side in (0, -1), (-1, 1):
            label = Label(self.views.value_text(steps[end], self.digits), SMALL)
            write(label, edges[end] + side * self.extent(label)[0] / 2, top)


def _extent(label: Label) -> tuple[float, float]:
    width, height = measure(label.text)
    return width * label.size * (BOLD_WIDENING if label.bold else 1), height * label.size


def _wrapped(text: str, length: int) -> str:
    return "\n".join(wrap(text, length, break_long_words=False, break_on_hyphens=False))


def _condition(side: str) -> Label:
    """From what follows a term's name in the node table."""
    text = "≥" + side[2:] if side.startswith(" > ") else side.removeprefix(":").removeprefix(" ")
    text = UNBROKEN.sub(lambda found: found[0].replace(" ", GLUE), one_line(text, 70))
    return Label(_wrapped(text, LINE_LENGTH).replace(GLUE, " "))


def _from_root(values: FloatArray, shown: FloatArray) -> FloatArray:
    """0.5 at the root's value, and 0 and 1 at the lowest and highest that are shown."""
    below, above = shown[0] - shown.min(), shown.max() - shown[0]
    gaps = values - shown[0]
    placed: FloatArray = 0.5 + gaps / np.where(gaps < 0, below or 1, above or 1) / 2
    return placed


def _fills(views: NodeViews, n_classes: int) -> FloatArray:
    if views.hues is None:
        return np.asarray(SCALE(_from_root(views.values, views.values)))
    # The class's own colour, paler as its share nears that of a tie.
    strength = 0.08 + 0.5 * np.clip((views.values * n_classes - 1) / (n_classes - 1), 0, 1)
    fills: FloatArray = 1 - (1 - to_rgba_array(colours(n_classes))[views.hues]) * strength[:, None]
    return fills
