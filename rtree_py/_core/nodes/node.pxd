# The node store, as kernels see it. store.py describes the format.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

cdef enum:
    LEAF = -1

    # The bits of a node's rule.
    LEVEL_MASKS = 1
    LEVEL_LIST = 2
    MISSING_LEFT = 4
    MISSING_RIGHT = 8
    HEAVY_RIGHT = 16

    MASK_BITS = 32
    LIST_HEADER = 2

    # Where a row goes.
    LEFT = 0
    RIGHT = 1
    UNKNOWN = 2

    # The kinds of term.
    NUMBER = 0
    FACTOR = 1
    ORDERED = 2


cdef union Cut:
    double value
    uint32_t masks[2]


cdef struct Node:
    Cut cut
    int32_t term
    int32_t offset


cdef struct Store:
    const Node* nodes
    const uint8_t* rules
    const int32_t* levels
    const int64_t* starts
    Py_ssize_t n_nodes
    Py_ssize_t n_trees


cdef Store view(object trees) except *


cdef inline int heavier_side(uint8_t rule) noexcept nogil:
    return (rule & HEAVY_RIGHT) != 0


cdef inline int or_heavier(int side, uint8_t rule) noexcept nogil:
    """The side, or if that is UNKNOWN, the heavier one."""
    return side & 1 | side >> 1 & heavier_side(rule)


cdef inline int missing_side(uint8_t rule) noexcept nogil:
    return UNKNOWN - 2 * (rule & MISSING_LEFT != 0) - (rule & MISSING_RIGHT != 0)


cdef inline int side_in_list(const int32_t* listed, double level) noexcept nogil:
    cdef Py_ssize_t half, length = listed[0]
    cdef const int32_t* entry = listed + LIST_HEADER
    cdef int64_t wanted = <int64_t>level
    if listed[1]:
        return 2 * level >= listed[1]
    while length > 1:
        half = length >> 1
        entry += half * (entry[half] >> 1 <= wanted)
        length -= half
    return entry[0] & 1 if entry[0] >> 1 == wanted else UNKNOWN


cdef inline int side_of(
    const Node* node, uint8_t rule, const int32_t* levels, double value
) noexcept nogil:
    """LEFT or RIGHT for a value at a split, or UNKNOWN if the split learned nothing of it."""
    cdef uint32_t level
    if not rule & (LEVEL_MASKS | LEVEL_LIST):  # Without a branch on the value.
        return (value >= node.cut.value) + (value != value) * missing_side(rule)
    if value != value:
        return missing_side(rule)
    if rule & LEVEL_LIST:
        return side_in_list(levels + <int64_t>node.cut.value, value)
    level = <uint32_t>value
    if level >= MASK_BITS or not (node.cut.masks[0] | node.cut.masks[1]) >> level & 1:
        return UNKNOWN
    return node.cut.masks[1] >> level & 1
