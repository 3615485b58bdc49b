"""Send a block of rows down one tree, without a branch that depends on the data."""

from libc.stdint cimport uint64_t

from ..data.ranked_rows cimport bit_length
from ..runtime.intrinsics cimport flat_void, prefetch, wide_void
from ..nodes.node cimport (
    LEVEL_LIST, LEVEL_MASKS, MASK_BITS, Node, heavier_side, missing_side, or_heavier,
)

cdef enum:
    LANES = 16
    STEPS_BETWEEN_DROPS = 3
    CHAIN_STEPS = 24
    NOWHERE = 0x7FFFFFFF  # Beyond every node.
    # Below this depth a huge tree is not in the cache, and all the rows of a block step in turn.
    CACHED_DEPTH = 13
    HUGE_NODES = 1 << 17
    LOPSIDED_NODES = 1000  # Most rows of a larger tree go deeper than in a balanced one.


cdef wide_void sweep(
    const Store* store, Py_ssize_t tree, const Block* block, int64_t* ends
) noexcept nogil:
    """Visit the splits in order, moving the rows that stand at each."""
    cdef const Node* root = store.nodes + store.starts[tree]
    cdef const uint8_t* rules = store.rules + store.starts[tree]
    cdef const double* x
    cdef Py_ssize_t i, n_rows = block.n_rows
    cdef int64_t node, left, side, if_missing, if_absent
    cdef uint64_t goes_right
    cdef double cut, level
    for i in range(n_rows):
        ends[i] = 0
    for node in range(store.starts[tree + 1] - store.starts[tree]):
        if root[node].offset == 0:
            continue
        left, cut = node + root[node].offset, root[node].cut.value
        x = block.values + root[node].term * block.stride
        if_missing = or_heavier(missing_side(rules[node]), rules[node])
        if_absent = heavier_side(rules[node])
        if rules[node] & LEVEL_MASKS:
            # One more bit stands for all higher levels, and the next for missing values.
            goes_right = ~root[node].cut.masks[0] if if_absent else root[node].cut.masks[1]
            goes_right |= <uint64_t>(if_absent | if_missing << 1) << MASK_BITS
            for i in range(n_rows):
                level = x[i] if x[i] < MASK_BITS else MASK_BITS
                level = MASK_BITS + 1 if x[i] != x[i] else level
                side = goes_right >> <uint64_t><int64_t>level & 1
                ends[i] = left + side if ends[i] == node else ends[i]
        elif not (block.has_missing and if_missing):
            for i in range(n_rows):
                side = left + 1 if x[i] >= cut else left
                ends[i] = side if ends[i] == node else ends[i]
        else:
            for i in range(n_rows):
                side = left + 1 if (x[i] >= cut) | (x[i] != x[i]) else left
                ends[i] = side if ends[i] == node else ends[i]


cdef wide_void sweep_chain(const Node* root, const Block* block, int64_t* ends) noexcept nogil:
    """Take plain rows on from their `ends`, sweeping only the splits where some of them stand."""
    cdef const double* x
    cdef double cut
    cdef Py_ssize_t i, n_rows = block.n_rows
    cdef int64_t left, end, following, node = 0
    while node != NOWHERE:
        x, cut = block.values + root[node].term * block.stride, root[node].cut.value
        left, following = node + root[node].offset, NOWHERE
        for i in range(n_rows):
            end = left + 1 if x[i] >= cut else left
            ends[i] = end = end if ends[i] == node else ends[i]
            following = min(following, end | -<int64_t>(end <= node) & NOWHERE)
        node = following


cdef inline const Node* next_node(
    const Block* block, const Node* node, const double* row
) noexcept nogil:
    """A row that has arrived stays where it is."""
    return node + node.offset + <Py_ssize_t>(row[node.term * block.stride] >= node.cut.value)


cdef flat_void follow(
    const Node* root, Py_ssize_t n_nodes, Block block, const uint32_t* rows, Py_ssize_t n,
    int64_t* ends,
) noexcept nogil:
    """Move many rows a step in turn, so that their loads overlap.

    All go down to the usual depth; from there, those that have arrived are dropped now and then.
    """
    cdef const Node* nodes[BLOCK_ROWS]
    cdef const double* moving[BLOCK_ROWS]
    cdef const Node* lanes[LANES]
    cdef const Node* node
    cdef const double* row
    cdef Py_ssize_t i, lane, kept, first = 0, steps = STEPS_BETWEEN_DROPS, _
    cdef bint is_huge = n_nodes > HUGE_NODES, whole_block = n == block.n_rows
    cdef int usual_depth = bit_length(n_nodes) + (n_nodes > LOPSIDED_NODES) * 3 - 1
    if is_huge:
        usual_depth = CACHED_DEPTH
    for i in range(n):
        nodes[i], moving[i] = root, block.values + rows[i]
    while first + LANES <= n:
        for lane in range(LANES):
            lanes[lane] = root
        if rows[first + LANES - 1] == rows[first] + LANES - 1:
            row = moving[first]
            for _ in range(usual_depth):
                for lane in range(LANES):
                    lanes[lane] = next_node(&block, lanes[lane], row + lane)
        else:
            for _ in range(usual_depth):
                for lane in range(LANES):
                    lanes[lane] = next_node(&block, lanes[lane], moving[first + lane])
        for lane in range(LANES):
            nodes[first + lane] = lanes[lane]
        first += LANES
    while n:
        kept = 0
        for i in range(n):
            node, row = nodes[i], moving[i]
            ends[row - block.values] = node - root
            nodes[kept], moving[kept] = node, row
            kept += node.offset != 0
        steps = 2 * steps if 8 * kept > 7 * n else STEPS_BETWEEN_DROPS  # Longer in a long chain.
        n = kept
        if steps >= CHAIN_STEPS and whole_block and n > 2 * LANES:
            if nodes[0] == nodes[n // 2] == nodes[n - 1]:
                sweep_chain(root, &block, ends)
                return
        for _ in range(steps):
            for i in range(n):
                nodes[i] = next_node(&block, nodes[i], moving[i])
                if is_huge:
                    prefetch(nodes[i])


cdef bint walks_by_blocks(
    const Store* store, Py_ssize_t tree, const Block* block, bint stop
) noexcept nogil:
    """Whether `walk` takes BLOCK_ROWS rows at most. If not, the more it gets the better."""
    cdef Py_ssize_t node
    cdef uint8_t rules = 0
    if block.plain:
        return True
    if stop or block.values == NULL or store.starts[tree + 1] - store.starts[tree] > SWEEP_NODES:
        return False
    for node in range(store.starts[tree], store.starts[tree + 1]):
        rules |= store.rules[node]
    return not rules & LEVEL_LIST


cdef int walk(
    Descent descent, const Store* store, Py_ssize_t tree, const Block* block, const uint32_t* rows,
    Py_ssize_t n_rows, int64_t* ends,
) except -1 nogil:
    """Set `ends[row]` to the node, counted from the root, where each rising row ends."""
    cdef Py_ssize_t start = store.starts[tree], n_nodes = store.starts[tree + 1] - start
    cdef const Node* node = store.nodes + start
    cdef bint sweeps = n_nodes <= SWEEP_NODES and n_rows >= LANES
    if sweeps and walks_by_blocks(store, tree, block, descent.stop):
        sweep(store, tree, block, ends)
    elif block.plain and n_rows == 1:
        while node.offset:
            node = next_node(block, node, block.values + rows[0])
        ends[rows[0]] = node - (store.nodes + start)
    elif block.plain:
        follow(node, n_nodes, block[0], rows, n_rows, ends)
    else:
        descent.descend(store, tree, block.first_row, rows, n_rows, ends)
    return 0
