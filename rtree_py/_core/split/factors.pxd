cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..data.ranked_rows cimport Entry
from .criteria.criterion cimport Criterion
from .items cimport Evidence, Items, Pool, Totals
from .scan cimport Split

cdef enum:
    MAX_SUBSET_LEVELS = 16


@cython.final
cdef class LevelSearch:
    cdef Criterion criterion
    cdef bint one_vs_rest, resampled
    cdef Py_ssize_t subset_limit  # With more levels than this, not every subset is tried.
    # Unless NULL, each item is a bin that holds a whole level, perhaps without rows, and these are
    # the bins' sums of squared gradients. They are read only for a guarded term.
    cdef const double* bin_squares
    cdef uint64_t* random_state  # A forest's; otherwise NULL.
    cdef Pool pool
    cdef Items pooled
    cdef int32_t* level  # Of each in the pool.
    cdef Entry* in_turn  # Item i's entry.
    # Room to work.
    cdef Evidence* evidence
    cdef double* reliabilities
    cdef Entry* unsorted
    cdef Entry* by_key
    cdef Entry* ordered
    cdef Totals single[MAX_SUBSET_LEVELS + 1]
    cdef Totals partial[MAX_SUBSET_LEVELS + 1]
    cdef list memory
    # The best split so far: 2 * level + side, for each level present.
    cdef int32_t* listed
    cdef Py_ssize_t n_listed
    cdef bint declined  # The guard saw only noise in the latest term.

    cdef bint search(
        self, const Items* items, const Entry* entries, Py_ssize_t n_present, Py_ssize_t n_missing,
        bint guarded, Split* best,
    ) noexcept nogil
    cdef void pool_bins(self, Items items, const Entry* entries, Py_ssize_t n) noexcept nogil
    cdef void pool_rows(
        self, const Items* items, const Entry* entries, Py_ssize_t n, bint guarded
    ) noexcept nogil
    cdef bint search_guarded(self, bint shuffles, Split* best) noexcept nogil
    cdef bint search_in_order(self, const double* reliabilities, Split* best) noexcept nogil
    cdef Py_ssize_t order_items(self, const double* scales) noexcept nogil
    cdef double reliability_of(self, const Split* split) noexcept nogil
    cdef bint search_choices(self, Split* best) noexcept nogil
    cdef void total_level(self, Py_ssize_t i, Totals* totals) noexcept nogil
    cdef bint improve(
        self, Split* found, const Totals* left, Py_ssize_t choice, uint8_t missing
    ) noexcept nogil
    cdef void try_subsets(self, const Totals* extra, uint8_t missing, Split* found) noexcept nogil
    cdef void try_singles(self, const Totals* extra, uint8_t missing, Split* found) noexcept nogil
