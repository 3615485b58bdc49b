"""Honest trees (Wager and Athey, 2018): some rows choose the splits, and others fill the leaves.

  unit         What is drawn: a row, or a whole group.
  half-sample  Half of the units. The others are out of bag. Two trees whose seeds differ only in
               the last bit share one.
"""

cimport cython
from libc.math cimport floor
from libc.stdint cimport int32_t
from libc.string cimport memset

from ..data.ranked_rows cimport row_of
from ..grow.builder cimport VALUE, Open, details_at, node_at
from ..nodes.node cimport LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, Node, Store, or_heavier, side_of
from ..runtime.memory cimport allocate, allocate_entries, extend
from ..runtime.random cimport random_below, random_bits, random_fraction
from ..split.criteria.criterion cimport Criterion

cdef enum:  # A row's roles.
    OUT_OF_BAG = 0
    SPLITS = 1
    FILLS = 2
    UNUSED = 3


cdef struct Refill:
    # A node of the grown tree, its place in the refilled one, and its range of the filling rows.
    Py_ssize_t grown
    Py_ssize_t kept
    Py_ssize_t start
    Py_ssize_t size


cdef inline void draw_to_front(
    uint32_t* units, Py_ssize_t n, Py_ssize_t wanted, uint64_t state
) noexcept nogil:
    cdef Py_ssize_t i, other
    for i in range(wanted):
        other = i + random_below(&state, n - i)
        units[i], units[other] = units[other], units[i]


@cython.final
cdef class HonestSampler(Sampler):
    """Draws `fraction` of the units from a half-sample: half to split on, and half to fill with.

    It needs four units. With `weights`, the drawn units' rows are then taken by those chances.
    """

    def __init__(self, Py_ssize_t n_rows, double fraction, weights, groups):
        super().__init__(n_rows, fraction, False, weights, groups)
        self.n_admitted = self.n_units // 2
        self.n_draws = min(max(self.n_draws, 2), self.n_admitted)
        # No group is drawn twice, so only weights give a row a count above 1.
        self.unit_of, self.groups, self.replace = self.groups, NULL, weights is not None
        self.units = <uint32_t*>allocate(self.memory, self.n_units, sizeof(uint32_t))
        self.roles = self.unit_roles = <uint8_t*>allocate(self.memory, n_rows + 8, 1)
        memset(self.roles + n_rows, UNUSED, 8)
        if groups is not None:
            self.unit_roles = <uint8_t*>allocate(self.memory, self.n_units, 1)
        self.filling = allocate_entries(self.memory, n_rows + 1)

    cdef void draw(self, uint64_t* state, uint8_t* oob_mask) noexcept nogil:
        cdef Py_ssize_t i, bit, n_rows = self.n_rows, n_filling = 0, n_splitting = self.n_draws // 2
        cdef uint64_t pair = state[0] >> 1
        cdef uint32_t* units = self.units
        cdef uint8_t* roles = self.unit_roles
        cdef uint8_t* included = self.included
        cdef double* counts = self.counts
        cdef Entry* filling = self.filling
        cdef uint8_t byte
        for i in range(self.n_units):
            units[i], roles[i] = i, OUT_OF_BAG
        draw_to_front(units, self.n_units, self.n_admitted, random_bits(&pair))
        draw_to_front(units, self.n_admitted, self.n_draws, random_bits(state))
        for i in range(self.n_admitted):
            roles[units[i]] = SPLITS + (i >= n_splitting) + (i >= self.n_draws)
        roles = self.roles
        if self.unit_of != NULL:
            for i in range(n_rows):
                roles[i] = self.unit_roles[self.unit_of[i]]
        for i in range((n_rows + 7) >> 3):
            byte = 0
            for bit in range(8):
                byte |= (roles[8 * i + bit] == OUT_OF_BAG) << bit
            oob_mask[i] = byte
        for i in range(n_rows):
            counts[i] = 1
        if self.weights != NULL:
            self.count_by_weight(state, SPLITS)
            self.count_by_weight(state, FILLS)
        for i in range(n_rows):
            included[i], filling[n_filling] = roles[i] == SPLITS, i
            n_filling += roles[i] == FILLS
        self.n_filling = n_filling

    cdef void count_by_weight(self, uint64_t* state, uint8_t role) noexcept nogil:
        """Draw the effective number of these rows. Weighted means of small leaves are biased."""
        cdef double weight, total = 0, squares = 0, largest = 0
        cdef Py_ssize_t row
        for row in range(self.n_rows):
            weight = self.weights[row] * (self.roles[row] == role)
            total, squares = total + weight, squares + weight * weight
            largest = max(largest, weight)
        cdef double one_draw = min(squares / total, largest)  # The heaviest row is always drawn.
        for row in range(self.n_rows):
            if self.roles[row] == role:
                self.counts[row] = floor(self.weights[row] / one_draw + random_fraction(state))
                self.roles[row] = role if self.counts[row] else UNUSED


cdef inline Py_ssize_t part_rows(
    Node split, uint8_t rule, const int32_t* levels, const double* x, Entry* rows, Py_ssize_t n,
    Entry* spare,
) noexcept nogil:
    """Move the rows that go left to the front, and count them."""
    cdef Py_ssize_t i, n_right = 0
    cdef Entry row
    for i in range(n):
        row = rows[i]
        rows[i - n_right] = spare[n_right] = row
        n_right += or_heavier(side_of(&split, rule, levels, x[row_of(row)]), rule)
    for i in range(n_right):
        rows[n - n_right + i] = spare[i]
    return n - n_right


cdef class Refiller:
    """Moves each tree that `splitter` has grown to its own builder, described by the filling rows.

    A split that sends all of those one way is left out, so no leaf is empty.
    """

    def __init__(self, ExactSplitter splitter, HonestSampler sampler, Py_ssize_t n_classes):
        self.splitter, self.sampler, self.memory = splitter, sampler, []
        self.builder, self.waiting = Builder(n_classes), Buffer(sizeof(Refill))
        self.spare = allocate_entries(self.memory, sampler.n_rows + 1)

    cdef int refill(self) except -1 nogil:
        cdef Store grown = self.splitter.builder.store()
        cdef Refill branch
        cdef Refill* children
        cdef Node split
        cdef Entry* rows
        cdef const double* x
        cdef Py_ssize_t left, n_left
        cdef uint8_t rule
        self.builder.start_tree()
        (<Refill*>extend(self.waiting, 1))[0] = Refill(0, 0, 0, self.sampler.n_filling)
        while self.waiting.length:
            self.waiting.length -= 1
            branch = (<Refill*>self.waiting.data)[self.waiting.length]
            rows, split = self.sampler.filling + branch.start, grown.nodes[branch.grown]
            while split.offset and branch.size > 1:
                rule = grown.rules[branch.grown]
                x = self.splitter.values + split.term * self.splitter.n_rows
                if rule & (LEVEL_MASKS | LEVEL_LIST):
                    n_left = part_rows(split, rule, grown.levels, x, rows, branch.size, self.spare)
                else:  # Compiled without the cases for levels.
                    rule &= ~(LEVEL_MASKS | LEVEL_LIST)
                    n_left = part_rows(split, rule, NULL, x, rows, branch.size, self.spare)
                if 0 < n_left < branch.size:
                    break
                branch.grown += split.offset + (n_left == 0)
                split = grown.nodes[branch.grown]
            if split.offset == 0 or branch.size == 1:
                self.describe(branch.kept, rows, branch.size, True)
                continue
            self.describe(branch.kept, rows, branch.size, False)
            left = self.copy_split(branch.grown, branch.kept)
            children = <Refill*>extend(self.waiting, 2)
            children[1] = Refill(branch.grown + split.offset, left, branch.start, n_left)
            children[0] = Refill(
                children[1].grown + 1, left + 1, branch.start + n_left, branch.size - n_left
            )
        self.splitter.builder.clear()
        return 0

    cdef int copy_split(self, Py_ssize_t grown, Py_ssize_t kept) except -1 nogil:
        """Give the position of its left child."""
        cdef Store store = self.splitter.builder.store()
        cdef Py_ssize_t left = self.builder.details.length
        cdef Node split = store.nodes[grown]
        cdef uint8_t rule = store.rules[grown]
        cdef const int32_t* listed
        if rule & LEVEL_LIST:
            listed = store.levels + <Py_ssize_t>split.cut.value
            self.builder.store_levels(&split.cut, listed + LIST_HEADER, listed[0], listed[1])
        split.offset = left - kept
        self.builder.add_leaves(2)
        node_at(self.builder, kept)[0] = split
        self.builder.rules.data[self.builder.root + kept] = rule
        return left

    cdef int describe(
        self, Py_ssize_t node, const Entry* rows, Py_ssize_t n, bint is_leaf
    ) except -1 nogil:
        cdef Open filled
        filled.node = node
        (<Criterion>self.splitter.workers[0].criterion).summarise(
            &self.splitter.items, rows, n, &filled.summary, details_at(self.builder, node) + VALUE
        )
        self.builder.describe(&filled)
        return 0
