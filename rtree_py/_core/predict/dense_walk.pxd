from libc.stdint cimport int64_t, uint8_t, uint32_t

from .partition_walk cimport Descent
from ..nodes.node cimport Store

cdef enum:
    BLOCK_ROWS = 256
    # Up to here, testing every row at every split in vectors beats following each row's path.
    SWEEP_NODES = 63


cdef struct Block:
    # Rows to send down trees, from `first_row` on. Unless `values` is NULL, it has a copy of them
    # in which term t starts at values[t * stride].
    Py_ssize_t first_row
    Py_ssize_t n_rows
    double* values
    Py_ssize_t stride
    bint has_missing
    # No value is missing, and no split is on levels. Term -1, which leaves read, is then all NaN,
    # so that no comparison moves a row out of its leaf.
    bint plain


cdef bint walks_by_blocks(
    const Store* store, Py_ssize_t tree, const Block* block, bint stop
) noexcept nogil
cdef int walk(
    Descent descent, const Store* store, Py_ssize_t tree, const Block* block, const uint32_t* rows,
    Py_ssize_t n_rows, int64_t* ends,
) except -1 nogil


cdef inline Py_ssize_t marked_rows(
    const uint8_t* bits, Py_ssize_t first, Py_ssize_t count, uint32_t* rows
) noexcept nogil:
    """List, counting from `first`, which of the next `count` bits are set."""
    cdef Py_ssize_t i, found = 0
    for i in range(count):
        rows[found] = i
        found += bits[(first + i) >> 3] >> ((first + i) & 7) & 1
    return found
