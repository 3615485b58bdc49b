# Built for each vector width.
"""One thread's share of the rows, sorted into the nodes of the tree being grown.

A thread keeps the same rows for the whole fit, so they stay in its cache. The threads take
stripes of rows in turn, so that they share each node evenly even if the table is sorted.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memcpy

from ..runtime.intrinsics cimport flat_int, prefetch
from ..runtime.memory cimport allocate, extend

cdef enum:
    AHEAD = 192  # Rows between a fetch and its use: about the latency of memory.
    CACHED_ROWS = 1 << 18  # The bins of so many fit a small second-level cache.

ctypedef fused Bin:
    uint8_t
    uint16_t


cdef flat_int partition_rows(
    uint32_t* rows, Py_ssize_t n, const Bin* bins, const uint8_t* goes_right, uint32_t* spare
) noexcept nogil:
    cdef Py_ssize_t i, n_right = 0
    cdef uint32_t row
    cdef uint8_t side
    cdef bint scattered = n and rows[n - 1] - rows[0] > CACHED_ROWS
    cdef Py_ssize_t last_fetch = n - AHEAD if scattered else 0
    for i in range(n):
        if i < last_fetch:
            prefetch(bins + rows[i + AHEAD])
        row = rows[i]
        side = goes_right[bins[row]]
        rows[i - n_right] = spare[n_right] = row  # Both sides are written, so nothing branches.
        n_right += side
    memcpy(rows + n - n_right, spare, n_right * sizeof(uint32_t))
    return n - n_right


cdef inline void count_from(uint32_t first, uint32_t n, uint32_t* rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        rows[i] = first + i


cdef class Shard:
    def __init__(self, Py_ssize_t index, Py_ssize_t n_shards, Py_ssize_t n_rows):
        self.stripe = stripe_rows(n_rows, n_shards)
        self.first, self.step, self.n_rows = index * self.stripe, n_shards * self.stripe, n_rows
        cdef Py_ssize_t most_rows = n_rows // n_shards + self.stripe
        self.memory = []
        self.rows = <uint32_t*>allocate(self.memory, most_rows, sizeof(uint32_t))
        self.spare = <uint32_t*>allocate(self.memory, most_rows, sizeof(uint32_t))
        self.spans = Buffer(2 * sizeof(Span))

    cdef int open_root(self, const uint8_t* included) except -1 nogil:
        cdef Py_ssize_t n_included, size, n = 0, start = self.first
        cdef uint8_t[2] left_out = [1, 0]
        while start < self.n_rows:
            size = min(self.stripe, self.n_rows - start)
            count_from(start, size, self.rows + n)
            n, start = n + size, start + self.step
        n_included = n
        if included != NULL:
            n_included = partition_rows(self.rows, n, included, left_out, self.spare)
        self.spans.length = 0
        cdef Span* root = <Span*>extend(self.spans, 1)
        root[0].start, root[0].end, root[1].start, root[1].end = 0, n_included, n_included, n
        return 0

    cdef int divide(
        self, Py_ssize_t parent, const void* bins, Py_ssize_t bin_size, const uint8_t* goes_right
    ) except -1 nogil:
        """Add the parent's two children, given its term's `bins` and each bin's side."""
        cdef Span* children = <Span*>extend(self.spans, 2)
        cdef Span span
        cdef Py_ssize_t part, n, n_left
        cdef uint32_t* rows
        for part in range(2):
            span = spans_of(self, parent)[part]
            rows, n = self.rows + span.start, span.end - span.start
            if bin_size == 1:
                n_left = partition_rows(rows, n, <const uint8_t*>bins, goes_right, self.spare)
            else:
                n_left = partition_rows(rows, n, <const uint16_t*>bins, goes_right, self.spare)
            children[part] = children[2 + part] = span
            children[part].end = children[2 + part].start = span.start + n_left
        return 0

    cdef void label(self, Py_ssize_t node, int32_t* leaves) noexcept nogil:
        cdef const uint32_t* rows = self.rows
        cdef Py_ssize_t part, i
        cdef Span span
        for part in range(2):
            span = spans_of(self, node)[part]
            for i in range(span.start, span.end):
                leaves[rows[i]] = node
