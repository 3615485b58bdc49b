# The node store, as kernels see it. store.py describes the format.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ..runtime.fast_math cimport bits_of


cdef extern from *:
    const double TIE "1e-10"  # Relative differences this small are rounding.


cpdef enum:  # Python gets these too.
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
    """The side, or if that is UNKNOWN (the only one with bit 1), the heavier one."""
    return side & 1 | side >> 1 & heavier_side(rule)


cdef inline int missing_side(uint8_t rule) noexcept nogil:
    return UNKNOWN - 2 * (rule & MISSING_LEFT != 0) - (rule & MISSING_RIGHT != 0)


cdef inline double list_cut(const int32_t* listed) noexcept nogil:
    """The cut of an ordered factor's list; 0 for an unordered one."""
    return 0.5 * listed[1]


cdef inline int side_in_list(const int32_t* listed, double level) noexcept nogil:
    cdef Py_ssize_t half, length = listed[0]
    cdef const int32_t* entry = listed + LIST_HEADER
    cdef int64_t wanted = <int64_t>level
    if listed[1]:
        return level >= list_cut(listed)
    while length > 1:  # A binary search without a branch; an entry is 2 * level + side.
        half = length >> 1
        entry += half * (entry[half] >> 1 <= wanted)
        length -= half
    return entry[0] & 1 if entry[0] >> 1 == wanted else UNKNOWN


cdef inline double slot_of(double level, double n_levels) noexcept nogil:
    """The level if it is below `n_levels`; `n_levels` for a higher one, and 1 more if missing."""
    level = n_levels if n_levels < level else level
    return level if level < n_levels + 1 else n_levels + 1


cdef inline double mask_levels() noexcept nogil:
    """MASK_BITS for a loop over `slot_of`, in which GCC would turn a constant into branches."""
    cdef volatile double hidden = MASK_BITS
    return hidden


cdef inline uint64_t slots_sent(Cut cut, uint8_t rule, int side) noexcept nogil:
    """A bit for each slot that a split on masks learned to send to this side."""
    return cut.masks[side] | <uint64_t>(missing_side(rule) == side) << MASK_BITS + 1


cdef inline uint64_t has_slot(uint64_t slots, double slot) noexcept nogil:
    """Adding 2^52 leaves a whole number in the low bits; unlike a cast, that vectorises."""
    return slots >> (bits_of(slot + 4503599627370496.0) & 63) & 1


cdef inline int side_of(
    const Node* node, uint8_t rule, const int32_t* levels, double value
) noexcept nogil:
    """LEFT or RIGHT for a value at a split, or UNKNOWN if the split learned nothing of it.

    Only a list needs a branch on the value. Given a constant rule, this compiles to its one case.
    """
    if not rule & (LEVEL_MASKS | LEVEL_LIST):
        return (value >= node.cut.value) + (value != value) * missing_side(rule)
    if rule & LEVEL_MASKS:
        value = slot_of(value, MASK_BITS)
        return (
            UNKNOWN - 2 * has_slot(slots_sent(node.cut, rule, LEFT), value)
            - has_slot(slots_sent(node.cut, rule, RIGHT), value)
        )
    if value != value:
        return missing_side(rule)
    return side_in_list(levels + <int64_t>node.cut.value, value)
