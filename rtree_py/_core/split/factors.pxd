from libc.stdint cimport int32_t, int64_t, uint16_t

from .criteria cimport Items, Totals
from ..data.ranked_rows cimport Entry
from .scan cimport Scan, Split

cdef enum:
    MAX_SUBSET_LEVELS = 16


cdef struct Levels:
    bint one_vs_rest
    bint from_bins  # Each item is a whole level, perhaps without rows.
    double rare_count  # Among many levels, those with fewer rows stay together.
    Py_ssize_t subset_limit  # With more levels than this, not every subset is tried.
    # The node's rows, pooled into an item per level, or per level and class. The items of the
    # i-th level present start at starts[i]; the missing rows' items come last.
    Py_ssize_t n
    int32_t* level
    int32_t* starts
    double* y
    uint16_t* label
    double* weight
    double* count
    Entry* in_turn  # Item i's entry.
    # Room to work.
    double* keys
    Entry* unsorted
    Entry* by_key
    Entry* ordered
    double* vectors
    Totals single[MAX_SUBSET_LEVELS + 1]
    Totals partial[MAX_SUBSET_LEVELS + 1]
    # The best split so far: 2 * level + side, for each level present.
    int32_t* listed
    Py_ssize_t n_listed
    int64_t unchecked  # For `tick`: a search may take far more steps than it has rows.


cdef int prepare_levels(
    Levels* levels, settings, Py_ssize_t max_levels, Py_ssize_t max_items, list memory
) except -1
cdef bint search_levels(
    Levels* levels, Scan* scan, const Items* items, const Entry* entries, Py_ssize_t n_present,
    Py_ssize_t n_missing, Split* best,
) noexcept nogil
