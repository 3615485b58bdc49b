"""A tree in a notebook: an outline that folds, in HTML without scripts.

Text takes the page's colour and the bars are translucent, so it reads in light and dark themes.
"""

from html import escape

import numpy as np

from .._core.nodes.store import Tree
from .._frame import Schema
from .labels import Room, branch_labels, one_line
from .nodes import PALETTE, leading_splits, percent, shown_nodes, view_nodes
from .numbers import format_weights

MOST_SPLITS, DEEPEST = 99, 20
OPEN_SPLITS = 15
LEVEL_ROOM, LONGEST_CONDITION = Room(120, 60), 200
DIGITS = 4

STYLE = """<style>
.rtree{font:13px/1.7 system-ui,sans-serif;max-width:58em;min-width:40em;text-align:left}
.rtree code{font:inherit!important;color:inherit!important;background:none!important;
padding:0!important;border:0!important;white-space:normal!important;overflow-wrap:anywhere}
.rtree details,.rtree summary{margin:0;padding:0;border:0}
.rtree details>:not(summary){margin-left:.25em;padding-left:.9em;border-left:1px solid #8885}
.rtree .row{display:flex;gap:.7em;align-items:baseline;list-style:none}
.rtree summary{cursor:pointer}
.rtree summary::-webkit-details-marker{display:none}
.rtree .row:hover{background:#8882}
.rtree .row::before{content:"";flex:0 0 .6em}
.rtree summary.row::before{content:"\\25B8"}
.rtree [open]>summary.row::before{content:"\\25BE"}
.rtree .row>*{flex:0 0 8em;min-width:0}
.rtree .row>:first-child{flex:1}
.rtree .row>:last-child{flex-basis:17em}
.rtree small{font-size:85%;opacity:.8}
.rtree .row>:not(:first-child){padding:0 .3em;margin:1px 0}
.rtree .bar{background:linear-gradient(90deg,var(--c,#8886) var(--w),#8881 0)}
.rtree .head{font-weight:600;border-bottom:1px solid #8888}
</style>"""


def outline_html(tree: Tree, schema: Schema) -> str:
    """Of a large tree, only the splits that matter most."""
    splits = leading_splits(tree, MOST_SPLITS, DEEPEST)
    nodes, left = shown_nodes(tree, splits)
    views = view_nodes(tree, schema, nodes, DIGITS)
    conditions = branch_labels(tree, schema, nodes, room=LEVEL_ROOM, comma=", ")
    counts = format_weights(tree.count[nodes])
    low, high = min(views.values.min(), 0), views.values.max()
    lengths = (views.values - low) / ((high - low) or 1)
    hues = np.ones(len(nodes), np.int64) if views.hues is None else views.hues
    opened = set(splits[:OPEN_SPLITS])

    def branch(place: int, number: int) -> str:
        node = nodes[place]
        condition = _text(one_line(conditions[place], LONGEST_CONDITION))
        if not (left[place] or tree.is_leaf[node]):
            condition += f" <small>and {tree.layout.n_leaves[node]:,} leaves below</small>"
        details = views.details[place]
        value = f"<b>{_text(views.fits[place])}</b>"
        value += f" <small>({_text(', '.join(details))})</small>" * bool(details)
        colour = PALETTE[hues[place] % len(PALETTE)] + "70"
        cells = (
            f"<span><small>{number})</small> {condition}</span>"
            + _bar(
                f"{counts[place]} <small>{escape(percent(views.sizes[place]))}</small>",
                views.sizes[place],
            )
            + _bar(value, lengths[place], f";--c:{colour}")
        )
        if not left[place]:
            return f'<div class="row">{cells}</div>'
        children = branch(left[place], 2 * number) + branch(left[place] + 1, 2 * number + 1)
        summary = f'<summary class="row">{cells}</summary>'
        return f"<details{' open' * (node in opened)}>{summary}{children}</details>"

    head = f"<span>Node and condition</span><span>Rows</span><span>{_text(views.measure)}</span>"
    note = ""
    if len(nodes) < len(tree.nodes):
        note = f"<small>{len(nodes):,} of {len(tree.nodes):,} nodes; print() shows all.</small>"
    body = f'<div class="row head">{head}</div>{branch(0, 1)}{note}'
    return f'{STYLE}<div class="rtree tex2jax_ignore mathjax_ignore">{body}</div>'


def _text(text: str) -> str:
    # Notebooks typeset what stands between dollar signs, except inside <code>.
    return f"<code>{escape(text)}</code>"


def _bar(content: str, length: float, style: str = "") -> str:
    return f'<span class="bar" style="--w:{length:.1%}{style}">{content}</span>'
