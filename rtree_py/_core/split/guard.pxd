from ..data.ranked_rows cimport Entry
from .items cimport Evidence, Items


cdef double effective_rows(
    const Items* items, const Entry* entries, Py_ssize_t n, bint resampled
) noexcept nogil
cdef bint find_reliabilities(
    const Evidence* levels, Py_ssize_t n, double dimensions, double* reliabilities
) noexcept nogil
