"""The growing of one tree, by a team of threads."""

from collections.abc import Callable

import numpy as np

from ..nodes.store import FloatArray, Tree, Trees, concatenate
from ..runtime.thread_team import Team
from .exact_splitter import ExactSplitter
from .grower import Grower
from .settings import ALONE, Settings, SortedTable, Targets

BRANCHES_PER_THREAD = 6  # Branches differ in size, so each thread needs several to stay busy.


def grow_tree(
    table: SortedTable,
    response: Targets,
    settings: Settings,
    team: Team = ALONE,
    report_rows: Callable[[int], object] = id,
) -> Tree:
    """Grow one tree. Unless it is on `included` rows only, this uses up the table's order."""
    n_terms, n_rows = table.values.shape
    room = None if response.included is None else int(np.count_nonzero(response.included))
    splitter = ExactSplitter(table, response, settings, team, room=room)
    top = Grower(splitter, settings)
    # The team shares the terms of the large nodes, and then takes whole branches.
    shared = team.size > 1 and settings.max_leaves is None
    deferred = top.grow_top(n_rows // (BRANCHES_PER_THREAD * team.size) if shared else 0)
    parts = [(top.builder.trees(n_terms), top.builder.latest_details())] * (len(deferred) + 1)
    if not deferred:
        return _described(*parts[0], settings)
    largest_first = sorted(range(len(deferred)), key=lambda index: -deferred[index][1])

    def grow_branch(task: int) -> None:
        index = largest_first[task]
        rows = ExactSplitter(
            table, response, settings, ALONE, room=deferred[index][1], parent=splitter
        )
        branch = Grower(rows, settings)
        branch.grow_branch(top, index)
        parts[index + 1] = branch.builder.trees(n_terms), branch.builder.latest_details()
        report_rows(deferred[index][1])

    team.each(grow_branch, len(deferred))
    joined = concatenate([trees for trees, _ in parts])
    details = np.concatenate([details for _, details in parts])
    stumps, roots = np.array([node for node, _ in deferred]), joined.starts[1:-1]
    joined.nodes[stumps], joined.rules[stumps] = joined.nodes[roots], joined.rules[roots]
    joined.nodes["offset"][stumps] += (roots - stumps) * (joined.nodes["offset"][roots] > 0)
    return _described(joined, details, settings).collapse(None)


def grow_stump(table: SortedTable, response: Targets, settings: Settings) -> tuple[Tree, float]:
    """The best allowed split, however little it gains, and its gain."""
    settings = settings._replace(min_share=0, max_depth=1, max_leaves=None)
    room = None if response.included is None else int(np.count_nonzero(response.included))
    grower = Grower(ExactSplitter(table, response, settings, ALONE, room=room), settings)
    grower.grow_top(0)
    details = grower.builder.latest_details()
    _, _, _, gain = details[0, :4]
    return _described(grower.builder.trees(len(table.values)), details, settings), float(gain)


def _described(trees: Trees, details: FloatArray, settings: Settings) -> Tree:
    weight, count, deviance, _, mean = details.T[:5]
    value = details[:, 4:] if settings.n_classes else mean
    return trees.with_details(weight, count, deviance, value)
