"""Send a block of rows down one tree, without a branch that depends on the data."""

from libc.stdint cimport uint64_t

from .intrinsics cimport wide_void
from .nodes cimport (
    LEVEL_LIST, LEVEL_MASKS, MASK_BITS, MISSING_LEFT, MISSING_RIGHT, UNKNOWN, Node, heavier_side,
    side_of,
)

cdef enum:
    # Up to here, testing every row at every split in vectors beats following each row's path.
    SWEEP_NODES = 63
    SWEEP_ROWS = 16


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


cdef inline const Node* plain_step(
    const Node* node, const double* row, Py_ssize_t stride
) noexcept nogil:
    return node + node.offset + (row[node.term * stride] >= node.cut.value)


cdef void follow_plain(
    const Node* root, const Block* block, uint32_t* active, Py_ssize_t n_active, int64_t* ends
) noexcept nogil:
    """Move every row a few steps in turn, so that their loads overlap; drop those that arrive."""
    cdef const double* values = block.values
    cdef const Node* node
    cdef Py_ssize_t i, row, kept, stride = block.stride
    while n_active:
        kept = 0
        for i in range(n_active):
            row = active[i]
            node = plain_step(root + ends[row], values + row, stride)
            node = plain_step(node, values + row, stride)
            ends[row] = node - root
            active[kept] = row
            kept += node.offset != 0
        n_active = kept


cdef void follow(
    const Store* store,
    Py_ssize_t tree,
    const Block* block,
    uint32_t* active,
    Py_ssize_t n_active,
    bint stop,
    int64_t* ends,
) noexcept nogil:
    cdef const Node* root = store.nodes + store.starts[tree]
    cdef const uint8_t* rules = store.rules + store.starts[tree]
    cdef const Node* node
    cdef Py_ssize_t i, row, kept
    cdef int64_t side
    cdef uint8_t rule
    cdef double x
    while n_active and root.offset:
        kept = 0
        for i in range(n_active):
            row = active[i]
            node, rule = root + ends[row], rules[ends[row]]
            x = block.values[node.term * block.stride + row]
            if rule & (MISSING_LEFT | MISSING_RIGHT) and not rule & (LEVEL_MASKS | LEVEL_LIST):
                side = (x >= node.cut.value) | (x != x) & ((rule & MISSING_RIGHT) != 0)
            else:
                side = side_of(node, rule, store.levels, x)
                if side == UNKNOWN:
                    if stop:
                        continue
                    side = heavier_side(rule)
            ends[row] += node.offset + side
            active[kept] = row
            kept += root[ends[row]].offset != 0
        n_active = kept


cdef void walk(
    const Store* store,
    Py_ssize_t tree,
    const Block* block,
    const uint32_t* rows,
    Py_ssize_t n_rows,
    bint stop,
    int64_t* ends,
) noexcept nogil:
    """Set `ends[row]` to the node, counted from the root, where each of `rows` ends.

    With `stop`, a row for which a split learned no side ends there.
    """
    cdef uint32_t active[BLOCK_ROWS]
    cdef Py_ssize_t i
    cdef bint small = store.starts[tree + 1] - store.starts[tree] <= SWEEP_NODES
    if small and n_rows >= SWEEP_ROWS and (block.plain or not stop):
        sweep(store, tree, block, ends)
        return
    for i in range(n_rows):
        active[i] = rows[i]
        ends[rows[i]] = 0
    if block.plain:
        follow_plain(store.nodes + store.starts[tree], block, active, n_rows, ends)
    else:
        follow(store, tree, block, active, n_rows, stop, ends)
