from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ..split.items cimport Items

cdef enum:
    # A histogram is these planes of whole numbers, each with an entry for every term's every bin.
    SUM_PLANE = 0
    COUNT_PLANE = 1
    WEIGHT_PLANE = 2  # Only with weights. The squared values follow, if any term is guarded.

    # Spare bins after each term's packed sums. Without them, the terms' first bins would all
    # compete for the same few places in the cache.
    STAGGER = 20
    NARROW_STRIDE = 256 + STAGGER  # Terms of one-byte bins stand evenly, so their loop unrolls.

    MOST_UNITS = 0x7FFFFF00  # What the largest value, and the largest weight, are scaled to.


cdef struct BinLayout:
    # The terms that one thread sums: all of them, or a range.
    const uint8_t* by_row  # Rows by terms of bins.
    Py_ssize_t bin_size
    Py_ssize_t row_length
    Py_ssize_t n_terms
    const int64_t* starts  # Where each term's bins start in a plane; the last is the missing one.
    Py_ssize_t plane
    bint weighted
    const uint8_t* guarded  # By term; NULL if none is.
    int square_shift  # The bits that a square drops, so that the sum of every row's fits.
    int32_t* units  # Each row's weighted value in whole units; and its weight, if there are any.


cdef struct Scale:
    double centre
    double sum_unit
    double weight_unit


cdef inline Py_ssize_t packed_start(const BinLayout* layout, Py_ssize_t term) noexcept nogil:
    """The bins that stand before a term's in the room where rows are summed."""
    if layout.bin_size == 1:
        return term * NARROW_STRIDE
    return layout.starts[term] - layout.starts[0] + term * STAGGER


cdef void build_histogram(
    const BinLayout* layout, const uint32_t* rows, Py_ssize_t n, int64_t* packed, int64_t* histogram
) noexcept nogil
cdef void round_to_units(
    const Items* items, Scale scale, const uint32_t* rows, Py_ssize_t first, Py_ssize_t end,
    int32_t* units,
) noexcept nogil
cdef void find_extremes(
    const Items* items, double centre, const uint32_t* rows, Py_ssize_t first, Py_ssize_t end,
    double* extremes,
) noexcept nogil
cdef void combine(int64_t* total, const int64_t* part, Py_ssize_t n, int sign) noexcept nogil
cdef int64_t total_left(const int64_t* bins, const uint8_t* sides, Py_ssize_t n) noexcept nogil
cdef void pool_squares(
    const BinLayout* layout, const int64_t* histogram, Py_ssize_t n, const Scale* scale,
    const Items* pooled, double* squares,
) noexcept nogil
cdef void pool_bins(
    const BinLayout* layout, const int64_t* sums, Py_ssize_t n, const Scale* scale, Items* pooled
) noexcept nogil
