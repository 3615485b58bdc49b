"""Quantile regression forests (Meinshausen, 2006).

Each tree spreads one unit of weight over the training rows in a new row's leaf, and the quantiles
are those of the responses under the summed weights. Training rows are known by their response's
rank.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ..data.ranked_rows cimport Entry, make_entry, rank_of, sort_entries
from ..runtime.memory cimport address, allocate, allocate_entries
from ..nodes.node cimport Store, view
from ..runtime.thread_team cimport tick

import numpy as np

cdef double ROUNDING = 1e-12


def group_by_leaf(trees, ends):
    """Rewrite each tree's row of `ends` as its training rows, leaf by leaf.

    Returns where each node's rows end in that list.
    """
    cdef Store store = view(trees)
    cdef Py_ssize_t tree, node, row, n_rows = ends.shape[1]
    result = np.zeros(store.n_nodes, np.int32)
    cdef list memory = []
    cdef int32_t* members = <int32_t*>address(ends, np.int32, store.n_trees * n_rows)
    cdef int32_t* limits = <int32_t*>address(result, np.int32)
    cdef int32_t* leaves = <int32_t*>allocate(memory, n_rows, sizeof(int32_t))
    cdef int32_t* limit
    cdef int32_t total
    cdef int64_t unchecked = 0
    with nogil:
        for tree in range(store.n_trees):
            limit, total = limits + store.starts[tree], 0
            for row in range(n_rows):
                leaves[row] = members[row]
                limit[leaves[row]] += 1
            for node in range(store.starts[tree + 1] - store.starts[tree]):
                limit[node], total = total, total + limit[node]
            for row in range(n_rows):
                members[limit[leaves[row]]] = row
                limit[leaves[row]] += 1
            members += n_rows
            tick(&unchecked, 4 * n_rows)
    return result


def weighted_quantiles(trees, leaf_rows, ends, probabilities, own_ranks, out_of_bag):
    """Rows by rising `probabilities`, for the rows that end at `ends`, trees by rows.

    For training rows, `own_ranks` leaves each out of its own leaves, and `out_of_bag`, trees by
    rows, says which trees count.
    """
    cdef Store store = view(trees)
    cdef Py_ssize_t n_rows = ends.shape[1], n_train = len(leaf_rows.responses)
    cdef Py_ssize_t n_wanted = len(probabilities)
    result, totals = np.empty((n_rows, n_wanted)), np.zeros(n_train)
    cdef list memory = []
    cdef const double* y = <const double*>address(leaf_rows.responses, np.float64)
    cdef const double* weights = <const double*>address(leaf_rows.weights, np.float64, n_train)
    cdef const int32_t* members = <const int32_t*>address(
        leaf_rows.members, np.int32, store.n_trees * n_train
    )
    cdef const int32_t* limits = <const int32_t*>address(leaf_rows.limits, np.int32, store.n_nodes)
    cdef const int32_t* end = <const int32_t*>address(ends, np.int32, store.n_trees * n_rows)
    cdef const double* wanted = <const double*>address(probabilities, np.float64)
    cdef const int64_t* own = <const int64_t*>address(own_ranks, np.int64, n_rows)
    cdef const uint8_t* counted = <const uint8_t*>address(out_of_bag, np.uint8, ends.size)
    cdef double* out = <double*>address(result, np.float64)
    cdef double* total = <double*>address(totals, np.float64)
    cdef Entry* touched = allocate_entries(memory, n_train + 1)
    cdef Entry* rising = allocate_entries(memory, n_train + 1)
    cdef const int32_t* leaf
    cdef Py_ssize_t row, tree, i, node, first, size, n_touched, k
    cdef uint32_t member
    cdef double weight, whole, so_far
    cdef int64_t itself, unchecked = 0
    with nogil:
        for row in range(n_rows):
            n_touched, whole, itself = 0, 0, -1 if own == NULL else own[row]
            for tree in range(store.n_trees):
                if counted != NULL and not counted[tree * n_rows + row]:
                    continue
                node = store.starts[tree] + end[tree * n_rows + row]
                first = limits[node - 1] if node > store.starts[tree] else 0
                leaf, size = members + tree * n_train + first, limits[node] - first
                weight = size - (own != NULL) if weights == NULL else 0
                for i in range(0 if weights == NULL else size):
                    weight += weights[leaf[i]] * (leaf[i] != itself)
                if not weight > 0:
                    continue
                whole += 1
                weight = 1 / weight
                for i in range(size):
                    member = leaf[i]
                    touched[n_touched] = make_entry(member, member)
                    n_touched += (total[member] == 0) & (member != itself) & (n_touched < n_train)
                    if member != itself:
                        total[member] += weight if weights == NULL else weight * weights[member]
                tick(&unchecked, 8 * size)
            sort_entries(touched, n_touched, rising)
            k, so_far = 0, 0
            for i in range(n_touched):
                member = rank_of(rising[i])
                so_far += total[member]
                total[member] = 0
                if i == n_touched - 1:
                    so_far = whole
                while k < n_wanted and so_far >= wanted[k] * whole - ROUNDING:
                    out[row * n_wanted + k] = y[member]
                    k += 1
            for i in range(k, n_wanted):
                out[row * n_wanted + i] = NAN
    return result
