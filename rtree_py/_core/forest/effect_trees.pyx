"""Grow a causal forest's trees. A leaf keeps its filling rows' means of y, w, y * w and w * w."""

from libc.stdint cimport uint8_t, uint64_t

from ..data.ranked_rows cimport Entry, row_of
from ..grow.builder cimport node_at
from ..grow.exact_splitter cimport ExactSplitter
from ..grow.grower cimport Grower
from ..runtime.memory cimport Buffer, address, extend
from ..split.items cimport weight_of
from .honesty cimport HonestSampler, Refiller

import numpy as np

from ..runtime.thread_team import Team


cdef class MomentRefiller(Refiller):
    """A leaf's value is its number among its tree's leaves."""

    cdef const double* treatment
    cdef Buffer moments
    cdef Py_ssize_t n_leaves

    cdef int describe(
        self, Py_ssize_t node, const Entry* rows, Py_ssize_t n, bint is_leaf
    ) except -1 nogil:
        if not is_leaf:
            return 0
        cdef double weight, y, w, total = 0
        cdef double[4] sums = [0, 0, 0, 0]
        cdef Py_ssize_t i, row
        for i in range(n):
            row = row_of(rows[i])
            weight = weight_of(&self.splitter.items, row)
            y, w = self.splitter.items.y[row], self.treatment[row]
            total += weight
            sums[0] += weight * y
            sums[1] += weight * w
            sums[2] += weight * y * w
            sums[3] += weight * w * w
        cdef double* means = <double*>extend(self.moments, 1)
        for i in range(4):
            means[i] = sums[i] / total
        node_at(self.builder, node).cut.value = self.n_leaves
        self.n_leaves += 1
        return 0


def grow_effect_trees(table, targets, treatment, settings, HonestSampler sampler, seeds):
    """A tree for each seed; the moments of all their leaves; and their out-of-bag masks."""
    cdef Py_ssize_t tree, n_trees = len(seeds), n_bytes = (sampler.n_rows + 7) >> 3
    cdef ExactSplitter splitter = ExactSplitter(
        table, targets, settings, Team(), room=sampler.n_rows
    )
    cdef Grower grower = Grower(splitter, settings)
    cdef MomentRefiller refiller = MomentRefiller(splitter, sampler, 0)
    refiller.treatment = <const double*>address(treatment, np.float64, sampler.n_rows)
    refiller.moments = Buffer(4 * sizeof(double))
    cdef const uint64_t* seed = <const uint64_t*>address(seeds, np.uint64)
    oob_masks = np.empty((n_trees, n_bytes), np.uint8)
    cdef uint8_t* oob_mask = <uint8_t*>address(oob_masks, np.uint8)
    splitter.set_rows(
        splitter.items.y, sampler.counts if sampler.replace else NULL, sampler.included
    )
    with nogil:
        for tree in range(n_trees):
            splitter.random_state, refiller.n_leaves = seed[tree], 0
            sampler.draw(&splitter.random_state, oob_mask + tree * n_bytes)
            grower.grow()
            refiller.refill()
    moments = refiller.moments.to_array(np.float64).reshape(-1, 4)
    return refiller.builder.trees(splitter.n_terms), moments, oob_masks
