"""Walk many rows through many trees, a tile of rows at a time."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from .columns cimport Columns
from .elementary cimport value_of
from .intrinsics cimport prefetch_far, wide_void
from .memory cimport Buffer, address, allocate
from .nodes cimport Node, Store, view
from .signposts cimport Signpost, Signposts, put_up_signposts, sign_place
from .team cimport Team, check_interrupt, tick
from .walk cimport BLOCK_ROWS, SWEEP_NODES, Block, marked_rows, walk

import numpy as np

cdef enum:
    # Every tree is fetched once a tile, so big stores want big tiles; small ones want small.
    SMALL_STORE_NODES = 32768
    TILE_CELLS = 1 << 18
    SIGNPOST_ROWS = 64
    WALKS_PER_THREAD = 20000


cdef struct Worker:
    int64_t unchecked
    void* posts
    void* words
    Signposts signs
    Py_ssize_t signposted_tree
    int64_t padding[10]


cdef wide_void note_sign_places(const double* x, Py_ssize_t n, double* places) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        places[i] = value_of(sign_place(x[i]))


@cython.final
cdef class Prediction:
    cdef Store store
    cdef Columns columns
    cdef const uint8_t* used
    cdef bint on_levels, has_lists, stop
    cdef Py_ssize_t stride, blocks_per_tile, rows_per_tree
    cdef Block* blocks
    cdef Worker* workers
    cdef uint32_t all_rows[BLOCK_ROWS]
    cdef list memory
    # What to do at the end of a walk: either record the node, or add its value.
    cdef int32_t* ends
    cdef double* sums
    cdef const int64_t* outputs
    cdef const double* shares
    cdef Py_ssize_t n_classes
    cdef const uint8_t* marks

    def __init__(self, trees, Columns columns):
        if columns.n_terms != trees.n_terms:
            raise ValueError(f"expected {trees.n_terms} columns, got {columns.n_terms}")
        used, self.on_levels = trees.usage
        self.has_lists = len(trees.levels) > 0
        self.memory = [trees, used]
        self.store = view(trees)
        self.columns = columns
        self.used = <const uint8_t*>address(used, np.bool_, columns.n_terms)
        for row in range(BLOCK_ROWS):
            self.all_rows[row] = row

    cdef run(self, int num_threads):
        cdef Py_ssize_t i, row, n_rows = self.columns.n_rows, width = self.columns.n_terms + 1
        cdef Py_ssize_t n_blocks = (n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS, n_tiles = n_blocks
        if n_rows == 0:
            return
        check_interrupt()  # A part of a table may end before it would check.
        # The nodes count too, since a tree with as many nodes as rows may be very deep.
        cdef Py_ssize_t walks = n_rows * self.store.n_trees
        walks += 4 * min(self.store.n_nodes, 2 * n_rows)
        cdef int workers = max(min(num_threads, n_blocks, walks // WALKS_PER_THREAD), 1)
        if self.store.n_trees > 1 and (self.has_lists or self.store.n_nodes > SMALL_STORE_NODES):
            n_tiles = min(workers * (n_rows * width // (workers * TILE_CELLS) + 1), n_blocks)
        self.blocks_per_tile = (n_blocks + n_tiles - 1) // n_tiles
        # A stride that is no power of two spreads the terms over the cache's sets.
        self.stride = BLOCK_ROWS + 8 if n_rows > BLOCK_ROWS else n_rows
        self.blocks = <Block*>allocate(self.memory, workers * self.blocks_per_tile, sizeof(Block))
        self.workers = <Worker*>allocate(self.memory, workers, sizeof(Worker))
        cdef Py_ssize_t n_values = workers * self.blocks_per_tile * width * self.stride
        cdef double* values = <double*>allocate(self.memory, 2 * n_values, sizeof(double))
        self.rows_per_tree = (
            n_rows // workers if self.store.n_trees == 1
            else min(self.blocks_per_tile * BLOCK_ROWS, n_rows)
        )
        for i in range(workers):
            posts, words = Buffer(sizeof(Signpost)), Buffer(sizeof(uint64_t))
            self.memory += [posts, words]
            self.workers[i].posts, self.workers[i].words = <void*>posts, <void*>words
            self.workers[i].unchecked, self.workers[i].signposted_tree = 0, -1
        for i in range(workers * self.blocks_per_tile):
            for row in range(self.stride):
                values[row] = NAN
            self.blocks[i].values, self.blocks[i].stride = values + self.stride, self.stride
            self.blocks[i].to_places = n_values
            values += width * self.stride
        cdef Team team = Team(workers)
        n_tiles = (n_blocks + self.blocks_per_tile - 1) // self.blocks_per_tile
        with team:
            with nogil:
                team.run(predict_tile, <void*>self, n_tiles)

    cdef void load(self, Block* block, Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t term, n_rows = min(<Py_ssize_t>BLOCK_ROWS, self.columns.n_rows - first)
        cdef bint plain = not self.on_levels
        cdef double* x
        for term in range(self.columns.n_terms):
            if self.used[term]:
                if self.columns.gather(term, first, n_rows, block.values + term * self.stride):
                    plain = False
        block.n_rows, block.plain = n_rows, plain
        if plain or self.rows_per_tree <= SIGNPOST_ROWS:
            return
        for term in range(-1, self.columns.n_terms):
            if term < 0 or self.used[term]:
                x = block.values + term * self.stride
                note_sign_places(x, n_rows, x + block.to_places)

    cdef int tile(self, Py_ssize_t index, int worker) except -1 nogil:
        cdef Block* blocks = self.blocks + worker * self.blocks_per_tile
        cdef Py_ssize_t i, tree, steps, first = index * self.blocks_per_tile * BLOCK_ROWS
        cdef Py_ssize_t n_blocks = min(
            self.blocks_per_tile, (self.columns.n_rows - first + BLOCK_ROWS - 1) // BLOCK_ROWS
        )
        for i in range(n_blocks):
            self.load(blocks + i, first + i * BLOCK_ROWS)
        for tree in range(self.store.n_trees):
            for i in range(n_blocks):
                blocks[i].signs.posts = NULL
                if not blocks[i].plain:
                    self.signpost(tree, &self.workers[worker], &blocks[i].signs)
                if tree + 1 < self.store.n_trees:
                    self.fetch(tree + 1, i, n_blocks, n_blocks * blocks.n_rows)
                self.visit(tree, blocks + i, first + i * BLOCK_ROWS)
            # The depth is not known, and a large tree may be a chain.
            steps = 4 + min((self.store.starts[tree + 1] - self.store.starts[tree]) >> 6, 256)
            tick(&self.workers[worker].unchecked, steps * n_blocks * BLOCK_ROWS)
        return 0

    cdef int signpost(self, Py_ssize_t tree, Worker* worker, Signposts* signs) except -1 nogil:
        """Give the tree's signposts, if they will repay the making."""
        cdef Py_ssize_t n_nodes = self.store.starts[tree + 1] - self.store.starts[tree]
        if self.rows_per_tree <= SIGNPOST_ROWS + n_nodes // 16:
            return 0
        if n_nodes <= SWEEP_NODES and not (self.stop or self.has_lists):
            return 0
        if worker.signposted_tree != tree:
            put_up_signposts(
                &self.store, tree, self.stop, <Buffer>worker.posts, <Buffer>worker.words,
                &worker.signs,
            )
            worker.signposted_tree = tree
        signs[0] = worker.signs
        return 0

    cdef void fetch(
        self, Py_ssize_t tree, Py_ssize_t part, Py_ssize_t n_parts, Py_ssize_t n_rows
    ) noexcept nogil:
        """Start loading a part of a tree, if the rows will read much of it; in order is faster."""
        cdef Py_ssize_t line, n_lines = (self.store.starts[tree + 1] - self.store.starts[tree]) >> 2
        if n_lines <= 2 * n_rows:
            for line in range(n_lines * part // n_parts, n_lines * (part + 1) // n_parts):
                prefetch_far(self.store.nodes + self.store.starts[tree] + 4 * line)

    cdef void visit(self, Py_ssize_t tree, const Block* block, Py_ssize_t first) noexcept nogil:
        cdef int64_t ends[BLOCK_ROWS]
        cdef uint32_t marked[BLOCK_ROWS]
        cdef const uint32_t* rows = self.all_rows
        cdef const Node* root = self.store.nodes + self.store.starts[tree]
        cdef Py_ssize_t i, k, leaf, count = block.n_rows, n_rows = self.columns.n_rows
        cdef double* sums
        if self.marks != NULL:
            count = marked_rows(self.marks + tree * ((n_rows + 7) >> 3), first, count, marked)
            rows = marked
        walk(&self.store, tree, block, rows, count, self.stop, ends)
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
        else:
            sums = self.sums + first + (self.outputs[tree] * n_rows if self.outputs else 0)
            if self.marks == NULL:
                for i in range(count):
                    sums[i] += root[ends[i]].cut.value
            else:
                for i in range(count):
                    sums[rows[i]] += root[ends[rows[i]]].cut.value

    cdef restrict_to(self, marks):
        cdef Py_ssize_t size = self.store.n_trees * ((self.columns.n_rows + 7) >> 3)
        self.marks = <const uint8_t*>address(marks, np.uint8, size)


cdef int predict_tile(void* prediction, Py_ssize_t index, int worker) except -1 nogil:
    return (<Prediction>prediction).tile(index, worker)


def find_nodes(trees, Columns columns, int num_threads, *, bint stop=False):
    """Trees by rows: the node, counted from its root, where each row ends.

    With `stop`, a row ends at a split that learned no side for it.
    """
    cdef Prediction prediction = Prediction(trees, columns)
    ends = np.empty((len(trees), columns.n_rows), np.int32)
    prediction.ends, prediction.stop = <int32_t*>address(ends, np.int32), stop
    prediction.run(num_threads)
    return ends


def sum_leaves(trees, Columns columns, int num_threads, *, outputs=None, marks=None):
    """Outputs by rows: the sum of the leaves' values, always added in the trees' order.

    Tree i adds to output `outputs[i]`, or to the only one. If `marks` is given, it adds only to
    the rows whose bits are set in `marks[i]`.
    """
    cdef Prediction prediction = Prediction(trees, columns)
    sums = np.zeros((1 if outputs is None else outputs.max(initial=0) + 1, columns.n_rows))
    prediction.sums = <double*>address(sums, np.float64)
    prediction.outputs = <const int64_t*>address(outputs, np.int64, len(trees))
    prediction.restrict_to(marks)
    prediction.run(num_threads)
    return sums


def sum_shares(trees, Columns columns, int num_threads, shares, *, marks=None):
    """Rows by classes: the sum of the leaves' class shares.

    A leaf's value is its class if it is pure, or else the number of classes plus its row of
    `shares`.
    """
    cdef Prediction prediction = Prediction(trees, columns)
    prediction.n_classes = shares.shape[1]
    sums = np.zeros((columns.n_rows, prediction.n_classes))
    prediction.sums = <double*>address(sums, np.float64)
    prediction.shares = <const double*>address(shares, np.float64)
    prediction.restrict_to(marks)
    prediction.run(num_threads)
    return sums
