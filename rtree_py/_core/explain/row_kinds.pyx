"""Rows that take the same side at every split of a tree are of one kind, and share its results."""

from libc.string cimport memset

from ..runtime.memory cimport allocate


cdef Kinds new_kinds(list memory, Py_ssize_t n_rows) except *:
    cdef Kinds kinds
    kinds.bits = int(n_rows).bit_length() + 2  # The table stays mostly empty.
    kinds.patterns = <uint64_t*>allocate(memory, n_rows, sizeof(uint64_t))
    kinds.kind_of = <int32_t*>allocate(memory, n_rows, sizeof(int32_t))
    kinds.examples = <int32_t*>allocate(memory, n_rows, sizeof(int32_t))
    kinds.places = <int32_t*>allocate(memory, n_rows, sizeof(int32_t))
    kinds.table = <int32_t*>allocate(memory, 1 << kinds.bits, sizeof(int32_t))
    memset(kinds.table, -1, sizeof(int32_t) << kinds.bits)
    return kinds


cdef Py_ssize_t find_kinds(const Kinds* kinds, Py_ssize_t n, Py_ssize_t n_splits) noexcept nogil:
    """Sort rows into kinds by their `patterns`, which have a bit for each split; count them."""
    cdef int shift = 64 - kinds.bits
    # A short pattern is its own place. A long one is scattered by Fibonacci hashing.
    cdef uint64_t scatter = 1ULL << shift if n_splits <= kinds.bits else 0x9E3779B97F4A7C15ULL
    cdef uint64_t pattern, place
    cdef Py_ssize_t row, n_kinds = 0
    cdef int32_t kind
    for row in range(n):
        pattern = kinds.patterns[row]
        place = pattern * scatter >> shift
        kind = kinds.table[place]
        while kind >= 0 and kinds.patterns[kinds.examples[kind]] != pattern:
            place = (place + 1) & ((1ULL << kinds.bits) - 1)
            kind = kinds.table[place]
        if kind < 0:
            kind = kinds.table[place] = n_kinds
            kinds.examples[kind], kinds.places[kind] = row, place
            n_kinds += 1
        kinds.kind_of[row] = kind
    for kind in range(n_kinds):
        kinds.table[kinds.places[kind]] = -1
    return n_kinds


cdef void spread(
    const double* by_kind, const int32_t* kind_of, Py_ssize_t n, double* out
) noexcept nogil:
    """Add to each row its kind's number."""
    cdef Py_ssize_t row
    for row in range(n):
        out[row] += by_kind[kind_of[row]]
