# exp and log in plain arithmetic: loops over them vectorise, and every platform gets the same
# bits. Both are within a few units in the last place.

from libc.stdint cimport int64_t
from libc.string cimport memcpy


cdef inline int64_t bits_of(double value) noexcept nogil:
    """Doubles that are not negative order as their bits do, and integer maxima vectorise."""
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline double value_of(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(bits))
    return value


cdef inline double exponential(double x) noexcept nogil:
    """exp(x), with x held between -700 and 700."""
    x = min(max(x, -700.0), 700.0)
    # Adding 1.5 * 2^52 rounds to a whole number, and leaves it in the low bits.
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0
    cdef double twos = shifted - 6755399441055744.0
    cdef double r = x - twos * 0.693147180369123816490 - twos * 1.90821492927058770002e-10
    cdef double r2 = r * r, r4 = r2 * r2
    cdef double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120))
    cdef double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880))
    cdef double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600)
    cdef double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)))
    return series * value_of(((bits_of(shifted) & 0xFFF) + 1023 & 0x7FF) << 52)


cdef inline double logarithm(double x) noexcept nogil:
    """log(x), for a positive x that is not subnormal."""
    # x = 2^twos * m, with m between sqrt(1/2) and sqrt(2); then log m = 2 atanh((m - 1) / (m + 1)).
    cdef int64_t biased = (bits_of(x) + 0x00095F619980C433LL) >> 52
    cdef double m = value_of(bits_of(x) - (biased - 1023) * 0x0010000000000000LL)
    cdef double twos = value_of(biased | 0x4330000000000000LL) - (4503599627370496.0 + 1023)
    cdef double s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
    cdef double low = (1.0 / 3 + s2 * (1.0 / 5)) + s4 * (1.0 / 7 + s2 * (1.0 / 9))
    cdef double high = (1.0 / 11 + s2 * (1.0 / 13)) + s4 * (1.0 / 15 + s2 * (1.0 / 17))
    cdef double series = s2 * (low + s8 * (high + s8 * (1.0 / 19)))
    return twos * 0.6931471805599453 + 2 * (s + s * series)
