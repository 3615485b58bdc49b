# Built for each vector width.
"""Evaluate a small tree from its leaves up: each split picks, for every row, one child's result."""

from libc.math cimport isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .block cimport BLOCK_ROWS, nodes_in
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


cdef struct Pick:
    const double* x
    double cut
    Result left, right
    double* out
    Py_ssize_t n_rows


cdef inline void pick_rows(
    Pick pick, int if_missing, bint left_leaf, bint right_leaf
) noexcept nogil:
    """The last step may overlap the one before, since picking a row again changes nothing."""
    cdef Py_ssize_t step, part, row
    cdef Doubles x, left, right, cut = repeat(pick.cut)
    for step in range((pick.n_rows + STEP_ROWS - 1) // STEP_ROWS):
        for part in range(STEP_ROWS // VECTOR_LANES):
            row = min(step * STEP_ROWS, pick.n_rows - STEP_ROWS) + part * VECTOR_LANES
            x = doubles_at(pick.x + row)
            left = repeat(pick.left.value) if left_leaf else doubles_at(pick.left.by_row + row)
            right = repeat(pick.right.value) if right_leaf else doubles_at(pick.right.by_row + row)
            if if_missing == LEFT:
                put(pick.out + row, if_at_most(cut, x, right, left))
            else:
                put(pick.out + row, if_less(x, cut, left, right))


cdef inline void pick_by_kind(Pick pick, int if_missing) noexcept nogil:
    """Each pair of kinds of child gets a loop of its own."""
    if pick.left.by_row == NULL and pick.right.by_row == NULL:
        pick_rows(pick, if_missing, True, True)
    elif pick.left.by_row == NULL:
        pick_rows(pick, if_missing, True, False)
    elif pick.right.by_row == NULL:
        pick_rows(pick, if_missing, False, True)
    else:
        pick_rows(pick, if_missing, False, False)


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
    const Store* store, Py_ssize_t tree, const RowBlock* block, int64_t* ends, double* sums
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
    for node in reversed(range(nodes_in(store, tree))):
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
            pick_by_kind(Pick(x, cut, left, right, out, n), LEFT)
        else:
            pick_by_kind(Pick(x, cut, left, right, out, n), RIGHT)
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
