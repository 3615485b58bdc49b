from libc.stdint cimport uint8_t, uint32_t

from ..nodes.node cimport Store

cdef enum:
    BLOCK_ROWS = 256  # A few terms of so many rows stay in the first cache.


cdef struct RowBlock:
    # Rows to send down trees, from `first_row` on. Unless `values` is NULL, it has a copy of them
    # in which term t starts at values[t * stride].
    Py_ssize_t first_row
    Py_ssize_t n_rows
    double* values
    Py_ssize_t stride
    # No value is missing, and no split is on levels. Term -1, which leaves read, is then all NaN.
    bint plain


cdef inline Py_ssize_t nodes_in(const Store* store, Py_ssize_t tree) noexcept nogil:
    return store.starts[tree + 1] - store.starts[tree]


cdef inline Py_ssize_t rows_in_mask(
    const uint8_t* mask, Py_ssize_t first, Py_ssize_t count, uint32_t* rows
) noexcept nogil:
    """List, counting from `first`, which of the next `count` bits are set."""
    cdef Py_ssize_t i, found = 0
    for i in range(count):
        rows[found] = i
        found += mask[(first + i) >> 3] >> ((first + i) & 7) & 1
    return found
