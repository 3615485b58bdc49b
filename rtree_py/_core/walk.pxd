from libc.stdint cimport int64_t, uint8_t, uint32_t

from .nodes cimport Store
from .signposts cimport Signposts

cdef enum:
    BLOCK_ROWS = 256
    # Up to here, testing every row at every split in vectors beats following each row's path.
    SWEEP_NODES = 63


cdef struct Block:
    # Up to BLOCK_ROWS rows. Term t starts at values[t * stride]; term -1, which leaves read, is
    # all NaN, so that no comparison moves a row out of its leaf.
    double* values
    Py_ssize_t stride
    Py_ssize_t n_rows
    bint plain  # No value is missing, and no split is on levels.
    # Otherwise these speed the walk up, unless `posts` is NULL: the signposts of the tree being
    # walked, and how far after each value its `sign_place` stands.
    Signposts signs
    Py_ssize_t to_places


cdef void walk(
    const Store* store,
    Py_ssize_t tree,
    const Block* block,
    const uint32_t* rows,
    Py_ssize_t n_rows,
    bint stop,
    int64_t* ends,
) noexcept nogil


cdef inline Py_ssize_t marked_rows(
    const uint8_t* bits, Py_ssize_t first, Py_ssize_t count, uint32_t* rows
) noexcept nogil:
    """List, counting from `first`, which of the next `count` bits are set."""
    cdef Py_ssize_t i, found = 0
    for i in range(count):
        rows[found] = i
        found += bits[(first + i) >> 3] >> ((first + i) & 7) & 1
    return found
