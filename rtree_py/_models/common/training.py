"""From a frame of coded columns to what the core grows on."""

from dataclasses import replace

import numpy as np

from ..._core.data.columns import Columns
from ..._core.data.presort import sort_columns
from ..._core.grow.settings import SortedTable, Terms
from ..._core.nodes.store import FACTOR, NUMBER, ORDERED, FloatArray
from ..._core.runtime.thread_team import Team
from ..._frame import Frame, Schema

KINDS = {"factor": FACTOR, "ordered": ORDERED}
# Beyond these, products of weights and squares leave the range of a double.
LARGEST_RESPONSE = 1e100
WEIGHT_RANGE = 1e100


def cells_of(frame: Frame) -> int:
    return len(frame.y) * len(frame.columns)


def terms_of(schema: Schema) -> Terms:
    kinds = np.full(len(schema.terms), NUMBER, np.uint8)
    n_levels, most = np.zeros(len(kinds), np.int64), 0
    for position, term in schema.converted_terms().items():
        kinds[position] = KINDS.get(term.kind, NUMBER)
        n_levels[position], most = len(term.levels), max(most, len(term.levels))
    return Terms(kinds, n_levels, most)


def snapshot(frame: Frame, team: Team) -> Frame:
    """The frame with its own copy of the columns, as one terms-by-rows matrix."""
    return replace(frame, columns=Columns(frame.columns, len(frame.y)).snapshot(team))


def matrix_of(frame: Frame) -> FloatArray:
    """The columns of a snapshot."""
    return np.ascontiguousarray(frame.columns)


def sorted_table(frame: Frame, team: Team) -> SortedTable:
    values, terms = matrix_of(frame), terms_of(frame.schema)
    return SortedTable(values, terms, sort_columns(values, terms.kinds, team))


def product(first: FloatArray | None, second: FloatArray | None) -> FloatArray | None:
    """Of two sets of weights, where None stands for all 1."""
    if first is None or second is None:
        return second if first is None else first
    return first * second


def row_weights(frame: Frame) -> FloatArray | None:
    """What each row weighs in a loss: its weight times its count."""
    return product(frame.weights, frame.counts)


def weight_unit(weights: FloatArray | None) -> float:
    """A power of two that brings the weights near 1, and so changes none of their digits."""
    if weights is None:
        return 1.0
    largest = weights.max()
    if weights.min() < largest / WEIGHT_RANGE:
        raise ValueError(
            f"weights must be 0, or within a factor of {WEIGHT_RANGE:g} of the largest"
        )
    return 1.0 if 1 <= largest <= 1024 else 2.0 ** np.floor(np.log2(largest))


def target_of(frame: Frame) -> FloatArray:
    """The response less any offset."""
    return frame.y if frame.offset is None else frame.y - frame.offset


def refuse_unsquarable(frame: Frame, least_range: float = 1 / LARGEST_RESPONSE) -> None:
    target = target_of(frame)
    low, high = target.min(), target.max()
    if max(-low, high) > LARGEST_RESPONSE or 0 < high - low < least_range:
        raise ValueError(
            f"the response {frame.schema.response.name} runs from {low:g} to {high:g}, too "
            "large or small to square; rescale it"
        )


def empty_classes_hint(frame: Frame) -> str:
    """The end of an error about the number of classes, if some of them have no rows."""
    response = frame.schema.response
    if response.classes is None or (n_used := len(np.unique(frame.y))) == len(response.classes):
        return ""
    return f". Only {n_used} of the classes have rows: write factor({response.name}) to keep those"


def refuse_pass(na_action: object) -> None:
    if na_action == "pass":
        raise ValueError("na_action='pass' is for single trees; use 'keep', 'omit' or 'fail'")


def refuse_class_offset(schema: Schema) -> None:
    if schema.has_offset and schema.response.classes is not None:
        raise ValueError(f"offset() needs a response of numbers, and {schema.response.name} is not")
