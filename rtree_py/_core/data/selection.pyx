"""Weighted quantiles without a sort."""

from libc.stdint cimport uint64_t

from ..runtime.random cimport random_below


cdef inline Py_ssize_t bring_forward(
    double* values, double* weights, Py_ssize_t n, double pivot, bint with_equal, double* moved
) noexcept nogil:
    """Swap the values below the pivot to the front; count them, and set their weight."""
    cdef Py_ssize_t i, front = 0
    cdef double value, weight, total = 0
    cdef bint below
    for i in range(n):
        value = values[i]
        below = value <= pivot if with_equal else value < pivot
        values[i], values[front] = values[front], value
        if weights != NULL:
            weight = weights[i]
            weights[i], weights[front] = weights[front], weight
            total += below * weight
        front += below
    moved[0] = front if weights == NULL else total
    return front


cdef double select(double* values, double* weights, Py_ssize_t n, double wanted) noexcept nogil:
    """The least value with at least `wanted` weight at or below it. Both arrays are reordered."""
    cdef uint64_t state = n
    cdef double pivot, weight
    cdef Py_ssize_t count
    while True:
        pivot = values[random_below(&state, n)]
        count = bring_forward(values, weights, n, pivot, False, &weight)
        if count and weight >= wanted:
            n = count
            continue
        values, n, wanted = values + count, n - count, wanted - weight
        weights = weights + count if weights != NULL else NULL
        count = bring_forward(values, weights, n, pivot, True, &weight)
        if weight >= wanted or count == n or count == 0:
            return pivot
        values, n, wanted = values + count, n - count, wanted - weight
        weights = weights + count if weights != NULL else NULL
