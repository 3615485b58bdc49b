# Built for each vector width.
"""Pool each column's values into bins of about equal size."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memset

from .columns cimport Columns
from ..split.thresholds cimport cut_between
from .ranked_rows cimport bit_length
from ..runtime.memory cimport address
from ..nodes.node cimport Node, Store, view
from ..runtime.thread_team cimport Team

import numpy as np

cdef enum:
    TASK_CELLS = 1 << 15  # Enough work to hide a task's Python calls.
    BLOCK_ROWS = 64
    COARSE_BITS = 5  # Up to 32 comparisons in vectors beat the first steps of a bisection.
    TRANSPOSED_ROWS = 1 << 14


cdef inline Py_ssize_t count_up_to(
    const double* rising, Py_ssize_t n, double value, bint with_equal
) noexcept nogil:
    cdef Py_ssize_t middle, low = 0
    while low < n:
        middle = (low + n) >> 1
        if rising[middle] < value or with_equal and rising[middle] == value:
            low = middle + 1
        else:
            n = middle
    return low


cdef inline Py_ssize_t run_end(const double* rising, Py_ssize_t n, Py_ssize_t place) noexcept nogil:
    """Where the run of values equal to the one at `place` ends."""
    if place + 1 == n or rising[place + 1] != rising[place]:
        return place + 1
    return place + count_up_to(rising + place, n - place, rising[place], True)


cdef inline Py_ssize_t next_common(
    const double* rising, Py_ssize_t n, Py_ssize_t start, Py_ssize_t length
) noexcept nogil:
    """Where the next run of more than `length` equal values starts; n if there is none."""
    cdef Py_ssize_t first, place = start + length
    while place < n:
        if rising[place] == rising[place - 1]:
            first = start + count_up_to(rising + start, place - start, rising[place], False)
            if run_end(rising, n, place) - first > length:
                return first
        place += length
    return n


cdef Py_ssize_t choose_bins(
    const double* rising, Py_ssize_t n, Py_ssize_t max_bins, double* low, double* high
) noexcept nogil:
    """Set each bin's least and greatest value; count the bins. Equal values stay together.

    A value that would overfill a bin gets one to itself, and the other rows share the rest.
    """
    cdef Py_ssize_t end, size, n_runs = 0, start = 0, n_bins = 0, common_rows = 0, n_common = 0
    n = count_up_to(rising, n, INFINITY, True)
    while start < n and n_runs <= max_bins:
        start = run_end(rising, n, start)
        n_runs += 1
    cdef Py_ssize_t length = n // max_bins + 1 if n_runs > max_bins else n
    cdef Py_ssize_t common = next_common(rising, n, 0, length)
    start = common
    while start < n:
        end = run_end(rising, n, start)
        common_rows, n_common = common_rows + end - start, n_common + 1
        start = next_common(rising, n, end, length)
    start = 0
    while start < n:
        size = (n - start - common_rows) // max(max_bins - n_bins - n_common, 1)
        if n_runs <= max_bins or start == common:
            size = 1
        end = max(start + size, start + 1)
        if max_bins - n_bins > n_common + 1 or n_common == 0:
            end = min(end, max(common, start + 1))
        elif start < common:  # No bin is to spare: these rows join the next common value.
            end = common + 1
        end = n if n_bins == max_bins - 1 else run_end(rising, n, end - 1)
        while common < end:
            common_rows -= run_end(rising, n, common) - common
            n_common -= 1
            common = next_common(rising, n, run_end(rising, n, common), length)
        low[n_bins], high[n_bins] = rising[start], rising[end - 1]
        n_bins += 1
        start = end
    return n_bins


cdef inline void find_bins(
    const double* x, const double* high, int64_t n_bins, int64_t* found
) noexcept nogil:
    """For a whole block: count coarse edges in vectors, then bisect. `high` is padded with NaN."""
    cdef int shift = max(bit_length(n_bins) - COARSE_BITS, 0)
    cdef Py_ssize_t i, edge
    cdef int64_t step = 1 << shift
    cdef double limit
    for i in range(BLOCK_ROWS):
        found[i] = 0
    for edge in range(n_bins >> shift):
        limit = high[(edge + 1) * step - 1]
        for i in range(BLOCK_ROWS):
            found[i] += step if limit < x[i] else 0
    while shift:
        shift -= 1
        step = 1 << shift
        for i in range(BLOCK_ROWS):
            found[i] += <int64_t>(high[found[i] + step - 1] < x[i]) << shift
    for i in range(BLOCK_ROWS):
        found[i] = found[i] if x[i] == x[i] else n_bins


cdef bin_some(Columns columns, table, Py_ssize_t first, Py_ssize_t end):
    cdef Py_ssize_t term, row, i, count, n = columns.n_rows
    cdef bint narrow = table.by_term.itemsize == 1
    copies = np.empty((end - first, n))
    cdef double* x = <double*>address(copies, np.float64)
    cdef double* low = <double*>address(table.low, np.float64)
    cdef double* high = <double*>address(table.high, np.float64)
    cdef int32_t* n_bins = <int32_t*>address(table.n_bins, np.int32)
    cdef const int64_t* starts = <const int64_t*>address(table.starts, np.int64)
    cdef uint8_t* bins = <uint8_t*>address(table.by_term, table.by_term.dtype)
    cdef double block[BLOCK_ROWS]
    cdef int64_t found[BLOCK_ROWS]
    memset(block, 0, sizeof(block))
    with nogil:
        for term in range(first, end):
            columns.gather(term, 0, n, x + (term - first) * n)
    copies.sort()
    with nogil:
        for term in range(first, end):
            # Even a factor has bins only for the levels present.
            n_bins[term] = choose_bins(
                x + (term - first) * n, n, n_bins[term], low + starts[term], high + starts[term]
            )
            row = 0
            while row < n:
                count = min(<Py_ssize_t>BLOCK_ROWS, n - row)
                columns.gather(term, row, count, block)
                find_bins(block, high + starts[term], n_bins[term], found)
                for i in range(count):
                    if narrow:
                        bins[term * n + row + i] = found[i]
                    else:
                        (<uint16_t*>bins)[term * n + row + i] = found[i]
                row += count


def fill_bins(Columns columns, table, Team team):
    """Fill the arrays of a `BinnedTable`, whose `n_bins` begin as the most allowed."""
    step = max(TASK_CELLS // columns.n_rows, 1)

    def bin_part(task):
        bin_some(columns, table, task * step, min((task + 1) * step, columns.n_terms))

    def transpose_part(task):
        rows = slice(task * TRANSPOSED_ROWS, (task + 1) * TRANSPOSED_ROWS)
        table.by_row[rows] = table.by_term[:, rows].T

    team.each(bin_part, (columns.n_terms + step - 1) // step)
    team.each(transpose_part, (columns.n_rows + TRANSPOSED_ROWS - 1) // TRANSPOSED_ROWS)


def move_cuts_between_bins(trees, table):
    """Trees are grown on each bin's least value; make their cuts right for its other values."""
    cdef Store store = view(trees)
    cdef Py_ssize_t node, above
    cdef const int64_t* starts = <const int64_t*>address(table.starts, np.int64)
    cdef const int32_t* n_bins = <const int32_t*>address(table.n_bins, np.int32, trees.n_terms)
    cdef const double* low = <const double*>address(table.low, np.float64)
    cdef const double* high = <const double*>address(table.high, np.float64)
    pooled = np.logical_or.reduceat(table.high > table.low, table.starts[:trees.n_terms])
    cdef const uint8_t* pools_values = <const uint8_t*>address(pooled, np.bool_)
    cdef Node* split
    for node in range(store.n_nodes):
        split = <Node*>store.nodes + node
        if split.offset and pools_values[split.term] and split.cut.value == split.cut.value:
            above = starts[split.term]
            above += count_up_to(low + above, n_bins[split.term], split.cut.value, False)
            split.cut.value = cut_between(high[above - 1], low[above])
