"""The boosting loop: measure the loss, grow a tree on what is left, and add a part of it."""

cimport cython
from libc.math cimport INFINITY, log1p
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t

from .grow cimport COUNT, GAIN, VALUE, WEIGHT, Builder, Feed, Grower, details_at, node_at
from .losses cimport (
    GAUSSIAN, LAPLACE, LOSS_BLOCK, MULTINOMIAL, POISSON, QUANTILE, Loss, describe_loss,
    measure_block,
)
from .memory cimport Buffer, address, allocate, extend
from .nodes cimport Node
from .sampling cimport Sampler
from .selection cimport select
from .shards cimport STRIPE
from .team cimport Task, Team, check_interrupt, tick

import numpy as np

# On the log or logit scale. A leaf whose rows are all 0, or all surprising, would step far more.
cdef double LONGEST_STEP = 10


cdef struct Branch:
    double step  # A leaf's, or the weighted mean of the leaves below.
    double least
    double most
    double floor
    double ceiling
    Py_ssize_t end  # Of a leaf's residuals.


@cython.final
cdef class Booster:
    cdef Loss loss
    cdef Grower grower
    cdef Feed feed
    cdef readonly Builder builder
    cdef Sampler sampler
    cdef Team team
    cdef uint64_t random_state
    cdef double shrinkage
    cdef double* scores
    cdef const int8_t* directions
    cdef const int32_t* leaves
    cdef double* block_losses
    cdef double* residuals
    cdef double* residual_weights
    cdef Py_ssize_t n_blocks
    cdef Buffer branches, gains
    # The output that the latest tree has yet to be added to, and whether to measure the loss then.
    cdef Py_ssize_t pending
    cdef bint measuring
    cdef int64_t unchecked
    cdef list memory

    def __init__(
        self, Feed feed, settings, loss, y, weights, scores, double shrinkage, Sampler sampler,
        uint64_t seed, Team team,
    ):
        """`scores` is outputs by rows: where the fit starts, and where it is kept up to date."""
        cdef Py_ssize_t n = len(y), size = n * loss.n_outputs
        self.memory = [settings, y, weights, scores]
        self.feed, self.builder, self.grower = feed, feed.builder, Grower(feed, settings)
        self.shrinkage, self.sampler, self.random_state, self.team = shrinkage, sampler, seed, team
        self.directions = <const int8_t*>address(settings.directions, np.int8)
        self.loss = describe_loss(loss, y, weights)
        self.loss.scores = self.scores = <double*>address(scores, np.float64, size)
        self.loss.targets = <double*>allocate(self.memory, size, sizeof(double))
        if loss.curved:
            self.loss.curvatures = <double*>allocate(self.memory, size, sizeof(double))
        self.n_blocks = (n + LOSS_BLOCK - 1) // LOSS_BLOCK
        self.block_losses = <double*>allocate(self.memory, self.n_blocks, sizeof(double))
        if self.loss.kind == LAPLACE or self.loss.kind == QUANTILE:
            self.residuals = <double*>allocate(self.memory, n, sizeof(double))
            if weights is not None:
                self.residual_weights = <double*>allocate(self.memory, n, sizeof(double))
        self.branches, self.gains = Buffer(sizeof(Branch)), Buffer(sizeof(double))
        if sampler is not None:
            feed.included = sampler.included
        self.pending, self.measuring = -1, True
        with nogil:
            team.run(<Task>update_rows, <void*>self, team.size)

    def advance(self, Py_ssize_t n_stages):
        """Add a tree for each output, `n_stages` times; give the total loss after each."""
        check_interrupt()
        result = np.zeros(n_stages)
        cdef double* totals = <double*>address(result, np.float64)
        cdef Py_ssize_t stage, i
        cdef bint sampled = self.sampler is not None
        with nogil:
            for stage in range(n_stages):
                if sampled:
                    self.sampler.draw(&self.random_state, NULL)
                for i in range(self.loss.n_outputs):
                    self.add_tree(i)
                for i in range(self.n_blocks):
                    totals[stage] += self.block_losses[i]
        return result

    def node_gains(self):
        return self.gains.to_array(np.float64)

    cdef int add_tree(self, Py_ssize_t output) except -1 nogil:
        cdef Py_ssize_t node, start = output * self.loss.n_rows
        self.feed.items.y, self.feed.items.weight = self.loss.targets + start, self.loss.weights
        if self.loss.curvatures != NULL:
            self.feed.items.weight = self.loss.curvatures + start
        self.grower.grow()
        self.leaves = self.feed.find_leaves()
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
        self.pending, self.measuring = output, output == self.loss.n_outputs - 1
        self.team.run(<Task>update_rows, <void*>self, self.team.size)
        return tick(&self.unchecked, 16 * self.loss.n_rows + 10000)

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
            if self.feed.included == NULL or self.feed.included[row]:
                place = branches[self.leaves[row]].end
                branches[self.leaves[row]].end += 1
                self.residuals[place] = self.loss.y[row] - self.scores[row]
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


cdef int step_to_quantile(Booster booster, Py_ssize_t node, int worker) except -1 nogil:
    if node_at(booster.builder, node).offset:
        return 0
    cdef Branch* leaf = <Branch*>booster.branches.data + node
    cdef Py_ssize_t i, n = <Py_ssize_t>details_at(booster.builder, node)[COUNT]
    cdef double* weights = NULL
    cdef double total = n
    if booster.residual_weights != NULL:
        weights, total = booster.residual_weights + leaf.end - n, 0
        for i in range(n):
            total += weights[i]
    total *= booster.loss.alpha * (1 - 1e-12)
    leaf.step = select(booster.residuals + leaf.end - n, weights, n, total)
    return 0


cdef int update_rows(Booster booster, Py_ssize_t part, int worker) except -1 nogil:
    """Losses are totalled by fixed blocks, so their sum does not depend on the team's size."""
    cdef Py_ssize_t block, row, first, end, n = booster.loss.n_rows, size = booster.team.size
    cdef const int32_t* leaves = booster.leaves
    cdef const Node* nodes
    cdef double* scores
    cdef int64_t unchecked = 0
    for block in range(booster.n_blocks):
        first, end = block * LOSS_BLOCK, min((block + 1) * LOSS_BLOCK, n)
        if <uint32_t>(first // STRIPE) % <uint32_t>size != part:  # Another shard's rows.
            continue
        if booster.pending >= 0:
            nodes, scores = node_at(booster.builder, 0), booster.scores + booster.pending * n
            for row in range(first, end):
                scores[row] += nodes[leaves[row]].cut.value
        if booster.measuring:
            booster.block_losses[block] = measure_block(&booster.loss, first, end - first)
            tick(&unchecked, LOSS_BLOCK * booster.loss.n_outputs)
    return 0
