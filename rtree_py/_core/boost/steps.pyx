"""One step of boosting: a tree on the loss's targets, and how far each of its leaves moves."""

cimport cython

from ..grow.builder cimport COUNT, GAIN, VALUE, WEIGHT, details_at, node_at
from ..runtime.memory cimport address, extend
from .monotone cimport Bounds, keep_monotone

import numpy as np


@cython.final
cdef class Stepper:
    def __init__(
        self, Splitter splitter, settings, Py_ssize_t n_terms, Loss loss, double shrinkage,
        Team team,
    ):
        self.memory, self.n_terms, self.team = [settings], n_terms, team
        self.loss, self.shrinkage, self.l2 = loss, shrinkage, settings.l2
        self.splitter, self.builder = splitter, splitter.builder
        self.grower, self.everyone = Grower(splitter, settings), splitter.included
        self.directions = <const int8_t*>address(settings.directions, np.int8, n_terms)
        self.steps, self.counts = Buffer(sizeof(double)), Buffer(sizeof(Py_ssize_t))
        self.gains, self.weights = Buffer(sizeof(double)), Buffer(sizeof(double))
        self.bounds = Buffer(sizeof(Bounds))

    def take(self):
        """The trees grown since the last call, and their nodes' weights and gains."""
        trees = self.builder.trees(self.n_terms)
        taken = trees, self.weights.to_array(np.float64), self.gains.to_array(np.float64)
        self.builder.clear()
        self.weights.length = self.gains.length = 0
        return taken

    cdef int grow(
        self, Py_ssize_t output, const uint8_t* in_bag, uint64_t seed, Step* step
    ) except -1 nogil:
        """The rows' leaves in `step` last until the next call."""
        cdef Py_ssize_t node, start = output * self.loss.n_rows
        cdef const double* weights = self.loss.weights
        if self.loss.hessians != NULL:
            weights = self.loss.hessians + start
        self.splitter.set_rows(
            self.loss.targets + start, weights, self.everyone if in_bag == NULL else in_bag
        )
        self.splitter.random_state = seed
        self.grower.grow()
        cdef Py_ssize_t n_nodes = self.builder.details.length
        self.steps.length = self.counts.length = self.bounds.length = 0
        cdef double* steps = <double*>extend(self.steps, n_nodes)
        cdef Py_ssize_t* counts = <Py_ssize_t*>extend(self.counts, n_nodes)
        cdef const double* details
        for node in range(n_nodes):
            details = details_at(self.builder, node)
            steps[node] = details[VALUE] * (details[WEIGHT] / (details[WEIGHT] + self.l2))
            counts[node] = 0 if node_at(self.builder, node).offset else <Py_ssize_t>details[COUNT]
        cdef Leaves tree = Leaves(n_nodes, steps, counts, self.splitter.find_leaves(), in_bag)
        self.loss.set_steps(&tree, self.team)
        if self.directions != NULL:
            extend(self.bounds, n_nodes)
            keep_monotone(self.builder, self.directions, steps, <Bounds*>self.bounds.data)
        step[0] = Step(self.builder.root, n_nodes, tree.of_row)
        return self.record(&tree)

    cdef int record(self, const Leaves* tree) except -1 nogil:
        """Keep the leaves' values, the splits' gains, and the weight of each node's bagged rows."""
        cdef double* gains = <double*>extend(self.gains, tree.n_nodes)
        cdef double* weights = <double*>extend(self.weights, tree.n_nodes)
        cdef Node* nodes = node_at(self.builder, 0)
        cdef Py_ssize_t node, left, row
        for node in range(tree.n_nodes):
            gains[node] = details_at(self.builder, node)[GAIN]
            weights[node] = tree.counts[node] if self.loss.weights == NULL else 0
        if self.loss.weights != NULL:
            for row in range(self.loss.n_rows):
                if tree.in_bag == NULL or tree.in_bag[row]:
                    weights[tree.of_row[row]] += self.loss.weights[row]
        for node in range(tree.n_nodes - 1, -1, -1):
            left = node + nodes[node].offset
            if left == node:
                nodes[node].cut.value = self.shrinkage * tree.steps[node]
            else:
                weights[node] = weights[left] + weights[left + 1]
        return 0

    cdef void scale(self, const Step* step, double factor) noexcept nogil:
        cdef Node* nodes = <Node*>self.builder.nodes.data + step.root
        cdef Py_ssize_t node
        for node in range(step.n_nodes):
            if nodes[node].offset == 0:
                nodes[node].cut.value *= factor
