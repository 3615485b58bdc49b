"""Splits on unordered factors: pool each level's rows, then order the levels or try subsets."""

cimport cython
from libc.stdint cimport uint16_t, uint32_t

from ..data.ranked_rows cimport make_entry, missing_rank, rank_of, row_of, sort_entries
from ..nodes.node cimport LEFT, MISSING_LEFT, MISSING_RIGHT, RIGHT
from ..runtime.memory cimport allocate, allocate_entries
from ..runtime.random cimport random_fraction
from .criteria.criterion cimport allowed_gain
from .guard cimport effective_rows, find_reliabilities
from .items cimport TIE
from .scan cimport scan_cuts

cdef enum:
    FEW_LEVELS = 4  # So few have about as many subsets as a number has cuts, and need no guard.
    # A forest's node of fewer rows splits a guarded factor only on evidence. Of 30, 100 and 400,
    # real tables did best with the larger sizes, and simulated effects of levels with the smaller.
    SMALL_NODE = 64

cdef double LARGEST_RANK = 4e9  # Keys are sorted as 32-bit ranks.


@cython.final
cdef class LevelSearch:
    def __init__(self, Criterion criterion, settings, Py_ssize_t max_levels, Py_ssize_t max_items):
        cdef Py_ssize_t i, room = min(max_levels, max_items) + 2
        cdef Py_ssize_t n_items = min(room * max(criterion.n_classes, 1), max_items + 2)
        cdef list memory = []
        self.criterion, self.memory = criterion, memory
        self.one_vs_rest, self.resampled = settings.one_vs_rest, settings.resampled
        self.subset_limit = min(settings.subset_limit, MAX_SUBSET_LEVELS)
        self.level = <int32_t*>allocate(memory, 3 * room, sizeof(int32_t))
        self.pool.starts, self.listed = self.level + room, self.level + 2 * room
        self.pool.y = <double*>allocate(memory, 3 * n_items, sizeof(double))
        self.pool.weight, self.pool.count = self.pool.y + n_items, self.pool.y + 2 * n_items
        self.pool.label = <uint16_t*>allocate(memory, n_items, sizeof(uint16_t))
        self.pooled = Items(self.pool.y, self.pool.label, self.pool.weight, self.pool.count, 0, 0)
        self.pool.keys = <double*>allocate(memory, 2 * room, sizeof(double))
        self.reliabilities = self.pool.keys + room
        self.evidence = <Evidence*>allocate(memory, room, sizeof(Evidence))
        self.in_turn = allocate_entries(memory, n_items)
        self.ordered = allocate_entries(memory, n_items)
        self.unsorted, self.by_key = allocate_entries(memory, room), allocate_entries(memory, room)
        for i in range(n_items):
            self.in_turn[i] = i
        for i in range(MAX_SUBSET_LEVELS + 1):
            criterion.prepare_totals(&self.single[i])
            criterion.prepare_totals(&self.partial[i])

    cdef bint search(
        self, const Items* items, const Entry* entries, Py_ssize_t n_present, Py_ssize_t n_missing,
        bint guarded, Split* best,
    ) noexcept nogil:
        """As `scan_cuts`, but the sides are written to `listed`."""
        cdef bint improved
        self.declined = False
        if self.bin_squares != NULL:
            self.pool_bins(items[0], entries, n_present)
        else:
            self.pool_rows(items, entries, n_present, guarded)
        cdef Py_ssize_t n = self.pool.n
        self.pool.starts[n + 1] = self.criterion.pool_level(
            items, entries + n_present, n_missing, &self.pool, self.pool.starts[n]
        )
        cdef bint in_forest = self.random_state != NULL, is_small = n_present < SMALL_NODE
        cdef bint has_no_order = self.criterion.n_classes > 2
        if guarded and (n > FEW_LEVELS or in_forest and is_small):
            improved = self.search_guarded(in_forest and not is_small, best)
        elif n > 2 and (self.one_vs_rest or has_no_order and n <= self.subset_limit):
            improved = self.search_choices(best)
        else:
            if n > 2:
                self.criterion.key_levels(&self.pool)
            else:
                self.pool.keys[0], self.pool.keys[1] = 0, 1
            improved = self.search_in_order(NULL, best)
        if improved:
            self.n_listed = n
        return improved

    cdef void pool_bins(self, Items items, const Entry* entries, Py_ssize_t n) noexcept nogil:
        """Leave out the empty ones."""
        cdef Pool pool = self.pool
        cdef Py_ssize_t i, row, kept = 0
        for i in range(n):
            row = row_of(entries[i])
            self.level[kept], pool.starts[kept] = rank_of(entries[i]), kept
            pool.y[kept] = items.y[row] - items.centre
            pool.weight[kept], pool.count[kept] = items.weight[row], items.count[row]
            self.evidence[kept].n_rows = items.count[row]
            self.evidence[kept].sum_of_squares = self.bin_squares[row]
            kept += items.count[row] > 0
        self.pool.n = pool.starts[kept] = kept

    cdef void pool_rows(
        self, const Items* items, const Entry* entries, Py_ssize_t n, bint guarded
    ) noexcept nogil:
        cdef const Entry* end = entries + n
        cdef Py_ssize_t size, n_levels = 0, item = 0
        while entries < end:
            size = 1
            while entries + size < end and rank_of(entries[size]) == rank_of(entries[0]):
                size += 1
            self.level[n_levels], self.pool.starts[n_levels] = rank_of(entries[0]), item
            item = self.criterion.pool_level(items, entries, size, &self.pool, item)
            if guarded:
                self.evidence[n_levels].n_rows = effective_rows(
                    items, entries, size, self.resampled
                )
                self.evidence[n_levels].sum_of_squares = self.criterion.square_gradients(
                    items, entries, size, self.resampled
                )
            n_levels, entries = n_levels + 1, entries + size
        self.pool.n, self.pool.starts[n_levels] = n_levels, item

    cdef bint search_guarded(self, bint shuffles, Split* best) noexcept nogil:
        """Where the levels differ only by noise, a forest `shuffles` them.

        They then cost no more than a meaningless number does, and they keep its trees diverse.
        """
        cdef Py_ssize_t i, n = self.pool.n
        cdef double dimensions = self.criterion.weigh_levels(&self.pool, self.evidence)
        if find_reliabilities(self.evidence, n, dimensions, self.reliabilities):
            self.criterion.key_levels(&self.pool)
            return self.search_in_order(self.reliabilities, best)
        self.declined = not shuffles
        if self.declined and self.pool.starts[n + 1] == self.pool.starts[n]:
            return False
        for i in range(n):  # With equal keys, the missing rows may still go apart.
            self.pool.keys[i] = random_fraction(self.random_state) if shuffles else 0
        return self.search_in_order(NULL, best)

    cdef bint search_in_order(self, const double* reliabilities, Split* best) noexcept nogil:
        """Any `reliabilities` scale the levels' keys, and the gain."""
        cdef const int32_t* starts = self.pool.starts
        cdef Py_ssize_t i, which, n = self.pool.n, placed = 0
        cdef Py_ssize_t n_present = self.order_items(reliabilities)
        cdef Split found = best[0]
        if not scan_cuts(
            self.criterion, &self.partial[0], &self.pooled, self.ordered, n_present,
            starts[n + 1] - n_present, &found,
        ):
            return False
        if reliabilities != NULL:
            found.gain *= self.reliability_of(&found)
            if found.gain <= best.gain + self.criterion.node.tolerance:
                return False
        best[0] = found
        for i in range(n):
            which = row_of(self.by_key[i])
            self.listed[which] = 2 * self.level[which] + (placed >= found.n_left)
            placed += starts[which + 1] - starts[which]
        return True

    cdef Py_ssize_t order_items(self, const double* scales) noexcept nogil:
        """Rank the items by their levels' keys, times any `scales`; count the present ones."""
        cdef const int32_t* starts = self.pool.starts
        cdef const double* keys = self.pool.keys
        cdef Py_ssize_t i, item, which, n = self.pool.n, placed = 0
        cdef uint32_t rank = 0
        cdef double key, previous, low = scaled(keys, scales, 0), high = low
        for i in range(n):
            low, high = min(low, scaled(keys, scales, i)), max(high, scaled(keys, scales, i))
        cdef double spread = LARGEST_RANK / (high - low) if high - low > 1e-290 else 0
        for i in range(n):
            self.unsorted[i] = make_entry(<uint32_t>((scaled(keys, scales, i) - low) * spread), i)
        sort_entries(self.unsorted, n, self.by_key)
        previous = low
        for i in range(n):
            which = row_of(self.by_key[i])
            key = scaled(keys, scales, which)
            rank += key - previous > TIE * (high - low)
            previous = key
            for item in range(starts[which], starts[which + 1]):
                self.ordered[placed] = make_entry(rank, item)
                placed += 1
        for item in range(placed, starts[n + 1]):
            self.ordered[item] = make_entry(missing_rank(), item)
        return placed

    cdef double reliability_of(self, const Split* split) noexcept nogil:
        """The share of the difference between the split's sides that new rows should show."""
        cdef double[2] weights = [0, 0], seen = [0, 0], expected = [0, 0]
        cdef Py_ssize_t i, which, side, n = self.pool.n, placed = 0
        self.reliabilities[n] = 1  # Being missing was not chosen from among many.
        for i in range(n + 1):
            which = row_of(self.by_key[i]) if i < n else n
            side = placed >= split.n_left if i < n else split.missing != MISSING_LEFT
            placed += self.pool.starts[which + 1] - self.pool.starts[which]
            weights[side] += self.evidence[which].weight
            seen[side] += self.evidence[which].weight * self.pool.keys[which]
            expected[side] += self.evidence[which].weight * scaled(
                self.pool.keys, self.reliabilities, which
            )
        cdef double share = (expected[1] / weights[1] - expected[0] / weights[0]) / (
            seen[1] / weights[1] - seen[0] / weights[0]
        )
        return min(share, 1) if share > 0 else 0

    cdef bint search_choices(self, Split* best) noexcept nogil:
        """Search each level against the rest, or every subset."""
        cdef Totals* extra = &self.single[MAX_SUBSET_LEVELS]
        cdef Py_ssize_t i, turn, n = self.pool.n
        cdef bint has_missing = self.pool.starts[n + 1] > self.pool.starts[n]
        cdef bint goes_left, alone = False
        cdef uint8_t missing = MISSING_RIGHT if has_missing else 0
        cdef Split found
        found.gain = 0
        self.criterion.clear(extra)
        for turn in range(1 + has_missing):
            if turn:
                missing = MISSING_LEFT
                self.total_level(n, extra)
            if self.one_vs_rest:
                self.try_singles(extra, missing, &found)
            else:
                self.try_subsets(extra, missing, &found)
        if has_missing:
            alone = self.improve(&found, extra, 0, MISSING_RIGHT)
        if found.gain <= best.gain + self.criterion.node.tolerance:
            return False
        best.gain, best.missing = found.gain, found.missing
        for i in range(n):
            goes_left = i == found.n_left if self.one_vs_rest else found.n_left >> i & 1
            self.listed[i] = 2 * self.level[i] + (LEFT if goes_left or alone else RIGHT)
        return True

    cdef inline void total_level(self, Py_ssize_t i, Totals* totals) noexcept nogil:
        cdef Py_ssize_t start = self.pool.starts[i], size = self.pool.starts[i + 1] - start
        self.criterion.clear(totals)
        self.criterion.add_items(&self.pooled, self.in_turn + start, size, totals)

    cdef inline bint improve(
        self, Split* found, const Totals* left, Py_ssize_t choice, uint8_t missing
    ) noexcept nogil:
        """`n_left` stands for the choice of levels here."""
        cdef double gain = allowed_gain(self.criterion, left)
        if gain <= found.gain + self.criterion.node.tolerance:
            return False
        found.gain, found.n_left, found.missing = gain, choice, missing
        return True

    cdef void try_subsets(self, const Totals* extra, uint8_t missing, Split* found) noexcept nogil:
        """Try the first level with each subset of the others, in the order of their bit masks."""
        cdef Totals* partial = self.partial
        cdef Py_ssize_t i, lowest, others, size = 0
        self.criterion.unchecked += self.criterion.n_classes << self.pool.n
        for i in range(self.pool.n):
            self.total_level(i, &self.single[i])
        self.criterion.join(&self.single[0], extra, partial)
        for others in range((1 << (self.pool.n - 1)) - 1):
            if others:
                # Without its lowest bit, this subset is the latest one with a level fewer.
                lowest = 0
                while not others >> lowest & 1:
                    lowest += 1
                size += 1 - lowest
                self.criterion.join(partial + size - 1, &self.single[lowest + 1], partial + size)
            self.improve(found, partial + size, 2 * others + 1, missing)

    cdef void try_singles(self, const Totals* extra, uint8_t missing, Split* found) noexcept nogil:
        cdef Py_ssize_t i
        self.criterion.unchecked += self.criterion.n_classes * self.pool.n
        for i in range(self.pool.n):
            self.total_level(i, self.partial)
            self.criterion.join(self.partial, extra, self.partial)
            self.improve(found, self.partial, i, missing)


cdef inline double scaled(const double* keys, const double* scales, Py_ssize_t i) noexcept nogil:
    return keys[i] if scales == NULL else keys[i] * scales[i]
