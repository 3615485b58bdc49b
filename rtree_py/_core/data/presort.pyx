# Built for each vector width.
"""Sort every column once, into entries.

NumPy sorts plain integers several times faster than it sorts by a key, so each value's leading
bits and its row share one integer. The rare values that differ only in the bits left out are put
in order afterwards.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .ranked_rows cimport Entry, bit_length, make_entry, missing_rank, rank_of, row_of, sort_entries
from ..runtime.memory cimport address, allocate
from ..nodes.node cimport NUMBER
from ..runtime.thread_team cimport Team

import numpy as np

cdef enum:
    TASK_CELLS = 1 << 15


cdef struct Packing:
    uint64_t lowest
    int row_bits
    int dropped_bits


cdef inline uint64_t ordinal(double value) noexcept nogil:
    """An integer that orders as the value does; 0 and -0 are equal."""
    cdef int64_t bits
    value += 0.0
    memcpy(&bits, &value, sizeof(bits))
    return <uint64_t>(bits ^ (bits >> 63)) ^ (<uint64_t>(bits >= 0) << 63)


cdef void pack_numbers(
    const double* x, Py_ssize_t n, uint64_t* keys, Packing* packing
) noexcept nogil:
    cdef uint64_t key, last = ~(<uint64_t>0), lowest = last, highest = 0
    cdef Py_ssize_t row
    for row in range(n):
        key = ordinal(x[row])
        lowest = min(lowest, key | -<uint64_t>(x[row] != x[row]))
        highest = max(highest, key & -<uint64_t>(x[row] == x[row]))
    cdef int row_bits = bit_length(n)
    # The top bit is kept for missing values.
    cdef int dropped = max(bit_length(highest - min(lowest, highest)) + row_bits - 63, 0)
    for row in range(n):
        key = (ordinal(x[row]) - lowest) >> dropped if x[row] == x[row] else last
        keys[row] = key << row_bits | <uint64_t>row
    packing.lowest, packing.row_bits, packing.dropped_bits = lowest, row_bits, dropped


cdef void pack_levels(const double* x, Py_ssize_t n, Entry* entries) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n):
        entries[row] = make_entry(<uint32_t>x[row] if x[row] == x[row] else missing_rank(), row)


cdef uint32_t rank_run(
    const double* x, Entry* run, Py_ssize_t n, Packing* packing, uint32_t rank, Entry* spare
) noexcept nogil:
    """Order rows whose keys tied by the bits left out; give the last one's rank."""
    cdef uint64_t mask = (<uint64_t>1 << packing.dropped_bits) - 1
    cdef Py_ssize_t i
    for i in range(n):
        run[i] = make_entry((ordinal(x[row_of(run[i])]) - packing.lowest) & mask, row_of(run[i]))
    sort_entries(run, n, spare)
    for i in range(n):
        rank += i > 0 and rank_of(spare[i]) != rank_of(spare[i - 1])
        run[i] = make_entry(rank, row_of(spare[i]))
    return rank


cdef void unpack_numbers(
    const double* x, Py_ssize_t n, uint64_t* keys, Packing* packing, Entry* spare
) noexcept nogil:
    """Turn sorted keys into entries, in place."""
    cdef int row_bits = packing.row_bits
    cdef uint64_t row_mask = (<uint64_t>1 << row_bits) - 1, previous = ~(<uint64_t>0), prefix
    cdef uint32_t rank = missing_rank(), row, tied, previous_row = 0
    cdef Py_ssize_t first, i = 0
    while n and keys[n - 1] >> 63:
        n -= 1
        keys[n] = make_entry(missing_rank(), keys[n] & row_mask)
    cdef uint32_t any_row = keys[0] & row_mask
    while i < n:
        prefix, row = keys[i] >> row_bits, keys[i] & row_mask
        tied = -<uint32_t>(prefix == previous)
        # Untied neighbours compare one cached value with itself, which costs no branch or miss.
        if x[any_row ^ (any_row ^ row) & tied] == x[any_row ^ (any_row ^ previous_row) & tied]:
            rank += 1 + tied
            keys[i] = make_entry(rank, row)
            previous, previous_row = prefix, row
            i += 1
            continue
        first = i
        while first and rank_of(keys[first - 1]) == rank:
            first -= 1
        while i < n and keys[i] >> row_bits == prefix:
            keys[i] &= row_mask
            i += 1
        rank = rank_run(x, keys + first, i - first, packing, rank, spare)


cdef sort_some(values, kinds, order):
    cdef Py_ssize_t term, n_terms = values.shape[0], n = values.shape[1]
    cdef const double* x = <const double*>address(values, np.float64)
    cdef const uint8_t* kind = <const uint8_t*>address(kinds, np.uint8, n_terms)
    cdef Entry* entries = <Entry*>address(order, np.uint64, n_terms * n)
    cdef list memory = []
    cdef Packing* packings = <Packing*>allocate(memory, n_terms, sizeof(Packing))
    cdef Entry* spare = <Entry*>allocate(memory, n + 1, sizeof(Entry))
    with nogil:
        for term in range(n_terms):
            if kind[term] == NUMBER:
                pack_numbers(x + term * n, n, entries + term * n, packings + term)
            else:
                pack_levels(x + term * n, n, entries + term * n)
    order.sort()
    with nogil:
        for term in range(n_terms):
            if kind[term] == NUMBER:
                unpack_numbers(x + term * n, n, entries + term * n, packings + term, spare)


def sort_columns(values, kinds, Team team):
    """Terms by rows: each column's entries, in rising order."""
    n_terms, n_rows = values.shape
    # Vector loops read past the last entry, and a formula without terms still lists its rows.
    size = max(n_terms, 1) * n_rows
    order = np.empty(size + 16, np.uint64)[:size].reshape(-1, n_rows)
    if n_terms == 0:
        order[0] = np.arange(n_rows)
    step = max(TASK_CELLS // n_rows, 1)

    def sort_part(task):
        part = slice(task * step, (task + 1) * step)
        sort_some(values[part], kinds[part], order[part])

    team.each(sort_part, (n_terms + step - 1) // step)
    return order


def ranks_by_row(order):
    """Terms by rows: each row's rank."""
    cdef Py_ssize_t term, i, n_terms = order.shape[0], n = order.shape[1]
    ranks = np.empty((n_terms, n), np.uint32)
    cdef const Entry* entries = <const Entry*>address(order, np.uint64)
    cdef uint32_t* rank = <uint32_t*>address(ranks, np.uint32)
    with nogil:
        for term in range(n_terms):
            for i in range(term * n, (term + 1) * n):
                rank[term * n + row_of(entries[i])] = rank_of(entries[i])
    return ranks
