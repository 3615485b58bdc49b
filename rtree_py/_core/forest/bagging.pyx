"""Grow a forest's trees, each on its own sample, and keep them compactly."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..grow.builder cimport COUNT, IMPURITY, VALUE, WEIGHT, Builder, details_at, node_at
from ..grow.grower cimport Grower
from ..runtime.memory cimport Buffer, address, allocate, extend
from ..data.sampling cimport Sampler
from ..grow.exact_splitter cimport ExactSplitter
from .honesty cimport HonestSampler, Refiller

import numpy as np

from ..runtime.thread_team import Team


cdef int keep_tree(
    Builder builder, Py_ssize_t n_classes, Buffer draws, Buffer impurities, Buffer shares
) except -1 nogil:
    """Record what stays of the latest tree's details, and put each leaf's value in its node."""
    cdef Py_ssize_t node, k, n_nodes = builder.details.length
    cdef uint32_t* n_draws = <uint32_t*>extend(draws, n_nodes)
    cdef double* impurity = <double*>extend(impurities, n_nodes)
    cdef const double* details
    cdef double* row
    cdef double value
    for node in range(n_nodes):
        details = details_at(builder, node)
        n_draws[node], impurity[node] = <uint32_t>details[COUNT], details[IMPURITY]
        value = details[VALUE]
        if n_classes and node_at(builder, node).offset == 0:
            value = n_classes + shares.length
            for k in range(n_classes):
                if details[VALUE + k] == details[WEIGHT]:
                    value = k
            if value >= n_classes:
                row = <double*>extend(shares, 1)
                for k in range(n_classes):
                    row[k] = details[VALUE + k] / details[WEIGHT]
        if node_at(builder, node).offset == 0:
            node_at(builder, node).cut.value = value
    return 0


cdef int keep_totals(Builder builder, Buffer totals) except -1 nogil:
    cdef Py_ssize_t node, n_nodes = builder.details.length
    cdef double* total = <double*>extend(totals, n_nodes)
    for node in range(n_nodes):
        total[2 * node] = details_at(builder, node)[VALUE] * details_at(builder, node)[WEIGHT]
        total[2 * node + 1] = details_at(builder, node)[WEIGHT]
    return 0


def grow_bagged(table, targets, settings, Sampler sampler, seeds, bint keeps_totals):
    """A tree per seed, as the fields of a `Forest`, and then their out-of-bag masks.

    Any weights of the `targets` multiply the sample's counts.
    """
    cdef Py_ssize_t tree, row, n_trees = len(seeds), n_classes = settings.n_classes
    cdef Py_ssize_t n_rows = sampler.n_rows, n_bytes = (n_rows + 7) >> 3
    cdef ExactSplitter splitter = ExactSplitter(table, targets, settings, Team(), room=n_rows)
    cdef Grower grower = Grower(splitter, settings)
    cdef Refiller refiller = None
    if isinstance(sampler, HonestSampler):
        refiller = Refiller(splitter, sampler, n_classes)
    cdef Builder builder = splitter.builder if refiller is None else refiller.builder
    cdef Buffer draws = Buffer(sizeof(uint32_t)), impurities = Buffer(sizeof(double))
    cdef Buffer shares = Buffer(max(n_classes, 1) * sizeof(double))
    cdef Buffer totals = Buffer(2 * sizeof(double))
    cdef const uint64_t* seed = <const uint64_t*>address(seeds, np.uint64)
    oob_masks = np.empty((n_trees, n_bytes), np.uint8)
    cdef uint8_t* oob_mask = <uint8_t*>address(oob_masks, np.uint8)
    cdef list memory = []
    cdef const double* exposure = splitter.items.weight
    cdef double* weights = NULL
    if exposure != NULL:
        weights = <double*>allocate(memory, n_rows, sizeof(double))
    elif sampler.replace or sampler.groups != NULL:
        weights = sampler.counts
    splitter.set_rows(splitter.items.y, weights, sampler.included)
    splitter.items.count = NULL if weights == NULL else sampler.counts
    with nogil:
        for tree in range(n_trees):
            splitter.random_state = seed[tree]
            sampler.draw(&splitter.random_state, oob_mask + tree * n_bytes)
            if exposure != NULL:
                for row in range(n_rows):
                    weights[row] = sampler.counts[row] * exposure[row]
            grower.grow()
            if refiller is not None:
                refiller.refill()
            if keeps_totals:
                keep_totals(builder, totals)
            keep_tree(builder, n_classes, draws, impurities, shares)
    return (
        builder.trees(splitter.n_terms),
        draws.to_array(np.uint32),
        impurities.to_array(np.float64),
        shares.to_array(np.float64).reshape(-1, max(n_classes, 1)),
        totals.to_array(np.float64).reshape(-1, 2) if keeps_totals else None,
        oob_masks,
    )
