from libc.stdint cimport int32_t, uint8_t, uint32_t

from ..runtime.memory cimport Buffer


cdef inline Py_ssize_t stripe_rows(Py_ssize_t n_rows, Py_ssize_t n_threads) noexcept nogil:
    """The consecutive rows that one thread takes, in whole blocks of 256.

    A core fetches past a stripe's end, and so takes lines from its neighbour: long stripes are 5%
    faster on 20,000 rows. Three for each thread still share a sorted table's nodes fairly.
    """
    return 256 * min(max(n_rows // (3 * 256 * n_threads) + 1, 4), 16)


cdef struct Span:
    uint32_t start
    uint32_t end


cdef class Shard:
    cdef Py_ssize_t first, stripe, step, n_rows
    cdef uint32_t* rows
    cdef uint32_t* spare
    cdef Buffer spans
    cdef list memory

    cdef int open_root(self, const uint8_t* included) except -1 nogil
    cdef int divide(
        self, Py_ssize_t parent, const void* bins, Py_ssize_t bin_size, const uint8_t* goes_right
    ) except -1 nogil
    cdef void label(self, Py_ssize_t node, int32_t* leaves) noexcept nogil


cdef inline Span* spans_of(Shard shard, Py_ssize_t node) noexcept nogil:
    """The node's rows in the sample, and then those outside it."""
    return <Span*>shard.spans.data + 2 * node
