from libc.stdint cimport uint8_t

from .criteria cimport Items, Scorer, Totals
from ..data.ranked_rows cimport Entry


cdef struct Split:
    double gain
    Py_ssize_t term  # LEAF until a split is found.
    Py_ssize_t n_left  # How many of the present items go left.
    uint8_t missing  # MISSING_LEFT, MISSING_RIGHT or 0.


cdef struct Scan:
    Scorer scorer
    Totals left
    double* class_scores
    int direction  # 1 if the right side's mean may not be lower, -1 if not higher, or 0.


cdef int prepare_scan(Scan* scan, settings, list memory) except -1
cdef bint scan_cuts(
    Scan* scan, const Items* items, const Entry* entries, Py_ssize_t n_present,
    Py_ssize_t n_missing, Split* best,
) noexcept nogil
