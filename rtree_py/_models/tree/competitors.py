"""Each term's best split at one node: a stump, grown as the tree was, on that term alone."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.data.presort import sort_columns
from ..._core.grow.settings import ALONE, SortedTable
from ..._core.nodes.store import Tree
from ..._frame import Frame
from ..._report.labels import describe_splits
from ..common.training import matrix_of, terms_of
from .plan import TreePlan

ROOT = np.zeros(1, np.int64)
TIED_DIGITS = 9


def find_node(tree: Tree, name: str, number: object) -> int:
    """The position of the node that has one of R's numbers; `name` is the user's argument."""
    if isinstance(number, bool) or not isinstance(number, Real) or number % 1 != 0:
        raise TypeError(f"{name} must be given as node numbers, not {number!r}")
    found = np.flatnonzero(tree.numbers == math.floor(number))
    if len(found) == 0:
        raise ValueError(f"{name} has {number}, which is not a node of this tree")
    return int(found[0])


def competing_splits(
    tree: Tree, node: int, frame: Frame, ends: NDArray[np.int32], plan: TreePlan
) -> pd.DataFrame:
    """`ends` has the node where each training row ends."""
    place = tree.layout.place[ends] - tree.layout.place[node]
    reaching = (place >= 0) & (place < 2 * tree.layout.n_leaves[node] - 1)
    values, terms = matrix_of(frame), terms_of(frame.schema)
    names, splits, gains = [], [], []
    for position, term in enumerate(frame.schema.terms):
        only = slice(position, position + 1)
        order = sort_columns(values[only], terms.kinds[only], ALONE)
        table = SortedTable(
            values[only],
            terms._replace(kinds=terms.kinds[only], n_levels=terms.n_levels[only]),
            order,
        )
        stump, gain = plan.stump(table, frame.counts, reaching)
        if len(stump.nodes) > 1:
            sides = describe_splits(stump, replace(frame.schema, terms=[term]), ROOT)
            names.append(term.name)
            splits.append(term.name + sides.left[0])
            gains.append(gain)
    relative = np.array(gains) / max(gains, default=1)
    columns = {"split": splits, "gain": np.array(gains), "relative": relative}
    found = pd.DataFrame(columns, pd.Index(names, name="term"))
    return found.iloc[np.argsort(-relative.round(TIED_DIGITS), kind="stable")]
