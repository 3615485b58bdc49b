from libc.stdint cimport uint8_t

from ..data.ranked_rows cimport Entry
from .criteria.criterion cimport Criterion
from .items cimport Items, Totals


cdef struct Split:
    double gain
    Py_ssize_t term  # LEAF until a split is found.
    Py_ssize_t n_left  # How many of the present items go left.
    uint8_t missing  # MISSING_LEFT, MISSING_RIGHT or 0.


cdef bint scan_cuts(
    Criterion criterion, Totals* left, const Items* items, const Entry* entries,
    Py_ssize_t n_present, Py_ssize_t n_missing, Split* best,
) noexcept nogil
