"""Out-of-bag permutation importance.

Shuffling a term changes a row's leaf only from the first split on its path where the shuffled
value takes the other side. So each row walks its own path once, and a detour for each such term.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from ..runtime.intrinsics cimport prefetch
from ..runtime.memory cimport address, allocate
from ..nodes.node cimport Store, or_heavier, side_of, view
from ..runtime.random cimport random_below
from ..runtime.thread_team cimport tick
from ..predict.block cimport rows_in_mask

import numpy as np

cdef enum:
    FETCHED_TERMS = 32  # A row's walks read most of so many.


cdef struct Detour:
    Py_ssize_t term  # The one that is shuffled.
    Py_ssize_t node


cdef inline Py_ssize_t child_for(const Store* store, Py_ssize_t node, double value) noexcept nogil:
    cdef int side = side_of(store.nodes + node, store.rules[node], store.levels, value)
    return node + store.nodes[node].offset + or_heavier(side, store.rules[node])


cdef struct Losses:
    # As `LeafLosses`.
    const double* intercepts
    const double* slopes
    const int64_t* rows
    Py_ssize_t width


cdef inline double loss_at(const Losses* losses, Py_ssize_t node, double y) noexcept nogil:
    if losses.rows == NULL:
        return losses.intercepts[node] - losses.slopes[node] * y
    node = losses.rows[node]
    return losses.intercepts[node] - losses.slopes[node * losses.width + <Py_ssize_t>y]


cdef inline int64_t follow_detours(
    const Store* store, const double* own, const double* donated, Py_ssize_t stride,
    Detour* detours, Py_ssize_t n, Detour** moving,
) noexcept nogil:
    """Take each to its leaf, a step each in turn so that their loads overlap; count the steps."""
    cdef Py_ssize_t i, term, kept = 0
    cdef int64_t steps = 0
    cdef Detour* detour
    for i in range(n):
        moving[kept] = detours + i
        kept += store.nodes[detours[i].node].offset != 0
    while kept:
        n, kept, steps = kept, 0, steps + kept
        for i in range(n):
            detour = moving[i]
            term = store.nodes[detour.node].term
            detour.node = child_for(
                store, detour.node, (donated if term == detour.term else own)[term * stride]
            )
            prefetch(store.rules + detour.node)
            moving[kept] = detour
            kept += store.nodes[detour.node].offset != 0
    return steps


def permutation_rises(trees, values, leaf_losses, weights, oob_masks, seeds):
    """Trees by terms: the rise in the weighted loss out of bag when a term is shuffled."""
    cdef Store store = view(trees)
    cdef Py_ssize_t n_terms = values.shape[0], n_rows = values.shape[1], n_bytes = (n_rows + 7) >> 3
    result = np.zeros((store.n_trees, n_terms))
    cdef list memory = []
    cdef const double* x = <const double*>address(values, np.float64)
    cdef const double* response = <const double*>address(leaf_losses.y, np.float64, n_rows)
    cdef const double* weight = <const double*>address(weights, np.float64, n_rows)
    cdef Losses losses = Losses(
        <const double*>address(leaf_losses.intercepts, np.float64),
        <const double*>address(leaf_losses.slopes, np.float64),
        <const int64_t*>address(leaf_losses.rows, np.int64, store.n_nodes),
        leaf_losses.slopes.shape[leaf_losses.slopes.ndim - 1],
    )
    cdef const uint8_t* masks = <const uint8_t*>address(oob_masks, np.uint8, len(trees) * n_bytes)
    cdef const uint64_t* seed = <const uint64_t*>address(seeds, np.uint64, len(trees))
    cdef double* rises = <double*>address(result, np.float64)
    cdef uint32_t* rows = <uint32_t*>allocate(memory, n_rows + 1, sizeof(uint32_t))
    cdef uint32_t* donors = <uint32_t*>allocate(memory, n_rows, sizeof(uint32_t))
    cdef int64_t* last_detour = <int64_t*>allocate(memory, n_terms, sizeof(int64_t))
    cdef Detour* detours = <Detour*>allocate(memory, n_terms + 1, sizeof(Detour))
    cdef Detour** moving = <Detour**>allocate(memory, n_terms + 1, sizeof(Detour*))
    cdef Py_ssize_t tree, i, j, n, row, donor, node, child, other, term, n_detours
    cdef int64_t walk = 0, unchecked = 0
    cdef uint64_t state
    cdef double error
    with nogil:
        for term in range(n_terms):
            last_detour[term] = 0
        for tree in range(store.n_trees):
            n, state = rows_in_mask(masks + tree * n_bytes, 0, n_rows, rows), seed[tree]
            for i in range(n):
                j = random_below(&state, i + 1)
                donors[i] = donors[j]
                donors[j] = rows[i]
            for i in range(n):
                row, donor, node, n_detours = rows[i], donors[i], store.starts[tree], 0
                walk += 1
                if i + 1 < n and n_terms <= FETCHED_TERMS:
                    for term in range(n_terms):
                        prefetch(x + term * n_rows + rows[i + 1])
                        prefetch(x + term * n_rows + donors[i + 1])
                while store.nodes[node].offset:
                    term = store.nodes[node].term
                    child = child_for(&store, node, x[term * n_rows + row])
                    other = child_for(&store, node, x[term * n_rows + donor])
                    detours[n_detours] = Detour(term, other)
                    n_detours += (other != child) & (last_detour[term] != walk)
                    last_detour[term] = walk if other != child else last_detour[term]
                    node = child
                    unchecked += 8
                unchecked += 8 * follow_detours(
                    &store, x + row, x + donor, n_rows, detours, n_detours, moving
                )
                error = loss_at(&losses, node, response[row])
                for j in range(n_detours):
                    rises[detours[j].term] += (1 if weight == NULL else weight[row]) * (
                        loss_at(&losses, detours[j].node, response[row]) - error
                    )
                tick(&unchecked, 20)
            rises += n_terms
    return result
