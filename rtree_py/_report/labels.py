"""What each split says about its two sides, in the user's names."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np

from .._core.nodes.store import (
    LEVEL_LIST,
    LEVEL_MASKS,
    MISSING_LEFT,
    MISSING_RIGHT,
    IntArray,
    Tree,
    Trees,
)
from .._frame import Schema, Term

MOST_LEVELS_IN_R = 32


class Sides(NamedTuple):
    """For each split, its term's name and what follows the name on the left and on the right."""

    names: list[str]
    left: list[str]
    right: list[str]


class Room(NamedTuple):
    """The characters for a list of levels, of a factor that R accepts and of a larger one."""

    few_levels: int | None = None
    many_levels: int | None = None

    def for_term(self, term: Term) -> int | None:
        return self.few_levels if len(term.levels) <= MOST_LEVELS_IN_R else self.many_levels


def describe_splits(
    tree: Tree,
    schema: Schema,
    splits: IntArray,
    pretty: int | None = 0,
    room: Room | None = None,
    comma: str = ",",
) -> Sides:
    """Label `splits`: ``" < 2.45"``, ``": Bad,Medium or NA"``, ``" is not NA"`` and so on.

    A list of levels longer than its `room` ends in a count of the rest.
    """
    terms = tree.nodes["term"][splits].tolist()
    cuts = tree.nodes["cut"][splits].tolist()
    colon, comma = (":", "") if pretty is None else (": ", comma)
    level_names: dict[int, Sequence[str]] = {}
    sides = Sides([], [], [])
    rules = tree.rules[splits].tolist()
    for node, position, cut, rule in zip(splits.tolist(), terms, cuts, rules, strict=True):
        term = schema.terms[position]
        sides.names.append(term.name)
        if has_levels(term):
            if position not in level_names:
                level_names[position] = shorten_levels(term.levels, pretty)
            names, width = level_names[position], room and room.for_term(term)
            left, right = (
                colon + _listing([names[level] for level in side], comma, width) if side else ""
                for side in tree.split_levels(node) or routed_levels(tree, node, len(names))
            )
        elif cut != cut:
            left = right = ""
        else:
            text = term.format_cut(cut)
            left, right = " < " + text, " > " + text
        if not (left and right):
            left, right = (" is not NA", " is NA") if not right else (" is NA", " is not NA")
        elif rule & MISSING_LEFT:
            left += " or NA"
        elif rule & MISSING_RIGHT:
            right += " or NA"
        sides.left.append(left)
        sides.right.append(right)
    return sides


def branch_labels(
    tree: Tree,
    schema: Schema,
    nodes: IntArray,
    pretty: int | None = 0,
    room: Room | None = None,
    comma: str = ",",
) -> list[str]:
    """The condition that leads to each of `nodes` from its parent."""
    below_root = nodes != 0
    parents = tree.layout.parent[nodes[below_root]]
    splits, split_of_node = np.unique(parents, return_inverse=True)
    names, left, right = describe_splits(tree, schema, splits, pretty, room, comma)
    texts = ["root", *map(str.__add__, names + names, left + right)]
    choices = np.zeros(len(nodes), np.int64)
    is_right = nodes[below_root] - tree.left[parents]
    choices[below_root] = 1 + split_of_node + is_right * len(splits)
    return [texts[choice] for choice in choices.tolist()]


def _listing(names: list[str], comma: str, room: int | None) -> str:
    text = comma.join(names)
    if room is None or len(text) <= room or len(names) < 3:
        return text
    kept = max(
        bisect_right(list(accumulate(len(name) + len(comma) for name in names)), room - 8), 1
    )
    return f"{comma.join(names[:kept])} +{len(names) - kept} more"


def routed_levels(tree: Trees, node: int, n_levels: int) -> tuple[list[int], list[int]]:
    """The levels that a split sends each way. An ordered factor's cut places absent levels too."""
    cut = tree.nodes["cut"][node]
    if tree.rules[node] & LEVEL_LIST:
        cut = tree.levels[int(cut) + 1] / 2
    if tree.rules[node] & LEVEL_MASKS or cut == 0:
        return tree.split_levels(node) or ([], list(range(n_levels)))
    goes_right = np.arange(n_levels) >= cut
    return np.flatnonzero(~goes_right).tolist(), np.flatnonzero(goes_right).tolist()


def shorten_levels(names: Sequence[str], pretty: int | None) -> Sequence[str]:
    """R's `pretty`: 0 keeps the names, None gives letters, and a length abbreviates them."""
    if pretty is None:
        return [_letters(position) for position in range(len(names))]
    return _abbreviate_all(names, pretty) if pretty else names


def _letters(position: int) -> str:
    """a to z, then a1 to z1 and so on, since factors have no limit on levels."""
    turn, letter = divmod(position, len(ascii_lowercase))
    return ascii_lowercase[letter] + (str(turn) if turn else "")


def _abbreviate_all(names: Sequence[str], length: int) -> list[str]:
    """Abbreviate to `length`, or to as much more as keeps the names apart."""
    short = list(names)
    clashing = list(range(len(names)))
    while clashing:
        for position in clashing:
            short[position] = _abbreviate(names[position], length)
        uses = Counter(short)
        clashing = [i for i, name in enumerate(names) if uses[short[i]] > 1 and len(name) > length]
        length += 1
    return short


def _abbreviate(name: str, length: int) -> str:
    """Drop from the end small vowels, then small letters, then the rest; words keep initials."""
    if len(name) <= length:
        return name
    letters = [(letter, place) for word in name.split() for place, letter in enumerate(word)]
    passes = [
        (test, ends) for test in ("aeiou".__contains__, str.islower) for ends in (True, False)
    ]
    for droppable, only_word_ends in [*passes, (bool, False)]:
        for at in reversed(range(len(letters))):
            letter, place = letters[at]
            if only_word_ends and at + 1 < len(letters) and letters[at + 1][1]:
                continue
            if len(letters) > length and place and droppable(letter):
                del letters[at]
    return "".join(letter for letter, _ in letters)


def printable(text: str) -> str:
    """The text on one line, with its control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def one_line(value: Any, length: int = 60) -> str:
    """Any name or label as one line, with its middle left out if it is very long."""
    text = printable(str(value))
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-(length // 2 - 1) :]}"


def has_levels(term: Term) -> bool:
    return term.kind in ("factor", "ordered")
