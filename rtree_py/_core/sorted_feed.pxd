from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from .entries cimport Entry
from .grow cimport Feed, Open
from .scan cimport Split
from .team cimport Team


cdef struct Worker:
    void* searcher
    Entry* spare
    int64_t unchecked
    int64_t padding[13]


cdef class SortedFeed(Feed):
    cdef Py_ssize_t n_rows, n_terms, stride, mtry, sort_below
    cdef const double* values
    cdef const uint8_t* kinds
    cdef const uint32_t* ranks
    cdef const Entry* source
    cdef Entry* order
    cdef Entry* sorted_here
    cdef Entry* best_here
    cdef uint8_t* goes_right
    cdef int32_t* terms
    cdef bint list_ordered
    cdef Team team
    cdef Worker* workers
    cdef Split* splits
    cdef const Open* current
    cdef Py_ssize_t n_placed
    cdef object table, settings
    cdef list memory
    cdef uint64_t random_state

    cdef Entry* home(self, const Open* leaf) noexcept nogil
    cdef bint shares_work(self, const Open* leaf) noexcept nogil
    cdef void enter(self, const Open* leaf, int worker) noexcept nogil
    cdef bint search_term(
        self, Py_ssize_t term, const Entry* entries, Py_ssize_t size, int worker, Split* best
    ) noexcept nogil
    cdef int search_in_turn(self, Open* leaf) except -1 nogil
    cdef int search_together(self, Open* leaf) except -1 nogil
    cdef int describe_split(self, Open* leaf) except -1 nogil
    cdef void mark_sides(self, const Open* parent, Py_ssize_t n_present) noexcept nogil
    cdef void summarise(self, Open* leaf, const Entry* entries) noexcept nogil
    cdef void place(self, Entry* entries, Py_ssize_t size, Entry* spare) noexcept nogil
