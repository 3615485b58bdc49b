from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ..runtime.memory cimport Buffer
from ..split.items cimport Items
from .builder cimport Builder, Open


cdef class Splitter:
    cdef Builder builder
    cdef Items items
    cdef const uint8_t* included
    cdef uint64_t random_state

    cdef void set_rows(
        self, const double* y, const double* weights, const uint8_t* included
    ) noexcept nogil
    cdef int open_root(self, Open* root) except -1 nogil
    cdef int search(self, Open* leaf) except -1 nogil
    cdef int divide(self, Open* parent, Open* children) except -1 nogil
    cdef int arrange(
        self, const Open* parent, const Open* children, const bint* searched
    ) except -1 nogil
    cdef void close_tree(self) noexcept nogil
    cdef const int32_t* find_leaves(self) except NULL nogil


cdef class Grower:
    cdef Splitter splitter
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
