"""Send a block of rows down one tree, without a branch that depends on the data."""

from libc.stdint cimport uint64_t

from .elementary cimport bits_of
from .entries cimport bit_length
from .intrinsics cimport flat_void, wide_void
from .nodes cimport (
    LEVEL_LIST, LEVEL_MASKS, MASK_BITS, MISSING_LEFT, MISSING_RIGHT, UNKNOWN, Node, heavier_side,
    side_of,
)
from .signposts cimport GO_LEFT, STAY, Signpost, read_sign

ctypedef fused Fork:
    Node
    Signpost

cdef enum:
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
    cdef const Signpost* post
    for i in range(n_rows):
        ends[i] = 0
    for node in range(store.starts[tree + 1] - store.starts[tree]):
        if root[node].offset == 0:
            continue
        left, cut = node + root[node].offset, root[node].cut.value
        x = block.values + root[node].term * block.stride
        if_missing, if_absent = missing_side(rules[node]), heavier_side(rules[node])
        post = block.signs.posts + node if block.signs.posts != NULL else NULL
        if rules[node] & LEVEL_LIST and post != NULL and post.last > 2:
            for i in range(n_rows):
                side = read_sign(block.signs.words, post, bits_of(x[block.to_places + i]))
                ends[i] = left + side - GO_LEFT if ends[i] == node else ends[i]
        elif rules[node] & LEVEL_LIST:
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


cdef inline const Fork* next_fork(
    const Block* block, const Fork* fork, const double* row
) noexcept nogil:
    """A row that has arrived stays where it is."""
    cdef const double* x = row + fork.term * block.stride
    cdef int64_t sign
    if Fork is Node:
        return fork + fork.offset + <Py_ssize_t>(x[0] >= fork.cut.value)
    else:
        sign = read_sign(block.signs.words, fork, bits_of(x[block.to_places]))
        return fork + (fork.offset + sign - GO_LEFT + (x[0] >= fork.cut) & -<int64_t>(sign != STAY))


cdef flat_void follow(
    const Fork* root, Block block, int usual_depth, const uint32_t* rows, Py_ssize_t n,
    int64_t* ends,
) noexcept nogil:
    """Move many rows a step in turn, so that their loads overlap.

    All go down to the usual depth; from there, those that have arrived are dropped now and then.
    """
    cdef const Fork* forks[BLOCK_ROWS]
    cdef const double* moving[BLOCK_ROWS]
    cdef const Fork* lanes[LANES]
    cdef const Fork* fork
    cdef const double* row
    cdef Py_ssize_t i, lane, kept, first = 0, steps = STEPS_BETWEEN_DROPS, _
    for i in range(n):
        forks[i], moving[i] = root, block.values + rows[i]
    while first + LANES <= n:
        for lane in range(LANES):
            lanes[lane] = root
        if rows[first + LANES - 1] == rows[first] + LANES - 1:
            row = moving[first]
            for _ in range(usual_depth):
                for lane in range(LANES):
                    lanes[lane] = next_fork(&block, lanes[lane], row + lane)
        else:
            for _ in range(usual_depth):
                for lane in range(LANES):
                    lanes[lane] = next_fork(&block, lanes[lane], moving[first + lane])
        for lane in range(LANES):
            forks[first + lane] = lanes[lane]
        first += LANES
    while n:
        kept = 0
        for i in range(n):
            fork, row = forks[i], moving[i]
            ends[row - block.values] = fork - root
            forks[kept], moving[kept] = fork, row
            if Fork is Node:
                kept += fork.offset != 0
            else:
                kept += next_fork(&block, fork, row) != fork
        steps = 2 * steps if 8 * kept > 7 * n else STEPS_BETWEEN_DROPS  # Longer in a long chain.
        n = kept
        for _ in range(steps):
            for i in range(n):
                forks[i] = next_fork(&block, forks[i], moving[i])


cdef inline int64_t finish_alone(
    const Store* store, Py_ssize_t node, const Block* block, Py_ssize_t row, bint stop
) noexcept nogil:
    cdef int side
    while store.nodes[node].offset:
        side = side_of(
            store.nodes + node, store.rules[node], store.levels,
            block.values[store.nodes[node].term * block.stride + row],
        )
        if side == UNKNOWN and stop:
            break
        node += store.nodes[node].offset + (
            heavier_side(store.rules[node]) if side == UNKNOWN else side
        )
    return node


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
    cdef Py_ssize_t i, start = store.starts[tree], n_nodes = store.starts[tree + 1] - start
    cdef int depth = bit_length(n_nodes) + (n_nodes > LOPSIDED_NODES) * 3 - 1
    cdef bint signposted = block.signs.posts != NULL
    if n_nodes <= SWEEP_NODES and n_rows >= LANES and (block.plain or not stop):
        sweep(store, tree, block, ends)
    elif block.plain and n_rows > 1:
        follow(store.nodes + start, block[0], depth, rows, n_rows, ends)
    else:
        if signposted:
            follow(block.signs.posts, block[0], depth, rows, n_rows, ends)
        for i in range(n_rows):
            ends[rows[i]] = finish_alone(
                store, start + (ends[rows[i]] if signposted else 0), block, rows[i], stop
            ) - start
