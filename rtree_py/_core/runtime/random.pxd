# SplitMix64 (Steele, Lea and Flood, 2014): one word of state, so each tree can have its own.

from libc.math cimport log, sqrt
from libc.stdint cimport uint32_t, uint64_t


cdef inline uint64_t random_bits(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline double random_fraction(uint64_t* state) noexcept nogil:
    """Uniform on [0, 1)."""
    return <double><long long>(random_bits(state) >> 11) * (1.0 / 9007199254740992.0)


cdef inline uint32_t random_below(uint64_t* state, uint32_t bound) noexcept nogil:
    """The top word of the 96-bit product of 64 random bits and `bound`."""
    cdef uint64_t bits = random_bits(state)
    return ((bits >> 32) * bound + ((bits & 0xFFFFFFFFULL) * bound >> 32)) >> 32


cdef inline double random_exponential(uint64_t* state) noexcept nogil:
    return -log(1 - random_fraction(state))


cdef inline double random_normal(uint64_t* state) noexcept nogil:
    """Marsaglia's polar method."""
    cdef double x, y, square
    while True:
        x, y = 2 * random_fraction(state) - 1, 2 * random_fraction(state) - 1
        square = x * x + y * y
        if 0 < square < 1:
            return x * sqrt(-2 * log(square) / square)
