"""Check trees from outside against everything that the other kernels take for granted."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from ..runtime.memory cimport address, allocate
from .node cimport (
    FACTOR, HEAVY_RIGHT, LEAF, LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, MASK_BITS, MISSING_LEFT,
    MISSING_RIGHT, NUMBER, ORDERED, Node, Store, view,
)
from ..runtime.thread_team cimport tick

import numpy as np

cdef enum:
    ON_LEVELS = LEVEL_MASKS | LEVEL_LIST
    BOTH_SIDES = MISSING_LEFT | MISSING_RIGHT


cdef bint sound_masks(const Node* node, int64_t n_levels) noexcept:
    cdef uint64_t left = node.cut.masks[0], right = node.cut.masks[1]
    if left & right or not left | right:
        return False
    return n_levels >= MASK_BITS or not (left | right) >> n_levels


cdef bint mark_lists(const int32_t* levels, int64_t room, uint8_t* begins) noexcept:
    """Mark where each list begins; say whether `levels` is whole lists of rising levels."""
    cdef int64_t i, end, at = 0
    memset(begins, 0, room)
    while at < room:
        begins[at], end = 1, at + LIST_HEADER + levels[at]
        if not at + LIST_HEADER < end <= room or levels[at + 1] < 0 or levels[at + LIST_HEADER] < 0:
            return False
        for i in range(at + LIST_HEADER + 1, end):
            if levels[i] >> 1 <= levels[i - 1] >> 1:
                return False
        at = end
    return True


cdef bint sound_list(const int32_t* listed, uint8_t kind, int64_t n_levels) noexcept:
    cdef int64_t last = listed[LIST_HEADER + listed[0] - 1] >> 1
    return last < n_levels and listed[1] <= (2 * n_levels if kind == ORDERED else 0)


def find_fault(trees, term_kinds, term_levels, double lowest, double highest, bint whole):
    """What is wrong with the trees, or None. Their `starts` must already be known to rise.

    Unless `lowest` is NaN, a leaf holds a value from there to `highest`; if `whole`, an index.
    """
    cdef Store store = view(trees)
    cdef list memory = []
    cdef uint32_t n_terms = trees.n_terms
    # The first place is for the leaves' term.
    padded_kinds = np.concatenate([np.full(1, NUMBER, np.uint8), term_kinds])
    cdef const uint8_t* kinds = <const uint8_t*>address(padded_kinds, np.uint8, n_terms + 1) + 1
    cdef const int64_t* n_levels = <const int64_t*>address(term_levels, np.int64, n_terms)
    cdef uint8_t* claimed = <uint8_t*>allocate(memory, np.diff(trees.starts).max() + 1, 1)
    cdef int64_t tree, i, size, left, listed, unchecked = 0, room = len(trees.levels)
    cdef uint8_t* begins = <uint8_t*>allocate(memory, room, 1)
    cdef const Node* node
    cdef uint8_t rule, kind, leaf, misplaced, misruled = 0, outside = 0
    cdef double cut
    if not mark_lists(store.levels, room, begins):
        return "a list of levels is not valid"
    for tree in range(store.n_trees):
        size, misplaced, listed = store.starts[tree + 1] - store.starts[tree], 0, 0
        memset(claimed, 0, size + 1)
        claimed[0] = 1
        tick(&unchecked, 4 * size)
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
            elif 0 <= cut < room and cut == <int64_t>cut and begins[<int64_t>cut]:
                misruled |= not sound_list(store.levels + <int64_t>cut, kind, n_levels[node.term])
                listed += LIST_HEADER + store.levels[<int64_t>cut]
            else:
                return "a split points at no list of levels"
        if listed > room:  # Pruning copies each split's list into as much room again.
            return "a tree's splits share a list of levels"
        if misplaced:
            return "a node does not have exactly one parent"
    if misruled:
        return "a split's rule does not suit its term"
    if outside and lowest == lowest:
        return "a leaf's value is out of range"
    return None
