"""The labelled tree."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._core.nodes.store import FloatArray, IntArray, Tree
from .._frame import Schema
from .._report.labels import Room, describe_splits, one_line
from .._report.nodes import main_classes, percent, shown_nodes
from .._report.numbers import format_number
from .canvas import BLUE, GREY, axes_or_new, size_in_points
from .layout import FONT_SIZE, GAP, Sketch, drawn_splits, smallest_font
from .text import PLAIN, Fitted, LabelFitter, measure

LEVEL_ROOM = Room(32, 32)
MARK_HEIGHT = 1.1


@dataclass(frozen=True)
class Drawing:
    """Where the tips were drawn: their nodes, and the top centre of the room below each label."""

    ax: Axes
    tips: IntArray
    x: FloatArray
    y: FloatArray


def plot_dendrogram(
    tree: Tree,
    schema: Schema,
    *,
    label: str | None = "yval",
    uniform: bool = False,
    digits: int = 4,
    fontsize: float | None = None,
    max_depth: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the tree; a row that meets a split's condition goes left."""
    leaf_text = leaf_labeller(tree, schema, label, digits)
    if label == "yval" and tree.has_classes:
        leaf_text = _with_telling_shares(tree, leaf_text)
    return draw_tree(tree, schema, leaf_text, uniform, fontsize, max_depth, ax).ax


def leaf_labeller(
    tree: Tree, schema: Schema, label: str | None, digits: int
) -> Callable[[int], str]:
    """What to write for a node: its value or class, its class shares, or nothing."""
    if label is None:
        return lambda node: ""
    if not tree.has_classes:
        if label == "yprob":
            raise ValueError('label="yprob" needs a classification tree; use label="yval"')
        return lambda node: format_number(tree.value[node], digits)
    classes = [one_line(name, 30) for name in schema.response.class_names]
    if label == "yval":
        return lambda node: classes[tree.majority[node]]

    def shares(node: int) -> str:
        row = tree.shares[node]
        return "\n".join(f"{classes[i]} {row[i]:.{max(digits - 2, 1)}f}" for i in main_classes(row))

    return shares


def _with_telling_shares(tree: Tree, leaf_text: Callable[[int], str]) -> Callable[[int], str]:
    def text(node: int) -> str:
        own = tree.majority[node]
        if node > 0 and _all_predict(tree, _sibling(tree, node), own):
            return f"{leaf_text(node)}\n{percent(tree.shares[node, own])}"
        return leaf_text(node)

    return text


def _sibling(tree: Tree, node: int) -> int:
    left = tree.left[tree.layout.parent[node]]
    return int(left + (node == left))


def _all_predict(tree: Tree, node: int, label: int) -> bool:
    """Whether all the leaves of a branch have this label, so that only shares tell them apart."""
    first = tree.layout.place[node]
    branch = tree.layout.preorder[first : first + 2 * tree.layout.n_leaves[node] - 1]
    return bool((tree.majority[branch[tree.is_leaf[branch]]] == label).all())


def draw_tree(
    tree: Tree,
    schema: Schema,
    leaf_text: Callable[[int], str],
    uniform: bool,
    fontsize: float | None,
    max_depth: int | None,
    ax: Axes | None,
    below_tips: tuple[float, float] = (0.0, 0.0),
) -> Drawing:
    """Draw as much of the tree as can be read, leaving a box of `below_tips` ems at each tip."""
    splits = drawn_splits(tree, max_depth)
    labels = _Labels(tree, schema, splits, leaf_text, below_tips)
    sketch = labels.sketch(splits, uniform)
    largest = FONT_SIZE if fontsize is None else fontsize

    if ax is None:
        height = max(sketch.least_height * (1.4 if uniform else 1.9), 26.0 if splits else 0.0)
        height = max(height, min(0.5 * sketch.across(sketch.depths(height))[1], 60.0))
        depths = sketch.depths(height)
        across, width = sketch.across(depths)
        inches = max(width * largest / 72, 4.0) + 0.3, height * largest / 72 + 0.2
        ax = axes_or_new(None, inches)
    else:
        room = np.array(size_in_points(axes_or_new(ax)))
        smallest = fontsize or smallest_font(tree, splits, max_depth)
        while splits and not _fits(sketch, room / smallest):
            splits = splits[: len(splits) * 7 // 8]
            sketch = labels.sketch(splits, uniform)
        size = largest
        while size > smallest and not _fits(sketch, room / size):
            size = max(size * 0.94, smallest)
        height = max(room[1] / size, sketch.least_height)
        depths = sketch.depths(height)
        across, width = sketch.across(depths)

    ax.set(xlim=(0, width), ylim=(-height, 0))
    ax.set_axis_off()
    _draw_branches(ax, sketch, across, -depths)
    fitter = LabelFitter(_draw_labels(ax, tree, sketch, labels, across, -depths), largest)
    ax.add_artist(fitter)
    fitter.fit()
    tips = sketch.left == 0
    ends = -depths - GAP - sketch.sizes[:, 1] + below_tips[1]
    return Drawing(ax, sketch.nodes[tips], across[tips], ends[tips])


class _Labels:
    """The text of each node as a split and as a tip, measured once for all trial layouts."""

    def __init__(
        self,
        tree: Tree,
        schema: Schema,
        splits: list[int],
        leaf_text: Callable[[int], str],
        below_tips: tuple[float, float],
    ) -> None:
        self.tree, self.leaf_text, self.below_tips = tree, leaf_text, below_tips
        names, left, _ = describe_splits(tree, schema, np.array(splits, np.int64), room=LEVEL_ROOM)
        self.conditions = {
            node: one_line(name, 40) + one_line(side)
            for node, name, side in zip(splits, names, left, strict=True)
        }
        self.measure = cache(measure)

    def tip_text(self, node: int) -> str:
        if self.tree.is_leaf[node]:
            return self.leaf_text(node)
        return f"{self.tree.layout.n_leaves[node]:,}\nleaves"

    def _tip_size(self, node: int) -> tuple[float, float]:
        width, height = self.measure(self.tip_text(node))
        mark = 0.0 if self.tree.is_leaf[node] else MARK_HEIGHT
        return max(width, self.below_tips[0]), mark + height + self.below_tips[1]

    def sketch(self, splits: list[int], uniform: bool) -> Sketch:
        nodes, left = shown_nodes(self.tree, splits)
        gains = np.where(left > 0, 1.0 if uniform else self.tree.removed_deviance[nodes], 0.0)
        sizes = [
            self.measure(self.conditions[node]) if is_split else self._tip_size(node)
            for node, is_split in zip(nodes.tolist(), left, strict=True)
        ]
        answer = max(self.measure(word)[0] for word in self.answers) if left[0] else 0.0
        return Sketch(nodes, left, gains, np.array(sizes), sizes[0][0] + answer + 1)

    @property
    def answers(self) -> tuple[str, str]:
        """For the root's branches. Beside "treated: no", a "yes" would be read as the level."""
        words = set(re.findall(r"\w+", self.conditions[0].lower()))
        return ("if so", "if not") if words & {"yes", "no"} else ("yes", "no")


def _fits(sketch: Sketch, room: FloatArray) -> bool:
    width, height = room
    return bool(sketch.least_height <= height and sketch.across(sketch.depths(height))[1] <= width)


def _draw_branches(ax: Axes, sketch: Sketch, x: FloatArray, y: FloatArray) -> None:
    # A branch stops short of the label that stands on its child's bar.
    ends = y + np.where(sketch.left > 0, sketch.sizes[:, 1] + GAP / 2, 0.0)
    forks = [
        [(x[left], ends[left]), (x[left], top), (x[left + 1], top), (x[left + 1], ends[left + 1])]
        for left, top in zip(sketch.left[sketch.splits], y[sketch.splits], strict=True)
    ]
    lines = LineCollection(forks, colors=rcParams["axes.edgecolor"], linewidths=0.8)
    ax.add_collection(lines, autolim=False)


def _draw_labels(
    ax: Axes, tree: Tree, sketch: Sketch, labels: _Labels, x: FloatArray, y: FloatArray
) -> list[Fitted]:
    written = []

    def write(text: str, across: float, up: float, side: str, colour: str | None) -> None:
        if text:
            artist = ax.text(across, up, text, ha="center", va=side, color=colour, **PLAIN)
            artist.set(in_layout=False, clip_on=True)
            written.append(Fitted(artist, 1.0, 1.0))

    for place, node in enumerate(sketch.nodes.tolist()):
        across, up = x[place], y[place]
        if sketch.left[place]:
            write(labels.conditions[node], across, up + GAP / 2, "bottom", None)
        elif tree.is_leaf[node]:
            write(labels.tip_text(node), across, up - GAP, "top", BLUE)
        else:
            base = up - MARK_HEIGHT
            ax.fill([across, across - 0.7, across + 0.7], [up, base, base], color=GREY, linewidth=0)
            write(labels.tip_text(node), across, base - GAP, "top", GREY)
    if sketch.left[0]:
        write(labels.answers[0], x[1], y[0] + GAP / 2, "bottom", GREY)
        write(labels.answers[1], x[2], y[0] + GAP / 2, "bottom", GREY)
    return written
