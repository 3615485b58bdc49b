# The sampler's less common distributions.

from libc.math cimport ceil, erfc, exp, log, sqrt
from libc.stdint cimport uint64_t

from ..runtime.random cimport random_exponential, random_fraction, random_normal

cdef enum:
    MOST_LATENTS = 16  # For one row. The sum of so many is near enough to normal.


cdef inline double random_gamma(uint64_t* state, double shape) noexcept nogil:
    """Marsaglia and Tsang's method (2000), with scale 1."""
    cdef double x, cube, factor = 1, mode = shape - 1.0 / 3
    if shape < 1:
        factor, mode = (1 - random_fraction(state)) ** (1 / shape), mode + 1
    while True:
        x = random_normal(state)
        cube = 1 + x / sqrt(9 * mode)
        cube *= cube * cube
        if cube > 0 and -random_exponential(state) < x * x / 2 + mode * (1 - cube + log(cube)):
            return factor * mode * cube


cdef inline double random_normal_above(uint64_t* state, double bound) noexcept nogil:
    """A standard normal above `bound`; in the tail, by Robert's exponential proposals (1995)."""
    cdef double x, rate
    if not bound < 1e100:  # No proposal would ever be accepted.
        return bound
    while bound < 0:
        x = random_normal(state)
        if x > bound:
            return x
    rate = (bound + sqrt(bound * bound + 4)) / 2
    while True:
        x = bound + random_exponential(state) / rate
        if 2 * random_exponential(state) >= (x - rate) * (x - rate):
            return x


cdef inline double mean_above(double bound) noexcept nogil:
    """The mean of a standard normal above `bound`: its density there over the tail's chance."""
    if bound > 30:  # Both would soon underflow.
        return bound + 1 / bound
    return 0.7978845608028654 * exp(-bound * bound / 2) / erfc(bound * 0.7071067811865476)


cdef inline double random_mean_above(uint64_t* state, double bound, double count) noexcept nogil:
    """The mean of `count` standard normals above `bound`.

    Where `count` is fractional or large, the mean of a few is stretched about its expectation
    to the variance that `count` of them would have.
    """
    cdef int _i, n = <int>min(ceil(count), <double>MOST_LATENTS)
    cdef double expected, total = 0
    for _i in range(n):
        total += random_normal_above(state, bound)
    if n == count:
        return total / n
    expected = mean_above(bound)
    return expected + (total / n - expected) * sqrt(n / count)
