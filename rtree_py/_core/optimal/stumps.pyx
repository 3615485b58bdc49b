# Built for each vector width.
"""The best stump on each side of several trial splits, in one sweep of each sorted column.

Each lane of a vector is one side of one trial. A row is multiplied by 1 in the lanes that hold it
and by 0 in the others, so nothing is partitioned. All sums are whole numbers, which doubles add
exactly, so a lane's result does not depend on its neighbours or on the width.

A sweep keeps several sums, called channels, for each lane. An `exact` sweep also keeps to the least
leaf size, and notes where the best cut was. The other kind gives only a lower bound.
"""

cimport cython
from libc.math cimport INFINITY, rint

from ..data.ranked_rows cimport count_present, rank_of, row_of
from ..runtime.intrinsics cimport atomic_add, atomic_load
from ..runtime.memory cimport address, allocate, extend
from ..runtime.thread_team cimport check_interrupt
from ..runtime.vectors cimport (
    VECTOR_LANES, Doubles, doubles_at, if_at_most, if_less, larger, magnitude, minus, over, plus,
    put, repeat, times,
)

import numpy as np

cdef enum:
    MOST_VECTORS = 4  # Enough to hide an addition's latency, and few enough for the registers.
    # The channels. Many classes have one each, from AMOUNT on.
    COUNT = 0
    AMOUNT = 1
    WEIGHT = 2
    FEW_CHANNELS = 3
    ROWS_BETWEEN_CHECKS = 64
    WORK_BETWEEN_CHECKS = 1 << 20  # A few milliseconds.


cdef struct Sweep:
    # Passed by value and inlined, so that `kind` and `exact` are constants in each loop.
    int kind
    bint exact
    Responses rows
    const uint8_t* sides
    const uint8_t* counted_left
    const uint8_t* counted_right
    const Doubles* totals
    Doubles* sums
    Doubles* scores
    Doubles* codes


cdef struct Hidden:
    Py_ssize_t row
    double base
    double stake
    double amount
    double weight


# For each pattern of a vector's trials: the 0s and 1s of their left sides, then of their right.
cdef list tables = []
cdef double* INSIDE = <double*>allocate(tables, 2 * VECTOR_LANES << VECTOR_LANES, sizeof(double))
for pattern in range(1 << VECTOR_LANES):
    for bit in range(VECTOR_LANES):
        INSIDE[2 * pattern * VECTOR_LANES + bit] = pattern >> bit & 1
        INSIDE[(2 * pattern + 1) * VECTOR_LANES + bit] = ~pattern >> bit & 1


cdef inline int n_vectors() noexcept nogil:
    return min(<int>MOST_VECTORS, <int>(2 * MOST_TRIALS // VECTOR_LANES))


cdef inline Py_ssize_t n_sums(Sweep sweep) noexcept nogil:
    if sweep.kind == MANY_CLASSES:
        return (AMOUNT + sweep.rows.n_classes) * MOST_VECTORS
    return FEW_CHANNELS * MOST_VECTORS


cdef inline void clear(Sweep sweep) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_sums(sweep)):
        sweep.sums[i] = repeat(0)


cdef inline void add_to(Doubles* channel, size_t sides, double amount) noexcept nogil:
    add_by_side(channel, sides, sides, amount)


cdef inline void add_by_side(
    Doubles* channel, size_t for_left, size_t for_right, double amount
) noexcept nogil:
    cdef size_t pattern
    cdef int v
    for v in range(n_vectors()):
        pattern = (for_right if v & 1 else for_left) >> (v >> 1) * VECTOR_LANES
        pattern &= (1 << VECTOR_LANES) - 1
        channel[v] = plus(
            channel[v],
            times(doubles_at(INSIDE + (2 * pattern + (v & 1)) * VECTOR_LANES), repeat(amount)),
        )


cdef inline void add_row(Sweep sweep, size_t row) noexcept nogil:
    cdef size_t sides = sweep.sides[row]
    cdef Doubles* amounts = sweep.sums + AMOUNT * MOST_VECTORS
    cdef double amount = sweep.rows.amounts[row]
    cdef const double* gains
    cdef Py_ssize_t label
    if sweep.exact:
        add_by_side(
            sweep.sums + COUNT * MOST_VECTORS, sweep.counted_left[row], sweep.counted_right[row],
            sweep.rows.counts[row],
        )
    if sweep.kind == SQUARES:
        add_to(sweep.sums + WEIGHT * MOST_VECTORS, sides, sweep.rows.weights[row])
    if sweep.kind != MANY_CLASSES:
        add_to(amounts, sides, amount)
    elif sweep.rows.gains == NULL:
        add_to(amounts + sweep.rows.labels[row] * MOST_VECTORS, sides, amount)
    else:
        gains = sweep.rows.gains + sweep.rows.labels[row] * sweep.rows.n_classes
        for label in range(sweep.rows.n_classes):
            add_to(amounts + label * MOST_VECTORS, sides, rint(amount * gains[label]))


cdef inline Doubles rest(Sweep sweep, Py_ssize_t i) noexcept nogil:
    return minus(sweep.totals[i], sweep.sums[i])


cdef inline Doubles score(Sweep sweep, int v) noexcept nogil:
    """What orders the cuts of a lane; `stump_gain` turns it into a gain. NaN counts as 0."""
    cdef Py_ssize_t _, amount = AMOUNT * MOST_VECTORS + v, weight = WEIGHT * MOST_VECTORS + v
    cdef Doubles gap, left = sweep.sums[amount], right = rest(sweep, amount)
    if sweep.kind == TWO_CLASSES:
        return magnitude(minus(left, right))
    if sweep.kind == SQUARES:
        gap = minus(times(left, rest(sweep, weight)), times(right, sweep.sums[weight]))
        return over(times(gap, gap), times(sweep.sums[weight], rest(sweep, weight)))
    for _ in range(1, sweep.rows.n_classes):
        amount += MOST_VECTORS
        left, right = larger(sweep.sums[amount], left), larger(rest(sweep, amount), right)
    return plus(left, right)


cdef inline void rate(Sweep sweep, int64_t code) noexcept nogil:
    """Try the cut that sends the rows summed so far to the left."""
    cdef Doubles value, least = repeat(sweep.rows.min_count)
    cdef int v
    for v in range(n_vectors()):
        value = score(sweep, v)
        if sweep.exact:
            value = if_at_most(least, sweep.sums[COUNT * MOST_VECTORS + v], value, repeat(0))
            value = if_at_most(least, rest(sweep, COUNT * MOST_VECTORS + v), value, repeat(0))
            sweep.codes[v] = if_less(sweep.scores[v], value, repeat(code), sweep.codes[v])
        sweep.scores[v] = larger(value, sweep.scores[v])


cdef inline bint overdue(Stumps stumps, Sweep sweep, Py_ssize_t i) except -1 nogil:
    """With hundreds of classes, one column takes too long to go without a look at the clock."""
    if sweep.kind != MANY_CLASSES or (i + 1) % ROWS_BETWEEN_CHECKS:
        return False
    return stumps.expired(ROWS_BETWEEN_CHECKS * sweep.rows.n_classes)


cdef inline int sweep_cuts(
    Stumps stumps, Sweep sweep, int64_t term, const Entry* entries, Py_ssize_t n
) except -1 nogil:
    cdef Py_ssize_t i, missing_left, n_present = count_present(entries, n)
    for missing_left in range(1 + (n_present < n)):
        clear(sweep)
        if missing_left:
            for i in range(n_present, n):
                add_row(sweep, row_of(entries[i]))
        for i in range(min(n_present - missing_left, n - 1)):
            add_row(sweep, row_of(entries[i]))
            if overdue(stumps, sweep, i):
                return 0
            if rank_of(entries[i]) != rank_of(entries[i + 1]):
                rate(sweep, split_code(term, missing_left, rank_of(entries[i])))
    return 0


cdef inline void sweep_subsets(
    Sweep sweep, int64_t term, const Entry* entries, Py_ssize_t n, Doubles* pooled
) noexcept nogil:
    """Pool each level's rows, and then move one level at a time, in the order of a Gray code."""
    cdef int64_t bits[MOST_LEVELS]
    cdef int64_t step, chosen = 0
    cdef Py_ssize_t level, i = 0, j, n_levels = 0
    cdef Doubles sign
    while rank_of(entries[i]) != rank_of(entries[n - 1]):  # The last level stays on the right.
        level = rank_of(entries[i])
        clear(sweep)
        while rank_of(entries[i]) == level:
            add_row(sweep, row_of(entries[i]))
            i += 1
        for j in range(n_sums(sweep)):
            pooled[n_levels * n_sums(sweep) + j] = sweep.sums[j]
        bits[n_levels] = 1 << level
        n_levels += 1
    clear(sweep)
    for step in range(1, 1 << n_levels):
        level = 0
        while not step >> level & 1:
            level += 1
        chosen ^= bits[level]
        sign = repeat(1 if chosen & bits[level] else -1)
        for j in range(n_sums(sweep)):
            sweep.sums[j] = plus(sweep.sums[j], times(sign, pooled[level * n_sums(sweep) + j]))
        rate(sweep, split_code(term, 0, chosen))


cdef inline int find_with(
    Stumps stumps, SortedNode node, Py_ssize_t n_terms, int kind, bint exact, bint borrows
) except -1 nogil:
    cdef Doubles few_sums[FEW_CHANNELS * MOST_VECTORS]
    cdef Doubles bases[MOST_VECTORS]
    cdef Doubles scores[MOST_VECTORS]
    cdef Doubles codes[MOST_VECTORS]
    cdef Doubles* totals = <Doubles*>stumps.totals
    cdef Sweep sweep
    cdef Py_ssize_t i, row, term
    cdef int v
    sweep.kind, sweep.exact, sweep.rows, sweep.sides = kind, exact, stumps.rows, stumps.sides
    sweep.totals, sweep.sums, sweep.scores, sweep.codes = totals, few_sums, scores, codes
    sweep.counted_left = stumps.counted[0] if borrows else stumps.sides
    sweep.counted_right = stumps.counted[1] if borrows else stumps.sides
    if kind == MANY_CLASSES:
        sweep.sums = <Doubles*>stumps.sums
    for v in range(n_vectors()):
        bases[v] = scores[v] = codes[v] = repeat(0)
    clear(sweep)
    for i in range(node.n):
        row = row_of(node.entries[i])
        add_row(sweep, row)
        add_to(bases, sweep.sides[row], sweep.rows.bases[row])
    for i in range(n_sums(sweep)):
        totals[i] = sweep.sums[i]
    for term in range(n_terms):
        if stumps.expired(node.n + 16):
            break
        if sweep.rows.is_factor[term]:
            sweep_subsets(
                sweep, term, node.entries + term * node.n, node.n, <Doubles*>stumps.pooled
            )
            stumps.unchecked += n_sums(sweep) << 6
        else:
            sweep_cuts(stumps, sweep, term, node.entries + term * node.n, node.n)
    for v in range(n_vectors()):
        keep_lanes(stumps, v, bases[v], scores[v], codes[v], exact)
    return 0


cdef inline void keep_lanes(
    Stumps stumps, int v, Doubles bases, Doubles scores, Doubles codes, bint exact
) noexcept nogil:
    """Choose between each lane's best stump and a leaf."""
    cdef double lanes[3][MOST_TRIALS]
    cdef const Responses* rows = &stumps.rows
    cdef const double* totals
    cdef double split_cost
    cdef Stump* found
    cdef int lane
    put(lanes[0], bases)
    put(lanes[1], scores)
    put(lanes[2], codes)
    for lane in range(VECTOR_LANES):
        totals = stumps.totals + v * VECTOR_LANES + lane
        found = &stumps.found[v & 1][(v >> 1) * VECTOR_LANES + lane]
        found.cost = lanes[0][lane] - leaf_gain(rows, totals) + rows.leaf_cost
        found.code = NO_SPLIT
        split_cost = lanes[0][lane] - stump_gain(rows, totals, lanes[1][lane]) + 2 * rows.leaf_cost
        if exact and in_channel(totals, COUNT) < rows.min_count:
            found.cost = INFINITY
        elif split_cost < found.cost:
            found.cost, found.code = split_cost, <int64_t>lanes[2][lane]


cdef inline double in_channel(const double* lane, Py_ssize_t channel) noexcept nogil:
    return lane[channel * MOST_VECTORS * VECTOR_LANES]


cdef inline double leaf_gain(const Responses* rows, const double* totals) noexcept nogil:
    cdef double amount = in_channel(totals, AMOUNT)
    cdef Py_ssize_t label
    if rows.kind == TWO_CLASSES:
        return abs(amount)
    if rows.kind == SQUARES:
        return rint(amount * amount / max(in_channel(totals, WEIGHT), 1))
    for label in range(1, rows.n_classes):
        amount = max(amount, in_channel(totals, AMOUNT + label))
    return amount


cdef inline double stump_gain(
    const Responses* rows, const double* totals, double score
) noexcept nogil:
    """Of two classes, |left| + |right| is |left - right| whenever it beats the leaf's gain."""
    if rows.kind == SQUARES:
        return leaf_gain(rows, totals) + rint(score / max(in_channel(totals, WEIGHT), 1))
    return score


@cython.final
cdef class Deadline:
    """Shared by the threads of one search, which ends when `has_time()` is false."""

    def __init__(self, has_time):
        self.has_time = has_time


@cython.final
cdef class Stumps:
    """One thread's room to sweep in."""

    def __init__(self, objective, is_factor, Deadline clock):
        cdef Py_ssize_t n = len(objective.bases)
        cdef Responses* rows = &self.rows
        self.memory, self.clock = [objective, is_factor], clock
        rows.kind, rows.n_classes = objective.kind, objective.n_classes
        rows.n_terms = len(is_factor)
        rows.leaf_cost, rows.min_count = objective.leaf_cost, objective.min_count
        rows.is_factor = <const uint8_t*>address(is_factor, np.bool_)
        own = np.array([objective.bases, objective.stakes, objective.amounts, objective.weights])
        self.memory.append(own)  # A copy, as `hide` changes it.
        rows.bases = <double*>address(own, np.float64)
        rows.stakes, rows.amounts = rows.bases + n, rows.bases + 2 * n
        rows.weights, self.hidden = rows.bases + 3 * n, Buffer(sizeof(Hidden))
        rows.counts = <const double*>address(objective.counts, np.float64, n)
        rows.labels = <const int32_t*>address(objective.labels, np.int32, n)
        rows.gains = <const double*>address(objective.gains, np.float64, rows.n_classes**2)
        self.n_trials = n_vectors() * VECTOR_LANES // 2
        self.sides = <uint8_t*>allocate(self.memory, n, 3)
        self.counted[0], self.counted[1] = self.sides + n, self.sides + 2 * n
        cdef Py_ssize_t size = (FEW_CHANNELS + rows.n_classes) * MOST_VECTORS
        self.totals = <double*>allocate(self.memory, size, sizeof(Doubles))
        self.sums = <double*>allocate(self.memory, size, sizeof(Doubles))
        self.pooled = <double*>allocate(self.memory, MOST_LEVELS * size, sizeof(Doubles))

    cdef bint expired(self, int64_t work) except -1 nogil:
        """Count `work` rows, and say whether time is up. From then on, no result is sound."""
        self.unchecked += work
        if self.unchecked > WORK_BETWEEN_CHECKS:
            self.unchecked = 0
            with gil:
                check_interrupt()
                atomic_add(&self.clock.expired, not self.clock.has_time())
        return atomic_load(&self.clock.expired) != 0

    cdef int hide(self, const Entry* entries, Py_ssize_t n) except -1 nogil:
        """Take these rows out of the loss, and leave them in the counts."""
        cdef Hidden* kept = <Hidden*>extend(self.hidden, n)
        cdef Responses* rows = &self.rows
        cdef Py_ssize_t i, row
        for i in range(n):
            row = row_of(entries[i])
            kept[i] = Hidden(
                row, rows.bases[row], rows.stakes[row], rows.amounts[row], rows.weights[row]
            )
            rows.bases[row] = rows.stakes[row] = rows.amounts[row] = rows.weights[row] = 0
        return 0

    cdef void reveal(self, Py_ssize_t n) noexcept nogil:
        """Put back the last `n` rows that were hidden."""
        cdef Hidden kept
        cdef Py_ssize_t i
        self.hidden.length -= n
        for i in range(n):
            kept = (<Hidden*>self.hidden.data)[self.hidden.length + i]
            self.rows.bases[kept.row], self.rows.stakes[kept.row] = kept.base, kept.stake
            self.rows.amounts[kept.row], self.rows.weights[kept.row] = kept.amount, kept.weight

    cdef int find(
        self, SortedNode node, Py_ssize_t n_terms, bint exact, bint borrows
    ) except -1 nogil:
        """Fill `found` for the trials in `sides`. With no terms, it holds leaves.

        If it `borrows`, an exact sweep counts the rows in `counted`.
        """
        if self.rows.kind == SQUARES and exact:
            return find_with(self, node, n_terms, SQUARES, True, borrows)
        if self.rows.kind == SQUARES:
            return find_with(self, node, n_terms, SQUARES, False, False)
        if self.rows.kind == TWO_CLASSES and exact:
            return find_with(self, node, n_terms, TWO_CLASSES, True, borrows)
        if self.rows.kind == TWO_CLASSES:
            return find_with(self, node, n_terms, TWO_CLASSES, False, False)
        return find_with(self, node, n_terms, MANY_CLASSES, exact, borrows)
