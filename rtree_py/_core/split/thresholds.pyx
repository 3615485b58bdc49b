"""The short decimal that separates two neighbouring values."""

from libc.math cimport INFINITY, fabs, floor, fma, rint
from libc.stdio cimport snprintf
from libc.stdint cimport uint64_t
from libc.stdlib cimport strtod
from libc.string cimport memcpy

cdef enum:
    FEWEST_DIGITS = 6
    EXACT_DIGITS = 15
    EXACT_POWERS = 23  # 1e22 is the last power of ten that a double holds exactly.

cdef double LOG10_OF_2 = 0.30102999566398120
cdef double FAR = 1e308
cdef double[EXACT_POWERS] POWERS
POWERS[:] = [float(10**exponent) for exponent in list(range(EXACT_POWERS))]


cdef double round_by_text(double value, int digits) noexcept nogil:
    cdef char text[40]
    snprintf(text, sizeof(text), "%.*e", digits - 1, value)
    return strtod(text, NULL)


cdef inline double round_significant(double value, int digits) noexcept nogil:
    """What printing `digits` digits and reading them back gives, many times faster."""
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    # The binary exponent gives the decimal one, or one less.
    cdef int exponent = <int>((<int>(bits >> 52 & 0x7FF) - 1023) * LOG10_OF_2 + 400) - 400
    cdef int places = digits - 1 - exponent
    cdef double scaled, whole, error
    if digits > EXACT_DIGITS or not 1 - EXACT_POWERS < places < EXACT_POWERS:
        return round_by_text(value, digits)
    scaled = value * POWERS[places] if places >= 0 else value / POWERS[-places]
    places -= fabs(scaled) >= POWERS[digits]
    scaled = value * POWERS[places] if places >= 0 else value / POWERS[-places]
    whole = rint(scaled)
    if fabs(scaled - whole) == 0.5:
        # The scaling may have rounded onto the tie, so its exact error decides.
        if places >= 0:
            error = fma(value, POWERS[places], -scaled)
        else:
            error = fma(-scaled, POWERS[-places], value)
        if error != 0:
            whole = floor(scaled) + (error > 0)
    return whole / POWERS[places] if places >= 0 else whole * POWERS[-places]


cdef double cut_between(double low, double high) noexcept nogil:
    """The midpoint to 6 digits, or as many more as keep it strictly between; else `high`."""
    cdef double cut, middle = 0.5 * low + 0.5 * high
    cdef int digits
    if low == -INFINITY:
        middle = 0 if high == INFINITY else -FAR
    elif high == INFINITY:
        middle = FAR
    if not low < middle < high:
        return high
    if middle == 0:
        return 0
    for digits in range(FEWEST_DIGITS, 17):
        cut = round_significant(middle, digits)
        if low < cut < high:
            return cut
    return middle


def cuts_between(lows, highs):
    """The cut between each pair of neighbours."""
    return [cut_between(low, high) for low, high in zip(lows, highs)]
