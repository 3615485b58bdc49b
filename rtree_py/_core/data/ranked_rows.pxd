# An entry is a row of the table and its rank in one column. Equal values have equal ranks, a
# factor's ranks are its levels' positions, and missing values come last.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..runtime.intrinsics cimport prefetch

ctypedef uint64_t Entry

cdef enum:
    FEW_ROWS = 1024  # A bit for each fits in two 512-bit registers.
    FETCH_AHEAD = 128  # Entries that are handled while a row's flag comes from memory.

cdef Py_ssize_t UNCACHED_ROWS


cdef inline uint32_t missing_rank() noexcept nogil:
    return 0xFFFFFFFFU


cdef inline Entry make_entry(uint64_t rank, uint32_t row) noexcept nogil:
    return rank << 32 | row


cdef inline uint32_t row_of(Entry entry) noexcept nogil:
    return <uint32_t>entry


cdef inline uint32_t rank_of(Entry entry) noexcept nogil:
    return entry >> 32


cdef inline int bit_length(uint64_t value) noexcept nogil:
    cdef int length = 0
    while value:
        value >>= 1
        length += 1
    return length


cdef inline Py_ssize_t count_present(const Entry* entries, Py_ssize_t n) noexcept nogil:
    while n and rank_of(entries[n - 1]) == missing_rank():
        n -= 1
    return n


cdef inline void fetch_rows(
    const void* values, Py_ssize_t size, const Entry* entries, Py_ssize_t n
) noexcept nogil:
    """Start loading the entries' values: twice as many loads overlap as when they are read."""
    cdef Py_ssize_t i
    for i in range(n):
        prefetch(<const char*>values + size * row_of(entries[i]))


cdef void sort_entries(Entry* unsorted, Py_ssize_t n, Entry* result) noexcept nogil
cdef Py_ssize_t partition(
    Entry* entries, Py_ssize_t n, const uint8_t* goes_right, Entry* spare
) noexcept nogil
cdef void partition_columns(
    Entry* entries, Py_ssize_t n, Py_ssize_t n_left, Py_ssize_t stride, Py_ssize_t n_columns,
    Py_ssize_t skipped, const uint8_t* goes_right, Py_ssize_t span, Entry* spare,
) noexcept nogil
cdef Py_ssize_t keep_rows(
    const Entry* entries, Py_ssize_t n, const uint8_t* wanted, Entry* kept
) noexcept nogil
