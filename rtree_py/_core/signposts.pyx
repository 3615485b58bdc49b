"""One tree's rules for levels and missing values, spread out so that a row needs no branch.

Signposts are several times the size of the nodes that are stored, so they are made for the tree
being walked, and only when enough rows will use them.
"""

from libc.math cimport NAN

from .memory cimport extend
from .nodes cimport (
    LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, MASK_BITS, MISSING_LEFT, MISSING_RIGHT, Node,
    heavier_side,
)

cdef enum:
    # A longer run of signs must be filled well enough. If it is not, rows stay at the split, and
    # the walker searches its list.
    FREE_WORDS = 64
    WORDS_PER_LEVEL = 4
    MOST_WORDS = 1 << 24


cdef inline void set_sign(uint64_t* words, uint64_t level, uint64_t sign) noexcept nogil:
    cdef uint64_t place = 2 * level + 2
    words[place >> 6] ^= (sign ^ words[place >> 6] >> (place & 63) & 3) << (place & 63)


cdef int put_up_signposts(
    const Store* store, Py_ssize_t tree, bint stop, Buffer posts, Buffer words, Signposts* made
) except -1 nogil:
    """With `stop`, a row stays where the split learned no side for it."""
    cdef Py_ssize_t node, i, n_levels, n_words, first = store.starts[tree]
    cdef Py_ssize_t n_nodes = store.starts[tree + 1] - first
    cdef const Node* split
    cdef const int32_t* listed = NULL
    cdef Signpost* post
    cdef uint64_t* signs
    cdef uint64_t rule, unknown, missing
    posts.length = words.length = 0
    made.posts = <Signpost*>extend(posts, n_nodes)
    signs = <uint64_t*>extend(words, 4)
    for i in range(3):  # The splits on numbers share these three words, and the leaves the next.
        signs[i] = GO_LEFT << 2 | i
    signs[3] = STAY
    for node in range(n_nodes):
        split, rule = store.nodes + first + node, store.rules[first + node]
        post = <Signpost*>made.posts + node
        unknown = (GO_LEFT + heavier_side(rule)) * (not stop)
        missing = GO_LEFT + ((rule & MISSING_RIGHT) != 0)
        missing = missing if rule & (MISSING_LEFT | MISSING_RIGHT) else unknown
        post.cut, post.term, post.offset = split.cut.value, split.term, split.offset
        post.start, post.last = missing | 3 * (split.offset == 0), 2
        if not rule & (LEVEL_MASKS | LEVEL_LIST):
            continue
        post.cut, post.start, n_levels = NAN, 3, MASK_BITS
        if rule & LEVEL_LIST:
            listed = store.levels + <int64_t>split.cut.value
            n_levels = (listed[LIST_HEADER + listed[0] - 1] >> 1) + 1
        n_words = (2 * n_levels + 2) // 64 + 1
        if words.length + n_words > MOST_WORDS or (
            n_words > FREE_WORDS and n_words > WORDS_PER_LEVEL * listed[0]
        ):
            continue
        post.start, post.last = words.length, 2 * n_levels + 2
        signs = <uint64_t*>extend(words, n_words)
        for i in range(n_words):
            signs[i] = unknown * 0x5555555555555555ULL
        signs[0] ^= unknown ^ missing
        if rule & LEVEL_MASKS:
            set_masks(signs, split)
        elif listed[1]:  # An ordered factor has a side for every level.
            for i in range(n_levels + 1):
                set_sign(signs, i, GO_LEFT + (2 * i >= listed[1]))
        else:
            for i in range(LIST_HEADER, LIST_HEADER + listed[0]):
                set_sign(signs, listed[i] >> 1, GO_LEFT + (listed[i] & 1))
    made.words = <const uint64_t*>words.data
    return 0


cdef inline uint64_t spread_bits(uint64_t bits) noexcept nogil:
    """Move bit i of 32 to place 2i."""
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFFULL
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FFULL
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0FULL
    bits = (bits | bits << 2) & 0x3333333333333333ULL
    return (bits | bits << 1) & 0x5555555555555555ULL


cdef inline void set_masks(uint64_t* signs, const Node* split) noexcept nogil:
    cdef uint64_t left = spread_bits(split.cut.masks[0]), right = spread_bits(split.cut.masks[1])
    cdef uint64_t seen = 3 * (left | right), sides = GO_LEFT * left | GO_RIGHT * right
    signs[0] = signs[0] & ~(seen << 2) | sides << 2
    signs[1] = signs[1] & ~(seen >> 62) | sides >> 62
