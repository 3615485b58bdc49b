"""Check trees from outside against everything that the other kernels take for granted."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from .memory cimport address, allocate
from .nodes cimport (
    FACTOR, HEAVY_RIGHT, LEAF, LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, MASK_BITS, MISSING_LEFT,
    MISSING_RIGHT, NUMBER, ORDERED, Node, Store, view,
)

import numpy as np

cdef enum:
    ON_LEVELS = LEVEL_MASKS | LEVEL_LIST
    BOTH_SIDES = MISSING_LEFT | MISSING_RIGHT


cdef bint sound_masks(const Node* node, int64_t n_levels) noexcept:
    cdef uint64_t left = node.cut.masks[0], right = node.cut.masks[1]
    if left & right or not left | right:
        return False
    return n_levels >= MASK_BITS or not (left | right) >> n_levels


cdef int64_t list_size(
    const int32_t* levels, int64_t room, double at, uint8_t kind, int64_t n_levels
) noexcept:
    """The places that the list at `at` takes in `levels`, or -1 if it is unsound."""
    if not 0 <= at < room - LIST_HEADER or at != <int64_t>at:
        return -1
    cdef const int32_t* listed = levels + <int64_t>at
    cdef int64_t i, level, previous = -1, size = LIST_HEADER + <int64_t>listed[0]
    if not LIST_HEADER < size <= room - <int64_t>at:
        return -1
    if not 0 <= listed[1] <= (2 * n_levels if kind == ORDERED else 0):
        return -1
    for i in range(LIST_HEADER, size):
        level = listed[i] >> 1
        if not previous < level < n_levels:
            return -1
        previous = level
    return size


def find_fault(trees, term_kinds, term_levels, double lowest, double highest, bint whole):
    """What is wrong with the trees, or None. Their `starts` must already be known to rise.

    Unless `lowest` is NaN, a leaf holds a value from there to `highest`; if `whole`, an index.
    """
    cdef Store store = view(trees)
    cdef list memory = []
    cdef uint32_t n_terms = trees.n_terms
    # The first place is for the leaves' term.
    padded_kinds = np.insert(term_kinds, 0, NUMBER)
    cdef const uint8_t* kinds = <const uint8_t*>address(padded_kinds, np.uint8, n_terms + 1) + 1
    cdef const int64_t* n_levels = <const int64_t*>address(term_levels, np.int64, n_terms)
    cdef uint8_t* claimed = <uint8_t*>allocate(memory, np.diff(trees.starts).max() + 1, 1)
    cdef int64_t tree, i, size, left, listed, room = len(trees.levels), unlisted = room
    cdef const Node* node
    cdef uint8_t rule, kind, leaf, misplaced, misruled = 0, outside = 0
    cdef double cut
    for tree in range(store.n_trees):
        size, misplaced = store.starts[tree + 1] - store.starts[tree], 0
        memset(claimed, 0, size + 1)
        claimed[0] = 1
        for i in range(size):
            node = store.nodes + store.starts[tree] + i
            rule, cut = store.rules[store.starts[tree] + i], node.cut.value
            leaf, left = node.offset == 0, i + node.offset
            if (node.offset < 0) | (left + 1 - leaf >= size):
                return "a child lies outside its tree, or before its parent"
            if (<uint32_t>node.term + 1 > n_terms) | (leaf != (node.term == LEAF)):
                return "a node has an unknown term"
            # Leaves and splits alternate unpredictably, so both take the same steps.
            misplaced |= (claimed[i] ^ 1) | (claimed[left] | claimed[left + 1]) & (leaf ^ 1)
            claimed[left] |= leaf ^ 1
            claimed[left + 1] |= leaf ^ 1
            misruled |= (rule >= 2 * HEAVY_RIGHT) | (rule & BOTH_SIDES == BOTH_SIDES)
            outside |= leaf & ((cut >= lowest) & (cut <= highest) ^ 1)
            if whole and leaf and not outside:
                outside = cut != <int64_t>cut
            kind = kinds[node.term]
            if not rule & ON_LEVELS:
                misruled |= (kind == FACTOR) & (cut == cut)
            elif kind == NUMBER or rule & ON_LEVELS == ON_LEVELS:
                misruled = True
            elif rule & LEVEL_MASKS:
                misruled |= not sound_masks(node, n_levels[node.term])
            else:
                listed = list_size(store.levels, room, cut, kind, n_levels[node.term])
                unlisted -= listed  # Pruning copies each split's list into as much room again.
                if listed < 0 or unlisted < 0:
                    return "a split's list of levels is not valid"
        if misplaced:
            return "a node does not have exactly one parent"
    if misruled:
        return "a split's rule does not suit its term"
    if outside and lowest == lowest:
        return "a leaf's value is out of range"
    return None
