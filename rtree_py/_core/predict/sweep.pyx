# Built for each vector width.
"""Evaluate a small tree from its leaves up: each split picks, for every row, one child's result."""

from libc.math cimport isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .block cimport BLOCK_ROWS
from ..nodes.node cimport (
    LEFT, LEVEL_MASKS, MISSING_RIGHT, RIGHT, Node, has_slot, heavier_side,
    mask_levels, missing_side, or_heavier, side_of, slot_of, slots_sent,
)
from ..runtime.fast_math cimport value_of
from ..runtime.vectors cimport VECTOR_LANES, Doubles, doubles_at, if_at_most, if_less, put, repeat

cdef enum:
    # Only a split of two leaves needs room for its results; the others overwrite a child's.
    MOST_TWIGS = (SWEEP_NODES + 1) // 4
    TWO = 62  # The one bit that is set in 2.0.


cdef struct Result:
    double* by_row  # NULL at a leaf, where all rows have `value`.
    double value


cdef inline Doubles results_at(Result result, Py_ssize_t row) noexcept nogil:
    return repeat(result.value) if result.by_row == NULL else doubles_at(result.by_row + row)


cdef inline void pick_vector(
    const double* x, double cut, int if_missing, Result left, Result right, double* out,
    Py_ssize_t row,
) noexcept nogil:
    cdef Doubles on_left = results_at(left, row), on_right = results_at(right, row)
    if if_missing == LEFT:
        put(out + row, if_at_most(repeat(cut), doubles_at(x + row), on_right, on_left))
    else:
        put(out + row, if_less(doubles_at(x + row), repeat(cut), on_left, on_right))


cdef inline void pick_rows(
    const double* x, double cut, int if_missing, Result left, Result right, double* out,
    Py_ssize_t n,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n // (2 * VECTOR_LANES)):
        pick_vector(x, cut, if_missing, left, right, out, 2 * i * VECTOR_LANES)
        pick_vector(x, cut, if_missing, left, right, out, (2 * i + 1) * VECTOR_LANES)
    if n % (2 * VECTOR_LANES):  # Picking some rows again changes nothing.
        pick_vector(x, cut, if_missing, left, right, out, n - 2 * VECTOR_LANES)
        pick_vector(x, cut, if_missing, left, right, out, n - VECTOR_LANES)


cdef inline void pick(
    const double* x, double cut, int if_missing, Result left, Result right, double* out,
    Py_ssize_t n,
) noexcept nogil:
    """Each pair of kinds of child gets a loop of its own."""
    if left.by_row == NULL and right.by_row == NULL:
        pick_rows(x, cut, if_missing, Result(NULL, left.value), Result(NULL, right.value), out, n)
    elif left.by_row == NULL:
        pick_rows(x, cut, if_missing, Result(NULL, left.value), right, out, n)
    elif right.by_row == NULL:
        pick_rows(x, cut, if_missing, left, Result(NULL, right.value), out, n)
    else:
        pick_rows(x, cut, if_missing, left, right, out, n)


cdef inline void find_sides(
    Node split, uint8_t rule, const double* x, Py_ssize_t n, double* sides
) noexcept nogil:
    """For a split that is no plain comparison: 2 for a row that goes right, and otherwise 0."""
    cdef Py_ssize_t i
    cdef uint64_t go_right
    cdef double n_levels = mask_levels()
    if rule & LEVEL_MASKS:
        go_right = slots_sent(split.cut, rule, RIGHT)
        if heavier_side(rule) == RIGHT:
            go_right = ~slots_sent(split.cut, rule, LEFT)
        for i in range(n):
            sides[i] = value_of(has_slot(go_right, slot_of(x[i], n_levels)) << TWO)
    else:
        for i in range(n):
            sides[i] = value_of(<int64_t>side_of(&split, MISSING_RIGHT, NULL, x[i]) << TWO)


cdef void sweep(
    const Store* store, Py_ssize_t tree, const Block* block, int64_t* ends, double* sums
) noexcept nogil:
    """Add each row's leaf value to `sums`; or if that is NULL, put its leaf's place in `ends`."""
    cdef const Node* root = store.nodes + store.starts[tree]
    cdef const uint8_t* rules = store.rules + store.starts[tree]
    cdef double room[(MOST_TWIGS + 1) * BLOCK_ROWS]
    cdef double* sides = room
    cdef double* spare = room + BLOCK_ROWS
    cdef double* out
    cdef const double* x
    cdef Result results[SWEEP_NODES]
    cdef Result left, right
    cdef Py_ssize_t i, node, n = block.n_rows
    cdef double cut
    cdef int if_missing
    for node in reversed(range(store.starts[tree + 1] - store.starts[tree])):
        cut = root[node].cut.value
        if root[node].offset == 0:  # A place travels as the bits of a double.
            results[node] = Result(NULL, cut if sums != NULL else value_of(node))
            continue
        left, right = results[node + root[node].offset], results[node + root[node].offset + 1]
        out = left.by_row if left.by_row != NULL else right.by_row
        if out == NULL:
            out, spare = spare, spare + BLOCK_ROWS
        x = block.values + root[node].term * block.stride
        if_missing = or_heavier(missing_side(rules[node]), rules[node])
        if rules[node] & LEVEL_MASKS or (if_missing == RIGHT and isnan(cut)):
            find_sides(root[node], rules[node], x, n, sides)
            x, cut = sides, 1
        if if_missing == LEFT:
            pick(x, cut, LEFT, left, right, out, n)
        else:
            pick(x, cut, RIGHT, left, right, out, n)
        results[node] = Result(out, 0)
    out = results[0].by_row
    if out == NULL:
        out = spare
        for i in range(n):
            out[i] = results[0].value
    if sums == NULL:
        memcpy(ends, out, n * sizeof(double))
    else:
        for i in range(n):
            sums[i] += out[i]
