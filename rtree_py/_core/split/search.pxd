cimport cython
from libc.stdint cimport int8_t, int64_t, uint8_t

from ..data.ranked_rows cimport Entry
from .criteria.criterion cimport Criterion
from .factors cimport LevelSearch
from .items cimport Items, Totals
from .scan cimport Split


@cython.final
cdef class Searcher:
    cdef int64_t padding[8]  # Keeps another thread's searcher off this one's cache lines.
    cdef Criterion criterion
    cdef LevelSearch levels  # None if no term has levels.
    cdef Totals left
    cdef const uint8_t* kinds
    cdef const int8_t* directions
    cdef const uint8_t* guarded
    cdef bint pass_missing
    cdef bint declined  # The guard saw only noise in the latest term.
    cdef list memory

    cdef bint search(
        self, Py_ssize_t term, const Items* items, const Entry* entries, Py_ssize_t n_present,
        Py_ssize_t n_missing, Split* best,
    ) noexcept nogil
    cdef void list_ordered(
        self, const Entry* entries, Py_ssize_t n_present, Py_ssize_t n_left
    ) noexcept nogil
