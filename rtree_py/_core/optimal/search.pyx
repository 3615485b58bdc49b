"""Branch and bound over a node's splits, after ConTree and Quant-BnB.

    cost     A tree's loss, plus a charge for each leaf.
    trial    A split whose two sides are solved, one level less deep.
    relaxed  Solved without a least leaf size, and for the cost alone.
    exact    Solved with the least leaf size, and for the tree.

Without a least leaf size, the left side's cost only rises as a cut moves right, and the right's
only falls. So all cuts between trials a and b cost at least left(a) + right(b). A least leaf size
breaks that, but the relaxed costs still bound the exact ones. Each trial is therefore solved
relaxed, and exactly only if it could then be the best.

Where relaxed trees give outliers leaves of their own, those bounds rule nothing out. So once they
have misled, an interval's trials borrow rows: a side is solved exactly, but the rows that it would
gain by the interval's end count toward its leaves' sizes, at no loss. That too bounds every cut up
to there, and it nears the exact cost as the interval narrows.

Of equally costly splits, an exact search keeps the first by term and position, in whatever order
it meets them. So its tree does not depend on the threads, or on the limit that it is given.
"""

cimport cython
from libc.math cimport INFINITY, ldexp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..data.ranked_rows cimport Entry, count_present, keep_rows, row_of
from ..nodes.node cimport LEFT, RIGHT
from ..runtime.intrinsics cimport atomic_add
from ..runtime.memory cimport Buffer, address, allocate, extend
from ..runtime.thread_team cimport Task, Team
from .intervals cimport Interval, middle_cut, pop, push, trim
from .splits cimport Candidate, clear_marks, code_of, column, is_cut, key_of, mark
from .stumps cimport MOST_LEVELS, NO_SPLIT, Deadline, SortedNode, Stumps, split_code

import numpy as np

cdef enum:
    # Trials differ in length, so each thread needs several in a round to stay busy.
    TURNS_PER_ROUND = 4
    FEW_SUBSETS = 8  # So few are tried sooner than bounded.

cdef double SUBSETS = 1 << MOST_LEVELS


cdef struct Trial:
    Interval span
    Candidate split
    double costs[2]  # Lower bounds on its sides, which hold too for the cuts that enlarge them.


@cython.final
cdef class BranchAndBound:
    """Solves one node at a time, on one thread; `below` solves the sides of its trials."""

    cdef Stumps stumps
    cdef BranchAndBound below
    cdef SortedNode node
    cdef int depth
    cdef bint exact
    cdef double rounding
    # The best so far: its cost, its split's place in the order of ties, and its codes in preorder.
    cdef double best
    cdef int64_t best_key
    cdef Buffer tree
    cdef Buffer draft, entries, queue, trials
    # At the root, other threads' searches share the trials of each round.
    cdef Team team
    cdef void** crew
    cdef Py_ssize_t crew_size
    cdef int64_t next_trial

    def __init__(self, Stumps stumps, double rounding):
        self.stumps, self.rounding, self.crew_size = stumps, rounding, 1
        self.tree, self.draft = Buffer(sizeof(int64_t)), Buffer(sizeof(int64_t))
        self.entries = Buffer(sizeof(Entry))
        self.queue, self.trials = Buffer(sizeof(Interval)), Buffer(sizeof(Trial))

    cdef double solve(
        self, int depth, double floor, double limit, bint exact
    ) except? -1 nogil:
        """The least cost, which is known to reach `floor`; if it is above `limit`, just above."""
        cdef Py_ssize_t i
        cdef double most_leaves = limit / self.stumps.rows.leaf_cost
        if not exact and most_leaves < depth + 1:
            depth = <int>most_leaves - 1
        self.depth, self.exact = depth, exact
        self.best, self.best_key, self.tree.length = limit + 1, -1, 0
        clear_marks(self.node, self.stumps.sides)
        self.stumps.find(self.node, self.stumps.rows.n_terms if depth == 1 else 0, exact, False)
        if self.stumps.found[RIGHT][0].cost <= limit:
            self.best = self.stumps.found[RIGHT][0].cost
            append_stump(self.tree, self.stumps.found[RIGHT][0].code)
        if depth < 2 or self.stumps.found[RIGHT][0].cost == INFINITY:
            return self.best
        self.queue.length = 0
        for i in range(self.stumps.rows.n_terms):
            self.queue_term(i)
        while self.best > floor and self.draw_trials() and not self.stumps.expired(64):
            self.run_round()
            for i in range(self.trials.length):
                self.queue_neighbours(<Trial*>self.trials.data + i)
        return self.best

    cdef double allowed(self, int64_t key) noexcept nogil:
        """The most that a split may cost, and be the new best."""
        return self.best - (key > self.best_key)

    cdef double ceiling(self, const Interval* span) noexcept nogil:
        """The same for the bounds on an interval's splits, which may be off by rounding."""
        cdef int64_t key = split_code(span.term, span.missing_left, span.first)
        return self.allowed(key) + self.exact * self.rounding

    cdef int queue_term(self, Py_ssize_t term) except -1 nogil:
        cdef const Entry* entries = column(self.node, term)
        cdef double leaf = self.stumps.rows.leaf_cost
        cdef Interval span = Interval(0, term, 0, False, 1, 0, 0, leaf, leaf, leaf, leaf)
        cdef Py_ssize_t i, n = self.node.n, n_levels = 1, n_present = count_present(entries, n)
        if self.stumps.rows.is_factor[term]:
            for i in range(1, n):
                n_levels += is_cut(entries, i)
            span.last = (1 << n_levels - 1) - 1
            if span.last >= FEW_SUBSETS + 2 * self.trials_at_once():
                span.priority = span.floor = self.factor_floor(term, n_levels)
            return push(self.queue, &span)
        span.last = min(n_present, n - 1)
        push(self.queue, &span)
        if n_present < n:
            span.missing_left, span.last = 1, n_present - 1
            push(self.queue, &span)
        return 0

    cdef double factor_floor(self, Py_ssize_t term, Py_ssize_t n_levels) except? -1 nogil:
        """No two subsets of levels lose less than a tree for each level does."""
        cdef double total = 0, leaf = self.stumps.rows.leaf_cost
        cdef Py_ssize_t i, level, lane, step = self.trials_at_once()
        cdef Candidate alone = Candidate(term, True, False, 0)
        for level in range(n_levels):
            alone.position, lane = 1 << level, level % step
            if self.depth > 2:
                total += self.solve_side(&alone, LEFT, leaf, self.best, False)
                continue
            if lane == 0:
                clear_marks(self.node, self.stumps.sides)
            mark(self.node, &alone, LEFT, self.stumps.sides, 1 << lane)
            if lane == step - 1 or level == n_levels - 1:
                self.stumps.find(self.node, self.stumps.rows.n_terms, False, False)
                for i in range(lane + 1):
                    total += self.stumps.found[LEFT][i].cost
        return total - ldexp(n_levels * leaf, self.depth - 1)  # Less their charges for leaves.

    cdef Py_ssize_t trials_at_once(self) noexcept nogil:
        return self.stumps.n_trials if self.depth == 2 else 1

    cdef Py_ssize_t draw_trials(self) except -1 nogil:
        """Take a round's trials from the middles of the most promising intervals; count them."""
        cdef Py_ssize_t wanted = self.trials_at_once()
        cdef const Entry* entries
        cdef Trial trial
        cdef Interval* span = &trial.span
        cdef bint is_factor
        cdef int64_t middle
        if self.crew_size > 1:
            wanted *= self.crew_size * TURNS_PER_ROUND
        self.trials.length = 0
        while self.queue.length and self.trials.length < wanted:
            span[0] = pop(self.queue)
            if max(span.floor, span.left_floor + span.right_floor) > self.ceiling(span):
                continue
            entries, is_factor = column(self.node, span.term), self.stumps.rows.is_factor[span.term]
            if not is_factor:
                trim(span, entries, self.stumps.rows.stakes, self.ceiling(span))
            if span.first > span.last:
                continue
            middle = (span.first + span.last) >> 1 if is_factor else middle_cut(span, entries)
            trial.split = Candidate(span.term, is_factor, span.missing_left, middle)
            (<Trial*>extend(self.trials, 1))[0] = trial
        return self.trials.length

    cdef int queue_neighbours(self, const Trial* trial) except -1 nogil:
        """Queue what is left of a trial's interval on either side of it."""
        cdef Interval before = trial.span, after = trial.span
        cdef const Entry* entries = column(self.node, before.term)
        cdef const double* stakes = self.stumps.rows.stakes
        cdef double left = trial.costs[LEFT], right = trial.costs[RIGHT]
        before.last, after.first = trial.split.position - 1, trial.split.position + 1
        if trial.split.is_factor:
            # A run of cuts this long would have a bound this far below the trial's cost.
            before.priority = (left + right) * (1 - (after.last - before.first) / SUBSETS)
            after.priority = before.priority = max(before.priority, before.floor)
        else:
            before.right_floor = max(before.right_floor, right)
            before.left_at_last = left - stakes[row_of(entries[before.last])]
            before.priority = before.left_floor + before.right_floor
            after.left_floor = max(after.left_floor, left)
            after.right_at_first = right - stakes[row_of(entries[trial.split.position])]
            after.priority = after.left_floor + after.right_floor
        if before.first <= before.last:
            push(self.queue, &before)
        if after.first <= after.last:
            push(self.queue, &after)
        return 0

    cdef int run_round(self) except -1 nogil:
        cdef Py_ssize_t i
        if self.crew_size == 1:
            return self.run_trials(<Trial*>self.trials.data, self.trials.length)
        self.next_trial = 0
        for i in range(1, self.crew_size):
            (<BranchAndBound>self.crew[i]).follow(self)
        self.team.run(<Task>take_turns, <void*>self, self.crew_size)
        for i in range(1, self.crew_size):
            (<BranchAndBound>self.crew[i]).report_to(self)
        return 0

    cdef void follow(self, BranchAndBound leader) noexcept nogil:
        self.node, self.depth, self.exact = leader.node, leader.depth, leader.exact
        self.best, self.best_key, self.tree.length = leader.best, leader.best_key, 0

    cdef int report_to(self, BranchAndBound leader) except -1 nogil:
        if self.tree.length and self.best <= leader.allowed(self.best_key):
            leader.best, leader.best_key, leader.tree.length = self.best, self.best_key, 0
            append_tree(leader.tree, self.tree)
        return 0

    cdef int run_trials(self, Trial* trials, Py_ssize_t count) except -1 nogil:
        if self.depth > 2:
            return self.run_deep_trial(trials)
        cdef Py_ssize_t i, side, n_terms = self.stumps.rows.n_terms
        cdef bint promising = False, borrows = False
        clear_marks(self.node, self.stumps.sides)
        for i in range(count):
            mark(self.node, &trials[i].split, LEFT, self.stumps.sides, 1 << i)
            borrows |= trials[i].span.borrows
        if borrows:
            for side in range(2):
                self.mark_widened(trials, count, side)
        self.stumps.find(self.node, n_terms, borrows, borrows)
        for i in range(count):
            for side in range(2):
                trials[i].costs[side] = self.stumps.found[side][i].cost
            promising |= self.is_promising(&trials[i])
        if not promising:
            return 0
        self.stumps.find(self.node, n_terms, True, False)
        for i in range(count):
            self.start_draft(&trials[i])
            for side in range(2):
                append_stump(self.draft, self.stumps.found[side][i].code)
            self.offer(
                &trials[i], self.stumps.found[LEFT][i].cost + self.stumps.found[RIGHT][i].cost
            )
        return 0

    cdef void mark_widened(self, const Trial* trials, Py_ssize_t count, int side) noexcept nogil:
        cdef Candidate widest
        cdef Py_ssize_t i
        clear_marks(self.node, self.stumps.counted[side])
        for i in range(count):
            widest = widened(&trials[i], side)
            mark(self.node, &widest, LEFT, self.stumps.counted[side], 1 << i)

    cdef int run_deep_trial(self, Trial* trial) except -1 nogil:
        cdef const Interval* span = &trial.span
        cdef double ceiling = self.ceiling(span), left_floor = span.left_floor, left, right, limit
        # A side matters up to the cost at which it rules out all the cuts that enlarge it.
        trial.costs[LEFT] = self.bound_side(trial, LEFT, left_floor, ceiling - span.right_floor)
        if trial.split.position == span.first or trial.split.is_factor:
            left_floor = trial.costs[LEFT]
        trial.costs[RIGHT] = self.bound_side(trial, RIGHT, span.right_floor, ceiling - left_floor)
        if not self.is_promising(trial):
            return 0
        self.start_draft(trial)
        limit = self.allowed(key_of(&trial.split))
        left = self.solve_side(
            &trial.split, LEFT, -INFINITY, limit - trial.costs[RIGHT] + self.rounding, True
        )
        if not self.below.tree.length:
            return self.offer(trial, INFINITY)
        append_tree(self.draft, self.below.tree)
        right = self.solve_side(&trial.split, RIGHT, -INFINITY, limit - left, True)
        append_tree(self.draft, self.below.tree)
        return self.offer(trial, left + right)

    cdef double bound_side(
        self, const Trial* trial, int side, double floor, double limit
    ) except? -1 nogil:
        if not trial.span.borrows:
            return self.solve_side(&trial.split, side, floor, limit, False)
        cdef Candidate widest = widened(trial, side)
        cdef Py_ssize_t first = min(widest.position, trial.split.position)
        cdef Py_ssize_t n_borrowed = max(widest.position, trial.split.position) - first
        self.stumps.hide(column(self.node, widest.term) + first, n_borrowed)
        cdef double bound = self.solve_side(&widest, side, floor, limit, True)
        self.stumps.reveal(n_borrowed)
        return bound

    cdef double solve_side(
        self, const Candidate* split, int side, double floor, double limit, bint exact
    ) except? -1 nogil:
        cdef Py_ssize_t term, n = self.node.n
        if self.below is None:
            with gil:
                self.below = BranchAndBound(self.stumps, self.rounding)
        clear_marks(self.node, self.stumps.sides)
        mark(self.node, split, side, self.stumps.sides, 1)
        self.below.entries.length = self.below.tree.length = 0
        for term in range(self.stumps.rows.n_terms):
            if floor > limit or self.stumps.expired(n // 4):
                return max(floor, limit + 1)
            self.below.node.n = keep_rows(
                column(self.node, term), n, self.stumps.sides, <Entry*>extend(self.below.entries, n)
            )
            self.below.entries.length -= n - self.below.node.n
        self.below.node.entries = <Entry*>self.below.entries.data
        return self.below.solve(self.depth - 1, floor, limit, exact)

    cdef bint is_promising(self, const Trial* trial) noexcept nogil:
        """Whether to solve a trial exactly. A relaxed search just keeps its cost."""
        cdef double cost = trial.costs[LEFT] + trial.costs[RIGHT]
        if not self.exact:
            self.best = min(self.best, cost)
            return False
        return cost <= self.allowed(key_of(&trial.split)) + self.rounding

    cdef int start_draft(self, const Trial* trial) except -1 nogil:
        self.draft.length = 0
        (<int64_t*>extend(self.draft, 1))[0] = code_of(self.node, &trial.split)
        return 0

    cdef int offer(self, Trial* trial, double cost) except -1 nogil:
        """Take the draft, of this exact cost, if it is the best so far."""
        if cost <= self.allowed(key_of(&trial.split)) and not self.stumps.expired(0):
            self.best, self.best_key, self.tree.length = cost, key_of(&trial.split), 0
            append_tree(self.tree, self.draft)
        elif self.stumps.rows.min_count > 1 and not trial.split.is_factor:
            trial.span.borrows |= self.is_promising(trial)
        return 0


cdef inline Candidate widened(const Trial* trial, int side) noexcept nogil:
    """The split in a trial's interval at which this side is largest."""
    cdef Candidate split = trial.split
    if not split.is_factor:
        split.position = trial.span.last if side == LEFT else trial.span.first
    return split


cdef inline int append_stump(Buffer tree, int64_t code) except -1 nogil:
    (<int64_t*>extend(tree, 1))[0] = code
    if code != NO_SPLIT:
        (<int64_t*>extend(tree, 1))[0] = NO_SPLIT
        (<int64_t*>extend(tree, 1))[0] = NO_SPLIT
    return 0


cdef inline int append_tree(Buffer tree, Buffer branch) except -1 nogil:
    if branch.length:
        memcpy(extend(tree, branch.length), branch.data, branch.length * sizeof(int64_t))
    return 0


cdef int take_turns(BranchAndBound leader, Py_ssize_t member, int worker) except -1 nogil:
    cdef Py_ssize_t step = leader.trials_at_once(), count = leader.trials.length
    cdef Py_ssize_t first = atomic_add(&leader.next_trial, step)
    while first < count:
        (<BranchAndBound>leader.crew[member]).run_trials(
            <Trial*>leader.trials.data + first, min(step, count - first)
        )
        first = atomic_add(&leader.next_trial, step)
    return 0


def search_tree(
    order, is_factor, objective, int depth, double limit, Team team, int n_threads, has_time
):
    """The best tree found that costs `limit` or less, and whether the search finished.

    The tree is its splits' codes in preorder, with NO_SPLIT for a leaf; it is empty if none was
    found. `order` has a row of entries for each term.
    """
    cdef Deadline clock = Deadline(has_time)
    cdef list memory = []
    crew = [
        BranchAndBound(Stumps(objective, is_factor, clock), objective.rounding)
        for _ in range(n_threads)
    ]
    cdef BranchAndBound root = crew[0]
    root.team, root.crew_size = team, n_threads
    root.crew = <void**>allocate(memory, n_threads, sizeof(void*))
    for i, member in enumerate(crew):
        root.crew[i] = <void*>member
    root.node.n = len(objective.bases)
    root.node.entries = <Entry*>address(order, np.uint64, max(len(is_factor), 1) * root.node.n)
    with nogil:
        root.solve(depth, -INFINITY, limit, True)
    return root.tree.to_array(np.int64), not clock.expired
