from libc.stdint cimport int64_t, uint32_t

from ...data.ranked_rows cimport Entry
from ...runtime.fast_math cimport bits_of
from ..items cimport Evidence, Items, Pool, Summary, Totals

cdef enum:
    BLOCK = 256  # Items rated in one call: their prefixes fill a quarter of the smallest cache.
    LANES = 8  # Doubles in the widest vector.


cdef struct Prefixes:
    # After each item of a block: the left side's weight, and two sums that the criterion chooses.
    double weight[BLOCK]
    double left[BLOCK]
    double right[BLOCK]
    int64_t gains[BLOCK]  # As bits, which order as the gains do; 0 where no cut is allowed.


cdef struct Searched:
    # The node being searched.
    Totals whole
    double mean
    double baseline  # The score of leaving it whole.
    double least_weight  # That a side must exceed.
    double tolerance


cdef class Criterion:
    cdef int64_t padding[8]  # Keeps another thread's criterion off this one's cache lines.
    cdef Py_ssize_t n_classes
    cdef double min_count, min_weight, min_side_share
    cdef int direction  # 1 if the right side's mean may not be lower, -1 if not higher, or 0.
    cdef bint limits_sides  # A side needs more than `min_count` rows: see `items_needed`.
    cdef Searched node
    cdef int64_t unchecked  # For `tick`: a search may take far more steps than it has rows.
    cdef list memory

    cdef int prepare_totals(self, Totals* totals) except -1
    cdef void summarise(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
        double* values,
    ) noexcept nogil
    cdef bint subtract(
        self, const Summary* whole, const Summary* part, Summary* rest, double* values
    ) noexcept nogil
    cdef void enter(self, const Summary* summary, const double* values) noexcept nogil
    cdef void enter_totals(self, double weight, double count, double tolerance) noexcept nogil
    cdef int prepare_relabelling(self, Py_ssize_t n_rows) except -1
    cdef const Items* relabel(
        self, const Items* items, const uint32_t* origins, const Entry* entries, Py_ssize_t n,
        const Summary* summary,
    ) noexcept nogil
    cdef void narrow(self, const Items* items, const Entry* present, Py_ssize_t n) noexcept nogil
    cdef void clear(self, Totals* totals) noexcept nogil
    cdef void add_items(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Totals* totals
    ) noexcept nogil
    cdef void join(self, const Totals* first, const Totals* second, Totals* both) noexcept nogil
    cdef Py_ssize_t items_needed(
        self, const Items* items, const Entry* entry, Py_ssize_t step, Py_ssize_t n,
        const Entry* held, Py_ssize_t n_held,
    ) noexcept nogil
    cdef double gain_of(self, const Totals* left) noexcept nogil
    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil
    cdef Py_ssize_t pool_level(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Pool* pool, Py_ssize_t item
    ) noexcept nogil
    cdef void key_levels(self, Pool* pool) noexcept nogil
    cdef double square_gradients(
        self, const Items* items, const Entry* entries, Py_ssize_t n, bint resampled
    ) noexcept nogil
    cdef double weigh_levels(self, const Pool* pool, Evidence* evidence) noexcept nogil


cdef inline double allowed_gain(Criterion criterion, const Totals* left) noexcept nogil:
    """The gain of parting `left` from the rest of the node; 0 if the limits forbid it."""
    cdef const Searched* node = &criterion.node
    if min(left.count, node.whole.count - left.count) < criterion.min_count:
        return 0
    if min(left.weight, node.whole.weight - left.weight) <= node.least_weight:
        return 0
    return criterion.gain_of(left)


cdef inline Py_ssize_t whole_vectors(Py_ssize_t n) noexcept nogil:
    """`n`, rounded up to a multiple of LANES, so that a loop needs no scalar tail."""
    return (n + LANES - 1) & -LANES


cdef inline int64_t keep_gain(
    const Searched* node, const Entry* entries, int64_t i, int64_t first, int64_t n, double gain,
    Prefixes* block,
) noexcept nogil:
    """Store and give the bits of the gain of a cut after item `i`, without a branch."""
    # Neighbours of equal rank, in an entry's high half, cannot be parted.
    cdef int64_t allowed = (i >= first) & (i < n) & ((entries[i] ^ entries[i + 1]) >> 32 != 0)
    allowed &= block.weight[i] > node.least_weight
    allowed &= node.whole.weight - block.weight[i] > node.least_weight
    block.gains[i] = bits_of(gain) & -allowed  # -1 has every bit set.
    return block.gains[i]


cdef inline double two_ratios(
    double left, double left_weight, double right, double right_weight
) noexcept nogil:
    """left / left_weight + right / right_weight, in one division."""
    return (left * right_weight + right * left_weight) / (left_weight * right_weight)
