"""A tree as one ``CASE`` expression.

SQLite parses only about 15 nested ``CASE``s. So at each split the child that needs less nesting
gets a ``CASE`` of its own, and the other goes on in its parent's: a chain is one flat list. Where
even that nests too deeply, the child is listed in place, behind the condition that leads to it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._core.nodes.store import Trees
from .dialects import TRUE
from .splits import Splits


def case(
    trees: Trees, index: int, splits: Mapping[int, Splits], results: Sequence[str], deepest: int
) -> str:
    """The tree at `index`, given the result at each of its nodes, within `deepest` levels."""
    first, end = trees.starts[index : index + 2].tolist()
    nodes, rules = trees.nodes[first:end], trees.rules[first:end].tolist()
    terms, cuts, offsets = (nodes[field].tolist() for field in ("term", "cut", "offset"))
    results = list(results)
    nesting = _nesting(offsets, results, merge=len(trees) > 1)
    if nesting[0] == 0:
        return results[0] if len(trees) > 1 else f"CASE WHEN {TRUE} THEN {results[0]} END"
    lines = ["CASE"]
    # A line to write, or a node with its indentation, its guard, and what is known of each term.
    waiting: list[str | tuple[int, str, str, dict[int, Any]]] = ["END", (0, "  ", "", {})]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            lines.append(item)
            continue
        node, indent, guard, known = item
        if nesting[node] == 0:
            start = f"WHEN {guard.removesuffix(' AND ')} THEN" if guard else "ELSE"
            lines.append(f"{indent}{start} {results[node]}")
            continue
        term, left = terms[node], node + offsets[node]
        side = int(nesting[left + 1] < nesting[left])
        tests = splits[term].at(first + node, rules[node], cuts[node], side, known.get(term))
        if tests.stops:
            lines.append(f"{indent}WHEN {guard}{tests.stops} THEN {results[node]}")
        waiting.append((left + 1 - side, indent, guard, known | {term: tests.known[1 - side]}))
        child, goes, known = left + side, guard + tests.goes, known | {term: tests.known[side]}
        if nesting[child] == 0:
            lines.append(f"{indent}WHEN {goes} THEN {results[child]}")
        elif nesting[child] < deepest:
            lines.append(f"{indent}WHEN {goes} THEN CASE")
            waiting += [indent + "END", (child, indent + "  ", "", known)]
        else:
            waiting.append((child, indent, f"{goes} AND ", known))
    return "\n".join(lines)


def _nesting(offsets: list[int], results: list[str], merge: bool) -> list[int]:
    """How many ``CASE``s deep each subtree must be: its Strahler number, less one.

    With `merge`, a subtree whose leaves agree becomes a leaf, in `results` too. In a forest of many
    classes, most leaves give any one class a share of 0.
    """
    nesting = [0] * len(offsets)
    for node in reversed(range(len(offsets))):
        if offsets[node]:
            left = node + offsets[node]
            first, second = nesting[left], nesting[left + 1]
            if merge and first == second == 0 and results[left] == results[left + 1]:
                results[node] = results[left]
            else:
                nesting[node] = first + 1 if first == second else max(first, second)
    return nesting
