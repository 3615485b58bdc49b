"""Kept draws, in the shared node store.

Most moves are refused, so a tree keeps its splits for many draws. We call those a run.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy

from .rules cimport CUT_MISSING_LEFT, TermCodes, has_code, is_leaf
from ..grow.builder cimport node_at
from ..runtime.memory cimport address, allocate, extend
from ..nodes.node cimport (
    HEAVY_RIGHT, LEFT, MASK_BITS, MISSING_LEFT, MISSING_RIGHT, RIGHT, Node, Store, view,
)

import numpy as np

from ..nodes.store import Trees


cdef int store_levels(Builder builder, Branch* split, int heavier) except -1 nogil:
    """Of many levels, list the lighter side's, since the others go to the heavier unlisted."""
    cdef const TermCodes* term = split.term
    cdef bint few = term.edges[term.n_bins - 1] < MASK_BITS
    cdef int32_t code, side, count = 0
    for code in range(term.n_bins):
        side = has_code(split.codes, code)
        term.entries[count] = 2 * <int32_t>term.edges[code] + side
        count += few or side != heavier or code == 0  # A list is never empty.
    split.stored_rule = builder.store_levels(&split.stored_cut, term.entries, count, 0)
    return 0


cdef int write(Builder builder, Branch* branch, Py_ssize_t at, double unit) except -1 nogil:
    cdef Node* node = node_at(builder, at)
    if is_leaf(branch):
        node.cut.value = branch.value * unit
        return 0
    cdef const TermCodes* term = branch.term
    cdef Py_ssize_t left = builder.nodes.length - builder.root
    cdef int heavier = branch.children[RIGHT].weight > branch.children[LEFT].weight
    cdef uint8_t rule = HEAVY_RIGHT * heavier
    node.term, node.offset = term.position, left - at
    if term.has_missing and term.is_factor:
        rule |= MISSING_RIGHT if has_code(branch.codes, term.n_bins) else MISSING_LEFT
    elif term.has_missing:
        rule |= MISSING_LEFT if branch.form == CUT_MISSING_LEFT else MISSING_RIGHT
    if not term.is_factor:
        node.cut.value = term.edges[branch.cut] if branch.cut < term.n_bins else NAN
    else:
        if not branch.stored_rule:
            store_levels(builder, branch, heavier)
        node.cut, rule = branch.stored_cut, rule | branch.stored_rule
    builder.rules.data[builder.root + at] = rule
    builder.add_leaves(2)
    write(builder, branch.children[LEFT], left, unit)
    return write(builder, branch.children[RIGHT], left + 1, unit)


cdef int freeze(Builder builder, Branch* root, double unit) except -1 nogil:
    """Append a tree, with its leaves' values times `unit`. Draws share a split's list of levels."""
    builder.start_tree()
    return write(builder, root, 0, unit)


cdef void write_shares(
    double* shares, const Node* node, const Branch* branch, bint by_weight, double total
) noexcept nogil:
    cdef int side
    if is_leaf(branch):
        # A left child's weight is a difference, which rounding can bring to 0.
        shares[0] = max((branch.weight if by_weight else branch.count) / total, DBL_EPSILON)
        return
    cdef double* below = shares + node.offset
    for side in range(2):
        write_shares(
            below + side, node + node.offset + side, branch.children[side], by_weight, total
        )
    shares[0] = below[LEFT] + below[RIGHT]


cdef int append_shares(
    Buffer shares, const Store* store, const Branch* root, bint by_weight
) except -1 nogil:
    """Append the share of the rows at each node of the last tree, which was frozen from `root`."""
    cdef int64_t first = store.starts[store.n_trees - 1]
    write_shares(
        <double*>extend(shares, store.n_nodes - first), store.nodes + first, root, by_weight,
        root.weight if by_weight else root.count,
    )
    return 0


cdef bint starts_run(const Store* store, int64_t tree, int64_t num_trees) noexcept nogil:
    """Whether a tree's splits differ from those that it had in the draw before."""
    if tree < num_trees:
        return True
    cdef int64_t i, first = store.starts[tree], second = store.starts[tree - num_trees]
    cdef int64_t size = store.starts[tree + 1] - first
    if size != store.starts[tree - num_trees + 1] - second:
        return True
    for i in range(size):
        if store.nodes[first + i].offset or store.nodes[second + i].offset:
            if store.rules[first + i] != store.rules[second + i] or memcmp(
                store.nodes + first + i, store.nodes + second + i, sizeof(Node)
            ):
                return True
    return False


def run_starts(draws, Py_ssize_t num_trees):
    """Which of the draws' trees start a run."""
    cdef Store store = view(draws)
    result = np.empty(store.n_trees, np.bool_)
    cdef uint8_t* starts = <uint8_t*>address(result, np.bool_)
    cdef int64_t tree
    with nogil:
        for tree in range(store.n_trees):
            starts[tree] = starts_run(&store, tree, num_trees)
    return result


def merge_draws(draws, Py_ssize_t num_trees):
    """Trees whose leaves sum to the mean of the draws: one for each run."""
    cdef Store store = view(draws)
    merged = Trees(
        np.empty_like(draws.nodes), np.empty_like(draws.rules), draws.levels,
        np.zeros_like(draws.starts), draws.n_terms,
    )
    cdef Node* nodes = <Node*>address(merged.nodes, draws.nodes.dtype)
    cdef uint8_t* rules = <uint8_t*>address(merged.rules, np.uint8)
    cdef int64_t* starts = <int64_t*>address(merged.starts, np.int64)
    cdef list memory = []
    cdef Node** runs = <Node**>allocate(memory, num_trees, sizeof(Node*))
    cdef Node* run
    cdef int64_t tree, i, first, size, count = 0, n_draws = store.n_trees // num_trees
    with nogil:
        for tree in range(store.n_trees):
            first, size = store.starts[tree], store.starts[tree + 1] - store.starts[tree]
            if not starts_run(&store, tree, num_trees):
                run = runs[tree % num_trees]
                for i in range(size):
                    if run[i].offset == 0:
                        run[i].cut.value += store.nodes[first + i].cut.value
                continue
            runs[tree % num_trees] = nodes + starts[count]
            memcpy(nodes + starts[count], store.nodes + first, size * sizeof(Node))
            memcpy(rules + starts[count], store.rules + first, size)
            starts[count + 1] = starts[count] + size
            count += 1
        for i in range(starts[count]):
            if nodes[i].offset == 0:
                nodes[i].cut.value /= n_draws
    used = slice(starts[count])
    return Trees(
        merged.nodes[used].copy(), merged.rules[used].copy(), draws.levels,
        merged.starts[:count + 1].copy(), draws.n_terms,
    )
