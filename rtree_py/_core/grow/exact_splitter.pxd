from libc.stdint cimport int32_t, uint8_t, uint32_t

from ..split.items cimport Items
from ..predict.partition_walk cimport Descent
from ..data.ranked_rows cimport Entry
from .builder cimport Open
from .grower cimport Splitter
from ..split.scan cimport Split
from .row_cache cimport RowCache
from ..runtime.thread_team cimport Team

cdef enum:
    MAX_CACHES = 5


cdef struct Worker:
    void* searcher
    void* criterion
    Entry* spare


cdef class ExactSplitter(Splitter):
    cdef Py_ssize_t n_rows, n_terms, n_columns, n_parts, stride, mtry, sort_below
    cdef const double* values
    cdef const uint8_t* kinds
    cdef const uint32_t* ranks
    cdef const Entry* source
    cdef const Entry* extra_source  # Of `Targets.order_by`, which follows the terms' columns.
    cdef const uint32_t* extra_ranks
    cdef bint relabels
    cdef const Items* searched
    cdef Entry* order
    cdef Entry* sorted_here
    cdef Entry* best_here
    cdef uint8_t* goes_right
    cdef const int32_t* drawable
    cdef Py_ssize_t n_drawable
    cdef int32_t* terms  # The same, shuffled.
    cdef RowCache caches[MAX_CACHES]  # From large to small; number 0 stands for the table.
    cdef int n_caches
    cdef uint32_t* new_rows
    cdef bint list_ordered
    cdef Descent descent
    cdef Team team
    cdef Worker* workers
    cdef Split* splits
    cdef const Open* current
    cdef Py_ssize_t n_left, n_placed
    cdef object table, settings
    cdef list memory

    cdef int prepare_caches(self, Py_ssize_t largest) except -1
    cdef Items* items_of(self, const Open* leaf) noexcept nogil
    cdef void narrow_cache(self, Open* leaf) noexcept nogil
    cdef Entry* home(self, const Open* leaf) noexcept nogil
    cdef bint shares_work(self, const Open* leaf) noexcept nogil
    cdef void enter(self, const Open* leaf, int worker) noexcept nogil
    cdef bint search_term(
        self, const Open* leaf, Py_ssize_t term, const Entry* entries, int worker, Split* best
    ) noexcept nogil
    cdef int count_work(self, int worker, Py_ssize_t work) except -1 nogil
    cdef const Entry* in_order(self, const Open* leaf, Py_ssize_t column) noexcept nogil
    cdef int search_in_turn(self, Open* leaf) except -1 nogil
    cdef int search_together(self, Open* leaf) except -1 nogil
    cdef int describe_split(self, Open* leaf) except -1 nogil
    cdef void mark_sides(self, const Open* parent, Py_ssize_t n_present) noexcept nogil
    cdef void sum_up(self, Open* leaf, const Entry* entries) noexcept nogil
    cdef int place(self, Py_ssize_t first, Py_ssize_t end, int worker) except -1 nogil
