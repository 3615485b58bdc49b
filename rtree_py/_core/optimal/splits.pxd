# A split of a node's rows, by its position among a term's entries.

from libc.stdint cimport int32_t, int64_t, uint8_t

from ..data.ranked_rows cimport Entry, count_present, rank_of, row_of
from ..nodes.node cimport LEFT
from .stumps cimport SortedNode, split_code


cdef struct Candidate:
    int32_t term
    bint is_factor
    bint missing_left
    # How many entries come before the cut. For a factor: a bit for each level that the node has,
    # which is set if the level goes left.
    int64_t position


cdef inline Entry* column(SortedNode node, Py_ssize_t term) noexcept nogil:
    return node.entries + term * node.n


cdef inline bint is_cut(const Entry* entries, int64_t position) noexcept nogil:
    return rank_of(entries[position - 1]) != rank_of(entries[position])


cdef inline int64_t key_of(const Candidate* split) noexcept nogil:
    """Its place in the order that breaks ties."""
    return split_code(split.term, split.missing_left, split.position)


cdef inline int64_t levels_sent_left(SortedNode node, const Candidate* split) noexcept nogil:
    """A bit for each rank of a factor."""
    cdef const Entry* entries = column(node, split.term)
    cdef int64_t ranks = 0, levels = split.position
    cdef Py_ssize_t i
    for i in range(1, node.n + 1):
        if i == node.n or is_cut(entries, i):
            ranks |= (levels & 1) << rank_of(entries[i - 1])
            levels >>= 1
    return ranks


cdef inline int64_t code_of(SortedNode node, const Candidate* split) noexcept nogil:
    if split.is_factor:
        return split_code(split.term, 0, levels_sent_left(node, split))
    cdef Entry last = column(node, split.term)[split.position - 1]
    return split_code(split.term, split.missing_left, rank_of(last))


cdef inline void clear_marks(SortedNode node, uint8_t* marks) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(node.n):
        marks[row_of(node.entries[i])] = 0


cdef inline void mark_range(
    const Entry* entries, Py_ssize_t first, Py_ssize_t end, uint8_t* marks, uint8_t bit
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(first, end):
        marks[row_of(entries[i])] |= bit


cdef inline void mark(
    SortedNode node, const Candidate* split, int side, uint8_t* marks, uint8_t bit
) noexcept nogil:
    """Set a bit for the rows on one side of a split."""
    cdef const Entry* entries = column(node, split.term)
    cdef Py_ssize_t i, end = count_present(entries, node.n) if split.missing_left else node.n
    cdef int64_t ranks
    if split.is_factor:
        ranks = levels_sent_left(node, split)
        if side != LEFT:
            ranks = ~ranks
        for i in range(node.n):
            marks[row_of(entries[i])] |= bit * (ranks >> rank_of(entries[i]) & 1)
    elif side == LEFT:
        mark_range(entries, 0, split.position, marks, bit)
        mark_range(entries, end, node.n, marks, bit)
    else:
        mark_range(entries, split.position, end, marks, bit)
