"""BART's passes over the rows. Sums keep a total per lane, so every vector width adds alike."""

from libc.string cimport memcpy, memset

from ..runtime.intrinsics cimport wide_double, wide_int, wide_void

cdef enum:
    # Bits handled at a time, to keep the additions from waiting on each other.
    STEP = 8


cdef inline double if_set(uint64_t word, int bit, double value) noexcept nogil:
    return value if word & <uint64_t>1 << bit else 0.0


cdef inline double lane_sum(uint64_t word, const double* values) noexcept nogil:
    return (
        (if_set(word, 0, values[0]) + if_set(word, 1, values[LANES]))
        + (if_set(word, 2, values[2 * LANES]) + if_set(word, 3, values[3 * LANES]))
    ) + (
        (if_set(word, 4, values[4 * LANES]) + if_set(word, 5, values[5 * LANES]))
        + (if_set(word, 6, values[6 * LANES]) + if_set(word, 7, values[7 * LANES]))
    )


cdef inline double sweep_rows(
    const uint64_t* rows, Py_ssize_t n_words, double* values, bint adding, double amount,
    const double* weights,
) noexcept nogil:
    cdef double totals[LANES]
    cdef uint64_t words[LANES]
    cdef double amounts[STEP * LANES]
    cdef Py_ssize_t block, lane, bit, _step
    for lane in range(LANES):
        totals[lane] = 0
    for block in range(n_words // LANES):
        memcpy(words, rows + block * LANES, sizeof(words))
        for _step in range(WORD_BITS // STEP):
            if weights != NULL:
                for lane in range(STEP * LANES):
                    amounts[lane] = amount * weights[lane]
                weights += STEP * LANES
            for lane in range(LANES):
                for bit in range(STEP if adding else 0):
                    values[bit * LANES + lane] += if_set(
                        words[lane], bit, amount if weights == NULL else amounts[bit * LANES + lane]
                    )
                totals[lane] += lane_sum(words[lane], values + lane)
                words[lane] >>= STEP
            values += STEP * LANES
    return ((totals[0] + totals[4]) + (totals[2] + totals[6])) + (
        (totals[1] + totals[5]) + (totals[3] + totals[7])
    )


cdef wide_double wide_sum(const uint64_t* rows, Py_ssize_t n_words, double* values) noexcept nogil:
    return sweep_rows(rows, n_words, values, False, 0, NULL)


cdef double sum_over(const uint64_t* rows, Py_ssize_t n_words, const double* values) noexcept nogil:
    return wide_sum(rows, n_words, <double*>values)


cdef wide_double wide_add(
    const uint64_t* rows, Py_ssize_t n_words, double* values, double amount, const double* weights
) noexcept nogil:
    if weights == NULL:
        return sweep_rows(rows, n_words, values, True, amount, NULL)
    return sweep_rows(rows, n_words, values, True, amount, weights)


cdef double add_over(
    const uint64_t* rows, Py_ssize_t n_words, double* values, double amount, const double* weights
) noexcept nogil:
    """Add `amount`, times any weight, to the rows' values, and return their new sum."""
    return wide_add(rows, n_words, values, amount, weights)


cdef wide_void wide_compare(
    const uint64_t* planes, int n_planes, Py_ssize_t n_words, int64_t first, uint64_t* rows
) noexcept nogil:
    cdef Py_ssize_t plane, i
    cdef uint64_t clear
    memset(rows, 0xFF, n_words * sizeof(uint64_t))
    # From the lowest bit up: a bit that differs from `first`'s overrules those below it.
    for plane in range(n_planes):
        clear = (first >> plane & 1) - 1
        for i in range(n_words):
            rows[i] = rows[i] & planes[i] | (rows[i] | planes[i]) & clear
        planes += n_words


cdef void codes_from(
    const uint64_t* planes, int n_planes, Py_ssize_t n_words, int64_t first, uint64_t* rows
) noexcept nogil:
    """The rows whose code is `first` or more. Plane b holds the rows whose code has bit b."""
    wide_compare(planes, n_planes, n_words, first, rows)


cdef inline uint64_t either(uint64_t plane, uint64_t if_clear, uint64_t otherwise) noexcept nogil:
    return if_clear & ~plane | otherwise & plane


cdef wide_void choose_of_eight(
    const uint64_t* planes, Py_ssize_t n_words, uint64_t codes, uint64_t* rows
) noexcept nogil:
    """The three lowest planes in one pass, which a factor of many levels needs often."""
    cdef uint64_t takes[8]
    cdef uint64_t low, middle
    cdef Py_ssize_t i
    for i in range(8):
        takes[i] = 0 - (codes >> i & 1)
    for i in range(n_words):
        low, middle = planes[i], planes[n_words + i]
        rows[i] = either(
            planes[2 * n_words + i],
            either(middle, either(low, takes[0], takes[1]), either(low, takes[2], takes[3])),
            either(middle, either(low, takes[4], takes[5]), either(low, takes[6], takes[7])),
        )


cdef wide_void blend(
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


cdef wide_int wide_divide(
    const uint64_t* rows, Py_ssize_t n_words, const uint64_t* chosen, uint64_t* left,
    uint64_t* right,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t count = 0
    for i in range(n_words):
        left[i], right[i] = rows[i] & ~chosen[i], rows[i] & chosen[i]
    for i in range(n_words):
        count += count_bits(right[i])
    return count


cdef int64_t divide_rows(
    const uint64_t* rows, Py_ssize_t n_words, const uint64_t* chosen, uint64_t* left,
    uint64_t* right,
) noexcept nogil:
    """Send the chosen ones of `rows` right and the others left; count those on the right."""
    return wide_divide(rows, n_words, chosen, left, right)
