"""The boosting loop: measure the loss, grow a tree on what is left, and add a part of it."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..data.sampling cimport Sampler
from ..grow.row_partition cimport stripe_rows
from ..nodes.node cimport Node, Store, view
from ..runtime.memory cimport address, allocate
from ..runtime.random cimport random_bits
from ..runtime.thread_team cimport Task, Team, check_interrupt, tick
from .losses.loss cimport LOSS_BLOCK, Loss
from .steps cimport Step, Stepper, add_tree

import numpy as np

cdef double ROUNDING = 1e-12  # A total loss that rises by this share has not really risen.
cdef int MOST_HALVINGS = 12  # A step that still raises the loss is then given up.


@cython.final
cdef class Booster:
    """A lone stepper shares each tree with the team. Several take the outputs in turn."""

    cdef Loss loss
    cdef void** steppers
    cdef Step* steps  # By output.
    cdef int32_t* leaves  # Outputs by rows, if a stepper grows several trees in a stage.
    cdef Py_ssize_t n_steppers, n_blocks
    cdef Sampler sampler
    cdef const uint8_t* in_bag
    cdef Team team
    cdef uint64_t bag_state, tree_state, stage_seed
    cdef double total
    cdef double* block_totals
    # The work in hand: how much of the latest trees to add, and whether to measure the loss then.
    cdef double factor
    cdef bint measuring
    cdef int64_t unchecked
    cdef list memory

    def __init__(self, steppers, Loss loss, Sampler sampler, uint64_t seed, Team team):
        """`loss` is on the training rows."""
        self.memory, self.loss, self.team = [tuple(steppers)], loss, team
        self.sampler, self.bag_state, self.tree_state = sampler, seed, ~seed
        self.in_bag = NULL if sampler is None else sampler.included
        self.n_blocks, self.n_steppers = (loss.n_rows + LOSS_BLOCK - 1) // LOSS_BLOCK, len(steppers)
        self.block_totals = <double*>allocate(self.memory, self.n_blocks, sizeof(double))
        self.steps = <Step*>allocate(self.memory, loss.n_outputs, sizeof(Step))
        if loss.n_outputs > self.n_steppers:
            self.leaves = <int32_t*>allocate(self.memory, loss.n_outputs * loss.n_rows, 4)
        self.steppers = <void**>allocate(self.memory, self.n_steppers, sizeof(void*))
        for i, stepper in enumerate(steppers):
            self.steppers[i] = <void*>stepper
        with nogil:
            self.update(0)

    def advance(self, Py_ssize_t n_stages):
        """Add a tree for each output, `n_stages` times; give the total loss after each."""
        check_interrupt()
        result = np.zeros(n_stages)
        cdef double* totals = <double*>address(result, np.float64)
        cdef double before
        cdef Py_ssize_t stage
        with nogil:
            for stage in range(n_stages):
                if self.in_bag != NULL:
                    self.sampler.draw(&self.bag_state, NULL)
                self.stage_seed = random_bits(&self.tree_state)
                self.team.run(<Task>grow_outputs, <void*>self, self.n_steppers)
                before = self.total
                self.update(1)
                if self.in_bag == NULL:
                    self.halve_until_below(before)
                totals[stage] = self.total
        return result

    cdef int halve_until_below(self, double before) except -1 nogil:
        """A Newton step can overshoot."""
        cdef Py_ssize_t output, halvings = 0
        cdef double kept
        while self.total > before + ROUNDING * abs(before) and halvings <= MOST_HALVINGS:
            kept = 0.5 if halvings < MOST_HALVINGS else 0
            self.update(kept - 1)
            for output in range(self.loss.n_outputs):
                (<Stepper>self.steppers[output % self.n_steppers]).scale(&self.steps[output], kept)
            halvings += 1
        self.total = min(self.total, before)
        return 0

    cdef int update(self, double factor) except -1 nogil:
        """Add `factor` times the latest trees to the scores, and measure the loss."""
        cdef Py_ssize_t block
        self.factor, self.measuring = factor, not self.loss.needs_sweep
        self.team.run(<Task>update_rows, <void*>self, self.team.size)
        if self.loss.needs_sweep:
            self.loss.sweep()
            self.factor, self.measuring = 0, True
            self.team.run(<Task>update_rows, <void*>self, self.team.size)
        self.total = 0
        for block in range(self.n_blocks):  # Fixed blocks give the same sum for any team.
            self.total += self.block_totals[block]
        return tick(&self.unchecked, 16 * self.loss.n_rows + 10000)


cdef int grow_outputs(Booster booster, Py_ssize_t index, int worker) except -1 nogil:
    cdef Py_ssize_t output = index, n = booster.loss.n_rows
    cdef Step* step
    cdef uint64_t state
    while output < booster.loss.n_outputs:
        step, state = &booster.steps[output], booster.stage_seed + output
        (<Stepper>booster.steppers[index]).grow(output, booster.in_bag, random_bits(&state), step)
        if booster.leaves != NULL:
            memcpy(booster.leaves + output * n, step.leaf_of_row, n * sizeof(int32_t))
            step.leaf_of_row = booster.leaves + output * n
        output += booster.n_steppers
    return 0


cdef int update_rows(Booster booster, Py_ssize_t part, int worker) except -1 nogil:
    cdef Py_ssize_t block, output, first, end, n = booster.loss.n_rows
    cdef const Node* nodes
    cdef Step step
    cdef double errors[LOSS_BLOCK]
    cdef int64_t unchecked = 0
    cdef Py_ssize_t stripe = stripe_rows(n, booster.team.size)
    for block in range(booster.n_blocks):
        first, end = block * LOSS_BLOCK, min((block + 1) * LOSS_BLOCK, n)
        if <uint32_t>(first // stripe) % <uint32_t>booster.team.size != part:
            continue  # These rows are in another thread's cache.
        if booster.factor:
            for output in range(booster.loss.n_outputs):
                step = booster.steps[output]
                nodes = <const Node*>(
                    <Stepper>booster.steppers[output % booster.n_steppers]
                ).builder.nodes.data
                add_tree(
                    booster.loss.scores + output * n, nodes + step.root, step.leaf_of_row,
                    booster.factor, first, end,
                )
        if booster.measuring:
            booster.block_totals[block] = booster.loss.total_from(first, errors)
        tick(&unchecked, LOSS_BLOCK * booster.loss.n_outputs)
    return 0


def replay(Loss loss, trees, leaves):
    """Add whole stages to the scores of the loss's rows, and give the total loss after each.

    `leaves` is trees by rows.
    """
    cdef Store store = view(trees)
    cdef Py_ssize_t stage, output, tree, block, n = loss.n_rows
    cdef const int32_t* leaf_of_row = <const int32_t*>address(leaves, np.int32, store.n_trees * n)
    result = np.zeros(store.n_trees // loss.n_outputs)
    cdef double* totals = <double*>address(result, np.float64)
    cdef double errors[LOSS_BLOCK]
    cdef int64_t unchecked = 0
    with nogil:
        for stage in range(store.n_trees // loss.n_outputs):
            for output in range(loss.n_outputs):
                tree = stage * loss.n_outputs + output
                add_tree(
                    loss.scores + output * n, store.nodes + store.starts[tree],
                    leaf_of_row + tree * n, 1, 0, n,
                )
                tick(&unchecked, 4 * n)
            loss.sweep()
            for block in range((n + LOSS_BLOCK - 1) // LOSS_BLOCK):
                totals[stage] += loss.total_from(block * LOSS_BLOCK, errors)
    return result
