"""The training rows in each leaf, from which quantiles and curves are built on demand."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.data.columns import Columns
from ..._core.forest.forest import OobMasks
from ..._core.forest.neighbours import Neighbours, group_by_leaf
from ..._core.grow.settings import rising_order
from ..._core.nodes.store import FloatArray, IntArray, Trees
from ..._core.predict.predict import find_nodes
from ..._frame import Frame
from ..._storage import Section
from ..common.running import run_batches
from ..common.saved_trees import LARGEST_WEIGHT
from ..common.training import WEIGHT_RANGE, matrix_of, target_of

WALKS_AT_ONCE = 1 << 20
Summarise = Callable[[Neighbours], FloatArray]


class LeafRows(NamedTuple):
    responses: FloatArray  # Rising.
    weights: FloatArray | None
    members: NDArray[np.int32]  # For each tree, positions in `responses`, leaf by leaf.
    limits: NDArray[np.int32]  # Where each node's members end.
    status: NDArray[np.uint8] | None = None  # Of times to an event.

    @classmethod
    def of(cls, trees: Trees, frame: Frame, threads: int) -> "LeafRows":
        y = target_of(frame)
        rising = rising_order(y)
        members = find_nodes(trees, Columns(matrix_of(frame).take(rising, 1), len(y)), threads)
        limits = group_by_leaf(trees, members)
        weights = None if frame.weights is None else frame.weights[rising]
        status = None if frame.status is None else frame.status[rising].view(np.uint8)
        return cls(y[rising], weights, members, limits, status)

    def on_new_rows(
        self, trees: Trees, values: FloatArray, summarise: Summarise, threads: int
    ) -> FloatArray:
        """Summarise the neighbours of each row of `values`, which is terms by rows."""
        return self._summarise(trees, values, lambda _: (), summarise, threads)

    def out_of_bag(
        self,
        trees: Trees,
        frame: Frame,
        oob_masks: OobMasks,
        rows: IntArray,
        summarise: Summarise,
        threads: int,
    ) -> FloatArray:
        """Likewise for training rows, by the trees and the rows that share nothing with each."""
        own = np.arange(len(frame.y)) if frame.groups is None else frame.groups
        own = own.astype(np.int64)
        units = own[rising_order(target_of(frame))]

        def leaving_out(part: slice) -> tuple[Any, ...]:
            counted = oob_masks.take(rows[part] >> 3, 1) >> (rows[part] & 7).astype(np.uint8) & 1
            return counted, units, own[rows[part]]

        return self._summarise(trees, matrix_of(frame)[:, rows], leaving_out, summarise, threads)

    def _summarise(
        self,
        trees: Trees,
        values: FloatArray,
        leaving_out: Callable[[slice], tuple[Any, ...]],
        summarise: Summarise,
        threads: int,
    ) -> FloatArray:
        n_rows = values.shape[1]
        size = max(min(WALKS_AT_ONCE // len(trees), n_rows // threads + 1), 1)

        def summarise_parts(_: None, firsts: Sequence[int]) -> FloatArray:
            neighbours, parts = Neighbours(trees, self), []
            for first in firsts:
                part = slice(first, min(first + size, n_rows))
                ends = find_nodes(trees, Columns(values[:, part], part.stop - first), 1)
                parts.append(summarise(neighbours.take(ends, *leaving_out(part))))
            return np.concatenate(parts)

        firsts = range(0, max(n_rows, 1), size)
        return np.concatenate(run_batches(summarise_parts, None, firsts, threads=threads))

    def write(self) -> dict[str, Any]:
        return {
            "responses": self.responses,
            "weights": self.weights,
            "members": self.members,
            "limits": self.limits,
            "status": self.status,
        }

    @classmethod
    def read(cls, saved: Section, trees: Trees, has_status: bool) -> "LeafRows":
        responses, weights = saved.array("responses", None), None
        n_rows = len(responses)
        saved.require("responses", n_rows and (responses[:-1] <= responses[1:]).all())
        if "weights" in saved:
            weights = saved.array("weights", n_rows, low=0, high=LARGEST_WEIGHT)
            # A share of a leaf that rounded to 0 would list its row twice.
            saved.require("weights", 0 < weights.min() >= weights.max() / WEIGHT_RANGE)
        members = saved.array("members", len(trees), n_rows, dtype=np.int32, low=0, high=n_rows - 1)
        limits = saved.array("limits", len(trees.nodes), dtype=np.int32, low=0, high=n_rows)
        falls = limits[1:] < limits[:-1]
        falls[trees.starts[1:-1] - 1] = False
        saved.require("limits", not falls.any() and (limits[trees.starts[1:] - 1] == n_rows).all())
        status = saved.array("status", n_rows, dtype=np.uint8, high=1) if has_status else None
        return cls(responses, weights, members, limits, status)
