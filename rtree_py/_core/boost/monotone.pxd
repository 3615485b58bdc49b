# Steps that keep to the direction of each constrained term.

from libc.math cimport INFINITY
from libc.stdint cimport int8_t

from ..grow.builder cimport WEIGHT, Builder, details_at, node_at
from ..nodes.node cimport Node


cdef struct Bounds:
    double least, most  # Of the steps below a node.
    double floor, ceiling  # What the splits above it allow.


cdef inline void keep_monotone(
    Builder builder, const int8_t* directions, double* steps, Bounds* bounds
) noexcept nogil:
    """Where a constrained split's two sides overlap, hold them apart at a value between."""
    cdef const Node* nodes = node_at(builder, 0)
    cdef Py_ssize_t node, left, lower, upper
    cdef Bounds* here
    cdef double share, middle
    for node in range(builder.details.length - 1, -1, -1):
        here, left = &bounds[node], node + nodes[node].offset
        here[0] = Bounds(steps[node], steps[node], -INFINITY, INFINITY)
        if left != node:
            share = details_at(builder, left)[WEIGHT] / details_at(builder, node)[WEIGHT]
            steps[node] = share * steps[left] + (1 - share) * steps[left + 1]
            here.least = min(bounds[left].least, bounds[left + 1].least)
            here.most = max(bounds[left].most, bounds[left + 1].most)
    for node in range(builder.details.length):
        here, left = &bounds[node], node + nodes[node].offset
        if left == node:
            steps[node] = min(max(steps[node], here.floor), here.ceiling)
            continue
        bounds[left].floor = bounds[left + 1].floor = here.floor
        bounds[left].ceiling = bounds[left + 1].ceiling = here.ceiling
        # A cut of NaN parts the missing values from the present, and has no direction.
        if directions[nodes[node].term] == 0 or nodes[node].cut.value != nodes[node].cut.value:
            continue
        lower = left + (directions[nodes[node].term] < 0)
        upper = 2 * left + 1 - lower
        if bounds[lower].most > bounds[upper].least:
            middle = 0.5 * (steps[lower] + steps[upper])
            middle = min(max(middle, bounds[upper].least), bounds[lower].most)
            middle = min(max(middle, here.floor), here.ceiling)
            bounds[lower].ceiling = bounds[upper].floor = middle
