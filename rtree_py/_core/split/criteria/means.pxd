from ...data.ranked_rows cimport Entry, row_of
from ..items cimport Items, Totals
from .criterion cimport Criterion, Prefixes, whole_vectors

cdef enum:
    # A summary by subtraction may be this much smaller than the last one taken from the rows.
    SUBTRACTION_LIMIT = 100


cdef class OnMeans(Criterion):
    pass


cdef inline void run_sums(
    const Items* items, const Entry* entries, Py_ssize_t n, Totals* left, Prefixes* out
) noexcept nogil:
    """The left side's weight and centred sum after each item."""
    cdef double weight = left.weight, total = left.sum, centre = items.centre
    cdef const double* y = items.y
    cdef const double* weights = items.weight
    cdef Py_ssize_t i, row
    if weights == NULL:
        for i in range(n):
            total += y[row_of(entries[i])] - centre
            out.left[i] = total
        for i in range(whole_vectors(n)):
            out.weight[i] = weight + <int>(i + 1)  # Only 32-bit integers convert in vectors.
        weight += n
    else:
        for i in range(n):
            row = row_of(entries[i])
            total += weights[row] * (y[row] - centre)
            weight += weights[row]
            out.left[i], out.weight[i] = total, weight
    left.weight, left.sum = weight, total
