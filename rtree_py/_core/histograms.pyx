"""Sums by bin, in whole numbers.

Whole numbers add up to the same total in any order, so threads may share the rows, and a node's
histogram is exactly its parent's less its sibling's. A row's value keeps VALUE_BITS bits, and
shares one integer with its count, so that a bin costs one addition; after each chunk of rows the
two are taken apart, before either can overflow into the other.
"""

from libc.math cimport copysign, fabs
from libc.stdint cimport uint16_t
from libc.string cimport memset

from .elementary cimport bits_of, value_of
from .intrinsics cimport prefetch, wide_void

cdef enum:
    COUNT_BITS = CHUNK_BITS + 1
    COUNT_MASK = (1 << COUNT_BITS) - 1
    NARROW_STRIDE = 256
    AHEAD = 16

ctypedef fused Bin:
    uint8_t
    uint16_t


cdef inline void add_to(
    int64_t* bins, Py_ssize_t bin, bint weighted, int64_t first, int64_t second
) noexcept nogil:
    if weighted:
        bins[2 * bin] += first
        bins[2 * bin + 1] += second
    else:
        bins[bin] += first


cdef inline int64_t nearest(double value) noexcept nogil:
    return <int64_t>(value + copysign(0.5, value))


cdef inline void add_rows(
    const Bin* by_row, Py_ssize_t n_terms, Py_ssize_t stride, bint weighted, const Items* items,
    const Scale* scale, const uint32_t* rows, Py_ssize_t n, int64_t* packed,
) noexcept nogil:
    cdef const double* y = items.y
    cdef const double* weights = items.weight
    cdef double centre = scale.centre, per_sum = 1 / scale.sum_unit
    cdef double per_weight = 1 / scale.weight_unit
    cdef const Bin* bins
    cdef const Bin* last
    cdef int64_t* place
    cdef int64_t first, second = 0
    cdef Py_ssize_t i, row, a, b, c, d
    for i in range(n):
        row = rows[min(i + AHEAD, n - 1)]
        prefetch(by_row + row * n_terms)
        prefetch(y + row)
        if weighted:
            prefetch(weights + row)
        row = rows[i]
        if weighted:
            first = nearest(weights[row] * (y[row] - centre) * per_sum)
            second = max(<int64_t>(weights[row] * per_weight + 0.5), 1) * (COUNT_MASK + 1) + 1
        else:
            first = nearest((y[row] - centre) * per_sum) * (COUNT_MASK + 1) + 1
        bins, place = by_row + row * n_terms, packed
        last = bins + (n_terms & -4)
        while bins != last:
            a, b, c, d = bins[0], bins[1], bins[2], bins[3]
            add_to(place, a, weighted, first, second)
            add_to(place + (1 + weighted) * stride, b, weighted, first, second)
            add_to(place + (1 + weighted) * stride * 2, c, weighted, first, second)
            add_to(place + (1 + weighted) * stride * 3, d, weighted, first, second)
            bins, place = bins + 4, place + (1 + weighted) * stride * 4
        last += n_terms & 3
        while bins != last:
            add_to(place, bins[0], weighted, first, second)
            bins, place = bins + 1, place + (1 + weighted) * stride


cdef inline void unpack(
    const Layout* layout, int64_t* packed, bint adding, int64_t* histogram
) noexcept nogil:
    """Move the packed sums to the histogram, and leave them 0."""
    cdef int64_t* sums
    cdef int64_t* counts
    cdef int64_t* weights
    cdef int64_t keep = -<int64_t>adding
    cdef Py_ssize_t term, i, n
    for term in range(layout.n_terms):
        n = layout.starts[term + 1] - layout.starts[term]
        sums = histogram + layout.starts[term]
        counts, weights = sums + COUNT_PLANE * layout.plane, sums + WEIGHT_PLANE * layout.plane
        if layout.weighted:
            for i in range(n):
                sums[i] = (sums[i] & keep) + packed[2 * i]
                counts[i] = (counts[i] & keep) + (packed[2 * i + 1] & COUNT_MASK)
                weights[i] = (weights[i] & keep) + (packed[2 * i + 1] >> COUNT_BITS)
        else:
            for i in range(n):
                sums[i] = (sums[i] & keep) + (packed[i] >> COUNT_BITS)
                counts[i] = (counts[i] & keep) + (packed[i] & COUNT_MASK)
        memset(packed, 0, (1 + layout.weighted) * n * sizeof(int64_t))
        packed += (1 + layout.weighted) * layout.stride


cdef wide_void build(
    const Layout* layout, const Items* items, const Scale* scale, const uint32_t* rows,
    Py_ssize_t n, int64_t* packed, int64_t* histogram,
) noexcept nogil:
    cdef const uint8_t* narrow = layout.by_row
    cdef const uint16_t* wide = <const uint16_t*>layout.by_row
    cdef Py_ssize_t count, p = layout.n_terms, done = 0
    while True:
        count = min(n - done, 1 << CHUNK_BITS)
        # Each case is compiled with its constants in place.
        if layout.bin_size == 2:
            add_rows(wide, p, layout.stride, layout.weighted, items, scale, rows, count, packed)
        elif layout.weighted:
            add_rows(narrow, p, NARROW_STRIDE, True, items, scale, rows, count, packed)
        else:
            add_rows(narrow, p, NARROW_STRIDE, False, items, scale, rows, count, packed)
        unpack(layout, packed, done > 0, histogram)
        rows, done = rows + count, done + count
        if done == n:
            return


cdef void build_histogram(
    const Layout* layout, const Items* items, const Scale* scale, const uint32_t* rows,
    Py_ssize_t n, int64_t* packed, int64_t* histogram,
) noexcept nogil:
    """Sum `rows` into `histogram`. `packed` is room to work, and all 0 before and after."""
    build(layout, items, scale, rows, n, packed, histogram)


cdef wide_void extremes_of(
    const double* y, const double* weights, double centre, const uint32_t* rows, Py_ssize_t first,
    Py_ssize_t end, double* extremes,
) noexcept nogil:
    cdef int64_t largest = 0, heaviest = 0
    cdef Py_ssize_t i, row
    cdef double weight
    for i in range(first, end):
        row = i if rows == NULL else rows[i]
        weight = 1 if weights == NULL else weights[row]
        largest = max(largest, bits_of(fabs(weight * (y[row] - centre))))
        heaviest = max(heaviest, bits_of(weight))
    extremes[0], extremes[1] = value_of(largest), value_of(heaviest)


cdef void find_extremes(
    const Items* items, double centre, const uint32_t* rows, Py_ssize_t first, Py_ssize_t end,
    double* extremes,
) noexcept nogil:
    """The largest weighted value and weight of a range of `rows`, or of the table's rows."""
    extremes_of(items.y, items.weight, centre, rows, first, end, extremes)


cdef wide_void combine_vectors(
    int64_t* total, const int64_t* part, Py_ssize_t n, int sign
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        total[i] = total[i] + part[i] if sign > 0 else total[i] - part[i]


cdef void combine(int64_t* total, const int64_t* part, Py_ssize_t n, int sign) noexcept nogil:
    combine_vectors(total, part, n, sign)


cdef wide_void pool_vectors(
    const Layout* layout, const int64_t* sums, Py_ssize_t n, const Scale* scale, Items* pooled
) noexcept nogil:
    cdef const int64_t* counts = sums + COUNT_PLANE * layout.plane
    cdef const int64_t* weights = sums + WEIGHT_PLANE * layout.plane if layout.weighted else counts
    cdef double* y = <double*>pooled.y
    cdef double* weight = <double*>pooled.weight
    cdef double* count = <double*>pooled.count
    cdef double sum_unit = scale.sum_unit, weight_unit = scale.weight_unit
    cdef Py_ssize_t i
    for i in range(n):
        weight[i] = weights[i] * weight_unit
        y[i] = sums[i] * sum_unit / (max(weights[i], 1) * weight_unit)
    for i in range(n if layout.weighted else 0):
        count[i] = counts[i]


cdef void pool_bins(
    const Layout* layout, const int64_t* histogram, Py_ssize_t n, const Scale* scale, Items* pooled
) noexcept nogil:
    """Make an item of each of `n` bins, with values counted from the scale's centre."""
    pool_vectors(layout, histogram, n, scale, pooled)
