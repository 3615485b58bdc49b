"""The exact splitter: a node is one range of every column's sorted entries.

A split partitions each column's range stably, so the children are sorted too. That is wasted on
the columns that a forest will not draw; so nodes of up to `sort_below` rows keep only the first
column's range, as their list of rows, and sort the columns that they draw.
"""

from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..data.columns cimport Columns
from ..split.criteria.criterion cimport Criterion
from ..split.thresholds cimport cut_between
from ..data.ranked_rows cimport (
    FEW_ROWS, UNCACHED_ROWS, count_present, keep_rows, make_entry, partition, partition_columns,
    rank_of, row_of, sort_entries,
)
from .builder cimport VALUE, Builder, details_at, node_at
from ..runtime.intrinsics cimport prefetch
from ..runtime.memory cimport address, allocate, allocate_entries
from ..nodes.node cimport FACTOR, LEAF, MISSING_LEFT, ORDERED, Cut, Node, Store, side_of
from ..runtime.random cimport random_below
from .row_cache cimport fill_cache, prepare_cache, renumber
from ..split.search cimport Searcher
from ..runtime.thread_team cimport Task, tick
from ..predict.block cimport BLOCK_ROWS, RowBlock
from ..predict.dense_walk cimport walk

import numpy as np

cdef enum:
    SHARED_CELLS = 4096  # Below this, handing out the terms costs more than it saves.
    PARTS_PER_THREAD = 16
    STOPPED = 2
    CUT_PENDING = 128  # A rule bit: the cut holds the rows on either side of it, for now.
    AHEAD = 16
    LEAST_CACHED = 64

# The sizes at which a branch is numbered afresh: for each level of cache, and for registers.
CACHE_SIZES = (1 << 20, 65536, 8192, FEW_ROWS)


cdef class ExactSplitter(Splitter):
    """Holds the rows of `table` and their `targets` for a grower.

    With `room`, each tree filters the table's order down to its sample, of at most that many rows.
    Without it, growing rearranges the table's own order. With `parent`, it works on some of that
    splitter's nodes, on another thread.
    """

    def __init__(
        self, table, targets, settings, Team team, *, room=None, ExactSplitter parent=None
    ):
        cdef Searcher searcher
        cdef Py_ssize_t i, largest = table.values.shape[1] if room is None else room
        self.table, self.settings, self.team = table, settings, team
        self.memory = [targets, parent]
        self.builder = Builder(settings.n_classes)
        self.n_terms, self.n_rows = table.values.shape
        self.values = <const double*>address(table.values, np.float64)
        self.kinds = <const uint8_t*>address(table.terms.kinds, np.uint8, self.n_terms)
        self.mtry, self.sort_below = settings.mtry, settings.sort_below
        self.n_columns = self.n_terms
        if targets.order_by is not None:
            self.n_columns += 1
            self.extra_source = <const Entry*>address(targets.order_by.order, np.uint64)
            self.extra_ranks = <const uint32_t*>address(targets.order_by.ranks, np.uint32)
        self.n_parts = min(self.n_terms, PARTS_PER_THREAD * team.size)
        self.list_ordered = settings.list_ordered
        self.items.y = <const double*>address(targets.y, np.float64, self.n_rows)
        self.items.label = <const unsigned short*>address(targets.labels, np.uint16, self.n_rows)
        self.items.weight = <const double*>address(targets.weights, np.float64, self.n_rows)
        self.items.count = <const double*>address(targets.counts, np.float64, self.n_rows)
        self.items.uncached = self.n_rows > UNCACHED_ROWS
        self.included = <const uint8_t*>address(targets.included, np.bool_, self.n_rows)
        if parent is not None:
            self.order, self.stride = parent.order, parent.stride
        elif room is None:
            self.order, self.stride = <Entry*>address(table.order, np.uint64), self.n_rows
        else:
            self.source, self.stride = <const Entry*>address(table.order, np.uint64), largest + 1
            i = 1 if largest <= self.sort_below else max(self.n_columns, 1)
            self.order = allocate_entries(self.memory, i * self.stride)
        if self.sort_below:
            self.ranks = <const uint32_t*>address(table.ranks, np.uint32)
            i = min(self.sort_below, largest)
            self.sorted_here = allocate_entries(self.memory, i)
            self.best_here = allocate_entries(self.memory, i)
        elif settings.max_leaves is None and team.size == 1:
            self.prepare_caches(largest)
        if settings.max_leaves is not None:  # As in boosting, which calls `find_leaves`.
            self.descent = Descent(Columns(table.values, self.n_rows), BLOCK_ROWS, False)
        if self.mtry:
            self.drawable = <const int32_t*>address(settings.drawable, np.int32, self.mtry)
            self.n_drawable = len(settings.drawable)
            self.terms = <int32_t*>allocate(self.memory, self.n_terms, sizeof(int32_t))
        if team.size > 1:
            self.splits = <Split*>allocate(self.memory, self.n_terms, sizeof(Split))
        self.goes_right = <uint8_t*>allocate(self.memory, max(self.n_rows, FEW_ROWS), 1)
        self.workers = <Worker*>allocate(self.memory, team.size, sizeof(Worker))
        for i in range(team.size):
            searcher = Searcher(table.terms, settings, largest)
            self.memory.append(searcher)
            self.workers[i].searcher = <void*>searcher
            self.workers[i].criterion = <void*>searcher.criterion
            self.relabels = searcher.criterion.prepare_relabelling(self.n_rows)
            if settings.resampled and searcher.levels is not None:
                searcher.levels.random_state = &self.random_state
            self.workers[i].spare = allocate_entries(self.memory, largest + 1)

    cdef int prepare_caches(self, Py_ssize_t largest) except -1:
        """A cache is reused by one branch after another, so growth must be depth first."""
        sizes = [size for size in CACHE_SIZES if 4 * size <= self.n_rows]
        for self.n_caches, size in enumerate(sizes, 1):
            prepare_cache(&self.caches[self.n_caches], min(size, largest), self.memory)
        if sizes:
            self.new_rows = <uint32_t*>allocate(self.memory, self.n_rows, sizeof(uint32_t))
        return 0

    cdef Items* items_of(self, const Open* leaf) noexcept nogil:
        return &self.caches[leaf.cache].items if leaf.cache else &self.items

    cdef void narrow_cache(self, Open* leaf) noexcept nogil:
        """Move the node to the smallest cache that holds it."""
        cdef int cache = leaf.cache
        cdef Py_ssize_t term, size = leaf.size
        while cache < self.n_caches and size <= self.caches[cache + 1].capacity:
            cache += 1
        if cache == leaf.cache or size < LEAST_CACHED:
            return
        cdef const Entry* entries = self.home(leaf)
        cdef bint uncached = self.items_of(leaf).uncached
        fill_cache(
            &self.caches[cache], self.items_of(leaf), self.caches[leaf.cache].origins, entries,
            size, self.new_rows,
        )
        for term in range(self.n_columns):
            renumber(self.order + term * self.stride + leaf.start, size, self.new_rows, uncached)
        leaf.cache = cache

    cdef int open_root(self, Open* root) except -1 nogil:
        cdef Py_ssize_t term
        root.start, root.size, root.cache = 0, self.n_rows, 0
        if self.source != NULL:
            root.size = keep_rows(self.source, self.n_rows, self.included, self.order)
            self.stride = root.size + 1  # Room that is never touched takes no memory.
            if root.size > self.sort_below and self.n_terms:
                self.team.run(<Task>filter_term, <void*>self, self.n_columns - 1)
        for term in range(self.n_drawable):
            self.terms[term] = self.drawable[term]
        self.sum_up(root, self.order)
        return 0

    cdef void sum_up(self, Open* leaf, const Entry* entries) noexcept nogil:
        (<Criterion>self.workers[0].criterion).summarise(
            self.items_of(leaf), entries, leaf.size, &leaf.summary,
            details_at(self.builder, leaf.node) + VALUE,
        )

    cdef Entry* home(self, const Open* leaf) noexcept nogil:
        """The node's entries in the order of the term that splits it."""
        cdef Py_ssize_t column = leaf.split.term if leaf.size > self.sort_below else 0
        return self.order + column * self.stride + leaf.start

    cdef bint shares_work(self, const Open* leaf) noexcept nogil:
        return self.team.size > 1 and leaf.size * self.n_terms >= SHARED_CELLS and not self.relabels

    cdef void enter(self, const Open* leaf, int worker) noexcept nogil:
        (<Criterion>self.workers[worker].criterion).enter(
            &leaf.summary, details_at(self.builder, leaf.node) + VALUE
        )

    cdef bint search_term(
        self, const Open* leaf, Py_ssize_t term, const Entry* entries, int worker, Split* best
    ) noexcept nogil:
        cdef Py_ssize_t n_present = count_present(entries, leaf.size)
        return (<Searcher>self.workers[worker].searcher).search(
            term, self.searched, entries, n_present, leaf.size - n_present, best
        )

    cdef int count_work(self, int worker, Py_ssize_t work) except -1 nogil:
        """A search of levels adds its own work to the same count."""
        return tick(&(<Criterion>self.workers[worker].criterion).unchecked, work)

    cdef int search(self, Open* leaf) except -1 nogil:
        self.items_of(leaf).centre = leaf.summary.mean
        self.searched = self.items_of(leaf)
        if not self.relabels:
            self.enter(leaf, 0)
        elif self.n_terms:
            self.searched = (<Criterion>self.workers[0].criterion).relabel(
                self.searched, self.caches[leaf.cache].origins,
                self.in_order(leaf, self.n_terms) if self.extra_source else self.order + leaf.start,
                leaf.size, &leaf.summary,
            )
            if self.searched == NULL:
                return 0
        if self.shares_work(leaf) and not self.mtry and leaf.size > self.sort_below:
            self.search_together(leaf)
        else:
            self.search_in_turn(leaf)
        return 0 if leaf.split.term == LEAF else self.describe_split(leaf)

    cdef inline const Entry* in_order(self, const Open* leaf, Py_ssize_t column) noexcept nogil:
        """The node's entries in a column's order; a small node's are sorted into `sorted_here`."""
        cdef Entry* rows = self.order + leaf.start
        if leaf.size > self.sort_below:
            return rows + column * self.stride
        cdef const uint32_t* ranks = self.extra_ranks
        cdef Entry* spare = self.workers[0].spare
        cdef Py_ssize_t i
        if column < self.n_terms:
            ranks = self.ranks + column * self.n_rows
        for i in range(leaf.size):
            spare[i] = make_entry(ranks[row_of(rows[i])], row_of(rows[i]))
        sort_entries(spare, leaf.size, self.sorted_here)
        return self.sorted_here

    cdef int search_in_turn(self, Open* leaf) except -1 nogil:
        cdef Py_ssize_t i, turn, term, size = leaf.size
        cdef bint all_declined = True
        cdef void* searcher = self.workers[0].searcher
        for turn in range(self.n_drawable if self.mtry else self.n_terms):
            term = turn
            if self.mtry:  # The order of the draw breaks ties, so it favours no term.
                i = turn + random_below(&self.random_state, self.n_drawable - turn)
                term = self.terms[i]
                self.terms[i], self.terms[turn] = self.terms[turn], term
            self.count_work(0, size + 8)
            if self.search_term(leaf, term, self.in_order(leaf, term), 0, &leaf.split):
                self.sorted_here, self.best_here = self.best_here, self.sorted_here
            # A node does not end as a leaf just because the guard declined all that it drew.
            all_declined &= (<Searcher>searcher).declined
            if 0 < self.mtry <= turn + 1 and not all_declined:
                break
        if size <= self.sort_below and leaf.split.term != LEAF:
            memcpy(self.order + leaf.start, self.best_here, size * sizeof(Entry))
        return 0

    cdef int search_together(self, Open* leaf) except -1 nogil:
        cdef Split floor = leaf.split
        cdef Py_ssize_t term
        self.current = leaf
        self.team.run(<Task>search_part, <void*>self, self.n_parts)
        cdef double tolerance = (<Criterion>self.workers[0].criterion).node.tolerance
        for term in range(self.n_terms):
            if self.splits[term].gain > leaf.split.gain + tolerance:
                leaf.split = self.splits[term]
        if leaf.split.term != LEAF and self.kinds[leaf.split.term] == FACTOR:
            # Once more, for its list of levels.
            self.search_term(leaf, leaf.split.term, self.home(leaf), 0, &floor)
        return 0

    cdef int describe_split(self, Open* leaf) except -1 nogil:
        cdef const Entry* entries = self.home(leaf)
        cdef const uint32_t* origins = self.caches[leaf.cache].origins
        cdef Py_ssize_t side, row, n_left = leaf.split.n_left
        cdef Py_ssize_t n_present = count_present(entries, leaf.size)
        cdef void* searcher = self.workers[0].searcher
        cdef int32_t twice_cut = 0
        leaf.rule = leaf.split.missing
        if self.kinds[leaf.split.term] != FACTOR:
            if n_left == n_present:
                leaf.cut.value = NAN
                return 0
            if self.kinds[leaf.split.term] != ORDERED or not self.list_ordered:
                for side in range(2):
                    row = row_of(entries[n_left - 1 + side])
                    leaf.cut.masks[side] = row if origins == NULL else origins[row]
                leaf.rule |= CUT_PENDING
                return 0
            (<Searcher>searcher).list_ordered(entries, n_present, n_left)
            twice_cut = rank_of(entries[n_left - 1]) + rank_of(entries[n_left])
        return self.builder.list_levels(
            leaf, (<Searcher>searcher).levels.listed, (<Searcher>searcher).levels.n_listed,
            twice_cut,
        )

    cdef void close_tree(self) noexcept nogil:
        """Work out the cuts together, so that the reads of their values overlap."""
        cdef uint8_t* rules = <uint8_t*>self.builder.rules.data + self.builder.root
        cdef Node* nodes = node_at(self.builder, 0)
        cdef const double* x
        cdef Cut* cut
        cdef Py_ssize_t node, n_nodes = self.builder.details.length
        for node in range(-AHEAD, n_nodes):
            if node + AHEAD < n_nodes and rules[node + AHEAD] & CUT_PENDING:
                x = self.values + nodes[node + AHEAD].term * self.n_rows
                prefetch(x + nodes[node + AHEAD].cut.masks[0])
                prefetch(x + nodes[node + AHEAD].cut.masks[1])
            if node >= 0 and rules[node] & CUT_PENDING:
                x = self.values + nodes[node].term * self.n_rows
                cut = &nodes[node].cut
                cut.value = cut_between(x[cut.masks[0]], x[cut.masks[1]])
                rules[node] ^= CUT_PENDING

    cdef void mark_sides(self, const Open* parent, Py_ssize_t n_present) noexcept nogil:
        cdef const Entry* entries = self.home(parent)
        cdef const int32_t* levels = <const int32_t*>self.builder.levels.data
        cdef bint on_levels = self.kinds[parent.split.term] == FACTOR
        cdef uint8_t side = 0
        cdef Py_ssize_t i
        for i in range(n_present):
            if not on_levels:
                side = i >= parent.split.n_left
            elif i == 0 or rank_of(entries[i]) != rank_of(entries[i - 1]):
                side = side_of(
                    node_at(self.builder, parent.node), parent.rule, levels, rank_of(entries[i])
                )
            self.goes_right[row_of(entries[i])] = side
        for i in range(n_present, parent.size):
            self.goes_right[row_of(entries[i])] = parent.split.missing != MISSING_LEFT

    cdef int divide(self, Open* parent, Open* children) except -1 nogil:
        self.narrow_cache(parent)
        children[0].cache = children[1].cache = parent.cache
        cdef Entry* entries = self.home(parent)
        cdef Py_ssize_t n_present = count_present(entries, parent.size)
        cdef Py_ssize_t n_left = parent.split.n_left
        if self.kinds[parent.split.term] == FACTOR or parent.split.missing == MISSING_LEFT:
            self.mark_sides(parent, n_present)
            n_left = partition(entries, parent.size, self.goes_right, self.workers[0].spare)
        # Missing rows for which the split has no side stop here, at the end of the range.
        self.n_placed = parent.size if parent.split.missing else n_present
        self.n_left = n_left
        children[0].start, children[0].size = parent.start, n_left
        children[1].start, children[1].size = parent.start + n_left, self.n_placed - n_left
        cdef int smaller = children[1].size < n_left
        cdef Open* larger = &children[1 - smaller]
        self.sum_up(&children[smaller], entries + smaller * n_left)
        if self.n_placed < parent.size or not (<Criterion>self.workers[0].criterion).subtract(
            &parent.summary, &children[smaller].summary, &larger.summary,
            details_at(self.builder, larger.node) + VALUE,
        ):
            self.sum_up(larger, entries + (1 - smaller) * n_left)
        return 0

    cdef int arrange(
        self, const Open* parent, const Open* children, const bint* searched
    ) except -1 nogil:
        cdef Entry* entries = self.home(parent)
        cdef uint8_t* goes_right = self.goes_right
        cdef Py_ssize_t i, n_left = children[0].size
        if max(searched[0] * n_left, searched[1] * children[1].size) <= self.sort_below:
            if entries != self.order + parent.start and (searched[0] or searched[1]):
                memcpy(self.order + parent.start, entries, parent.size * sizeof(Entry))
            return 0
        for i in range(parent.size):
            goes_right[row_of(entries[i])] = i >= n_left
        for i in range(self.n_placed, parent.size):
            goes_right[row_of(entries[i])] = STOPPED
        self.current = parent
        if self.shares_work(parent):
            return self.team.run(<Task>partition_part, <void*>self, self.n_parts)
        return self.place(0, self.n_columns, 0)

    cdef int place(self, Py_ssize_t first, Py_ssize_t end, int worker) except -1 nogil:
        """Partition the current node's ranges of these terms."""
        cdef const Open* parent = self.current
        cdef Py_ssize_t i, term, kept
        cdef Py_ssize_t span = self.caches[parent.cache].capacity if parent.cache else self.n_rows
        cdef Entry* entries
        for term in range(first, end if self.n_placed < parent.size else first):
            entries, kept = self.order + term * self.stride + parent.start, 0
            for i in range(parent.size):
                entries[kept] = entries[i]
                kept += self.goes_right[row_of(entries[i])] != STOPPED
        partition_columns(
            self.order + first * self.stride + parent.start, self.n_placed, self.n_left,
            self.stride, end - first, parent.split.term - first, self.goes_right, span,
            self.workers[worker].spare,
        )
        return self.count_work(worker, (end - first) * parent.size)

    cdef const int32_t* find_leaves(self) except NULL nogil:
        cdef int32_t* leaves = <int32_t*>self.workers[0].spare
        cdef Store store = self.builder.store()
        cdef int64_t ends[BLOCK_ROWS]
        cdef uint32_t rows[BLOCK_ROWS]
        cdef Py_ssize_t i, first = 0
        cdef RowBlock block = RowBlock(0, 0, NULL, self.n_rows, plain=False)
        for i in range(BLOCK_ROWS):
            rows[i] = i
        while first < self.n_rows:
            block.first_row, block.values = first, <double*>self.values + first
            block.n_rows = min(<Py_ssize_t>BLOCK_ROWS, self.n_rows - first)
            walk(self.descent, &store, store.n_trees - 1, &block, rows, block.n_rows, ends)
            for i in range(block.n_rows):
                leaves[first + i] = ends[i]
            first += BLOCK_ROWS
        return leaves


cdef int filter_term(ExactSplitter splitter, Py_ssize_t index, int worker) except -1 nogil:
    cdef Py_ssize_t term = index + 1, n = splitter.n_rows
    cdef Entry* kept = splitter.order + term * splitter.stride
    cdef const Entry* source = splitter.extra_source
    if term < splitter.n_terms:
        source = splitter.source + term * n
    keep_rows(source, n, splitter.included, kept)
    return splitter.count_work(worker, n)


cdef inline Py_ssize_t first_term(ExactSplitter splitter, Py_ssize_t part) noexcept nogil:
    return splitter.n_terms * part // splitter.n_parts


cdef int search_part(ExactSplitter splitter, Py_ssize_t part, int worker) except -1 nogil:
    cdef const Open* leaf = splitter.current
    cdef const Entry* entries = splitter.order + leaf.start
    cdef Py_ssize_t term
    cdef Split best
    splitter.enter(leaf, worker)
    for term in range(first_term(splitter, part), first_term(splitter, part + 1)):
        best = leaf.split
        splitter.search_term(leaf, term, entries + term * splitter.stride, worker, &best)
        splitter.splits[term] = best
        splitter.count_work(worker, leaf.size)
    return 0


cdef int partition_part(ExactSplitter splitter, Py_ssize_t part, int worker) except -1 nogil:
    return splitter.place(first_term(splitter, part), first_term(splitter, part + 1), worker)
