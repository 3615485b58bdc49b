"""A branch's rows, numbered afresh.

Deep in a tree a node's rows lie scattered over the table, each on a cache line of its own. A cache
copies their responses and weights side by side, and the branch then works inside the cache.
"""

from ..data.ranked_rows cimport FETCH_AHEAD, fetch_rows, make_entry, rank_of, row_of
from ..runtime.memory cimport allocate


cdef int prepare_cache(RowCache* cache, Py_ssize_t capacity, list memory) except -1:
    cache.capacity, cache.items.uncached = capacity, False
    cache.numbers = <double*>allocate(memory, capacity, 3 * sizeof(double) + 6)
    cache.origins = <uint32_t*>(cache.numbers + 3 * capacity)
    cache.labels = <uint16_t*>(cache.origins + capacity)
    return 0


cdef inline const double* gathered(
    const double* values, const Entry* entries, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    if values == NULL:
        return NULL
    for i in range(n):
        out[i] = values[row_of(entries[i])]
    return out


cdef void fill_cache(
    RowCache* cache, const Items* items, const uint32_t* origins, const Entry* entries,
    Py_ssize_t n, uint32_t* new_rows,
) noexcept nogil:
    """Number the rows of `entries` from 0, and note their new numbers by their old ones."""
    cdef Py_ssize_t i, row
    for i in range(n):
        row = row_of(entries[i])
        new_rows[row] = i
        cache.origins[i] = row if origins == NULL else origins[row]
        if items.label != NULL:
            cache.labels[i] = items.label[row]
    cache.items.label = cache.labels
    cache.items.y = gathered(items.y, entries, n, cache.numbers)
    cache.items.count = cache.items.weight = gathered(items.weight, entries, n, cache.numbers + n)
    if items.count != items.weight:
        cache.items.count = gathered(items.count, entries, n, cache.numbers + 2 * n)
    if items.label == NULL:
        cache.items.label = NULL


cdef void renumber(
    Entry* entries, Py_ssize_t n, const uint32_t* new_rows, bint uncached
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if uncached and i + FETCH_AHEAD < n:
            fetch_rows(new_rows, sizeof(uint32_t), entries + i + FETCH_AHEAD, 1)
        entries[i] = make_entry(rank_of(entries[i]), new_rows[row_of(entries[i])])
