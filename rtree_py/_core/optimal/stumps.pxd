from libc.stdint cimport int32_t, int64_t, uint8_t

from ..data.ranked_rows cimport Entry
from ..runtime.memory cimport Buffer

cpdef enum:
    # The kinds of loss; objective.py says what each keeps of a row.
    SQUARES = 0
    TWO_CLASSES = 1
    MANY_CLASSES = 2

    # A split's code is term << TERM_SHIFT | missing_go_left << SIDE_SHIFT | place. The place is
    # the highest rank that goes left, or for a factor a bit for each level that does.
    TERM_SHIFT = 33
    SIDE_SHIFT = 32
    NO_SPLIT = -1

    # Every subset of a factor's levels is tried, and 10 have 511. Missing is one more level.
    MOST_LEVELS = 10

cdef enum:
    MOST_TRIALS = 8  # A row's sides are the bits of a byte.


cdef struct Responses:
    int kind
    Py_ssize_t n_terms
    Py_ssize_t n_classes
    double leaf_cost
    double min_count
    const uint8_t* is_factor
    double* bases
    double* stakes
    double* amounts
    double* weights
    const double* counts
    const int32_t* labels
    const double* gains


cdef struct SortedNode:
    # Term t's entries, in order, begin at entries + t * n.
    Entry* entries
    Py_ssize_t n


cdef struct Stump:
    double cost
    int64_t code


cdef class Deadline:
    cdef int64_t expired
    cdef object has_time


cdef class Stumps:
    cdef Responses rows
    cdef Py_ssize_t n_trials  # That one pass rates.
    cdef uint8_t* sides  # Bit j of a row's byte is set if trial j sends it left.
    # The same for counting rows toward the least leaf size, on the left sides and on the right.
    cdef uint8_t* counted[2]
    cdef Buffer hidden
    cdef Stump found[2][MOST_TRIALS]  # For each trial's left side, and its right.
    cdef double* totals
    cdef double* sums
    cdef double* pooled
    cdef Deadline clock
    cdef int64_t unchecked
    cdef list memory

    cdef bint expired(self, int64_t work) except -1 nogil
    cdef int hide(self, const Entry* entries, Py_ssize_t n) except -1 nogil
    cdef void reveal(self, Py_ssize_t n) noexcept nogil
    cdef int find(
        self, SortedNode node, Py_ssize_t n_terms, bint exact, bint borrows
    ) except -1 nogil


cdef inline int64_t split_code(int64_t term, int64_t missing_left, int64_t place) noexcept nogil:
    return term << TERM_SHIFT | missing_left << SIDE_SHIFT | place
