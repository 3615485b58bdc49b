"""A forest as a rule for weighing the training rows (Meinshausen, 2006).

Each tree spreads one unit of weight over the training rows in a new row's leaf. Training rows are
known by their response's rank.
"""

cimport cython

from ..data.ranked_rows cimport make_entry, row_of, sort_entries
from ..nodes.node cimport view
from ..runtime.memory cimport address, allocate, allocate_entries, extend
from ..runtime.thread_team cimport tick

import numpy as np

cdef enum:
    # A larger leaf stands as this many evenly spaced rows, so that a row's cost has a bound. That
    # moves one tree's share below any value by less than 1 / 256, and the trees' errors cancel.
    LARGE_LEAF = 256

cdef double GOLDEN = 0.6180339887498949  # Its multiples spread evenly between 0 and 1.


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


@cython.final
cdef class Neighbours:
    """One thread's room to weigh the rows that `leaf_rows` lists."""

    def __init__(self, trees, leaf_rows):
        self.store, self.n_train = view(trees), len(leaf_rows.responses)
        totals, sample_of = np.zeros(self.n_train), np.zeros(self.store.n_nodes, np.int32)
        self.memory = [trees, leaf_rows, totals, sample_of]
        self.weights = <const double*>address(leaf_rows.weights, np.float64, self.n_train)
        self.members = <const int32_t*>address(
            leaf_rows.members, np.int32, self.store.n_trees * self.n_train
        )
        self.limits = <const int32_t*>address(leaf_rows.limits, np.int32, self.store.n_nodes)
        self.totals = <double*>address(totals, np.float64)
        self.sample_of = <int32_t*>address(sample_of, np.int32)
        self.samples = Buffer(LARGE_LEAF * sizeof(int32_t))
        self.touched = allocate_entries(self.memory, self.n_train + 1)
        self.rising = allocate_entries(self.memory, self.n_train + 1)
        self.shares = <double*>allocate(self.memory, self.n_train, sizeof(double))

    def take(self, ends, counted=None, units=None, own_units=None):
        """Turn to the rows that end at `ends`, trees by rows.

        For training rows, `counted` says which trees each is out of bag for. A row's neighbours
        then leave out its own unit, which is its group or itself; `units` has those by rank.
        """
        self.in_hand, self.n_rows = (ends, counted, units, own_units), ends.shape[1]
        self.ends = <const int32_t*>address(ends, np.int32, self.store.n_trees * self.n_rows)
        self.counted = <const uint8_t*>address(counted, np.uint8, ends.size)
        self.units = <const int64_t*>address(units, np.int64, self.n_train)
        self.own_units = <const int64_t*>address(own_units, np.int64, self.n_rows)
        return self

    cdef Py_ssize_t find(self, Py_ssize_t row) except -1 nogil:
        """Set `rising` and `shares` for one of the rows in hand; count its neighbours."""
        cdef const int64_t* units = self.units
        cdef const double* weights
        cdef const int32_t* leaf
        cdef double* totals = self.totals
        cdef Py_ssize_t tree, i, node, first, size, member, n_touched = 0
        cdef int64_t own = -1 if units == NULL else self.own_units[row]
        cdef double weight, n_trees = 0
        for tree in range(self.store.n_trees):
            if self.counted != NULL and not self.counted[tree * self.n_rows + row]:
                continue
            node = self.store.starts[tree] + self.ends[tree * self.n_rows + row]
            first = self.limits[node - 1] if node > self.store.starts[tree] else 0
            leaf, size = self.members + tree * self.n_train + first, self.limits[node] - first
            weights = self.weights
            if size > LARGE_LEAF:
                leaf, size, weights = self.sample(node, leaf, size), LARGE_LEAF, NULL
            weight = size
            if weights != NULL or units != NULL:
                weight = 0
                for i in range(size):
                    if units == NULL or units[leaf[i]] != own:
                        weight += 1 if weights == NULL else weights[leaf[i]]
            if not weight > 0:
                continue
            n_trees, weight = n_trees + 1, 1 / weight
            for i in range(size):
                member = leaf[i]
                if units == NULL or units[member] != own:
                    self.touched[n_touched] = make_entry(member, member)
                    n_touched += (totals[member] == 0) & (n_touched < self.n_train)
                    totals[member] += weight if weights == NULL else weight * weights[member]
            tick(&self.unchecked, 8 * size)
        sort_entries(self.touched, n_touched, self.rising)
        for i in range(n_touched):
            member = row_of(self.rising[i])
            self.shares[i], totals[member] = totals[member] / n_trees, 0
        return n_touched

    cdef const int32_t* sample(
        self, Py_ssize_t node, const int32_t* leaf, Py_ssize_t size
    ) except NULL nogil:
        """A large leaf's rows at even steps of their weight, from a start of the leaf's own."""
        cdef double step = 0, reached = 0, start = (node + 1) * GOLDEN % 1
        cdef Py_ssize_t i, taken = 0
        cdef int32_t* sample
        if self.sample_of[node] == 0:
            sample = <int32_t*>extend(self.samples, 1)
            self.sample_of[node] = self.samples.length
            for i in range(size):
                step += (1 if self.weights == NULL else self.weights[leaf[i]]) / <double>LARGE_LEAF
            for i in range(size):
                reached += 1 if self.weights == NULL else self.weights[leaf[i]]
                while taken < LARGE_LEAF and (reached > (taken + start) * step or i == size - 1):
                    sample[taken] = leaf[i]
                    taken += 1
        return <int32_t*>self.samples.data + (self.sample_of[node] - 1) * <Py_ssize_t>LARGE_LEAF
