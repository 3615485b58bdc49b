"""Send a block of rows down one tree, without a branch that depends on the data."""

from libc.stdint cimport int32_t, uint64_t

from .entries cimport bit_length
from .intrinsics cimport flat_void, wide_void
from .nodes cimport (
    HEAVY_RIGHT, LEVEL_LIST, LEVEL_MASKS, MASK_BITS, MISSING_LEFT, MISSING_RIGHT, UNKNOWN, Node,
    heavier_side, side_of,
)

cdef enum:
    # Up to here, testing every row at every split in vectors beats following each row's path.
    SWEEP_NODES = 63
    LANES = 16
    STEPS_BETWEEN_DROPS = 3
    LOPSIDED_NODES = 1000  # Most rows of a larger tree go deeper than in a balanced one.


cdef inline int64_t missing_side(uint8_t rule) noexcept nogil:
    if rule & (MISSING_LEFT | MISSING_RIGHT):
        return (rule & MISSING_RIGHT) != 0
    return heavier_side(rule)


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
        if_missing, if_absent = missing_side(rules[node]), heavier_side(rules[node])
        if rules[node] & LEVEL_LIST:
            for i in range(n_rows):
                if ends[i] == node:
                    side = side_of(root + node, rules[node], store.levels, x[i])
                    ends[i] = left + (if_absent if side == UNKNOWN else side)
        elif rules[node] & LEVEL_MASKS:
            # One more bit stands for all higher levels, and the next for missing values.
            goes_right = ~root[node].cut.masks[0] if if_absent else root[node].cut.masks[1]
            goes_right |= <uint64_t>(if_absent | if_missing << 1) << MASK_BITS
            for i in range(n_rows):
                level = x[i] if x[i] < MASK_BITS else MASK_BITS
                level = MASK_BITS + 1 if x[i] != x[i] else level
                side = goes_right >> <uint64_t><int64_t>level & 1
                ends[i] = left + side if ends[i] == node else ends[i]
        elif block.plain or not if_missing:
            for i in range(n_rows):
                side = left + 1 if x[i] >= cut else left
                ends[i] = side if ends[i] == node else ends[i]
        else:
            for i in range(n_rows):
                side = left + 1 if (x[i] >= cut) | (x[i] != x[i]) else left
                ends[i] = side if ends[i] == node else ends[i]


cdef inline Py_ssize_t step_from(
    const Node* node, uint8_t rule, const int32_t* levels, double x, bint on_levels, bint stop
) noexcept nogil:
    """How far a row moves: as `side_of` has it, but with no branch for numbers and masks."""
    cdef int64_t side = x >= node.cut.value, known = x == x, masked
    cdef uint64_t level, goes_right
    if on_levels:
        if rule & LEVEL_LIST and known:
            side = side_of(node, rule, levels, x)
            side, known = side & 1, side != UNKNOWN
        masked = rule & LEVEL_MASKS
        level = <uint64_t><int64_t>min(<double>MASK_BITS, max(0.0, x) if x == x else 0.0)
        goes_right = node.cut.masks[1]
        side = side & ~masked | goes_right >> level & masked
        known &= ~masked | (goes_right | node.cut.masks[0]) >> level & 1
    cdef int64_t learned = (x != x) & ((rule & (MISSING_LEFT | MISSING_RIGHT)) != 0)
    cdef int64_t otherwise = (rule & (MISSING_RIGHT if learned else HEAVY_RIGHT)) != 0
    side = side & known | otherwise & ~known
    return (node.offset + side) & -(known | learned | (not stop)) & -<int64_t>(node.offset != 0)


cdef struct Way:
    # A tree, and how to walk it. Each walk is compiled with its `plain` and `on_levels` in place.
    const Node* root
    const uint8_t* rules
    const int32_t* levels
    Py_ssize_t stride
    bint stop


cdef inline const Node* next_node(
    const Way* way, bint plain, bint on_levels, const Node* node, const double* row
) noexcept nogil:
    if plain:
        return node + node.offset + <Py_ssize_t>(row[node.term * way.stride] >= node.cut.value)
    return node + step_from(
        node, way.rules[node - way.root], way.levels, row[max(node.term, 0) * way.stride],
        on_levels, way.stop,
    )


cdef inline void follow(
    Way way, bint plain, bint on_levels, int usual_depth, const double* values,
    const uint32_t* rows, Py_ssize_t n, int64_t* ends,
) noexcept nogil:
    """Move many rows a step in turn, so that their loads overlap.

    All go down to the usual depth; from there, those that have arrived are dropped now and then.
    """
    cdef const Node* nodes[BLOCK_ROWS]
    cdef const double* moving[BLOCK_ROWS]
    cdef const Node* lanes[LANES]
    cdef const Node* node
    cdef const double* row
    cdef Py_ssize_t i, lane, kept, first = 0, _
    for i in range(n):
        nodes[i], moving[i] = way.root, values + rows[i]
    while first + LANES <= n:
        for lane in range(LANES):
            lanes[lane] = way.root
        if plain and rows[first + LANES - 1] == rows[first] + LANES - 1:
            row = moving[first]
            for _ in range(usual_depth):
                for lane in range(LANES):
                    lanes[lane] = next_node(&way, True, False, lanes[lane], row + lane)
        else:
            for _ in range(usual_depth):
                for lane in range(LANES):
                    row = moving[first + lane]
                    lanes[lane] = next_node(&way, plain, on_levels, lanes[lane], row)
        for lane in range(LANES):
            nodes[first + lane] = lanes[lane]
        first += LANES
    while n:
        kept = 0
        for i in range(n):
            node, row = nodes[i], moving[i]
            ends[row - values] = node - way.root
            nodes[kept], moving[kept] = node, row
            if plain or not way.stop:
                kept += node.offset != 0
            else:
                kept += next_node(&way, plain, on_levels, node, row) != node
        n = kept
        for _ in range(STEPS_BETWEEN_DROPS):
            for i in range(n):
                nodes[i] = next_node(&way, plain, on_levels, nodes[i], moving[i])


cdef flat_void follow_any(
    Way way, int depth, const Block* block, const uint32_t* rows, Py_ssize_t n, int64_t* ends
) noexcept nogil:
    if block.plain:
        follow(way, True, False, depth, block.values, rows, n, ends)
    elif block.on_levels:
        follow(way, False, True, depth, block.values, rows, n, ends)
    else:
        follow(way, False, False, depth, block.values, rows, n, ends)


cdef void walk(
    const Store* store,
    Py_ssize_t tree,
    const Block* block,
    const uint32_t* rows,
    Py_ssize_t n_rows,
    bint stop,
    int64_t* ends,
) noexcept nogil:
    """Set `ends[row]` to the node, counted from the root, where each of the rising `rows` ends.

    With `stop`, a row for which a split learned no side ends there.
    """
    cdef Py_ssize_t start = store.starts[tree], n_nodes = store.starts[tree + 1] - start
    cdef Way way = Way(store.nodes + start, store.rules + start, store.levels, block.stride, stop)
    cdef int depth = bit_length(n_nodes) + (n_nodes > LOPSIDED_NODES) * 3 - 1
    if n_nodes == 1 or n_nodes <= SWEEP_NODES and n_rows >= LANES and (block.plain or not stop):
        sweep(store, tree, block, ends)
    else:
        follow_any(way, depth, block, rows, n_rows, ends)
