# Built for each vector width.
"""BART's passes over the rows. Sums keep a total per lane, so every vector width adds alike."""

from libc.string cimport memset

from ..runtime.vectors cimport (
    VECTOR_LANES, Doubles, Words, doubles_at, if_bit, next_byte, plus, put, repeat, times, words_at,
)

cdef enum:
    BYTE_ROWS = 8 * LANES  # The rows that one byte of each of a block's words covers.


cdef struct Pass:
    # Each caller fixes the flags, so that it gets a loop of its own.
    bint adds, weighs, sums
    double amount
    const double* weights
    double* values


cdef inline Doubles visit(Pass work, Words words, int bit, Py_ssize_t row) noexcept nogil:
    """Add to the values whose rows have this bit; return those values, with 0 for the others."""
    row += bit * LANES
    cdef Doubles values = doubles_at(work.values + row), amounts = repeat(work.amount)
    if work.weighs:
        amounts = times(amounts, doubles_at(work.weights + row))
    if work.adds:
        values = plus(values, if_bit(words, bit, amounts))
        put(work.values + row, values)
    return if_bit(words, bit, values)


cdef inline Doubles visit_four(Pass work, Words words, int bit, Py_ssize_t row) noexcept nogil:
    """Added in pairs, so that the additions do not wait on each other."""
    return plus(
        plus(visit(work, words, bit, row), visit(work, words, bit + 1, row)),
        plus(visit(work, words, bit + 2, row), visit(work, words, bit + 3, row)),
    )


cdef inline double pass_over(const uint64_t* rows, Py_ssize_t n_words, Pass work) noexcept nogil:
    cdef double totals[LANES]
    cdef Doubles total, some
    cdef Words words
    cdef Py_ssize_t block, part, byte, lane, row
    memset(totals, 0, sizeof(totals))
    for block in range(n_words // LANES):
        for part in range(LANES // VECTOR_LANES):
            lane = part * VECTOR_LANES
            words, total = words_at(rows + block * LANES + lane), doubles_at(totals + lane)
            for byte in range(WORD_BITS // 8):
                row = block * ROWS_PER_BLOCK + byte * BYTE_ROWS + lane
                some = plus(visit_four(work, words, 0, row), visit_four(work, words, 4, row))
                if work.sums:
                    total = plus(total, some)
                words = next_byte(words)
            put(totals + lane, total)
    return ((totals[0] + totals[4]) + (totals[2] + totals[6])) + (
        (totals[1] + totals[5]) + (totals[3] + totals[7])
    )


cdef double sum_over(const uint64_t* rows, Py_ssize_t n_words, const double* values) noexcept nogil:
    return pass_over(rows, n_words, Pass(False, False, True, 0, NULL, <double*>values))


cdef double add_over(
    const uint64_t* rows, Py_ssize_t n_words, double* values, double amount, const double* weights,
    bint sums,
) noexcept nogil:
    """Add `amount`, times any weight, to the rows' values. If it `sums`, return their new sum."""
    if weights == NULL and sums:
        return pass_over(rows, n_words, Pass(True, False, True, amount, NULL, values))
    if weights == NULL:
        return pass_over(rows, n_words, Pass(True, False, False, amount, NULL, values))
    if sums:
        return pass_over(rows, n_words, Pass(True, True, True, amount, weights, values))
    return pass_over(rows, n_words, Pass(True, True, False, amount, weights, values))


cdef void codes_from(
    const uint64_t* planes, int n_planes, Py_ssize_t n_words, int64_t first, uint64_t* rows
) noexcept nogil:
    """The rows whose code is `first` or more. Plane b holds the rows whose code has bit b."""
    cdef Py_ssize_t plane, i
    cdef uint64_t clear
    memset(rows, 0xFF, n_words * sizeof(uint64_t))
    # From the lowest bit up: a bit that differs from `first`'s overrules those below it.
    for plane in range(n_planes):
        clear = (first >> plane & 1) - 1  # All ones where `first` lacks the bit.
        for i in range(n_words):
            rows[i] = rows[i] & planes[i] | (rows[i] | planes[i]) & clear
        planes += n_words


cdef inline uint64_t either(uint64_t plane, uint64_t if_clear, uint64_t otherwise) noexcept nogil:
    return if_clear & ~plane | otherwise & plane


cdef void choose_of_eight(
    const uint64_t* planes, Py_ssize_t n_words, uint64_t codes, uint64_t* rows
) noexcept nogil:
    """The three lowest planes in one pass, which a factor of many levels needs often."""
    cdef uint64_t takes[8]
    cdef uint64_t low, middle
    cdef Py_ssize_t i
    for i in range(8):
        takes[i] = 0 - (codes >> i & 1)  # All ones if code i is chosen.
    for i in range(n_words):
        low, middle = planes[i], planes[n_words + i]
        rows[i] = either(
            planes[2 * n_words + i],
            either(middle, either(low, takes[0], takes[1]), either(low, takes[2], takes[3])),
            either(middle, either(low, takes[4], takes[5]), either(low, takes[6], takes[7])),
        )


cdef void blend(
    const uint64_t* plane, Py_ssize_t n_words, uint64_t* if_clear, const uint64_t* otherwise
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_words):
        if_clear[i] = either(plane[i], if_clear[i], otherwise[i])


cdef void choose_codes(
    const uint64_t* planes, int n_planes, Py_ssize_t n_words, const uint64_t* codes,
    int64_t first, uint64_t* rows,
) noexcept nogil:
    """Decide by the low planes, as if the high ones spelled `first`."""
    cdef int64_t span = <int64_t>1 << n_planes
    cdef uint64_t every, chosen
    if span <= WORD_BITS:
        every = ~<uint64_t>0 >> (WORD_BITS - span)
        chosen = codes[first // WORD_BITS] >> first % WORD_BITS & every
        if chosen == 0 or chosen == every:
            memset(rows, 0xFF if chosen else 0, n_words * sizeof(uint64_t))
            return
        if span == 8:
            choose_of_eight(planes, n_words, chosen, rows)
            return
    choose_codes(planes, n_planes - 1, n_words, codes, first, rows)
    choose_codes(planes, n_planes - 1, n_words, codes, first + span // 2, rows + n_words)
    blend(planes + (n_planes - 1) * n_words, n_words, rows, rows + n_words)


cdef void codes_among(
    const uint64_t* planes, int n_planes, Py_ssize_t n_words, const uint64_t* codes, uint64_t* rows
) noexcept nogil:
    """The rows whose code's bit is set in `codes`. `rows` needs room for `n_planes` more sets."""
    choose_codes(planes, n_planes, n_words, codes, 0, rows)


cdef int64_t divide_rows(
    const uint64_t* rows, Py_ssize_t n_words, const uint64_t* chosen, uint64_t* left,
    uint64_t* right,
) noexcept nogil:
    """Send the chosen ones of `rows` right and the others left; count those on the right."""
    cdef Py_ssize_t i
    cdef int64_t count = 0
    for i in range(n_words):
        left[i], right[i] = rows[i] & ~chosen[i], rows[i] & chosen[i]
    for i in range(n_words):
        count += count_bits(right[i])
    return count
