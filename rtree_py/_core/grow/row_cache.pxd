from libc.stdint cimport uint16_t, uint32_t

from ..split.items cimport Items
from ..data.ranked_rows cimport Entry


cdef struct RowCache:
    Py_ssize_t capacity
    Items items
    uint32_t* origins  # Each row's number in the table.
    double* numbers
    uint16_t* labels


cdef int prepare_cache(RowCache* cache, Py_ssize_t capacity, list memory) except -1
cdef void fill_cache(
    RowCache* cache, const Items* items, const uint32_t* origins, const Entry* entries,
    Py_ssize_t n, uint32_t* new_rows,
) noexcept nogil
cdef void renumber(
    Entry* entries, Py_ssize_t n, const uint32_t* new_rows, bint uncached
) noexcept nogil
