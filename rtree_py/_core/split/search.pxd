from libc.stdint cimport int8_t, uint8_t

from .criteria cimport Items
from ..data.ranked_rows cimport Entry
from .factors cimport Levels
from .scan cimport Scan, Split


cdef class Searcher:
    cdef Scan scan
    cdef Levels levels
    cdef const uint8_t* kinds
    cdef const int8_t* directions
    cdef const double* rare_counts
    cdef bint pass_missing
    cdef double* present_classes
    cdef list memory

    cdef bint search(
        self, Py_ssize_t term, const Items* items, const Entry* entries, Py_ssize_t n_present,
        Py_ssize_t n_missing, Split* best,
    ) noexcept nogil
    cdef void list_ordered(
        self, const Entry* entries, Py_ssize_t n_present, Py_ssize_t n_left
    ) noexcept nogil
