"""BART sees a term only through its codes: the bin between two cuts, or the level of a factor."""

from libc.stdint cimport int64_t, uint64_t

from .rows cimport bit_of, word_of, words_for
from ..split.thresholds cimport cut_between
from ..runtime.memory cimport address

import numpy as np


def find_edges(ordered, bint is_factor, Py_ssize_t num_cuts):
    """The lowest value of each bin of a sorted column without missing values, as a short cut.

    A factor has a bin for each level present. Otherwise every gap has a cut if `num_cuts` allows.
    If not, the cuts are spread evenly over the mean of two scales, the share of rows and the share
    of distinct values: so a common value is set apart, yet does not use up the cuts.
    """
    cdef Py_ssize_t i, n = len(ordered), n_distinct = n > 0, seen = 0, count = n > 0
    cdef const double* x = <const double*>address(ordered, np.float64)
    cdef int64_t step, reached = 0
    for i in range(1, n):
        n_distinct += x[i] != x[i - 1]
    cdef bint every_gap = is_factor or n_distinct <= num_cuts + 1
    result = np.empty(n_distinct if every_gap else num_cuts + 1)
    cdef double* edges = <double*>address(result, np.float64)
    cdef double per_row = 0.5 * (num_cuts + 1) / max(n, 1)
    cdef double per_value = 0.5 * (num_cuts + 1) / max(n_distinct, 1)
    if n:
        edges[0] = x[0]
    for i in range(1, n):
        if x[i] == x[i - 1]:
            continue
        seen += 1
        step = min(<int64_t>(i * per_row + seen * per_value + 1e-9), num_cuts)
        if every_gap or step > reached:
            edges[count] = x[i] if is_factor else cut_between(x[i - 1], x[i])
            count, reached = count + 1, step
    return result[:count]


def code_planes(column, edges, int n_planes):
    """Planes by words: the rows whose code has each bit. A missing value's code is len(edges)."""
    cdef Py_ssize_t n_rows = len(column), n_words = words_for(n_rows), n_bins = len(edges)
    result = np.zeros((n_planes, n_words), np.uint64)
    cdef uint64_t* planes = <uint64_t*>address(result, np.uint64)
    cdef const double* x = <const double*>address(column, np.float64)
    cdef const double* edge = <const double*>address(edges, np.float64)
    cdef Py_ssize_t row, plane, code, half, length
    with nogil:
        for row in range(n_rows):
            code, length = 0, n_bins
            while length > 1:
                half = length >> 1
                code += half * (edge[code + half] <= x[row])
                length -= half
            if x[row] != x[row]:
                code = n_bins
            for plane in range(n_planes):
                planes[plane * n_words + word_of(row)] |= bit_of(row) * (code >> plane & 1)
    return result
