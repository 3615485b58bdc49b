"""The binned feed: a node is a histogram, whose bins the scan takes as weighted rows.

Only the smaller child of a split is summed; the larger takes over its parent's histogram, less
that. Each split is two rounds of the team: first by shards of rows, then by ranges of terms.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from .criteria cimport Items, enter_node
from .cuts cimport cut_between
from .entries cimport Entry, make_entry, missing_rank
from .grow cimport VALUE, Builder, Feed, Open, details_at, node_at
from .histograms cimport (
    COUNT_PLANE, MOST_UNITS, STAGGER, WEIGHT_PLANE, Layout, Scale, build_histogram, combine,
    find_extremes, pool_bins, round_to_units,
)
from .memory cimport Buffer, address, allocate, allocate_entries, extend
from .nodes cimport FACTOR, LEAF, UNKNOWN, heavier_side, side_of
from .scan cimport Split
from .search cimport Searcher
from .shards cimport STRIPE, Shard, Span, spans_of
from .team cimport Task, Team, tick

import numpy as np

cdef double TIE = 1e-10
# A node is summed again on a scale of its own when its effects or its weights are this few units.
cdef double FEWEST_UNITS = 4096


cdef struct Sums:
    # What is known of a node. Its histogram is number `slot`.
    Py_ssize_t slot
    Scale scale
    bint own_scale
    int64_t totals[3]


cdef struct Worker:
    void* shard
    void* searcher
    int64_t* packed
    int64_t* partial
    Items pooled
    double extremes[2]
    int64_t padding[8]


@cython.final
cdef class BinnedFeed(Feed):
    cdef Layout layout
    cdef Py_ssize_t n_rows, n_planes
    cdef const uint8_t* by_term
    cdef const uint8_t* kinds
    cdef const double* low
    cdef const int64_t* term_ranges  # One for each worker, with about as many bins.
    cdef Entry* entries
    cdef uint8_t* goes_right
    cdef Team team
    cdef Worker* workers
    cdef Buffer sums, histograms, free_slots
    cdef int64_t unchecked
    cdef list memory
    # The work in hand: the node being split, the one to sum, and those to search.
    cdef const Open* parent
    cdef const Open* summed
    cdef const Open* searched[2]
    cdef Py_ssize_t reduced_slot
    cdef Split* splits

    def __init__(self, table, settings, bint weighted, Team team):
        cdef Py_ssize_t i, term, n_terms = len(table.n_bins), stride = table.low.shape[1]
        cdef Worker* worker
        starts = np.concatenate([[0], np.cumsum(table.n_bins + 1, dtype=np.int64)])
        middles = (starts[1:] + starts[:n_terms]) / (2 * starts[n_terms])
        ranges = np.searchsorted(middles, np.linspace(0, 1, team.size + 1)).astype(np.int64)
        self.memory, self.team, self.builder = [table, starts, ranges], team, Builder(0)
        self.term_ranges = <const int64_t*>address(ranges, np.int64)
        self.n_rows, self.n_planes = len(table.by_row), 2 + weighted
        self.layout = Layout(
            <const uint8_t*>address(table.by_row, table.by_row.dtype), table.by_row.itemsize,
            n_terms, stride, <const int64_t*>address(starts, np.int64), starts[n_terms], weighted,
            <int32_t*>allocate(self.memory, self.n_rows, (1 + weighted) * sizeof(int32_t)),
        )
        self.by_term = <const uint8_t*>address(table.by_term, table.by_term.dtype)
        self.kinds = <const uint8_t*>address(table.terms.kinds, np.uint8)
        self.low = <const double*>address(table.low, np.float64)
        self.goes_right = <uint8_t*>allocate(self.memory, stride, 1)
        self.splits = <Split*>allocate(self.memory, 2 * n_terms, sizeof(Split))
        self.entries = allocate_entries(self.memory, self.layout.plane)
        for term in range(n_terms):
            for i in range(self.n_bins(term)):
                self.entries[self.layout.starts[term] + i] = make_entry(
                    <Entry>self.low[term * stride + i] if self.kinds[term] == FACTOR else i, i
                )
        self.sums, self.free_slots = Buffer(sizeof(Sums)), Buffer(sizeof(Py_ssize_t))
        self.histograms = Buffer(self.n_planes * self.layout.plane * sizeof(int64_t))
        self.workers = <Worker*>allocate(self.memory, team.size, sizeof(Worker))
        for i in range(team.size):
            shard = Shard(i, team.size, self.n_rows)
            searcher = Searcher(table.terms, settings, stride)
            packed = np.zeros((1 + weighted) * n_terms * (stride + STAGGER) + 8, np.int64)
            self.memory += [shard, searcher, packed]
            worker = &self.workers[i]
            worker.shard, worker.searcher = <void*>shard, <void*>searcher
            worker.packed = <int64_t*>address(packed, np.int64)
            worker.packed += -(<Py_ssize_t>worker.packed >> 3) & 7
            worker.partial = <int64_t*>allocate(self.memory, self.histograms.item_size, 1)
            worker.pooled.y = <double*>allocate(self.memory, 3 * stride, sizeof(double))
            worker.pooled.weight = worker.pooled.y + stride
            worker.pooled.count = worker.pooled.weight + weighted * stride

    cdef inline Py_ssize_t n_bins(self, Py_ssize_t term) noexcept nogil:
        """Of present values; the bin of missing ones follows them."""
        return self.layout.starts[term + 1] - self.layout.starts[term] - 1

    cdef inline Sums* sums_of(self, const Open* leaf) noexcept nogil:
        return <Sums*>self.sums.data + leaf.node

    cdef inline int64_t* histogram(self, Py_ssize_t slot) noexcept nogil:
        return <int64_t*>(self.histograms.data + slot * self.histograms.item_size)

    cdef Py_ssize_t take_slot(self) except -1 nogil:
        if self.free_slots.length:
            self.free_slots.length -= 1
            return (<Py_ssize_t*>self.free_slots.data)[self.free_slots.length]
        extend(self.histograms, 1)
        return self.histograms.length - 1

    cdef int free_slot(self, Py_ssize_t slot) except -1 nogil:
        (<Py_ssize_t*>extend(self.free_slots, 1))[0] = slot
        return 0

    cdef int open_root(self, Open* root) except -1 nogil:
        self.sums.length = self.histograms.length = self.free_slots.length = 0
        extend(self.sums, 1)
        self.sums_of(root).slot = self.take_slot()
        root.summary.mean = 0
        return self.sum_afresh(root)

    cdef int sum_afresh(self, Open* leaf) except -1 nogil:
        """Sum and search a node on a scale that fits its own values."""
        cdef Sums* sums = self.sums_of(leaf)
        cdef double largest = 1e-290, heaviest = 1e-290
        cdef Py_ssize_t i
        self.parent, self.summed, self.reduced_slot = NULL, leaf, -1
        sums.scale.centre, sums.own_scale = leaf.summary.mean, True
        self.team.run(<Task>measure_shard, <void*>self, self.team.size)
        for i in range(self.team.size):
            largest = max(largest, self.workers[i].extremes[0])
            heaviest = max(heaviest, self.workers[i].extremes[1])
        sums.scale.sum_unit = largest / MOST_UNITS
        sums.scale.weight_unit = heaviest / MOST_UNITS if self.layout.weighted else 1
        self.team.run(<Task>sum_shard, <void*>self, self.team.size)
        memset(sums.totals, 0, sizeof(sums.totals))
        for i in range(self.team.size):
            self.total_bins(self.workers[i].partial, 0, -1, sums.totals)
        self.summarise(leaf)
        self.searched[0], self.searched[1] = NULL, NULL
        self.searched[leaf.node & 1] = leaf
        return self.team.run(<Task>search_terms, <void*>self, self.team.size)

    cdef void total_bins(
        self, const int64_t* histogram, Py_ssize_t term, int side, int64_t* totals
    ) noexcept nogil:
        """Add up a term's bins that go to `side`, or for -1, all of them."""
        cdef Py_ssize_t plane, i, n = self.n_bins(term) + 1
        cdef const int64_t* bins
        cdef int64_t total
        for plane in range(self.n_planes):
            bins, total = histogram + plane * self.layout.plane + self.layout.starts[term], 0
            for i in range(n):
                total += bins[i] if side < 0 or self.goes_right[i] == side else 0
            totals[plane] += total

    cdef void summarise(self, Open* leaf) noexcept nogil:
        cdef const Sums* sums = self.sums_of(leaf)
        cdef double count = sums.totals[COUNT_PLANE], total = sums.totals[0] * sums.scale.sum_unit
        cdef double weight = count, rounding = count * sums.scale.sum_unit
        if self.layout.weighted:
            weight = sums.totals[WEIGHT_PLANE] * sums.scale.weight_unit
        leaf.size, leaf.summary.count, leaf.summary.weight = <Py_ssize_t>count, count, weight
        leaf.summary.mean, leaf.summary.residual = sums.scale.centre + total / weight, 0
        # Bins do not give the impurity. This stand-in makes the scan's tolerance the largest gain
        # that rounding to units could fake.
        leaf.summary.impurity = max(rounding * rounding / weight / TIE, 1e-290)
        details_at(self.builder, leaf.node)[VALUE] = leaf.summary.mean

    cdef void search_term(
        self, const Open* leaf, Py_ssize_t term, int index, Split* best
    ) noexcept nogil:
        cdef const Sums* sums = self.sums_of(leaf)
        cdef Worker* worker = &self.workers[index]
        cdef Entry* entries = self.entries + self.layout.starts[term]
        cdef const int64_t* bins = self.histogram(sums.slot) + self.layout.starts[term]
        cdef const int64_t* counts = bins + COUNT_PLANE * self.layout.plane
        cdef Py_ssize_t first = 0, missing = self.n_bins(term), end = missing
        while first < end and counts[first] == 0:
            first += 1
        while first < end and counts[end - 1] == 0:
            end -= 1
        pool_bins(&self.layout, bins, missing + 1, &sums.scale, &worker.pooled)
        worker.pooled.centre = sums.totals[0] * sums.scale.sum_unit / leaf.summary.weight
        cdef Entry displaced = entries[end]
        entries[end] = make_entry(missing_rank(), missing)
        if (<Searcher>worker.searcher).search(
            term, &worker.pooled, entries + first, end - first, counts[missing] > 0, best
        ):
            best.n_left += first
        entries[end] = displaced

    cdef int search(self, Open* leaf) except -1 nogil:
        cdef Sums* sums = self.sums_of(leaf)
        cdef Split floor = leaf.split
        cdef void* searcher = self.workers[0].searcher
        cdef double tolerance = TIE * leaf.summary.impurity
        cdef const Split* splits = self.splits + (leaf.node & 1) * self.layout.n_terms
        cdef Py_ssize_t term
        tick(&self.unchecked, leaf.size * self.layout.n_terms // 4 + 4 * self.layout.plane)
        for term in range(self.layout.n_terms):
            if splits[term].gain > leaf.split.gain * (1 + TIE) + tolerance:
                leaf.split = splits[term]
        if not sums.own_scale and (
            leaf.split.gain < FEWEST_UNITS * FEWEST_UNITS * tolerance
            or self.layout.weighted and sums.totals[WEIGHT_PLANE] < FEWEST_UNITS * leaf.size
        ):
            self.sum_afresh(leaf)
            self.builder.describe(leaf)
            leaf.split = floor
            return self.search(leaf)
        if leaf.split.term == LEAF:
            return self.free_slot(sums.slot)
        leaf.rule = leaf.split.missing
        if self.kinds[leaf.split.term] != FACTOR:
            leaf.cut.value = self.cut_for(leaf)
            return 0
        enter_node(&(<Searcher>searcher).scan.scorer, &leaf.summary, NULL)
        self.search_term(leaf, leaf.split.term, 0, &floor)  # Once more, for its list of levels.
        return self.builder.list_levels(leaf, &(<Searcher>searcher).levels, 0)

    cdef double cut_for(self, const Open* leaf) noexcept nogil:
        """Between the least values of the node's bins on either side."""
        cdef Py_ssize_t term = leaf.split.term, n_bins = self.n_bins(term)
        cdef const double* low = self.low + term * self.layout.stride
        cdef const int64_t* counts = (
            self.histogram(self.sums_of(leaf).slot)
            + COUNT_PLANE * self.layout.plane + self.layout.starts[term]
        )
        cdef Py_ssize_t below = leaf.split.n_left - 1, above = leaf.split.n_left
        while counts[below] == 0:
            below -= 1
        while above < n_bins and counts[above] == 0:
            above += 1
        return NAN if above == n_bins else cut_between(low[below], low[above])

    cdef int divide(self, Open* parent, Open* children) except -1 nogil:
        cdef Py_ssize_t i, side, term = parent.split.term, n_bins = self.n_bins(term)
        cdef const double* low = self.low + term * self.layout.stride
        cdef Sums* sums = <Sums*>extend(self.sums, 2)
        cdef const int64_t* histogram = self.histogram(self.sums_of(parent).slot)
        for i in range(n_bins + 1):
            self.goes_right[i] = side_of(
                node_at(self.builder, parent.node), parent.rule,
                <const int32_t*>self.builder.levels.data, low[i] if i < n_bins else NAN,
            )
        for side in range(2):
            sums[side].scale, sums[side].own_scale = self.sums_of(parent).scale, False
            memset(sums[side].totals, 0, sizeof(sums.totals))
            self.total_bins(histogram, term, side, sums[side].totals)
            self.summarise(&children[side])
        return 0

    cdef int arrange(
        self, const Open* parent, const Open* children, const bint* searched
    ) except -1 nogil:
        cdef Py_ssize_t i, smaller = children[1].size < children[0].size
        cdef Py_ssize_t slot = self.sums_of(parent).slot
        cdef uint8_t heavier = heavier_side(parent.rule)
        for i in range(self.n_bins(parent.split.term) + 1):
            if self.goes_right[i] == UNKNOWN:  # Only rows outside the sample are in such a bin.
                self.goes_right[i] = heavier
        self.parent = parent
        self.summed = &children[smaller] if searched[0] or searched[1] else NULL
        self.team.run(<Task>sum_shard, <void*>self, self.team.size)
        if self.summed == NULL:
            return self.free_slot(slot)
        self.sums_of(&children[smaller]).slot = self.take_slot()
        self.sums_of(&children[1 - smaller]).slot = self.reduced_slot = slot
        for i in range(2):
            self.searched[children[i].node & 1] = &children[i] if searched[i] else NULL
        self.team.run(<Task>search_terms, <void*>self, self.team.size)
        for i in range(2):
            if not searched[i]:
                self.free_slot(self.sums_of(&children[i]).slot)
        return 0

    cdef const int32_t* find_leaves(self) except NULL nogil:
        self.team.run(<Task>label_shard, <void*>self, self.team.size)
        return self.layout.units  # The tree has no more use for them.

    cdef void scale_rows(self, Shard shard, double* extremes) noexcept nogil:
        """Find the `extremes` of the node being summed or, given NULL, round its rows to units."""
        cdef const Scale* scale = &self.sums_of(self.summed).scale
        # The root's rows are stripes of the table, which read faster than a list.
        cdef bint is_root = self.summed.node == 0
        cdef const uint32_t* rows = NULL if is_root else shard.rows
        cdef Py_ssize_t start = shard.first if is_root else spans_of(shard, self.summed.node).start
        cdef Py_ssize_t end = self.n_rows if is_root else spans_of(shard, self.summed.node).end
        cdef Py_ssize_t stop
        while start < end:
            stop = min(start + STRIPE, end)
            if extremes != NULL:
                find_extremes(&self.items, scale.centre, rows, start, stop, extremes)
            else:
                round_to_units(&self.layout, &self.items, scale, rows, start, stop)
            start += shard.step if is_root else STRIPE


cdef int measure_shard(BinnedFeed feed, Py_ssize_t index, int worker) except -1 nogil:
    feed.workers[index].extremes[0] = feed.workers[index].extremes[1] = 0
    feed.scale_rows(<Shard>feed.workers[index].shard, feed.workers[index].extremes)
    return 0


cdef int sum_shard(BinnedFeed feed, Py_ssize_t index, int worker) except -1 nogil:
    cdef void* shard = feed.workers[index].shard
    cdef Py_ssize_t bin_size = feed.layout.bin_size
    cdef const uint8_t* bins
    cdef Span span
    if feed.parent != NULL:
        bins = feed.by_term + feed.parent.split.term * feed.n_rows * bin_size
        (<Shard>shard).divide(feed.parent.node, bins, bin_size, feed.goes_right)
    else:
        if feed.summed.node == 0:
            (<Shard>shard).open_root(feed.included)
        feed.scale_rows(<Shard>shard, NULL)
    if feed.summed != NULL:
        span = spans_of(<Shard>shard, feed.summed.node)[0]
        build_histogram(
            &feed.layout, (<Shard>shard).rows + span.start, span.end - span.start,
            feed.workers[worker].packed, feed.workers[index].partial,
        )
    return 0


cdef int search_terms(BinnedFeed feed, Py_ssize_t index, int worker) except -1 nogil:
    """For a range of terms: add up the shards' sums, take them from the sibling, and search."""
    cdef Py_ssize_t n_terms = feed.layout.n_terms, size = feed.team.size
    cdef Py_ssize_t first = feed.term_ranges[index], end = feed.term_ranges[index + 1]
    cdef Py_ssize_t n = feed.layout.starts[end] - feed.layout.starts[first], plane, start, i, term
    cdef int64_t* summed = feed.histogram(feed.sums_of(feed.summed).slot)
    cdef void* searcher = feed.workers[worker].searcher
    cdef Split best
    for plane in range(feed.n_planes):
        start = plane * feed.layout.plane + feed.layout.starts[first]
        memcpy(summed + start, feed.workers[0].partial + start, n * sizeof(int64_t))
        for i in range(1, size):
            combine(summed + start, feed.workers[i].partial + start, n, 1)
        if feed.reduced_slot >= 0:
            combine(feed.histogram(feed.reduced_slot) + start, summed + start, n, -1)
    for i in range(2):
        if feed.searched[i] == NULL:
            continue
        enter_node(&(<Searcher>searcher).scan.scorer, &feed.searched[i].summary, NULL)
        for term in range(first, end):
            best.gain = 0
            feed.search_term(feed.searched[i], term, worker, &best)
            feed.splits[i * n_terms + term] = best
    return 0


cdef int label_shard(BinnedFeed feed, Py_ssize_t index, int worker) except -1 nogil:
    cdef Py_ssize_t node
    for node in range(feed.sums.length):
        if node_at(feed.builder, node).offset == 0:
            (<Shard>feed.workers[index].shard).label(node, feed.layout.units)
    return 0
