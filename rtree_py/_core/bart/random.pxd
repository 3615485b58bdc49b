# The sampler's two less common distributions.

from libc.math cimport log, sqrt
from libc.stdint cimport uint64_t

from ..runtime.random cimport random_exponential, random_fraction, random_normal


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
