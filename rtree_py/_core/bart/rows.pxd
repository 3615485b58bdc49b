# Sets of rows, a bit each. An array with a value for each row is padded to the sets' length.

from libc.stdint cimport int64_t, uint64_t

cdef enum:
    LANES = 8  # In the widest vector. A set has a multiple of so many words.
    WORD_BITS = 64


cdef inline Py_ssize_t words_used(Py_ssize_t n_rows) noexcept nogil:
    return (n_rows + WORD_BITS - 1) // WORD_BITS


cdef inline Py_ssize_t words_for(Py_ssize_t n_rows) noexcept nogil:
    return (words_used(n_rows) + LANES - 1) // LANES * LANES


cdef inline Py_ssize_t word_of(size_t row) noexcept nogil:
    return row // WORD_BITS


cdef inline uint64_t bit_of(size_t row) noexcept nogil:
    return <uint64_t>1 << row % WORD_BITS


cdef inline int64_t count_bits(uint64_t word) noexcept nogil:
    """Count in pairs, fours and bytes; the product then adds all the bytes into the top one."""
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef double sum_over(const uint64_t* rows, Py_ssize_t n_words, const double* values) noexcept nogil
cdef double add_over(
    const uint64_t* rows, Py_ssize_t n_words, double* values, double amount, const double* weights,
    bint sums,
) noexcept nogil
cdef void codes_from(
    const uint64_t* planes, int n_planes, Py_ssize_t n_words, int64_t first, uint64_t* rows
) noexcept nogil
cdef void codes_among(
    const uint64_t* planes, int n_planes, Py_ssize_t n_words, const uint64_t* codes, uint64_t* rows
) noexcept nogil
cdef int64_t divide_rows(
    const uint64_t* rows, Py_ssize_t n_words, const uint64_t* chosen, uint64_t* left,
    uint64_t* right,
) noexcept nogil
