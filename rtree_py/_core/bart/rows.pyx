# Built for each vector width.
"""BART's passes over the rows. Sums keep a total per lane, so every vector width adds alike."""

from libc.string cimport memset

from ..runtime.vectors cimport VECTOR_LANES, Doubles, doubles_at, if_set, plus, put, repeat, times


cdef struct RowPass:
    # Each caller fixes the flags, so that it gets a loop of its own.
    bint adds, weighs, sums
    double amount
    const double* weights
    double* values


cdef inline Doubles visit(RowPass work, uint64_t word, Py_ssize_t row, int bit) noexcept nogil:
    """Add to a vector's values whose rows are set; return those values, with 0 for the others."""
    cdef Doubles values = doubles_at(work.values + row + bit), amounts = repeat(work.amount)
    if work.weighs:
        amounts = times(amounts, doubles_at(work.weights + row + bit))
    if work.adds:
        values = plus(values, if_set(word, bit, amounts))
        put(work.values + row + bit, values)
    return if_set(word, bit, values)


cdef inline Doubles visit_four(RowPass work, uint64_t word, Py_ssize_t row, int bit) noexcept nogil:
    """Added in pairs, so that the additions do not wait on each other."""
    return plus(
        plus(visit(work, word, row, bit), visit(work, word, row, bit + LANES)),
        plus(visit(work, word, row, bit + 2 * LANES), visit(work, word, row, bit + 3 * LANES)),
    )


cdef inline void visit_word(
    RowPass work, uint64_t word, Py_ssize_t row, int lane, double* totals
) noexcept nogil:
    """The word's rows in the lanes of the vector that starts at `lane`, if one does."""
    if lane % VECTOR_LANES:
        return
    cdef Doubles some = plus(
        visit_four(work, word, row, lane), visit_four(work, word, row, lane + 4 * LANES)
    )
    if work.sums:
        put(totals + lane, plus(doubles_at(totals + lane), some))


cdef inline void visit_half(
    RowPass work, uint64_t word, Py_ssize_t row, int lane, double* totals
) noexcept nogil:
    """Written out, since the bits' places must be constants and GCC would keep a loop."""
    visit_word(work, word, row, lane, totals)
    visit_word(work, word, row, lane + 1, totals)
    visit_word(work, word, row, lane + 2, totals)
    visit_word(work, word, row, lane + 3, totals)


cdef inline double pass_over(const uint64_t* rows, Py_ssize_t n_words, RowPass work) noexcept nogil:
    cdef double totals[LANES]
    cdef Py_ssize_t i
    cdef uint64_t word
    memset(totals, 0, sizeof(totals))
    for i in range(n_words):
        word = rows[i]
        visit_half(work, word, i * WORD_BITS, 0, totals)
        visit_half(work, word, i * WORD_BITS, LANES // 2, totals)
    return ((totals[0] + totals[4]) + (totals[2] + totals[6])) + (
        (totals[1] + totals[5]) + (totals[3] + totals[7])
    )


cdef double sum_over(const uint64_t* rows, Py_ssize_t n_words, const double* values) noexcept nogil:
    return pass_over(rows, n_words, RowPass(False, False, True, 0, NULL, <double*>values))


cdef double add_over(
    const uint64_t* rows, Py_ssize_t n_words, double* values, double amount, const double* weights,
    bint sums,
) noexcept nogil:
    """Add `amount`, times any weight, to the rows' values. If it `sums`, return their new sum."""
    if weights == NULL and sums:
        return pass_over(rows, n_words, RowPass(True, False, True, amount, NULL, values))
    if weights == NULL:
        return pass_over(rows, n_words, RowPass(True, False, False, amount, NULL, values))
    if sums:
        return pass_over(rows, n_words, RowPass(True, True, True, amount, weights, values))
    return pass_over(rows, n_words, RowPass(True, True, False, amount, weights, values))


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
