# Built for each vector width.
"""Exact Shapley values of a sum of trees: path-dependent TreeSHAP, by quadrature.

On the path to a leaf of value v, let s[j] be 1 if the row passes all the tests on term j, w[j] the
product of those edges' shares of weight, and u[j](t) = t * s[j] + (1 - t) * w[j]. The leaf gives
term i

    v * integral over [0, 1] of (s[i] - w[i]) / u[i](t) * (the product of every u[j](t)).

That is a polynomial in t, so a few Gauss-Legendre points give it exactly. One depth-first pass
serves all the leaves. It carries the product down, brings each branch's sum of v times the product
up, and credits an edge's term with that sum times the change in (s - w) / u across the edge. No
factor exceeds 1, so nothing overflows at any depth.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ..nodes.node cimport (
    LEVEL_LIST, LEVEL_MASKS, MISSING_LEFT, RIGHT, UNKNOWN, Node, Store, or_heavier, side_of, view,
)
from ..runtime.memory cimport address, allocate
from ..runtime.thread_team cimport tick
from .row_kinds cimport Kinds, find_kinds, new_kinds, spread

from functools import cache

import numpy as np

cdef enum:
    POINTS = 4  # The quadrature points of one pass, which fill a vector.
    BLOCK = 64  # The rows of one pass. More leave the first-level cache.
    # A row takes the edge LEFT, RIGHT or, where it stops at the split, UNKNOWN. Or it is ASTRAY:
    # it failed an earlier test on the same term.
    ASTRAY = 3
    PATTERN_BITS = 64


cdef struct Points:
    double at[POINTS]


cdef struct Quadrature:
    Points t
    Points weight


cdef struct Level:
    # A split on the current path.
    Py_ssize_t node
    int edge  # The one that the pass has gone down.
    Level* earlier  # The nearest split above on the same term.
    double w[3]  # By edge.
    int64_t padding[2]  # So that no vector straddles two cache lines.
    Points change[4][3]  # By what the row does, and by edge.
    int64_t taken[BLOCK]
    Points sums[3][BLOCK]  # By edge: the product on the way down, then the branch's sum.


cdef struct Slot:
    # A term that the current tree uses, with its numbers for the current block of rows.
    Py_ssize_t term
    Level* latest
    double* out
    int64_t padding
    double x[BLOCK]
    Points credit[BLOCK]


cdef struct Pass:
    Store store
    const double* values
    const double* ending
    const double* passing
    int n_edges
    Level* path
    Slot* slots
    int32_t* slot_of  # By term; -1 if the tree does not use it.
    Py_ssize_t n_slots
    int64_t unchecked


cdef inline Points times(Points a, Points b) noexcept nogil:
    cdef int q
    for q in range(POINTS):
        a.at[q] *= b.at[q]
    return a


cdef inline Points plus(Points a, Points b) noexcept nogil:
    cdef int q
    for q in range(POINTS):
        a.at[q] += b.at[q]
    return a


cdef inline void find_sides(
    const Pass* work, Py_ssize_t node, const double* x, Py_ssize_t n, int64_t* sides
) noexcept nogil:
    cdef Node split = work.store.nodes[node]
    cdef uint8_t rule = work.store.rules[node]
    cdef uint8_t on_numbers = rule & ~(LEVEL_MASKS | LEVEL_LIST)
    cdef int64_t is_nan, for_nan = side_of(&split, on_numbers, NULL, NAN)
    cdef bint stops = work.n_edges == 3
    cdef Py_ssize_t i
    if rule == on_numbers:  # With a rule that is known here, this loop runs in vectors.
        for_nan = for_nan if stops else or_heavier(for_nan, rule)
        for i in range(n):
            is_nan = -<int64_t>(x[i] != x[i])  # All ones, or none.
            sides[i] = side_of(&split, MISSING_LEFT, NULL, x[i]) | is_nan & for_nan
        return
    for i in range(n):
        sides[i] = side_of(&split, rule, work.store.levels, x[i])
        if not stops:
            sides[i] = or_heavier(sides[i], rule)


cdef inline void weigh_edges(
    const Pass* work, Level* level, const Quadrature* points, Points (*factor)[3], int n_edges
) noexcept nogil:
    """Tabulate, by what a row does and by edge, the changes in u and in (s - w) / u."""
    cdef Py_ssize_t node = level.node, end
    cdef double w_above = level.earlier.w[level.earlier.edge] if level.earlier else 1
    cdef double share, w, value, t
    cdef Points over_u, on_factor, off_factor, astray_factor, on_change, off_change, nothing
    cdef int q, edge, taken
    for q in range(POINTS):
        t = points.t.at[q]
        over_u.at[q] = 1 / (t + (1 - t) * w_above)
        off_change.at[q] = -1 / (1 - t) - (1 - w_above) * over_u.at[q]
        nothing.at[q] = 0
    off_change = times(off_change, points.weight)
    for edge in range(n_edges):
        end = node if edge == UNKNOWN else node + work.store.nodes[node].offset + edge
        if work.passing[node] > 0:
            share = (work.ending if edge == UNKNOWN else work.passing)[end] / work.passing[node]
        else:
            share = 0.5 * (edge != UNKNOWN)
        w = level.w[edge] = w_above * share
        # Where the edge ends a path, the product going down is already the sum to bring up.
        value = work.values[end] if edge == UNKNOWN or work.store.nodes[end].offset == 0 else 1
        for q in range(POINTS):
            t = points.t.at[q]
            on_factor.at[q] = value * (t + (1 - t) * w) * over_u.at[q]
            off_factor.at[q] = value * (1 - t) * w * over_u.at[q]
            astray_factor.at[q] = value * share
            on_change.at[q] = (1 - w) / (t + (1 - t) * w) - (1 - w_above) * over_u.at[q]
        for taken in range(n_edges):
            factor[taken][edge], level.change[taken][edge] = off_factor, off_change
        factor[edge][edge], level.change[edge][edge] = on_factor, times(on_change, points.weight)
        factor[ASTRAY][edge], level.change[ASTRAY][edge] = astray_factor, nothing


cdef inline Slot* slot_at(const Pass* work, Py_ssize_t node) noexcept nogil:
    return work.slots + work.slot_of[work.store.nodes[node].term]


cdef inline Points* arriving(Level* level) noexcept nogil:
    """The sums on the edge that leads to this level."""
    cdef Level* parent = level - 1
    return parent.sums[parent.edge]


cdef inline void go_down(
    const Pass* work, Level* level, const Quadrature* points, Py_ssize_t n, int n_edges
) noexcept nogil:
    cdef Slot* slot = slot_at(work, level.node)
    cdef const Points* above = arriving(level)
    cdef Points factor[4][3]
    cdef Points product
    cdef const Points* factors
    cdef Py_ssize_t i
    cdef int64_t wanted
    cdef int edge
    level.earlier, level.edge = slot.latest, -1
    slot.latest = level
    weigh_edges(work, level, points, factor, n_edges)
    find_sides(work, level.node, slot.x, n, level.taken)
    if level.earlier:
        wanted = level.earlier.edge
        for i in range(n):
            level.taken[i] |= ASTRAY * <int64_t>(level.earlier.taken[i] != wanted)
    for i in range(n):
        product, factors = above[i], factor[level.taken[i]]
        for edge in range(n_edges):
            level.sums[edge][i] = times(product, factors[edge])


cdef inline void go_up(const Pass* work, Level* level, Py_ssize_t n, int n_edges) noexcept nogil:
    cdef Slot* slot = slot_at(work, level.node)
    cdef Points* above = arriving(level)
    cdef Points total, credit
    cdef const Points* changes
    cdef Py_ssize_t i
    cdef int edge
    slot.latest = level.earlier
    for i in range(n):
        total, changes = level.sums[0][i], level.change[level.taken[i]]
        credit = times(total, changes[0])
        for edge in range(1, n_edges):
            total = plus(total, level.sums[edge][i])
            credit = plus(credit, times(level.sums[edge][i], changes[edge]))
        slot.credit[i] = plus(slot.credit[i], credit)
        above[i] = total


cdef inline void traverse(
    const Pass* work, Py_ssize_t root, const Quadrature* points, Py_ssize_t n, int n_edges
) noexcept nogil:
    cdef Level* level = work.path + 1  # The first level only holds the root's product.
    cdef Py_ssize_t i, child
    cdef int q
    work.path.edge, level.node = 0, root
    for i in range(n):
        for q in range(POINTS):
            work.path.sums[0][i].at[q] = 1
    go_down(work, level, points, n, n_edges)
    while level != work.path:
        if level.edge == RIGHT:
            go_up(work, level, n, n_edges)
            level -= 1
            continue
        level.edge += 1
        child = level.node + work.store.nodes[level.node].offset + level.edge
        if work.store.nodes[child].offset:
            level += 1
            level.node = child
            go_down(work, level, points, n, n_edges)


cdef void credit_terms(
    const Pass* work, Py_ssize_t root, const Quadrature* points, Py_ssize_t n
) noexcept nogil:
    if work.n_edges == 2:  # As constants, so that the loops over the edges are unrolled.
        traverse(work, root, points, n, 2)
    else:
        traverse(work, root, points, n, 3)


cdef void find_patterns(
    const Pass* work, Py_ssize_t tree, const double* x, Py_ssize_t stride, Py_ssize_t n,
    uint64_t* patterns,
) noexcept nogil:
    """For each row, a bit for its side at every split of the tree."""
    cdef int64_t sides[4 * BLOCK]
    cdef Py_ssize_t node, term, i, count, first = 0
    while first < n:
        count = min(4 * BLOCK, n - first)
        memset(patterns + first, 0, count * sizeof(uint64_t))
        for node in range(work.store.starts[tree], work.store.starts[tree + 1]):
            term = work.store.nodes[node].term
            if term >= 0:
                find_sides(work, node, x + term * stride + first, count, sides)
                for i in range(count):
                    patterns[first + i] = 2 * patterns[first + i] + sides[i]
        first += count


cdef void choose_slots(Pass* work, Py_ssize_t tree) noexcept nogil:
    cdef Py_ssize_t j, node, term
    for j in range(work.n_slots):
        work.slot_of[work.slots[j].term] = -1
    work.n_slots = 0
    for node in range(work.store.starts[tree], work.store.starts[tree + 1]):
        term = work.store.nodes[node].term
        if term >= 0 and work.slot_of[term] < 0:
            work.slot_of[term] = work.n_slots
            work.slots[work.n_slots].term, work.slots[work.n_slots].latest = term, NULL
            work.n_slots += 1


cdef Py_ssize_t most_terms_on_a_path(const Node* nodes, int32_t* uses, int32_t* stack) noexcept:
    """`uses` counts each term's splits on the path. On the stack, ~node means leaving the node."""
    cdef Py_ssize_t node, child, waiting = 1, distinct = 0, most = 0
    stack[0] = 0
    while waiting:
        node = stack[waiting - 1]
        if node < 0:
            uses[nodes[~node].term] -= 1
            distinct -= uses[nodes[~node].term] == 0
            waiting -= 1
            continue
        distinct += uses[nodes[node].term] == 0
        uses[nodes[node].term] += 1
        most, stack[waiting - 1] = max(most, distinct), ~node
        for child in range(node + nodes[node].offset, node + nodes[node].offset + 2):
            stack[waiting] = child
            waiting += nodes[child].offset != 0
    return most


@cache
def quadrature(n_passes):
    """Gauss-Legendre points and weights on [0, 1], as a `Quadrature` for each pass."""
    t, weights = np.polynomial.legendre.leggauss(n_passes * POINTS)
    return np.hstack([(t.reshape(-1, POINTS) + 1) / 2, weights.reshape(-1, POINTS) / 2])


cdef class Explainer:
    """Trees, with each node's value and the weight of the training rows that end there.

    Inner nodes count only if `stop`: then a row that a split cannot place gets the split's value.
    `base` is the sum of the trees' mean values.
    """

    cdef readonly double base
    cdef Pass work
    cdef list memory
    cdef Py_ssize_t n_terms, deepest, most_splits
    cdef int32_t* n_passes
    cdef const Quadrature** points

    def __init__(self, trees, values, weights, bint stop):
        cdef Store store = view(trees)
        self.memory, self.n_terms = [trees, values, weights], trees.n_terms
        self.work.store, self.work.n_edges = store, 2 + stop
        self.work.values = <const double*>address(values, np.float64, store.n_nodes)
        self.work.ending = <const double*>address(weights, np.float64, store.n_nodes)
        self.n_passes = <int32_t*>allocate(self.memory, store.n_trees, sizeof(int32_t))
        self.points = <const Quadrature**>allocate(self.memory, store.n_trees, sizeof(void*))
        self.survey(stop)
        cdef Py_ssize_t tree
        for tree in range(store.n_trees):
            self.points[tree] = <const Quadrature*>address(
                quadrature(self.n_passes[tree]), np.float64
            )

    cdef int survey(self, bint stop) except -1:
        """Find the weight that passes each node, the base, and the passes that each tree needs."""
        cdef Store store = self.work.store
        cdef list scratch = []
        cdef double* passing = <double*>allocate(self.memory, store.n_nodes, sizeof(double))
        cdef int32_t* height = <int32_t*>allocate(scratch, store.n_nodes, sizeof(int32_t))
        cdef double* mean = <double*>allocate(scratch, store.n_nodes, sizeof(double))
        cdef int32_t* stack = <int32_t*>allocate(scratch, store.n_nodes, sizeof(int32_t))
        cdef int32_t* uses = <int32_t*>allocate(scratch, self.n_terms, sizeof(int32_t))
        memset(uses, 0, self.n_terms * sizeof(int32_t))
        cdef Py_ssize_t tree, root, node, left, most_terms
        cdef double own
        for node in reversed(range(store.n_nodes)):
            left = node + store.nodes[node].offset
            if left == node:
                passing[node], height[node] = self.work.ending[node], 0
                mean[node] = self.work.values[node]
                continue
            own = self.work.ending[node] if stop else 0
            passing[node] = own + passing[left] + passing[left + 1]
            height[node] = 1 + max(height[left], height[left + 1])
            if passing[node] > 0:
                mean[node] = passing[left] / passing[node] * mean[left]
                mean[node] += passing[left + 1] / passing[node] * mean[left + 1]
                mean[node] += own / passing[node] * self.work.values[node] if own else 0
            else:
                mean[node] = (mean[left] + mean[left + 1]) / 2
        for tree in range(store.n_trees):
            root = store.starts[tree]
            self.base += mean[root]
            self.deepest = max(self.deepest, height[root])
            self.most_splits = max(self.most_splits, (store.starts[tree + 1] - root) // 2)
            # Each point is exact for two more distinct terms on a path.
            most_terms = max(min(height[root], self.n_terms), 1)
            if most_terms > 2 * POINTS:
                most_terms = most_terms_on_a_path(store.nodes + root, uses, stack)
            self.n_passes[tree] = (most_terms + 2 * POINTS - 1) // (2 * POINTS)
        self.work.passing = passing
        return 0

    cdef int explain_rows(
        self, Pass* work, Py_ssize_t tree, const double* x, Py_ssize_t stride,
        const int32_t* rows, Py_ssize_t n,
    ) except -1 nogil:
        """Add one tree's values for the listed rows to each slot's `out`, in the list's order."""
        cdef Py_ssize_t i, j, count, first = 0, root = work.store.starts[tree]
        cdef Slot* slot
        cdef const double* credit
        while first < n:
            count = min(BLOCK, n - first)
            for j in range(work.n_slots):
                slot = work.slots + j
                memset(slot.credit, 0, count * sizeof(Points))
                for i in range(count):
                    slot.x[i] = x[slot.term * stride + rows[first + i]]
            for j in range(self.n_passes[tree]):
                credit_terms(work, root, self.points[tree] + j, count)
                tick(&work.unchecked, (count + 8) * (work.store.starts[tree + 1] - root))
            for j in range(work.n_slots):
                slot = work.slots + j
                for i in range(count):
                    credit = slot.credit[i].at
                    slot.out[first + i] += (credit[0] + credit[1]) + (credit[2] + credit[3])
            first += count
        return 0

    def add(self, columns, result, Py_ssize_t first, Py_ssize_t n):
        """Add to `result` the values of `n` rows from `first`. Both arrays are terms by rows."""
        cdef Py_ssize_t stride = columns.shape[1], size = self.n_terms * stride
        cdef const double* x = <const double*>address(columns, np.float64, size) + first
        cdef double* out = <double*>address(result, np.float64, size) + first
        cdef Py_ssize_t most_slots = min(self.most_splits, self.n_terms)
        cdef list memory = []
        cdef Pass work = self.work
        work.path = <Level*>allocate(memory, self.deepest + 1, sizeof(Level))
        work.slots = <Slot*>allocate(memory, most_slots, sizeof(Slot))
        work.slot_of = <int32_t*>allocate(memory, self.n_terms, sizeof(int32_t))
        memset(work.slot_of, -1, self.n_terms * sizeof(int32_t))
        cdef Kinds kinds = new_kinds(memory, n)
        cdef double* by_kind = <double*>allocate(
            memory, min(most_slots, PATTERN_BITS) * n, sizeof(double)
        )
        every_row = np.arange(n, dtype=np.int32)
        cdef const int32_t* rows = <const int32_t*>address(every_row, np.int32)
        cdef Py_ssize_t tree, j, n_splits, n_kinds
        with nogil:
            for tree in range(work.store.n_trees):
                n_splits = (work.store.starts[tree + 1] - work.store.starts[tree]) // 2
                if n_splits == 0:
                    continue
                choose_slots(&work, tree)
                if n_splits > PATTERN_BITS or work.n_edges == 3:
                    for j in range(work.n_slots):
                        work.slots[j].out = out + work.slots[j].term * stride
                    self.explain_rows(&work, tree, x, stride, rows, n)
                    continue
                find_patterns(&work, tree, x, stride, n, kinds.patterns)
                n_kinds = find_kinds(&kinds, n, n_splits)
                memset(by_kind, 0, work.n_slots * n_kinds * sizeof(double))
                for j in range(work.n_slots):
                    work.slots[j].out = by_kind + j * n_kinds
                self.explain_rows(&work, tree, x, stride, kinds.examples, n_kinds)
                for j in range(work.n_slots):
                    spread(work.slots[j].out, kinds.kind_of, n, out + work.slots[j].term * stride)
                tick(&work.unchecked, n * n_splits)
