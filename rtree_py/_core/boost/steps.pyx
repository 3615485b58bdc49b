"""One step of boosting: a tree on the loss's targets, and how far each of its leaves moves."""

cimport cython
from libc.math cimport INFINITY, log1p

from ..grow.builder cimport COUNT, GAIN, VALUE, WEIGHT, details_at, node_at
from .losses cimport GAUSSIAN, LAPLACE, MULTINOMIAL, POISSON, QUANTILE
from ..runtime.memory cimport address, allocate, extend
from ..nodes.node cimport Node
from ..data.selection cimport select
from ..runtime.thread_team cimport Task

import numpy as np

# On the log or logit scale. A leaf whose rows are all 0, or all surprising, would step far more.
cdef double LONGEST_STEP = 10


@cython.final
cdef class Stepper:
    def __init__(self, Splitter splitter, settings, double shrinkage, Team team):
        self.memory, self.shrinkage, self.team = [settings], shrinkage, team
        self.splitter, self.builder, self.grower = splitter, splitter.builder, Grower(splitter, settings)
        self.directions = <const int8_t*>address(settings.directions, np.int8)
        self.branches, self.gains = Buffer(sizeof(Branch)), Buffer(sizeof(double))

    cdef int follow(self, const Loss* loss) except -1:
        self.loss = loss
        if loss.kind == LAPLACE or loss.kind == QUANTILE:
            self.residuals = <double*>allocate(self.memory, loss.n_rows, sizeof(double))
            if loss.weights != NULL:
                self.residual_weights = <double*>allocate(self.memory, loss.n_rows, sizeof(double))
        return 0

    def node_gains(self):
        return self.gains.to_array(np.float64)

    cdef int grow(self, Py_ssize_t output) except -1 nogil:
        cdef Py_ssize_t node, start = output * self.loss.n_rows
        self.splitter.items.y, self.splitter.items.weight = self.loss.targets + start, self.loss.weights
        if self.loss.curvatures != NULL:
            self.splitter.items.weight = self.loss.curvatures + start
        self.grower.grow()
        self.leaves = self.splitter.find_leaves()
        cdef Py_ssize_t n_nodes = self.builder.details.length
        self.branches.length = 0
        cdef Branch* branches = <Branch*>extend(self.branches, n_nodes)
        cdef double* gains = <double*>extend(self.gains, n_nodes)
        for node in range(n_nodes):
            gains[node] = details_at(self.builder, node)[GAIN]
            branches[node].step = self.newton_step(details_at(self.builder, node)[VALUE])
        if self.residuals != NULL:
            self.list_residuals(branches, n_nodes)
            self.team.run(<Task>step_to_quantile, <void*>self, n_nodes)
        if self.directions != NULL:
            self.keep_monotone(branches, n_nodes)
        for node in range(n_nodes):
            if node_at(self.builder, node).offset == 0:
                node_at(self.builder, node).cut.value = self.shrinkage * branches[node].step
        return 0

    cdef void add_to(self, double* scores, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Add the latest tree to a range of the rows' scores."""
        cdef const Node* nodes = node_at(self.builder, 0)
        cdef const int32_t* leaves = self.leaves
        cdef Py_ssize_t row
        for row in range(first, end):
            scores[row] += nodes[leaves[row]].cut.value

    cdef double newton_step(self, double mean) noexcept nogil:
        if self.loss.kind == GAUSSIAN:
            return mean
        if self.loss.kind == POISSON:  # The mean is observed / expected - 1, so this is exact.
            mean = log1p(mean) if mean > -1 else -INFINITY
        elif self.loss.kind == MULTINOMIAL:  # All the classes step at once (Friedman, 2001).
            mean *= 1 - 1.0 / self.loss.n_outputs
        return min(max(mean, -LONGEST_STEP), LONGEST_STEP)

    cdef void list_residuals(self, Branch* branches, Py_ssize_t n_nodes) noexcept nogil:
        """Put the sampled rows' residuals in the order of their leaves."""
        cdef Py_ssize_t node, row, place = 0
        for node in range(n_nodes):
            branches[node].end = place
            if node_at(self.builder, node).offset == 0:
                place += <Py_ssize_t>details_at(self.builder, node)[COUNT]
        for row in range(self.loss.n_rows):
            if self.splitter.included == NULL or self.splitter.included[row]:
                place = branches[self.leaves[row]].end
                branches[self.leaves[row]].end += 1
                self.residuals[place] = self.loss.y[row] - self.loss.scores[row]
                if self.residual_weights != NULL:
                    self.residual_weights[place] = self.loss.weights[row]

    cdef void keep_monotone(self, Branch* branches, Py_ssize_t n_nodes) noexcept nogil:
        """Where a constrained split's two sides overlap, hold them apart at a value between."""
        cdef Py_ssize_t node, left, lower, upper
        cdef Branch* here
        cdef double share, middle
        for node in range(n_nodes - 1, -1, -1):
            here, left = &branches[node], node + node_at(self.builder, node).offset
            here.least = here.most = here.step
            here.floor, here.ceiling = -INFINITY, INFINITY
            if left != node:
                share = details_at(self.builder, left)[WEIGHT]
                share /= details_at(self.builder, node)[WEIGHT]
                here.step = share * branches[left].step + (1 - share) * branches[left + 1].step
                here.least = min(branches[left].least, branches[left + 1].least)
                here.most = max(branches[left].most, branches[left + 1].most)
        for node in range(n_nodes):
            here, left = &branches[node], node + node_at(self.builder, node).offset
            if left == node:
                here.step = min(max(here.step, here.floor), here.ceiling)
                continue
            branches[left].floor = branches[left + 1].floor = here.floor
            branches[left].ceiling = branches[left + 1].ceiling = here.ceiling
            if self.directions[node_at(self.builder, node).term] == 0:
                continue
            lower = left + (self.directions[node_at(self.builder, node).term] < 0)
            upper = 2 * left + 1 - lower
            if branches[lower].most > branches[upper].least:
                middle = 0.5 * (branches[lower].step + branches[upper].step)
                middle = min(max(middle, branches[upper].least), branches[lower].most)
                middle = min(max(middle, here.floor), here.ceiling)
                branches[lower].ceiling = branches[upper].floor = middle


cdef int step_to_quantile(Stepper stepper, Py_ssize_t node, int worker) except -1 nogil:
    if node_at(stepper.builder, node).offset:
        return 0
    cdef Branch* leaf = <Branch*>stepper.branches.data + node
    cdef Py_ssize_t i, n = <Py_ssize_t>details_at(stepper.builder, node)[COUNT]
    cdef double* weights = NULL
    cdef double total = n
    if stepper.residual_weights != NULL:
        weights, total = stepper.residual_weights + leaf.end - n, 0
        for i in range(n):
            total += weights[i]
    total *= stepper.loss.alpha * (1 - 1e-12)
    leaf.step = select(stepper.residuals + leaf.end - n, weights, n, total)
    return 0
