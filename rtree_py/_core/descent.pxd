from libc.stdint cimport int64_t, uint32_t

from .memory cimport Buffer
from .nodes cimport Block, Store


cdef struct Group:
    # The rows that stand at a node.
    Py_ssize_t node
    Py_ssize_t start
    Py_ssize_t size
    const uint32_t* rows


cdef class Descent:
    cdef uint32_t* lists[2]  # A group is read from one, and its children are written to the other.
    cdef uint32_t* stragglers
    cdef Buffer sides
    cdef int64_t unchecked
    cdef list memory

    cdef int descend(
        self, const Store* store, Py_ssize_t tree, const Block* block, const uint32_t* rows,
        Py_ssize_t n_rows, bint stop, int64_t* ends,
    ) except -1 nogil
    cdef const int64_t* spread_levels(
        self, const Store* store, Py_ssize_t node, double* beyond
    ) except NULL nogil
