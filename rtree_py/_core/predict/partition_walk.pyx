# Built for each vector width.
"""Send many rows down a tree together, dividing them at each split.

A split's rule is read once for all its rows, so levels and missing values cost a row no branch.
The values are read where they lie, and only those that a row's path asks for.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t

from ..data.columns cimport ColumnView, from_row, value_at
from ..runtime.fast_math cimport bits_of, value_of
from ..runtime.intrinsics cimport prefetch
from ..runtime.memory cimport allocate, extend
from ..nodes.node cimport (
    LEFT, LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, MISSING_LEFT, MISSING_RIGHT, RIGHT, UNKNOWN, Node,
    has_slot, heavier_side, list_cut, mask_levels, missing_side, or_heavier, side_of, slot_of,
    slots_sent,
)
from ..runtime.thread_team cimport tick

cdef enum:
    FEWEST_ROWS = 4  # For fewer, reading the rule once saves less than a group costs.
    AHEAD = 64  # Rows that are dealt while a value comes from memory.
    LEVELS_PER_SEARCH = 16  # Spreading so many of a list takes as long as searching it once.
    STRAGGLERS_AT_ONCE = 64  # Enough for their loads to overlap, while their nodes are at hand.
    # The smaller child goes first, so no more groups wait than a count of rows has bits.
    MOST_WAITING = 64


cdef inline Deal deal_rows(
    Group group, ColumnView x, Node split, uint8_t rule, LevelSides spread, int if_unknown, Deal out
) noexcept nogil:
    """Each caller fixes the kind of rule, so that it gets a loop of its own."""
    cdef Py_ssize_t i, front = 0, back = 0
    cdef uint32_t row
    cdef double value
    cdef int64_t side, left, right
    cdef uint64_t go_left = slots_sent(split.cut, rule, LEFT)
    cdef uint64_t go_right = slots_sent(split.cut, rule, RIGHT)
    for i in range(group.size):
        if i + AHEAD < group.size:
            prefetch(from_row(x, group.rows[i + AHEAD]).start)
        row = group.rows[i]
        value = value_at(x, row)
        if rule & LEVEL_MASKS:
            value = slot_of(value, spread.n_levels)
            left, right = has_slot(go_left, value), has_slot(go_right, value)
        elif rule & LEVEL_LIST:
            side = spread.sides[<Py_ssize_t>slot_of(value, spread.n_levels)]
            left, right = side == spread.stamp + LEFT, side == spread.stamp + RIGHT
        else:
            side = side_of(&split, rule, NULL, value)
            left, right = side == LEFT, side & RIGHT
        out.front[front] = out.back[back] = row  # The end that then moves on keeps the row.
        front += 1 - right if if_unknown == LEFT else left
        back -= 1 - left if if_unknown == RIGHT else right
    return Deal(out.front + front, out.back + back)


cdef inline Deal deal_by_kind(
    Group group, ColumnView x, Node split, uint8_t rule, LevelSides spread, int if_unknown, Deal out
) noexcept nogil:
    if rule & LEVEL_LIST:
        return deal_rows(group, x, split, LEVEL_LIST, spread, if_unknown, out)
    if rule & LEVEL_MASKS:
        rule = rule & ~LEVEL_LIST | LEVEL_MASKS
        return deal_rows(group, x, split, rule, spread, if_unknown, out)
    rule = MISSING_LEFT if if_unknown == LEFT else MISSING_RIGHT if if_unknown == RIGHT else 0
    return deal_rows(group, x, split, rule, spread, if_unknown, out)


cdef inline void fetch_below(const Store* store, Py_ssize_t node) noexcept nogil:
    """Start loading a node's children, and the front of any list of levels."""
    cdef const Node* split = store.nodes + node
    # The list's position, or without a branch, 0 if the cut is something else.
    cdef int64_t bits = bits_of(split.cut.value) & -<int64_t>(store.rules[node] & LEVEL_LIST != 0)
    cdef Py_ssize_t line
    prefetch(split + split.offset)
    prefetch(split + split.offset + 1)
    prefetch(store.rules + node + split.offset)
    for line in range(3):  # Of 16 entries each, which most lists fit in.
        prefetch(store.levels + <int64_t>value_of(bits) + 16 * line)


@cython.final
cdef class Descent:
    """One thread's room for up to `capacity` rows of the columns.

    With `stop`, a row for which a split learned no side ends there.
    """

    def __init__(self, Columns columns, Py_ssize_t capacity, bint stop):
        self.columns, self.stop = columns, stop
        self.memory, self.sides = [], Buffer(sizeof(int64_t))
        self.stragglers = <uint32_t*>allocate(self.memory, 3 * capacity, sizeof(uint32_t))
        self.lists[0], self.lists[1] = self.stragglers + capacity, self.stragglers + 2 * capacity

    cdef int descend(
        self, const Store* store, Py_ssize_t tree, Py_ssize_t first_row, const uint32_t* rows,
        Py_ssize_t n_rows, int64_t* ends,
    ) except -1 nogil:
        """Set `ends[row]` to the node, counted from the root, where `first_row + row` ends."""
        cdef Py_ssize_t left, n_left, gap, waiting = 1
        cdef Group stack[MOST_WAITING]
        cdef Group group
        cdef Deal out
        cdef uint32_t* target
        cdef bint left_first
        self.store, self.root = store, store.starts[tree]
        self.first_row, self.ends, self.n_stragglers = first_row, ends, 0
        stack[0] = Group(0, 0, n_rows, rows)
        while waiting:
            waiting -= 1
            group = stack[waiting]
            tick(&self.unchecked, 4 * group.size + 16)
            if not self.is_worth_dealing(group):
                self.let_go(group)
                continue
            # Whichever of the two lists the group is not in.
            target = self.lists[group.rows == self.lists[0] + group.start] + group.start
            out = Deal(target, target + group.size - 1)
            self.deal(group, &out)
            left = group.node + store.nodes[self.root + group.node].offset
            n_left, gap = out.front - target, out.back + 1 - target
            left_first = n_left <= group.size - gap
            stack[waiting + left_first] = Group(left, group.start, n_left, target)
            stack[waiting + 1 - left_first] = Group(
                left + 1, group.start + gap, group.size - gap, target + gap
            )
            waiting += 1 + (stack[waiting + 1].size > 0)
            fetch_below(store, self.root + left)
            fetch_below(store, self.root + left + 1)
        self.finish_stragglers()
        return 0

    cdef inline bint is_worth_dealing(self, Group group) noexcept nogil:
        cdef const Node* split = self.store.nodes + self.root + group.node
        if (group.size < FEWEST_ROWS) | (split.offset == 0):
            return False
        if not self.store.rules[self.root + group.node] & LEVEL_LIST:
            return True
        cdef const int32_t* listed = self.store.levels + <int64_t>split.cut.value
        return list_cut(listed) or group.size * LEVELS_PER_SEARCH >= listed[0]

    cdef inline int deal(self, Group group, Deal* out) except -1 nogil:
        cdef Py_ssize_t i, node = self.root + group.node
        cdef Node split = self.store.nodes[node]
        cdef uint8_t rule = self.store.rules[node]
        cdef ColumnView x = from_row(self.columns.terms[split.term], self.first_row)
        cdef int if_unknown = UNKNOWN if self.stop else heavier_side(rule)
        cdef const int32_t* listed
        cdef LevelSides spread = LevelSides(NULL, 0, mask_levels())
        if rule & LEVEL_LIST:
            listed = self.store.levels + <int64_t>split.cut.value
            if list_cut(listed):
                split.cut.value, rule = list_cut(listed), rule & ~LEVEL_LIST
            else:
                self.spread_list(node, listed, &spread)
        if not rule & (LEVEL_MASKS | LEVEL_LIST) and missing_side(rule) != UNKNOWN:
            if_unknown = missing_side(rule)  # No other number can be unknown.
        if if_unknown == LEFT:
            out[0] = deal_by_kind(group, x, split, rule, spread, LEFT, out[0])
        elif if_unknown == RIGHT:
            out[0] = deal_by_kind(group, x, split, rule, spread, RIGHT, out[0])
        else:
            out[0] = deal_by_kind(group, x, split, rule, spread, UNKNOWN, out[0])
            if out.front <= out.back:  # Some rows stop here; the others will get later ends.
                for i in range(group.size):
                    self.ends[group.rows[i]] = group.node
        return 0

    cdef int spread_list(
        self, Py_ssize_t node, const int32_t* listed, LevelSides* spread
    ) except -1 nogil:
        cdef Py_ssize_t i, n_levels = (listed[LIST_HEADER + listed[0] - 1] >> 1) + 1
        while self.sides.length < n_levels + 2:
            (<int64_t*>extend(self.sides, 1))[0] = 0
        cdef int64_t* sides = <int64_t*>self.sides.data
        cdef int64_t stamp = (UNKNOWN + 1) * (node + 1)
        for i in range(LIST_HEADER, LIST_HEADER + listed[0]):
            sides[listed[i] >> 1] = stamp + (listed[i] & 1)
        sides[n_levels + 1] = stamp + missing_side(self.store.rules[node])
        spread[0] = LevelSides(sides, stamp, n_levels)
        return 0

    cdef inline void let_go(self, Group group) noexcept nogil:
        """The rows have reached a leaf, or go on as stragglers."""
        cdef uint32_t* stragglers = self.stragglers + self.n_stragglers
        cdef int64_t* ends = self.ends
        cdef Py_ssize_t i
        for i in range(group.size):
            stragglers[i] = group.rows[i]
            ends[group.rows[i]] = group.node
        self.n_stragglers += group.size * (self.store.nodes[self.root + group.node].offset != 0)
        if self.n_stragglers >= STRAGGLERS_AT_ONCE:
            self.finish_stragglers()

    cdef void finish_stragglers(self) noexcept nogil:
        """They take a step each in turn, so that their loads overlap."""
        cdef Store store = self.store[0]
        cdef const ColumnView* terms = self.columns.terms
        cdef uint32_t* rows = self.stragglers
        cdef int64_t* ends = self.ends
        cdef Py_ssize_t i, node, kept, n = self.n_stragglers, first = self.first_row
        cdef Py_ssize_t root = self.root
        cdef uint32_t row
        cdef int side
        while n:
            kept = 0
            for i in range(n):
                row = rows[i]
                node = root + ends[row]
                side = side_of(
                    store.nodes + node, store.rules[node], store.levels,
                    value_at(terms[store.nodes[node].term], first + row),
                )
                if self.stop and side == UNKNOWN:
                    continue
                node += store.nodes[node].offset + or_heavier(side, store.rules[node])
                ends[row], rows[kept] = node - root, row
                kept += store.nodes[node].offset != 0
                fetch_below(&store, node)
            n = kept
        self.n_stragglers = 0
