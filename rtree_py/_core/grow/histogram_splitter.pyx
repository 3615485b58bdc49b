"""The histogram splitter: a node is a histogram.

Only the smaller child of a split is summed; the larger takes over its parent's histogram, less
that. The team shares a search by ranges of terms, and a long table's sums by shards of rows. In a
short table, adding up the shards would cost more than the rows do; so there each thread divides
all the rows for itself, and sums the terms that it searches.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from ..split.items cimport TIE
from ..split.thresholds cimport cut_between
from ..data.ranked_rows cimport bit_length
from .bin_search cimport BinSearch, Sums
from .builder cimport VALUE, Builder, Open, details_at, node_at
from .grower cimport Splitter
from .histograms cimport (
    COUNT_PLANE, MOST_UNITS, WEIGHT_PLANE, BinLayout, Scale, build_histogram, combine,
    find_extremes, packed_start, round_to_units, total_left,
)
from ..runtime.memory cimport Buffer, address, allocate, extend
from ..nodes.node cimport (
    FACTOR, LEAF, LEFT, LEVEL_LIST, LIST_HEADER, RIGHT, UNKNOWN, Node, missing_side, or_heavier,
    side_of,
)
from ..split.scan cimport Split
from ..runtime.random cimport random_below, random_fraction
from .row_partition cimport Shard, Span, spans_of
from ..runtime.thread_team cimport Task, Team, tick

import numpy as np

# A node is summed again on a scale of its own when its effects or its weights are this few units.
cdef double FEWEST_UNITS = 4096
cdef double LEAST_RESCALING = 16  # But not to gain fewer than four bits.
cdef double ROW_COST = 4  # Of dividing a row twice over, against adding up one shard's sum.


cdef struct HistogramScratch:
    BinLayout layout
    void* shard
    void* search
    int64_t* packed
    int64_t* partial
    double extremes[2]
    int64_t padding[8]


@cython.final
cdef class HistogramSplitter(Splitter):
    cdef BinLayout layout
    cdef Py_ssize_t n_rows, n_planes, n_shards
    cdef const uint8_t* by_term
    cdef const uint8_t* kinds
    cdef const double* low
    cdef const int64_t* low_starts
    cdef const int64_t* term_ranges  # One for each worker, with about as many bins.
    cdef uint8_t* goes_right
    cdef Py_ssize_t mtry, n_drawable
    cdef const int32_t* drawable
    cdef int32_t* terms  # The same, shuffled.
    cdef Team team
    cdef HistogramScratch* workers
    cdef Buffer sums, histograms, free_slots
    cdef int64_t unchecked
    cdef list memory
    # The work in hand: the node being split, the one to sum, and those to search.
    cdef const Open* parent
    cdef const Open* summed
    cdef const Open* searched[2]
    cdef Py_ssize_t reduced_slot
    cdef Split* splits
    cdef double* draws  # For each of `splits`: a random fraction, or -1 if its term is not drawn.
    cdef int32_t* lists  # For each of `splits` on levels: how many there are, and their sides.

    def __init__(self, table, settings, bint weighted, Team team):
        cdef Py_ssize_t i, n_terms = len(table.n_bins)
        starts = np.concatenate([[0], np.cumsum(table.n_bins + 1, dtype=np.int64)])
        middles = (starts[1:] + starts[:n_terms]) / (2 * starts[n_terms])
        ranges = np.searchsorted(middles, np.linspace(0, 1, team.size + 1)).astype(np.int64)
        self.memory, self.team, self.builder = [table, starts, ranges], team, Builder(0)
        self.term_ranges = <const int64_t*>address(ranges, np.int64)
        guarded = table.terms.guarded(settings.guard_above)
        self.memory += [guarded, settings]
        self.n_rows, self.n_planes = len(table.by_row), 2 + weighted + (guarded is not None)
        self.layout = BinLayout(
            <const uint8_t*>address(table.by_row, table.by_row.dtype), table.by_row.itemsize,
            n_terms, n_terms, <const int64_t*>address(starts, np.int64), starts[n_terms],
            weighted, <const uint8_t*>address(guarded, np.bool_), bit_length(self.n_rows), NULL,
        )
        n_sums = settings.max_leaves * self.n_planes * self.layout.plane
        is_short = ROW_COST * self.n_rows < n_sums and n_terms >= team.size
        self.n_shards = 1 if is_short else team.size
        self.lists = <int32_t*>allocate(self.memory, 2 * self.layout.plane, sizeof(int32_t))
        self.by_term = <const uint8_t*>address(table.by_term, table.by_term.dtype)
        self.kinds = <const uint8_t*>address(table.terms.kinds, np.uint8)
        self.low = <const double*>address(table.low, np.float64)
        self.low_starts = <const int64_t*>address(table.starts, np.int64)
        self.goes_right = <uint8_t*>allocate(self.memory, table.n_bins.max() + 1, 1)
        self.splits = <Split*>allocate(self.memory, 2 * n_terms, sizeof(Split))
        self.draws = <double*>allocate(self.memory, 2 * n_terms, sizeof(double))
        memset(self.draws, 0, 2 * n_terms * sizeof(double))
        if settings.mtry or settings.random_cuts:
            self.drawable = <const int32_t*>address(settings.drawable, np.int32, settings.mtry)
            self.n_drawable = len(settings.drawable)
            self.mtry = settings.mtry or self.n_drawable
            self.terms = <int32_t*>allocate(self.memory, n_terms, sizeof(int32_t))
        self.sums, self.free_slots = Buffer(sizeof(Sums)), Buffer(sizeof(Py_ssize_t))
        self.histograms = Buffer(self.n_planes * self.layout.plane * sizeof(int64_t))
        self.workers = <HistogramScratch*>allocate(self.memory, team.size, sizeof(HistogramScratch))
        for i in range(team.size):
            self.equip(i, table, settings)

    cdef equip(self, Py_ssize_t index, table, settings):
        cdef HistogramScratch* worker = &self.workers[index]
        cdef Py_ssize_t first = self.term_ranges[index]
        cdef bint weighted = self.layout.weighted
        worker.layout = self.layout
        if self.n_shards == 1:
            worker.layout.by_row += first * self.layout.bin_size
            worker.layout.starts += first
            if self.layout.guarded != NULL:
                worker.layout.guarded += first
            worker.layout.n_terms = self.term_ranges[index + 1] - first
        if self.n_shards == 1 or index == 0:
            worker.layout.units = <int32_t*>allocate(
                self.memory, self.n_rows, (1 + weighted) * sizeof(int32_t)
            )
        else:
            worker.layout.units = self.workers[0].layout.units
            worker.partial = <int64_t*>allocate(self.memory, self.histograms.item_size, 1)
        cdef BinSearch search = BinSearch()
        search.prepare(self.layout, table, settings)
        shard = Shard(index % self.n_shards, self.n_shards, self.n_rows)
        self.memory += [shard, search]
        worker.shard, worker.search = <void*>shard, <void*>search
        size = 8 * (1 + weighted) * packed_start(&worker.layout, worker.layout.n_terms)
        worker.packed = <int64_t*>memset(allocate(self.memory, size, 1), 0, size)

    cdef inline Py_ssize_t n_bins(self, Py_ssize_t term) noexcept nogil:
        """Of present values; the bin of missing ones follows them."""
        return self.layout.starts[term + 1] - self.layout.starts[term] - 1

    cdef inline Sums* sums_of(self, const Open* leaf) noexcept nogil:
        return <Sums*>self.sums.data + leaf.node

    cdef inline int64_t* histogram(self, Py_ssize_t slot) noexcept nogil:
        return <int64_t*>(self.histograms.data + slot * self.histograms.item_size)

    cdef inline int64_t* sums_by(self, Py_ssize_t index) noexcept nogil:
        """Where a worker sums. The first shard's sums go straight to the node's histogram."""
        if index % self.n_shards:
            return self.workers[index].partial
        return self.histogram(self.sums_of(self.summed).slot)

    cdef inline int32_t* list_of(self, const Open* leaf, Py_ssize_t term) noexcept nogil:
        return self.lists + (leaf.node & 1) * self.layout.plane + self.layout.starts[term]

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
        if self.mtry:
            memcpy(self.terms, self.drawable, self.n_drawable * sizeof(int32_t))
            self.draw_terms(root)
        return self.sum_afresh(root)

    cdef void draw_terms(self, const Open* leaf) noexcept nogil:
        cdef double* draws = self.draws + (leaf.node & 1) * self.layout.n_terms
        cdef Py_ssize_t turn, i
        for i in range(self.layout.n_terms):
            draws[i] = -1
        for turn in range(self.mtry):
            i = turn + random_below(&self.random_state, self.n_drawable - turn)
            self.terms[i], self.terms[turn] = self.terms[turn], self.terms[i]
            draws[self.terms[turn]] = random_fraction(&self.random_state)

    cdef int sum_afresh(self, Open* leaf) except -1 nogil:
        """Sum and search a node on a scale that fits its own values, unless it has one."""
        cdef Sums* sums = self.sums_of(leaf)
        cdef double largest = 1e-290, heaviest = 1e-290
        cdef Py_ssize_t i
        cdef Scale before = sums.scale
        self.parent, self.summed, self.reduced_slot = NULL, leaf, -1
        sums.scale.centre, sums.own_scale = leaf.summary.mean, True
        self.team.run(<Task>measure_shard, <void*>self, self.n_shards)
        for i in range(self.n_shards):
            largest = max(largest, self.workers[i].extremes[0])
            heaviest = max(heaviest, self.workers[i].extremes[1])
        sums.scale.sum_unit = largest / MOST_UNITS
        sums.scale.weight_unit = heaviest / MOST_UNITS if self.layout.weighted else 1
        if leaf.node and (
            before.sum_unit < LEAST_RESCALING * sums.scale.sum_unit
            and before.weight_unit < LEAST_RESCALING * sums.scale.weight_unit
        ):
            sums.scale = before
            return False
        self.team.run(<Task>sum_shard, <void*>self, self.team.size)
        memset(sums.totals, 0, sizeof(sums.totals))
        memset(self.goes_right, LEFT, self.n_bins(0) + 1)
        for i in range(self.n_shards):
            self.add_left_bins(self.sums_by(i), 0, sums.totals)
        self.summarise(leaf)
        self.searched[0], self.searched[1] = NULL, NULL
        self.searched[leaf.node & 1] = leaf
        self.team.run(<Task>search_terms, <void*>self, self.team.size)
        return True

    cdef void add_left_bins(
        self, const int64_t* histogram, Py_ssize_t term, int64_t* totals
    ) noexcept nogil:
        cdef const int64_t* bins = histogram + self.layout.starts[term]
        cdef Py_ssize_t plane, n = self.n_bins(term) + 1
        for plane in range(2 + self.layout.weighted):
            totals[plane] += total_left(bins + plane * self.layout.plane, self.goes_right, n)

    cdef void summarise(self, Open* leaf) noexcept nogil:
        cdef const Sums* sums = self.sums_of(leaf)
        cdef double count = sums.totals[COUNT_PLANE], total = sums.totals[0] * sums.scale.sum_unit
        cdef double weight = count, rounding = count * sums.scale.sum_unit
        if self.layout.weighted:
            weight = sums.totals[WEIGHT_PLANE] * sums.scale.weight_unit
        leaf.size, leaf.summary.count, leaf.summary.weight = <Py_ssize_t>count, count, weight
        leaf.summary.mean, leaf.summary.residual = sums.scale.centre + total / weight, 0
        leaf.summary.impurity, leaf.summary.may_split = 0, True  # Bins do not give the impurity.
        # The largest gain that rounding to units could fake.
        leaf.summary.tolerance = max(rounding * rounding / weight, 1e-300)
        details_at(self.builder, leaf.node)[VALUE] = leaf.summary.mean

    cdef int search(self, Open* leaf) except -1 nogil:
        cdef Sums* sums = self.sums_of(leaf)
        cdef Split floor = leaf.split
        cdef double tolerance = leaf.summary.tolerance
        cdef const Split* splits = self.splits + (leaf.node & 1) * self.layout.n_terms
        cdef Py_ssize_t term
        tick(&self.unchecked, leaf.size * self.layout.n_terms // 4 + 4 * self.layout.plane)
        for term in range(self.layout.n_terms):
            if splits[term].gain > leaf.split.gain * (1 + TIE) + tolerance:
                leaf.split = splits[term]
        if not sums.own_scale and (
            leaf.split.gain < FEWEST_UNITS * FEWEST_UNITS * tolerance
            or self.layout.weighted and sums.totals[WEIGHT_PLANE] < FEWEST_UNITS * leaf.size
        ) and self.sum_afresh(leaf):
            self.builder.describe(leaf)
            leaf.split = floor
            return self.search(leaf)
        if leaf.split.term == LEAF:
            return self.free_slot(sums.slot)
        leaf.rule = leaf.split.missing
        if self.kinds[leaf.split.term] != FACTOR:
            leaf.cut.value = self.cut_for(leaf)
            return 0
        cdef const int32_t* listed = self.list_of(leaf, leaf.split.term)
        return self.builder.list_levels(leaf, listed + 1, listed[0], 0)

    cdef double cut_for(self, const Open* leaf) noexcept nogil:
        """Between the least values of the node's bins on either side."""
        cdef Py_ssize_t term = leaf.split.term, n_bins = self.n_bins(term)
        cdef const double* low = self.low + self.low_starts[term]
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

    cdef void mark_sides(self, const Open* parent) noexcept nogil:
        """Set the side of each bin of the split's term."""
        cdef Py_ssize_t i, term = parent.split.term, n_bins = self.n_bins(term)
        cdef const double* low = self.low + self.low_starts[term]
        cdef const int32_t* levels = <const int32_t*>self.builder.levels.data
        cdef const int32_t* entry
        cdef const int32_t* last
        cdef uint8_t* sides = self.goes_right
        cdef Node split = node_at(self.builder, parent.node)[0]
        cdef uint8_t rule = parent.rule
        cdef bint found
        if rule & LEVEL_LIST:  # The list and the bins both rise, so no level needs a search.
            levels += <Py_ssize_t>split.cut.value
            entry, last = levels + LIST_HEADER, levels + LIST_HEADER + levels[0] - 1
            for i in range(n_bins):
                found = entry[0] >> 1 == <int32_t>low[i]
                sides[i] = entry[0] & 1 if found else UNKNOWN
                entry += found & (entry < last)
        else:
            for i in range(n_bins):
                sides[i] = side_of(&split, rule, levels, low[i])
        sides[n_bins] = missing_side(rule)

    cdef int divide(self, Open* parent, Open* children) except -1 nogil:
        cdef Sums* sums = <Sums*>extend(self.sums, 2)
        cdef const Sums* whole = self.sums_of(parent)
        cdef Py_ssize_t plane, side
        self.mark_sides(parent)
        memset(sums[LEFT].totals, 0, sizeof(sums.totals))
        self.add_left_bins(self.histogram(whole.slot), parent.split.term, sums[LEFT].totals)
        for plane in range(2 + self.layout.weighted):
            sums[RIGHT].totals[plane] = whole.totals[plane] - sums[LEFT].totals[plane]
        for side in range(2):
            sums[side].scale, sums[side].own_scale = whole.scale, False
            self.summarise(&children[side])
        return 0

    cdef int arrange(
        self, const Open* parent, const Open* children, const bint* searched
    ) except -1 nogil:
        cdef Py_ssize_t i, smaller = children[1].size < children[0].size
        cdef Py_ssize_t slot = self.sums_of(parent).slot
        cdef uint8_t rule = parent.rule
        cdef uint8_t* sides = self.goes_right
        for i in range(self.n_bins(parent.split.term) + 1):
            # Only rows outside the sample are in a bin of no known side.
            sides[i] = or_heavier(sides[i], rule)
        self.parent = parent
        if not (searched[0] or searched[1]):
            self.summed = NULL
            self.team.run(<Task>sum_shard, <void*>self, self.team.size)
            return self.free_slot(slot)
        self.summed = &children[smaller]
        self.sums_of(self.summed).slot = self.take_slot()
        self.sums_of(&children[1 - smaller]).slot = self.reduced_slot = slot
        for i in range(2):
            self.searched[children[i].node & 1] = &children[i] if searched[i] else NULL
            if searched[i] and self.mtry:
                self.draw_terms(&children[i])
        if self.n_shards == 1:
            self.team.run(<Task>sum_and_search, <void*>self, self.team.size)
        else:
            self.team.run(<Task>sum_shard, <void*>self, self.team.size)
            self.team.run(<Task>search_terms, <void*>self, self.team.size)
        for i in range(2):
            if not searched[i]:
                self.free_slot(self.sums_of(&children[i]).slot)
        return 0

    cdef const int32_t* find_leaves(self) except NULL nogil:
        self.team.run(<Task>label_shard, <void*>self, self.n_shards)
        return self.workers[0].layout.units  # The tree has no more use for them.

    cdef void scale_rows(
        self, Shard shard, const BinLayout* layout, double* extremes
    ) noexcept nogil:
        """Find the `extremes` of the node being summed or, given NULL, round its rows to units."""
        cdef const Scale* scale = &self.sums_of(self.summed).scale
        # The root's rows are stripes of the table, which read faster than a list.
        cdef bint is_root = self.summed.node == 0
        cdef const uint32_t* rows = NULL if is_root else shard.rows
        cdef Py_ssize_t start = shard.first if is_root else spans_of(shard, self.summed.node).start
        cdef Py_ssize_t end = self.n_rows if is_root else spans_of(shard, self.summed.node).end
        cdef Py_ssize_t stop
        while start < end:
            stop = min(start + shard.stripe, end)
            if extremes != NULL:
                find_extremes(&self.items, scale.centre, rows, start, stop, extremes)
            else:
                round_to_units(&self.items, scale[0], rows, start, stop, layout.units)
            start += shard.step if is_root else shard.stripe


cdef int measure_shard(HistogramSplitter splitter, Py_ssize_t index, int worker) except -1 nogil:
    splitter.workers[index].extremes[0] = splitter.workers[index].extremes[1] = 0
    cdef HistogramScratch* own = splitter.workers + index
    splitter.scale_rows(<Shard>own.shard, NULL, own.extremes)
    return 0


cdef int sum_shard(HistogramSplitter splitter, Py_ssize_t index, int worker) except -1 nogil:
    cdef void* shard = splitter.workers[index].shard
    cdef const BinLayout* layout = &splitter.workers[index].layout
    cdef Py_ssize_t bin_size = layout.bin_size
    cdef const uint8_t* bins
    cdef Span span
    if splitter.parent != NULL:
        bins = splitter.by_term + splitter.parent.split.term * splitter.n_rows * bin_size
        (<Shard>shard).divide(splitter.parent.node, bins, bin_size, splitter.goes_right)
    else:
        if splitter.summed.node == 0:
            (<Shard>shard).open_root(splitter.included)
        splitter.scale_rows(<Shard>shard, layout, NULL)
    if splitter.summed != NULL:
        span = spans_of(<Shard>shard, splitter.summed.node)[0]
        build_histogram(
            layout, (<Shard>shard).rows + span.start, span.end - span.start,
            splitter.workers[index].packed, splitter.sums_by(index),
        )
    return 0


cdef int search_terms(HistogramSplitter splitter, Py_ssize_t index, int worker) except -1 nogil:
    """For a range of terms: add up the shards' sums, take them from the sibling, and search."""
    cdef Py_ssize_t n_terms = splitter.layout.n_terms
    cdef Py_ssize_t first = splitter.term_ranges[index], end = splitter.term_ranges[index + 1]
    cdef Py_ssize_t n = splitter.layout.starts[end] - splitter.layout.starts[first]
    cdef Py_ssize_t plane, start, i, term
    cdef int64_t* summed = splitter.histogram(splitter.sums_of(splitter.summed).slot)
    cdef void* search = splitter.workers[worker].search
    cdef const Open* leaf
    cdef Split best
    for plane in range(splitter.n_planes):
        start = plane * splitter.layout.plane + splitter.layout.starts[first]
        for i in range(1, splitter.n_shards):
            combine(summed + start, splitter.workers[i].partial + start, n, 1)
        if splitter.reduced_slot >= 0:
            combine(splitter.histogram(splitter.reduced_slot) + start, summed + start, n, -1)
    for i in range(2):
        leaf = splitter.searched[i]
        if leaf == NULL:
            continue
        (<BinSearch>search).searcher.criterion.enter(&leaf.summary, NULL)
        for term in range(first, end):
            best.gain = 0
            if splitter.draws[i * n_terms + term] >= 0:
                (<BinSearch>search).search(
                    splitter.sums_of(leaf), splitter.histogram(splitter.sums_of(leaf).slot), term,
                    splitter.draws[i * n_terms + term], splitter.list_of(leaf, term), &best,
                )
            splitter.splits[i * n_terms + term] = best
    return 0


cdef int sum_and_search(HistogramSplitter splitter, Py_ssize_t index, int worker) except -1 nogil:
    sum_shard(splitter, index, worker)
    return search_terms(splitter, index, worker)


cdef int label_shard(HistogramSplitter splitter, Py_ssize_t index, int worker) except -1 nogil:
    cdef Py_ssize_t node
    for node in range(splitter.sums.length):
        if node_at(splitter.builder, node).offset == 0:
            (<Shard>splitter.workers[index].shard).label(node, splitter.workers[0].layout.units)
    return 0
