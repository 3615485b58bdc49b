"""The nodes of trees as they are grown."""

from libc.math cimport NAN
from libc.string cimport memcpy

from ..nodes.node cimport LEAF, LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, MASK_BITS
from ..runtime.memory cimport extend

import numpy as np

from ..nodes.node import NODE
from ..nodes.store import Trees


cdef class Builder:
    """Trees as they are grown, one after another. Only the latest one's details are kept."""

    def __init__(self, Py_ssize_t n_classes):
        self.width = VALUE + max(n_classes, 1)
        self.nodes = Buffer(sizeof(Node))
        self.rules = Buffer(sizeof(uint8_t))
        self.levels = Buffer(sizeof(int32_t))
        self.starts = Buffer(sizeof(int64_t))
        self.details = Buffer(self.width * sizeof(double))
        (<int64_t*>extend(self.starts, 1))[0] = 0

    cdef void clear(self) noexcept nogil:
        """Forget every tree."""
        self.nodes.length = self.rules.length = self.levels.length = self.details.length = 0
        self.starts.length = 1

    cdef int start_tree(self) except -1 nogil:
        self.root = self.nodes.length
        self.details.length = 0
        extend(self.starts, 1)
        return self.add_leaves(1)

    cdef int add_leaves(self, Py_ssize_t count) except -1 nogil:
        cdef Node* nodes = <Node*>extend(self.nodes, count)
        cdef uint8_t* rules = <uint8_t*>extend(self.rules, count)
        cdef Py_ssize_t i
        extend(self.details, count)
        for i in range(count):
            nodes[i].cut.value, nodes[i].term, nodes[i].offset, rules[i] = NAN, LEAF, 0, 0
        (<int64_t*>self.starts.data)[self.starts.length - 1] = self.nodes.length
        return 0

    cdef void describe(self, const Open* leaf) noexcept nogil:
        cdef double* details = details_at(self, leaf.node)
        details[WEIGHT], details[COUNT] = leaf.summary.weight, leaf.summary.count
        details[IMPURITY], details[GAIN] = leaf.summary.impurity, 0

    cdef int list_levels(
        self, Open* leaf, const int32_t* entries, Py_ssize_t n, int32_t twice_cut
    ) except -1 nogil:
        """Make the leaf's split one on levels, given as ``2 * level + side``."""
        cdef Py_ssize_t i, n_right = 0
        for i in range(n):
            n_right += entries[i] & 1
        if n_right == 0:
            leaf.cut.value = NAN
        else:
            leaf.rule |= self.store_levels(&leaf.cut, entries, n, twice_cut)
        return 0

    cdef int store_levels(
        self, Cut* cut, const int32_t* entries, Py_ssize_t n, int32_t twice_cut
    ) except -1 nogil:
        """Put rising entries in the cut's masks, or else in a list; return the rule's bit."""
        cdef Py_ssize_t i
        if twice_cut == 0 and entries[n - 1] >> 1 < MASK_BITS:
            cut.masks[0] = cut.masks[1] = 0
            for i in range(n):
                cut.masks[entries[i] & 1] |= 1U << (entries[i] >> 1)
            return LEVEL_MASKS
        cut.value = self.levels.length
        cdef int32_t* listed = <int32_t*>extend(self.levels, LIST_HEADER + n)
        listed[0], listed[1] = n, twice_cut
        memcpy(listed + LIST_HEADER, entries, n * sizeof(int32_t))
        return LEVEL_LIST

    cdef Store store(self) noexcept nogil:
        cdef Store store
        store.nodes, store.rules = <Node*>self.nodes.data, <uint8_t*>self.rules.data
        store.levels, store.starts = <int32_t*>self.levels.data, <int64_t*>self.starts.data
        store.n_nodes, store.n_trees = self.nodes.length, self.starts.length - 1
        return store

    def trees(self, n_terms):
        return Trees(
            self.nodes.to_array(NODE),
            self.rules.to_array(np.uint8),
            self.levels.to_array(np.int32),
            self.starts.to_array(np.int64),
            n_terms,
        )

    def latest_details(self):
        """Nodes by details: weight, count, impurity, gain, and the mean or the class totals."""
        return self.details.to_array(np.float64).reshape(-1, self.width)
