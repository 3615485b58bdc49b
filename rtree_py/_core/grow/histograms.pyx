# Built for each vector width.
"""Sums by bin, in whole numbers.

Whole numbers add up to the same total in any order, so threads may share the rows, and a node's
histogram is exactly its parent's less its sibling's. A row's value keeps 31 bits and a sign, and
shares one integer with its count, so that a bin costs one addition; after each chunk of rows the
two are taken apart, before either can overflow into the other.
"""

from libc.math cimport copysign, fabs, ldexp
from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memset

from ..runtime.fast_math cimport bits_of, value_of
from ..runtime.intrinsics cimport add_pair, prefetch
from ..nodes.node cimport LEFT

cdef enum:
    CHUNK_BITS = 15
    COUNT_BITS = CHUNK_BITS + 1
    COUNT_MASK = (1 << COUNT_BITS) - 1
    AHEAD = 48  # Rows between a fetch and its use: about the latency of memory.
    CACHED_BYTES = 1 << 19  # A small second-level cache.

ctypedef fused Bin:
    uint8_t
    uint16_t


cdef inline void add_to(
    int64_t* packed, const Bin* bins, Py_ssize_t n_terms, Py_ssize_t step, bint weighted,
    int64_t first, int64_t second,
) noexcept nogil:
    """Add a row to a few terms; their number is a constant, so the loop unrolls."""
    cdef Py_ssize_t term
    for term in range(n_terms):
        if weighted:
            add_pair(packed + 2 * <Py_ssize_t>bins[term] + term * step, first, second)
        else:
            (packed + <Py_ssize_t>bins[term])[term * step] += first


cdef inline void add_rows(
    const BinLayout* layout, const Bin* by_row, bint weighted, const uint32_t* rows, Py_ssize_t n,
    int64_t* packed,
) noexcept nogil:
    cdef const int32_t* units = layout.units
    cdef Py_ssize_t n_terms = layout.n_terms, row_length = layout.row_length
    cdef const Bin* bins
    cdef const Bin* last
    cdef int64_t* place
    cdef int64_t first, second
    cdef Py_ssize_t i, row, term, step = (1 + weighted) * NARROW_STRIDE
    cdef BinLayout wide = layout[0]  # The compiler knows that no sum overwrites a copy.
    wide.bin_size = 2
    # Rows that lie close together are in the cache, or on their way there.
    cdef bint scattered = n and (rows[n - 1] - rows[0]) * row_length > CACHED_BYTES
    cdef Py_ssize_t last_fetch = n - AHEAD if scattered else 0
    for i in range(n):
        if i < last_fetch:
            row = rows[i + AHEAD]
            prefetch(by_row + row * row_length)
            prefetch(by_row + row * row_length + n_terms - 1)
            prefetch(units + (1 + weighted) * row)
        row = rows[i]
        second = <int64_t>units[(1 + weighted) * row + weighted] * (COUNT_MASK + 1) + 1
        first = units[2 * row] if weighted else second
        bins, place = by_row + row * row_length, packed
        if sizeof(Bin) == 2:
            for term in range(n_terms):
                place = packed + (1 + weighted) * packed_start(&wide, term)
                add_to(place, bins + term, 1, 0, weighted, first, second)
            continue
        last = bins + (n_terms & -8)  # Eight terms at a time, and then what is left.
        while bins != last:
            add_to(place, bins, 8, step, weighted, first, second)
            bins, place = bins + 8, place + 8 * step
        if n_terms & 4:
            add_to(place, bins, 4, step, weighted, first, second)
            bins, place = bins + 4, place + 4 * step
        if n_terms & 2:
            add_to(place, bins, 2, step, weighted, first, second)
            bins, place = bins + 2, place + 2 * step
        if n_terms & 1:
            add_to(place, bins, 1, step, weighted, first, second)


cdef inline void unpack(
    const BinLayout* layout, int64_t* room, bint adding, int64_t* histogram
) noexcept nogil:
    """Move the packed sums to the histogram, and leave them 0."""
    cdef int64_t* sums
    cdef int64_t* counts
    cdef int64_t* weights
    cdef int64_t* packed
    cdef int64_t keep = -<int64_t>adding  # A mask of all the bits, or none.
    cdef Py_ssize_t term, i, n
    for term in range(layout.n_terms):
        n = layout.starts[term + 1] - layout.starts[term]
        packed = room + (1 + layout.weighted) * packed_start(layout, term)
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


cdef inline void build(
    const BinLayout* layout, const uint32_t* rows, Py_ssize_t n, int64_t* packed, int64_t* histogram
) noexcept nogil:
    cdef const uint8_t* narrow = layout.by_row
    cdef const uint16_t* wide = <const uint16_t*>layout.by_row
    cdef Py_ssize_t count, done = 0
    while True:
        count = min(n - done, 1 << CHUNK_BITS)
        # Each case is compiled with its constants in place.
        if layout.bin_size == 2 and layout.weighted:
            add_rows(layout, wide, True, rows, count, packed)
        elif layout.bin_size == 2:
            add_rows(layout, wide, False, rows, count, packed)
        elif layout.weighted:
            add_rows(layout, narrow, True, rows, count, packed)
        else:
            add_rows(layout, narrow, False, rows, count, packed)
        unpack(layout, packed, done > 0, histogram)
        rows, done = rows + count, done + count
        if done == n:
            return


cdef inline void sum_squares(
    const BinLayout* layout, const Bin* by_row, const uint32_t* rows, Py_ssize_t n,
    int64_t* histogram,
) noexcept nogil:
    """What the guard needs. A square is rounded up, so that rounding never looks like evidence."""
    cdef BinLayout local = layout[0]  # The compiler then knows that no sum overwrites it.
    cdef int64_t* squares
    cdef Py_ssize_t term, i, row
    cdef int64_t value
    for term in range(local.n_terms):
        squares = histogram + (WEIGHT_PLANE + local.weighted) * local.plane + local.starts[term]
        memset(squares, 0, (local.starts[term + 1] - local.starts[term]) * sizeof(int64_t))
        if not local.guarded[term]:
            continue
        for i in range(n):
            row = rows[i]
            value = local.units[row << local.weighted]
            squares[by_row[row * local.row_length + term]] += (
                (value * value >> local.square_shift) + 1
            )


cdef void build_histogram(
    const BinLayout* layout, const uint32_t* rows, Py_ssize_t n, int64_t* packed, int64_t* histogram
) noexcept nogil:
    """Sum `rows` into `histogram`. `packed` is room to work, and all 0 before and after."""
    build(layout, rows, n, packed, histogram)
    if layout.guarded != NULL and layout.bin_size == 2:
        sum_squares(layout, <const uint16_t*>layout.by_row, rows, n, histogram)
    elif layout.guarded != NULL:
        sum_squares(layout, layout.by_row, rows, n, histogram)


cdef void round_to_units(
    const Items* items, Scale scale, const uint32_t* rows, Py_ssize_t first, Py_ssize_t end,
    int32_t* units,
) noexcept nogil:
    """For a range of `rows`, or of the table's rows. No row's weight rounds to 0."""
    cdef const double* y = items.y
    cdef const double* weights = items.weight
    cdef double value, per_sum = 1 / scale.sum_unit, per_weight = 1 / scale.weight_unit
    cdef Py_ssize_t i, row
    for i in range(first, end):
        row = i if rows == NULL else rows[i]
        value = (1 if weights == NULL else weights[row]) * (y[row] - scale.centre) * per_sum
        value += copysign(0.5, value)
        if weights == NULL:
            units[row] = <int32_t>value
        else:
            units[2 * row] = <int32_t>value
            units[2 * row + 1] = max(<int32_t>(weights[row] * per_weight + 0.5), 1)


cdef void find_extremes(
    const Items* items, double centre, const uint32_t* rows, Py_ssize_t first, Py_ssize_t end,
    double* extremes,
) noexcept nogil:
    """Raise `extremes` to the largest weighted value and weight of a range of `rows`."""
    cdef const double* y = items.y
    cdef const double* weights = items.weight
    cdef int64_t largest = bits_of(extremes[0]), heaviest = bits_of(extremes[1])
    cdef Py_ssize_t i, row
    cdef double weight
    for i in range(first, end):
        row = i if rows == NULL else rows[i]
        weight = 1 if weights == NULL else weights[row]
        largest = max(largest, bits_of(fabs(weight * (y[row] - centre))))
        heaviest = max(heaviest, bits_of(weight))
    extremes[0], extremes[1] = value_of(largest), value_of(heaviest)


cdef void combine(int64_t* total, const int64_t* part, Py_ssize_t n, int sign) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        total[i] = total[i] + part[i] if sign > 0 else total[i] - part[i]


cdef int64_t total_left(const int64_t* bins, const uint8_t* sides, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t total = 0
    for i in range(n):
        total += bins[i] & -<int64_t>(sides[i] == LEFT)  # -1 has every bit set.
    return total


cdef inline double as_double(int64_t whole) noexcept nogil:
    """A cast that vectorises without AVX-512. Each half of the number is set in the low bits of a
    power of two, 2^84 or 2^52, and the high half is first made positive by adding 2^31."""
    cdef double high = value_of(<int64_t>(<uint64_t>whole >> 32) ^ 0x4530000080000000LL)
    cdef double low = value_of(whole & 0xFFFFFFFFLL | 0x4330000000000000LL)
    return (high - value_of(0x4530000080100000LL)) + low  # Less 2^84, 2^63 and 2^52.


cdef void pool_bins(
    const BinLayout* layout, const int64_t* sums, Py_ssize_t n, const Scale* scale, Items* pooled
) noexcept nogil:
    """Make an item of each of `n` bins, with values counted from the scale's centre."""
    cdef const int64_t* counts = sums + COUNT_PLANE * layout.plane
    cdef const int64_t* weights = sums + WEIGHT_PLANE * layout.plane if layout.weighted else counts
    cdef double* y = <double*>pooled.y
    cdef double* weight = <double*>pooled.weight
    cdef double* count = <double*>pooled.count
    cdef double sum_unit = scale.sum_unit, weight_unit = scale.weight_unit
    cdef Py_ssize_t i
    for i in range(n):
        weight[i] = as_double(weights[i]) * weight_unit
        y[i] = as_double(sums[i]) * sum_unit / max(weight[i], weight_unit)
    if layout.weighted:  # Otherwise the counts are the weights.
        for i in range(n):
            count[i] = as_double(counts[i])


cdef void pool_squares(
    const BinLayout* layout, const int64_t* histogram, Py_ssize_t n, const Scale* scale,
    const Items* pooled, double* squares,
) noexcept nogil:
    """Each bin's squared gradients about the items' centre, taking its rows to weigh the same."""
    cdef const int64_t* sums = histogram + (WEIGHT_PLANE + layout.weighted) * layout.plane
    cdef double unit = ldexp(scale.sum_unit * scale.sum_unit, layout.square_shift), shift
    cdef Py_ssize_t i
    for i in range(n):
        shift = pooled.centre * (2 * pooled.y[i] - pooled.centre)
        shift *= pooled.weight[i] * pooled.weight[i] / max(pooled.count[i], 1)
        squares[i] = max(as_double(sums[i]) * unit - shift, 0)
