"""Each leaf's region: the splits on its path, merged into one condition per term."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import pandas as pd

from .._core.nodes.store import MISSING_LEFT, MISSING_RIGHT, Tree
from .._frame import Schema
from .frames import fitted_values, node_index
from .labels import has_levels, routed_levels

Note = TypeVar("Note")


class Condition(NamedTuple):
    """The values of one term that reach a node: ``lower <= x < upper``, or those in `levels`."""

    lower: float | None = None
    upper: float | None = None
    levels: frozenset[int] | None = None
    present: bool = True  # Whether any value but a missing one gets here.
    missing: bool = True


def leaf_conditions(
    tree: Tree, schema: Schema, note: Callable[[int, Condition], Note]
) -> Iterator[dict[int, Note]]:
    """For each leaf in preorder, ``note(term, condition)`` by term, in the path's order.

    A note is made once, at the node where its condition arises.
    """
    terms, cuts = tree.nodes["term"].tolist(), tree.nodes["cut"].tolist()
    lefts, rules = tree.left.tolist(), tree.rules.tolist()
    anything = Condition()
    waiting: list[tuple[int, dict[int, Condition], dict[int, Note]]] = [(0, {}, {})]
    while waiting:
        node, conditions, notes = waiting.pop()
        term, cut = terms[node], cuts[node]
        if term < 0:
            yield notes
            continue
        lower, upper, levels, present, missing = conditions.get(term, anything)
        missing_left = missing and bool(rules[node] & MISSING_LEFT)
        missing_right = missing and bool(rules[node] & MISSING_RIGHT)
        if has_levels(schema.terms[term]):
            sides = routed_levels(tree, node, len(schema.terms[term].levels))
            low, high = (frozenset(s) if levels is None else levels.intersection(s) for s in sides)
            left = Condition(None, None, low, bool(low), missing_left)
            right = Condition(None, None, high, bool(high), missing_right)
        elif cut != cut:
            left = Condition(lower, upper, None, present, missing_left)
            right = Condition(None, None, None, False, missing_right)
        else:
            left = Condition(lower, cut, None, present, missing_left)
            right = Condition(cut, upper, None, present, missing_right)
        waiting.append(
            (lefts[node] + 1, {**conditions, term: right}, {**notes, term: note(term, right)})
        )
        conditions[term], notes[term] = left, note(term, left)
        waiting.append((lefts[node], conditions, notes))


def rule_frame(tree: Tree, schema: Schema) -> pd.DataFrame:
    """A row per leaf: its rule, n and yval, and for classes that class's share, and each's."""

    @cache
    def cut_text(term: int, cut: float) -> str:
        return schema.terms[term].format_cut(cut)

    def describe(term: int, condition: Condition) -> str:
        lower, upper, levels, present, missing = condition
        name = schema.terms[term].name
        if not present:
            return f"{name} is NA"
        if levels is not None:
            names = schema.terms[term].levels
            text = f"{name} in {{{', '.join([names[level] for level in sorted(levels)])}}}"
        elif upper is None:
            text = f"{name} is not NA" if lower is None else f"{name} >= {cut_text(term, lower)}"
        else:
            start = "" if lower is None else f"{cut_text(term, lower)} <= "
            text = f"{start}{name} < {cut_text(term, upper)}"
        return f"({text} or {name} is NA)" if missing else text

    leaves = tree.leaves
    paths = leaf_conditions(tree, schema, describe)
    columns = {
        "rule": [" and ".join(texts.values()) or "all rows" for texts in paths],
        "n": tree.weight[leaves],
        "yval": fitted_values(tree, schema, leaves),
    } | {name: values[leaves] for name, values in tree.extra_columns.items()}
    if tree.has_classes:
        columns["yprob"] = tree.shares[leaves, tree.majority[leaves]]
        classes = schema.response.classes or ()
        if any(each in columns for each in classes):
            classes = tuple(f"yprob_{name}" for name in schema.response.class_names)
        columns |= zip(classes, tree.shares[leaves].T, strict=True)
    return pd.DataFrame(columns, index=node_index(tree, leaves))
