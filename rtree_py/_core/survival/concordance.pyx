"""Harrell's concordance, in n log n.

Two rows can be compared if one has its event while the other is still at risk. From the last time
to the first, a Fenwick tree totals the weight of the rows still at risk by their rank of risk.
"""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint32_t

from ..data.ranked_rows cimport Entry, rank_of, row_of
from ..runtime.memory cimport address
from ..runtime.thread_team cimport tick

import numpy as np

from ..data.presort import ranks_by_row, sort_columns
from ..nodes.store import NUMBER
from ..runtime.thread_team import Team


cdef inline void add(double* totals, Py_ssize_t n, Py_ssize_t rank, double weight) noexcept nogil:
    rank += 1
    while rank <= n:
        totals[rank] += weight
        rank += rank & -rank  # Its lowest bit is the length of the range that it totals.


cdef inline double total_below(const double* totals, Py_ssize_t rank) noexcept nogil:
    cdef double total = 0
    while rank:
        total += totals[rank]
        rank &= rank - 1
    return total


def concordance(times, status, risks, weights):
    """The share of such pairs in which the first to fail has the higher risk; NaN without any.

    Equal risks count a half, and a pair weighs the product of its rows' `weights`.
    """
    order = sort_columns(np.array([times, risks]), np.full(2, NUMBER, np.uint8), Team())
    ranks, fenwick = ranks_by_row(order[1:]), np.zeros(len(times) + 1)
    cdef Py_ssize_t i, row, first, n = len(times), end = n
    cdef const Entry* by_time = <const Entry*>address(order, np.uint64)
    cdef const uint32_t* rank = <const uint32_t*>address(ranks, np.uint32)
    cdef const uint8_t* failed = <const uint8_t*>address(status, np.uint8, n)
    cdef const double* weight = <const double*>address(weights, np.float64, n)
    cdef double* totals = <double*>address(fenwick, np.float64)
    cdef double own, later = 0, pairs = 0, agreeing = 0
    cdef int64_t unchecked = 0
    cdef int stage
    with nogil:
        while end:
            first = end - 1
            while first and rank_of(by_time[first - 1]) == rank_of(by_time[first]):
                first -= 1
            # At one time, the censored outlast those that fail, who cannot be told apart.
            for stage in range(3):
                for i in range(first, end):
                    row = row_of(by_time[i])
                    if failed[row] != (stage > 0):
                        continue
                    own = 1 if weight == NULL else weight[row]
                    if stage == 1:
                        pairs += own * later
                        agreeing += own * total_below(totals, rank[row])
                        agreeing += own * total_below(totals, rank[row] + 1)
                    else:
                        add(totals, n, rank[row], own)
                        later += own
            tick(&unchecked, 100 * (end - first))
            end = first
    return agreeing / (2 * pairs) if pairs else NAN
