"""Walk many rows through many trees, a tile of rows at a time."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from .block cimport BLOCK_ROWS, RowBlock, nodes_in, rows_in_mask
from .dense_walk cimport walk
from .partition_walk cimport Descent
from .sweep cimport SWEEP_NODES, can_sweep, sweep
from ..data.columns cimport Columns
from ..runtime.intrinsics cimport prefetch_far
from ..runtime.memory cimport address, allocate
from ..nodes.node cimport Node, Store, view
from ..runtime.thread_team cimport Team, check_interrupt, tick

import numpy as np

cdef enum:
    # Every tree is fetched once a tile, so big stores want big tiles; small ones want small.
    SMALL_STORE_NODES = 32768
    TILE_CELLS = 1 << 18  # 2 MB, about a core's share of the cache.
    # A descent is at its best with so many rows for each node, up to a limit.
    ROWS_PER_NODE = 16
    DESCENT_ROWS = 1 << 16
    # With more terms, copying a row takes longer than one tree's descent of it.
    FEW_TERMS = 24
    WALKS_PER_THREAD = 20000  # Fewer take no longer than starting the thread.
    LINE_NODES = 4  # In a cache line, as are LINE_VALUES.
    LINE_VALUES = 8


cdef struct WalkScratch:
    RowBlock tile
    void* descent
    uint32_t* oob_rows
    int64_t* ends
    int64_t unchecked
    int64_t padding[LINE_VALUES]  # Keeps the next worker off this one's cache line.


cdef inline Py_ssize_t parts_of(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size


@cython.final
cdef class Prediction:
    cdef Store store
    cdef Columns columns
    cdef const uint8_t* used
    cdef bint on_levels, has_lists, is_small, stop
    cdef bint copies  # A sweep and a plain walk read a copy of the rows; a descent needs none.
    cdef Py_ssize_t tile_rows
    cdef WalkScratch* workers
    cdef uint32_t* all_rows
    cdef list memory
    # What to do at the end of a walk: either record the node, or add its value.
    cdef int32_t* ends
    cdef double* sums
    cdef const int64_t* outputs
    cdef const double* shares
    cdef Py_ssize_t n_classes
    cdef const uint8_t* oob_mask

    def __init__(self, trees, Columns columns, oob_mask=None):
        if columns.n_terms != trees.n_terms:
            raise ValueError(f"expected {trees.n_terms} columns, got {columns.n_terms}")
        used, self.on_levels = trees.usage
        self.has_lists = len(trees.levels) > 0
        self.memory = [trees, used]
        self.store = view(trees)
        self.is_small = self.store.n_trees == 1 or self.store.n_nodes <= SMALL_STORE_NODES
        cdef Py_ssize_t worth_copying = FEW_TERMS * self.store.n_trees
        self.copies = self.store.n_nodes <= SWEEP_NODES * self.store.n_trees or (
            not self.on_levels
            and (columns.n_terms <= worth_copying or np.count_nonzero(used) <= worth_copying)
        )
        self.columns = columns
        self.used = <const uint8_t*>address(used, np.bool_, columns.n_terms)
        mask_bytes = len(trees) * parts_of(columns.n_rows, 8)
        self.oob_mask = <const uint8_t*>address(oob_mask, np.uint8, mask_bytes)

    cdef run(self, int num_threads):
        cdef Py_ssize_t i, n_rows = self.columns.n_rows
        if n_rows == 0:
            return
        check_interrupt()  # A part of a table may end before it would check.
        cdef Py_ssize_t walks = n_rows * self.store.n_trees
        walks += 4 * min(self.store.n_nodes, 2 * n_rows)  # More nodes make longer walks.
        cdef int workers = max(
            min(num_threads, parts_of(n_rows, BLOCK_ROWS), walks // WALKS_PER_THREAD), 1
        )
        cdef Py_ssize_t n_tiles = workers * parts_of(n_rows, workers * self.best_tile_rows())
        self.tile_rows = min(parts_of(n_rows, n_tiles * BLOCK_ROWS) * BLOCK_ROWS, n_rows)
        self.all_rows = <uint32_t*>allocate(self.memory, self.tile_rows, sizeof(uint32_t))
        for i in range(self.tile_rows):
            self.all_rows[i] = i
        self.workers = <WalkScratch*>allocate(self.memory, workers, sizeof(WalkScratch))
        for i in range(workers):
            self.equip(&self.workers[i])
        cdef Team team = Team(workers)
        with team:
            with nogil:
                team.run(predict_tile, <void*>self, parts_of(n_rows, self.tile_rows))

    cdef Py_ssize_t best_tile_rows(self) noexcept:
        cdef Py_ssize_t tree_nodes = self.store.n_nodes // max(self.store.n_trees, 1)
        cdef Py_ssize_t rows = TILE_CELLS // (self.columns.n_terms + 1)
        if not self.copies:
            return min(ROWS_PER_NODE * max(tree_nodes, BLOCK_ROWS), <Py_ssize_t>DESCENT_ROWS)
        if self.is_small and not self.has_lists:
            rows = min(rows, ROWS_PER_NODE * tree_nodes) if tree_nodes > SWEEP_NODES else BLOCK_ROWS
        return max(rows, BLOCK_ROWS)

    cdef equip(self, WalkScratch* worker):
        descent = Descent(self.columns, self.tile_rows, self.stop)
        self.memory.append(descent)
        worker.descent, worker.unchecked = <void*>descent, 0
        worker.ends = <int64_t*>allocate(self.memory, self.tile_rows, sizeof(int64_t))
        worker.oob_rows = <uint32_t*>allocate(self.memory, self.tile_rows, sizeof(uint32_t))
        # A stride that is no power of two spreads the terms over the cache's sets.
        cdef Py_ssize_t row, stride = self.tile_rows + LINE_VALUES * (self.tile_rows >= BLOCK_ROWS)
        worker.tile = RowBlock(0, 0, NULL, stride, plain=False)
        if self.copies:
            worker.tile.values = stride + <double*>allocate(
                self.memory, (self.columns.n_terms + 1) * stride, sizeof(double)
            )
            for row in range(stride):
                worker.tile.values[row - stride] = NAN

    cdef void load(self, RowBlock* tile, Py_ssize_t first, Py_ssize_t n_rows) noexcept nogil:
        cdef Py_ssize_t term, count, start = 0
        tile.first_row, tile.n_rows = first, n_rows
        if not self.copies:
            return
        cdef bint has_missing = False
        while start < tile.n_rows:  # By blocks, so that a row-major table passes the cache once.
            count = min(<Py_ssize_t>BLOCK_ROWS, tile.n_rows - start)
            for term in range(self.columns.n_terms):
                if self.used[term]:
                    has_missing |= self.columns.gather(
                        term, first + start, count, tile.values + term * tile.stride + start
                    )
            start += count
        tile.plain = not (self.on_levels or has_missing)

    cdef int tile(self, Py_ssize_t index, WalkScratch* worker) except -1 nogil:
        cdef Py_ssize_t first = index * self.tile_rows
        cdef Py_ssize_t end = min(first + self.tile_rows, self.columns.n_rows)
        cdef bint by_blocks = self.is_small and self.copies and not self.on_levels
        while by_blocks and first + BLOCK_ROWS < end:
            self.load(&worker.tile, first, BLOCK_ROWS)
            if not worker.tile.plain:  # Only a descent gains from holding the whole tile.
                break
            self.visit_trees(worker)
            first += BLOCK_ROWS
        self.load(&worker.tile, first, end - first)
        return self.visit_trees(worker)

    cdef int visit_trees(self, WalkScratch* worker) except -1 nogil:
        cdef Py_ssize_t i, tree, size, n_blocks, steps
        cdef RowBlock block = worker.tile
        cdef Py_ssize_t n_rows = block.n_rows
        for tree in range(self.store.n_trees):
            # The depth is not known, and a large tree may be a chain.
            steps = 4 + min(nodes_in(&self.store, tree) // 64, 256)
            size, n_blocks = n_rows, 1
            # Only a descent takes more than a block, and the more it gets the better.
            if block.plain or can_sweep(&self.store, tree, &block, n_rows, self.stop):
                size, n_blocks = BLOCK_ROWS, parts_of(n_rows, BLOCK_ROWS)
            for i in range(n_blocks):
                if tree + 1 < self.store.n_trees and size <= BLOCK_ROWS:
                    self.fetch(tree + 1, i, n_blocks, n_rows)
                block.first_row = worker.tile.first_row + i * size
                block.values = worker.tile.values + i * size if self.copies else NULL
                block.n_rows = min(size, n_rows - i * size)
                self.visit(tree, &block, worker)
                tick(&worker.unchecked, steps * BLOCK_ROWS)
        return 0

    cdef void fetch(
        self, Py_ssize_t tree, Py_ssize_t part, Py_ssize_t n_parts, Py_ssize_t n_rows
    ) noexcept nogil:
        """Start loading a part of a tree, if the rows will read much of it; in order is faster."""
        cdef Py_ssize_t line, n_lines = nodes_in(&self.store, tree) // LINE_NODES
        if n_lines <= 2 * n_rows:
            for line in range(n_lines * part // n_parts, n_lines * (part + 1) // n_parts):
                prefetch_far(self.store.nodes + self.store.starts[tree] + LINE_NODES * line)

    cdef int visit(
        self, Py_ssize_t tree, const RowBlock* block, WalkScratch* worker
    ) except -1 nogil:
        cdef Py_ssize_t i, k, leaf, count = block.n_rows
        cdef Py_ssize_t first = block.first_row, n_rows = self.columns.n_rows
        cdef int64_t* ends = worker.ends
        cdef const uint32_t* rows = self.all_rows
        cdef const Node* root = self.store.nodes + self.store.starts[tree]
        cdef double* sums = NULL
        if self.sums != NULL and self.shares == NULL:
            sums = self.sums + first + (self.outputs[tree] * n_rows if self.outputs else 0)
        if self.oob_mask != NULL:
            rows = worker.oob_rows
            count = rows_in_mask(
                self.oob_mask + tree * parts_of(n_rows, 8), first, count, worker.oob_rows
            )
        elif sums != NULL and can_sweep(&self.store, tree, block, count, False):
            sweep(&self.store, tree, block, NULL, sums)
            return 0
        walk(<Descent>worker.descent, &self.store, tree, block, rows, count, ends)
        if self.ends != NULL:
            for i in range(count):
                self.ends[tree * n_rows + first + rows[i]] = ends[rows[i]]
        elif self.shares != NULL:
            for i in range(count):
                sums = self.sums + (first + rows[i]) * self.n_classes
                leaf = <Py_ssize_t>root[ends[rows[i]]].cut.value
                if leaf < self.n_classes:
                    sums[leaf] += 1
                    continue
                for k in range(self.n_classes):
                    sums[k] += self.shares[(leaf - self.n_classes) * self.n_classes + k]
        elif self.oob_mask == NULL:
            for i in range(count):
                sums[i] += root[ends[i]].cut.value
        else:
            for i in range(count):
                sums[rows[i]] += root[ends[rows[i]]].cut.value
        return 0


cdef int predict_tile(void* prediction, Py_ssize_t index, int worker) except -1 nogil:
    return (<Prediction>prediction).tile(index, (<Prediction>prediction).workers + worker)


def find_nodes(trees, Columns columns, int num_threads, *, bint stop=False, oob_mask=None):
    """Trees by rows: the node, counted from its root, where each row ends.

    With `stop`, a row ends at a split that learned no side for it. With `oob_mask`, only the cells
    whose bits are set in it are written.
    """
    cdef Prediction prediction = Prediction(trees, columns, oob_mask)
    ends = np.empty((len(trees), columns.n_rows), np.int32)
    prediction.ends, prediction.stop = <int32_t*>address(ends, np.int32), stop
    prediction.run(num_threads)
    return ends


def sum_leaves(trees, Columns columns, int num_threads, *, outputs=None, oob_mask=None):
    """Outputs by rows: the sum of the leaves' values, always added in the trees' order.

    Tree i adds to output `outputs[i]`, or to the only one. If `oob_mask` is given, it adds only to
    the rows whose bits are set in `oob_mask[i]`.
    """
    cdef Prediction prediction = Prediction(trees, columns, oob_mask)
    sums = np.zeros((1 if outputs is None else outputs.max(initial=0) + 1, columns.n_rows))
    prediction.sums = <double*>address(sums, np.float64)
    prediction.outputs = <const int64_t*>address(outputs, np.int64, len(trees))
    prediction.run(num_threads)
    return sums


def sum_shares(trees, Columns columns, int num_threads, shares, *, oob_mask=None):
    """Rows by classes: the sum of the leaves' class shares.

    A leaf's value is its class if it is pure, or else the number of classes plus its row of
    `shares`.
    """
    cdef Prediction prediction = Prediction(trees, columns, oob_mask)
    prediction.n_classes = shares.shape[1]
    sums = np.zeros((columns.n_rows, prediction.n_classes))
    prediction.sums = <double*>address(sums, np.float64)
    prediction.shares = <const double*>address(shares, np.float64)
    prediction.run(num_threads)
    return sums
