"""Weakest-link pruning, and the held-out loss of every node.

The cost of a branch, as a function of the penalty k, bends once for each link that is cut inside
it. Going up the tree, a node's own link is cut at k = gain / leaves removed, and takes with it the
links below that are stronger. A heap of the links left, merged from the two children, makes that
n log n whatever the tree's shape.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..runtime.memory cimport address, allocate
from .node cimport Store, view

import numpy as np

cdef double SAME_STRENGTH = 1e-9
cdef int32_t EMPTY = -1


cdef struct Link:
    double strength
    double gain
    double n_splits
    int32_t first  # Its children in a skew heap, strongest on top.
    int32_t second


cdef int32_t merge(Link* links, int32_t one, int32_t other) noexcept nogil:
    cdef int32_t top
    cdef int32_t* hook = &top
    while one != EMPTY and other != EMPTY:
        if links[one].strength < links[other].strength:
            one, other = other, one
        hook[0] = one
        hook = &links[one].first
        links[one].second, one = links[one].first, links[one].second
    hook[0] = other if one == EMPTY else one
    return top


def collapse_points(tree, gains):
    """The k at which each node stops being a split; -inf for the leaves."""
    cdef Store store = view(tree)
    cdef Py_ssize_t node, left, n = store.n_nodes
    cdef const double* gain = <const double*>address(gains, np.float64, n)
    result = np.empty(n)
    cdef double* point = <double*>address(result, np.float64)
    cdef list memory = []
    cdef Link* links = <Link*>allocate(memory, n, sizeof(Link))
    cdef int32_t* heaps = <int32_t*>allocate(memory, n, sizeof(int32_t))
    cdef Link* link
    cdef int32_t top
    with nogil:
        for node in range(n - 1, -1, -1):
            left = node + store.nodes[node].offset
            if left == node:
                heaps[node], point[node] = EMPTY, -INFINITY
                continue
            link = &links[node]
            link.gain, link.n_splits = gain[node], 1
            top = merge(links, heaps[left], heaps[left + 1])
            while top != EMPTY and links[top].strength >= link.gain / link.n_splits:
                link.gain += links[top].gain
                link.n_splits += links[top].n_splits
                top = merge(links, links[top].first, links[top].second)
            point[node] = link.strength = link.gain / link.n_splits
            link.first, link.second, heaps[node] = top, EMPTY, node
        for node in range(n):
            left = node + store.nodes[node].offset
            if left != node:
                point[left] = min(point[left], point[node])
                point[left + 1] = min(point[left + 1], point[node])
    return result


def group_steps(points):
    """Number the rising `points` from 1, so that those equal to a step's first share its number."""
    cdef Py_ssize_t i, step = 0
    cdef const double* point = <const double*>address(points, np.float64)
    result = np.empty(len(points), np.int64)
    cdef int64_t* steps = <int64_t*>address(result, np.int64)
    cdef double reach = -INFINITY
    for i in range(len(points)):
        if point[i] > reach:
            step += 1
            reach = point[i] + abs(point[i]) * SAME_STRENGTH
        steps[i] = step
    return result


def squared_errors(tree, ends, y, weights):
    """For each node, the weighted squared error of its mean on the rows that pass and end there.

    Each node pools its children's rows by their weight, mean error and spread, so a row costs one
    step however deep it ends.
    """
    cdef Store store = view(tree)
    cdef Py_ssize_t i, node, child, left, n = store.n_nodes, n_rows = len(ends)
    means = np.ascontiguousarray(tree.value)
    cdef const double* mean = <const double*>address(means, np.float64, n)
    cdef const int32_t* end = <const int32_t*>address(ends, np.int32)
    cdef const double* response = <const double*>address(y, np.float64, n_rows)
    cdef const double* weight = <const double*>address(weights, np.float64, n_rows)
    result = np.zeros((4, n))
    cdef double* passing = <double*>address(result, np.float64)
    cdef double* ending = passing + n
    cdef double* totals = ending + n
    cdef double* errors = totals + n
    cdef double error, shift, share
    with nogil:
        for i in range(n_rows):
            node = end[i]
            error, share = response[i] - mean[node], 1 if weight == NULL else weight[i]
            totals[node] += share
            errors[node] += share * error
            ending[node] += share * error * error
        for node in range(n - 1, -1, -1):
            passing[node] = ending[node]
            left = node + store.nodes[node].offset
            for child in range(left, left + 2 * (left != node)):
                shift = mean[child] - mean[node]
                passing[node] += passing[child]
                passing[node] += shift * (2 * errors[child] + shift * totals[child])
                errors[node] += errors[child] + shift * totals[child]
                totals[node] += totals[child]
    return result[0], result[1]
