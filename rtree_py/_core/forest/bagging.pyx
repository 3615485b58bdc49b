"""Grow a forest's trees, each on its own sample, and keep them compactly."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..grow.builder cimport COUNT, IMPURITY, VALUE, WEIGHT, Builder, details_at, node_at
from ..grow.grower cimport Grower
from ..runtime.memory cimport Buffer, address, extend
from ..data.sampling cimport Sampler
from ..grow.exact_splitter cimport ExactSplitter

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


def grow_bagged(table, response, settings, Sampler sampler, seeds):
    """A tree per seed: the trees, each node's draws and impurity, the mixed leaves' class shares,
    and for each tree a bit per row that is out of its bag."""
    cdef Py_ssize_t tree, n_trees = len(seeds), n_classes = settings.n_classes
    cdef Py_ssize_t n_bytes = (sampler.n_rows + 7) >> 3
    cdef ExactSplitter splitter = ExactSplitter(table, response, settings, Team(), room=sampler.n_rows)
    cdef Grower grower = Grower(splitter, settings)
    cdef Buffer draws = Buffer(sizeof(uint32_t)), impurities = Buffer(sizeof(double))
    cdef Buffer shares = Buffer(max(n_classes, 1) * sizeof(double))
    cdef const uint64_t* seed = <const uint64_t*>address(seeds, np.uint64)
    out_of_bag = np.empty((n_trees, n_bytes), np.uint8)
    cdef uint8_t* marks = <uint8_t*>address(out_of_bag, np.uint8)
    splitter.included = sampler.included
    if sampler.replace or sampler.groups != NULL:
        splitter.items.weight = splitter.items.count = sampler.counts
    with nogil:
        for tree in range(n_trees):
            splitter.random_state = seed[tree]
            sampler.draw(&splitter.random_state, marks + tree * n_bytes)
            grower.grow()
            keep_tree(splitter.builder, n_classes, draws, impurities, shares)
    return (
        splitter.builder.trees(splitter.n_terms),
        draws.to_array(np.uint32),
        impurities.to_array(np.float64),
        shares.to_array(np.float64).reshape(-1, max(n_classes, 1)),
        out_of_bag,
    )
