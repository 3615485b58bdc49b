from libc.stdint cimport int32_t, int64_t, uint8_t

from ..split.items cimport Summary
from ..runtime.memory cimport Buffer
from ..nodes.node cimport Cut, Node, Store
from ..split.scan cimport Split

cdef enum:
    # The columns of a node's details; its mean, or its class totals, come last.
    WEIGHT = 0
    COUNT = 1
    IMPURITY = 2
    GAIN = 3
    VALUE = 4


cdef struct Open:
    # A leaf that may yet be split.
    Py_ssize_t node  # Counted from its tree's root.
    Py_ssize_t depth
    Py_ssize_t start  # Where the splitter keeps its rows.
    Py_ssize_t size
    int cache
    Summary summary
    Split split
    Cut cut
    uint8_t rule


cdef class Builder:
    cdef Buffer nodes, rules, levels, starts, details
    cdef Py_ssize_t root, width

    cdef void clear(self) noexcept nogil
    cdef int start_tree(self) except -1 nogil
    cdef int add_leaves(self, Py_ssize_t count) except -1 nogil
    cdef void describe(self, const Open* leaf) noexcept nogil
    cdef int list_levels(
        self, Open* leaf, const int32_t* entries, Py_ssize_t n, int32_t twice_cut
    ) except -1 nogil
    cdef int store_levels(
        self, Cut* cut, const int32_t* entries, Py_ssize_t n, int32_t twice_cut
    ) except -1 nogil
    cdef Store store(self) noexcept nogil


cdef inline Node* node_at(Builder builder, Py_ssize_t node) noexcept nogil:
    return <Node*>builder.nodes.data + builder.root + node


cdef inline double* details_at(Builder builder, Py_ssize_t node) noexcept nogil:
    return <double*>builder.details.data + node * builder.width
