"""Send a block of rows down one tree, by the walk that suits them.

- A small tree is swept: every row is tested at every split, in vectors (sweep.pyx).
- Plain rows, which meet no levels and have no missing values, follow their paths in step (here).
- Any others are divided at each split (partition_walk.pyx).
"""

from .block cimport BLOCK_ROWS
from .sweep cimport can_sweep, sweep
from ..data.ranked_rows cimport bit_length
from ..nodes.node cimport MISSING_LEFT, Node, side_of
from ..runtime.intrinsics cimport prefetch

cdef enum:
    ROWS_IN_STEP = 16  # Enough to hide the wait for a node and then a value.
    STEPS_BETWEEN_DROPS = 3  # Dropping the rows that have arrived costs about one step.
    # Below this depth a huge tree is not in the cache, and all the rows of a block step in turn.
    CACHED_DEPTH = 13
    HUGE_NODES = 1 << 17
    LOPSIDED_NODES = 1000  # Most rows of a larger tree go 3 deeper than in a balanced one.


cdef inline const Node* next_node(
    const RowBlock* block, const Node* node, const double* row
) noexcept nogil:
    """A row that has arrived stays where it is: a leaf reads NaN, which goes left by 0 places."""
    cdef Py_ssize_t side = side_of(node, MISSING_LEFT, NULL, row[node.term * block.stride])
    return node + (node.offset + side)


cdef inline void go_down(
    const RowBlock* block, const Node* root, int depth, const double** rows, bint adjacent,
    const Node** reached,
) noexcept nogil:
    """Take ROWS_IN_STEP rows down from the root. If they are adjacent, one address serves all."""
    cdef const Node* nodes[ROWS_IN_STEP]
    cdef Py_ssize_t i, _
    for i in range(ROWS_IN_STEP):
        nodes[i] = root
    for _ in range(depth):
        for i in range(ROWS_IN_STEP):
            nodes[i] = next_node(block, nodes[i], rows[0] + i if adjacent else rows[i])
    for i in range(ROWS_IN_STEP):
        reached[i] = nodes[i]


cdef void follow(
    const Node* root, Py_ssize_t n_nodes, RowBlock block, const uint32_t* rows, Py_ssize_t n,
    int64_t* ends,
) noexcept nogil:
    """Move many rows a step in turn, so that their loads overlap.

    All go down to the usual depth; from there, those that have arrived are dropped now and then.
    """
    cdef const Node* nodes[BLOCK_ROWS]
    cdef const double* moving[BLOCK_ROWS]
    cdef const Node* node
    cdef const double* row
    cdef Py_ssize_t i, kept, first = 0, steps = STEPS_BETWEEN_DROPS, _
    cdef bint is_huge = n_nodes > HUGE_NODES
    cdef int usual_depth = bit_length(n_nodes) + (n_nodes > LOPSIDED_NODES) * 3 - 1
    if is_huge:
        usual_depth = CACHED_DEPTH
    for i in range(n):
        nodes[i], moving[i] = root, block.values + rows[i]
    while first + ROWS_IN_STEP <= n:
        if rows[first + ROWS_IN_STEP - 1] == rows[first] + ROWS_IN_STEP - 1:
            go_down(&block, root, usual_depth, moving + first, True, nodes + first)
        else:
            go_down(&block, root, usual_depth, moving + first, False, nodes + first)
        first += ROWS_IN_STEP
    while n:
        kept = 0
        for i in range(n):
            node, row = nodes[i], moving[i]
            ends[row - block.values] = node - root
            nodes[kept], moving[kept] = node, row
            kept += node.offset != 0
        steps = 2 * steps if 8 * kept > 7 * n else STEPS_BETWEEN_DROPS  # Longer if few arrive.
        n = kept
        for _ in range(steps):
            for i in range(n):
                nodes[i] = next_node(&block, nodes[i], moving[i])
                if is_huge:
                    prefetch(nodes[i])


cdef int walk(
    Descent descent, const Store* store, Py_ssize_t tree, const RowBlock* block,
    const uint32_t* rows, Py_ssize_t n_rows, int64_t* ends,
) except -1 nogil:
    """Set `ends[row]` to the node, counted from the root, where each rising row ends."""
    cdef Py_ssize_t start = store.starts[tree], n_nodes = store.starts[tree + 1] - start
    cdef const Node* node = store.nodes + start
    if can_sweep(store, tree, block, n_rows, descent.stop):
        sweep(store, tree, block, ends, NULL)
    elif block.plain and n_rows == 1:
        while node.offset:
            node = next_node(block, node, block.values + rows[0])
        ends[rows[0]] = node - (store.nodes + start)
    elif block.plain:
        follow(node, n_nodes, block[0], rows, n_rows, ends)
    else:
        descent.descend(store, tree, block.first_row, rows, n_rows, ends)
    return 0
