from libc.stdint cimport int32_t, int64_t, uint8_t

from ..split.criteria cimport Items, Summary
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
    Py_ssize_t start  # Where the feed keeps its rows.
    Py_ssize_t size
    int scope
    Summary summary
    Split split
    Cut cut
    uint8_t rule


cdef class Builder:
    cdef Buffer nodes, rules, levels, starts, details
    cdef Py_ssize_t root, width

    cdef int start_tree(self) except -1 nogil
    cdef int add_leaves(self, Py_ssize_t count) except -1 nogil
    cdef void describe(self, const Open* leaf) noexcept nogil
    cdef int list_levels(
        self, Open* leaf, const int32_t* entries, Py_ssize_t n, int32_t twice_cut
    ) except -1 nogil
    cdef Store store(self) noexcept nogil


cdef inline Node* node_at(Builder builder, Py_ssize_t node) noexcept nogil:
    return <Node*>builder.nodes.data + builder.root + node


cdef inline double* details_at(Builder builder, Py_ssize_t node) noexcept nogil:
    return <double*>builder.details.data + node * builder.width


cdef class Feed:
    cdef Builder builder
    # An ensemble changes these from tree to tree.
    cdef Items items
    cdef const uint8_t* included

    cdef int open_root(self, Open* root) except -1 nogil
    cdef int search(self, Open* leaf) except -1 nogil
    cdef int divide(self, Open* parent, Open* children) except -1 nogil
    cdef int arrange(
        self, const Open* parent, const Open* children, const bint* searched
    ) except -1 nogil
    cdef void close_tree(self) noexcept nogil
    cdef const int32_t* find_leaves(self) except NULL nogil


cdef class Grower:
    cdef Feed feed
    cdef readonly Builder builder
    cdef Buffer queue, deferred
    cdef double min_size, min_share, min_gain
    cdef Py_ssize_t max_depth, max_leaves, defer_size
    cdef bint best_first
    cdef int64_t unchecked

    cdef int grow(self) except -1 nogil
    cdef int grow_from(self, Open* root) except -1 nogil
    cdef bint may_split(self, const Open* leaf) noexcept nogil
    cdef int offer(self, Open* leaf) except -1 nogil
    cdef void take(self, Open* leaf) noexcept nogil
