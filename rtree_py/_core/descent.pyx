"""Send many rows down a tree together, dividing them at each split.

A split's rule is read once for all its rows, so levels and missing values cost a row no branch.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from .elementary cimport bits_of, value_of
from .intrinsics cimport prefetch, wide_void
from .memory cimport allocate, extend
from .nodes cimport (
    LEFT, LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, MASK_BITS, RIGHT, UNKNOWN, Node, heavier_side,
    missing_side, side_of,
)
from .team cimport tick

cdef enum:
    FEWEST_ROWS = 4
    LEVELS_PER_SEARCH = 16  # Spreading so many of a list takes as long as searching it once.
    # The smaller child goes first, so no more groups wait than a count of rows has bits.
    MOST_WAITING = 64
    STAMP = 4
    STRAGGLERS_AT_ONCE = 64  # Enough for their loads to overlap, while their nodes are at hand.


cdef struct Deal:
    # Left rows fill a range from its front, and right rows from its back.
    uint32_t* front
    uint32_t* back


cdef inline void deal(Deal* ends, uint32_t row, bint left, bint right) noexcept nogil:
    ends.front[0] = ends.back[0] = row
    ends.front += left
    ends.back -= right


cdef inline Deal deal_numbers(
    Group group, const double* x, double cut, int if_missing, Deal out, int64_t* ends
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t row
    cdef bint right
    for i in range(group.size):
        row = group.rows[i]
        right = x[row] >= cut
        if if_missing == UNKNOWN:
            ends[row] = group.node
            deal(&out, row, (x[row] == x[row]) & (not right), right)
        else:
            right |= (if_missing == RIGHT) & (x[row] != x[row])
            deal(&out, row, not right, right)
    return out


cdef inline Deal deal_levels(
    Group group, const double* x, const int64_t* sides, int64_t stamp, double beyond,
    int if_unknown, Deal out, int64_t* ends,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t row
    cdef double level, missing = beyond + 1
    cdef int64_t side
    for i in range(group.size):
        row = group.rows[i]
        level = beyond if beyond < x[row] else x[row]
        side = sides[<Py_ssize_t>(level if level < missing else missing)]
        if if_unknown == UNKNOWN:
            ends[row] = group.node
        deal(
            &out, row, side != stamp + RIGHT if if_unknown == LEFT else side == stamp + LEFT,
            side != stamp + LEFT if if_unknown == RIGHT else side == stamp + RIGHT,
        )
    return out


cdef wide_void spread_masks(
    uint32_t left, uint32_t right, int64_t stamp, int64_t* sides
) noexcept nogil:
    cdef int64_t level, seen_left = left, seen_right = right
    for level in range(MASK_BITS):
        sides[level] = stamp + UNKNOWN - 2 * (seen_left >> level & 1) - (seen_right >> level & 1)


cdef inline void fetch_below(const Store* store, Py_ssize_t node) noexcept nogil:
    """Start loading the front of a node's list of levels, and its children."""
    cdef const Node* split = store.nodes + node
    cdef int64_t bits = bits_of(split.cut.value) & -<int64_t>(store.rules[node] & LEVEL_LIST != 0)
    cdef Py_ssize_t line
    prefetch(split + split.offset)
    prefetch(split + split.offset + 1)
    prefetch(store.rules + node + split.offset)
    for line in range(3):
        prefetch(store.levels + <int64_t>value_of(bits) + 16 * line)


cdef inline void finish_singly(
    const Store* store, Py_ssize_t root, const Block* block, uint32_t* rows, Py_ssize_t n,
    bint stop, int64_t* ends,
) noexcept nogil:
    """Take rows on from their `ends`, a step each in turn, so that their loads overlap."""
    cdef const Node* nodes = store.nodes + root
    cdef const uint8_t* rules = store.rules + root
    cdef Py_ssize_t i, node, kept
    cdef uint32_t row
    cdef int side
    while n:
        kept = 0
        for i in range(n):
            row = rows[i]
            node = ends[row]
            if nodes[node].offset == 0:
                continue
            side = side_of(
                nodes + node, rules[node], store.levels,
                block.values[nodes[node].term * block.stride + row],
            )
            if side == UNKNOWN and stop:
                continue
            node += nodes[node].offset + (heavier_side(rules[node]) if side == UNKNOWN else side)
            ends[row], rows[kept] = node, row
            kept += 1
            fetch_below(store, root + node)
        n = kept


@cython.final
cdef class Descent:
    """One thread's room for up to `capacity` rows."""

    def __init__(self, Py_ssize_t capacity):
        self.memory, self.sides = [], Buffer(sizeof(int64_t))
        self.stragglers = <uint32_t*>allocate(self.memory, 3 * capacity, sizeof(uint32_t))
        self.lists[0], self.lists[1] = self.stragglers + capacity, self.stragglers + 2 * capacity

    cdef const int64_t* spread_levels(
        self, const Store* store, Py_ssize_t node, double* beyond
    ) except NULL nogil:
        """Each level's side, then one for all the levels from `beyond` on, and one for missing.

        A side is stamped with its node, so what other nodes left behind reads as unknown.
        """
        cdef const Node* split = store.nodes + node
        cdef const int32_t* listed = NULL
        cdef int64_t stamp = STAMP * (node + 1)
        cdef Py_ssize_t i, n_levels = MASK_BITS
        if store.rules[node] & LEVEL_LIST:
            listed = store.levels + <int64_t>split.cut.value
            n_levels = (listed[LIST_HEADER + listed[0] - 1] >> 1) + 1
        while self.sides.length < n_levels + 2:
            (<int64_t*>extend(self.sides, 1))[0] = 0
        cdef int64_t* sides = <int64_t*>self.sides.data
        if listed == NULL:
            spread_masks(split.cut.masks[LEFT], split.cut.masks[RIGHT], stamp, sides)
        else:
            for i in range(LIST_HEADER, LIST_HEADER + listed[0]):
                sides[listed[i] >> 1] = stamp + (listed[i] & 1)
        sides[n_levels + 1] = stamp + missing_side(store.rules[node])
        beyond[0] = n_levels
        return sides

    cdef int descend(
        self, const Store* store, Py_ssize_t tree, const Block* block, const uint32_t* rows,
        Py_ssize_t n_rows, bint stop, int64_t* ends,
    ) except -1 nogil:
        """As `walk`."""
        cdef Py_ssize_t i, node, side, n_left, gap, root = store.starts[tree]
        cdef Py_ssize_t waiting = 1, n_stragglers = 0
        cdef Group stack[MOST_WAITING]
        cdef Group group
        cdef Deal out
        cdef const Node* split
        cdef const int32_t* listed
        cdef const int64_t* sides
        cdef const double* x
        cdef uint32_t* target
        cdef double cut, beyond = 0
        cdef int64_t stamp
        cdef uint8_t rule
        cdef bint on_levels, alone, left_first
        stack[0] = Group(0, 0, n_rows, rows)
        while waiting:
            waiting -= 1
            group = stack[waiting]
            tick(&self.unchecked, 4 * group.size + 16)
            node = root + group.node
            split, rule = store.nodes + node, store.rules[node]
            cut, on_levels = split.cut.value, rule & (LEVEL_MASKS | LEVEL_LIST)
            alone = group.size < FEWEST_ROWS
            if rule & LEVEL_LIST:
                listed = store.levels + <int64_t>cut
                if listed[1]:  # An ordered factor.
                    cut, on_levels = 0.5 * listed[1], False
                else:
                    alone |= group.size * LEVELS_PER_SEARCH < listed[0]
            if alone | (split.offset == 0):
                for i in range(group.size):
                    ends[group.rows[i]] = group.node
                    self.stragglers[n_stragglers] = group.rows[i]
                    n_stragglers += split.offset != 0
                if n_stragglers >= STRAGGLERS_AT_ONCE:
                    finish_singly(store, root, block, self.stragglers, n_stragglers, stop, ends)
                    n_stragglers = 0
                continue
            target = self.lists[group.rows == self.lists[0] + group.start] + group.start
            out = Deal(target, target + group.size - 1)
            x = block.values + split.term * block.stride
            # Each case is compiled with its side in place.
            if on_levels:
                sides, stamp = self.spread_levels(store, node, &beyond), STAMP * (node + 1)
                if stop:
                    out = deal_levels(group, x, sides, stamp, beyond, UNKNOWN, out, ends)
                elif heavier_side(rule):
                    out = deal_levels(group, x, sides, stamp, beyond, RIGHT, out, ends)
                else:
                    out = deal_levels(group, x, sides, stamp, beyond, LEFT, out, ends)
            else:
                side = missing_side(rule)
                if not block.has_missing or side == LEFT:
                    out = deal_numbers(group, x, cut, LEFT, out, ends)
                elif side == UNKNOWN and stop:
                    out = deal_numbers(group, x, cut, UNKNOWN, out, ends)
                elif side == RIGHT or heavier_side(rule):
                    out = deal_numbers(group, x, cut, RIGHT, out, ends)
                else:
                    out = deal_numbers(group, x, cut, LEFT, out, ends)
            n_left, gap = out.front - target, out.back + 1 - target
            left_first = n_left <= group.size - gap
            node = group.node + split.offset
            stack[waiting + left_first] = Group(node, group.start, n_left, target)
            stack[waiting + 1 - left_first] = Group(
                node + 1, group.start + gap, group.size - gap, target + gap
            )
            waiting += 1 + (stack[waiting + 1].size > 0)
            fetch_below(store, root + node)
            fetch_below(store, root + node + 1)
        finish_singly(store, root, block, self.stragglers, n_stragglers, stop, ends)
        return 0
