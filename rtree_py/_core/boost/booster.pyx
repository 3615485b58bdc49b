"""The boosting loop: measure the loss, grow a tree on what is left, and add a part of it."""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from .losses cimport LOSS_BLOCK, Loss, describe_loss, measure_block
from ..runtime.memory cimport address, allocate
from ..data.sampling cimport Sampler
from ..grow.row_partition cimport STRIPE
from .steps cimport Stepper
from ..runtime.thread_team cimport Task, Team, check_interrupt, tick

import numpy as np


@cython.final
cdef class Booster:
    """A lone stepper shares each tree with the team. Several take the outputs in turn."""

    cdef Loss loss
    cdef void** steppers
    cdef Py_ssize_t n_steppers, n_blocks
    cdef Sampler sampler
    cdef Team team
    cdef uint64_t random_state
    cdef double* scores
    cdef double* block_losses
    # The output that the latest tree has yet to be added to, and whether to measure the loss then.
    cdef Py_ssize_t pending
    cdef bint measuring
    cdef int64_t unchecked
    cdef list memory

    def __init__(
        self, steppers, loss, y, weights, scores, Sampler sampler, uint64_t seed, Team team
    ):
        """`scores` is outputs by rows: where the fit starts, and where it is kept up to date."""
        cdef Py_ssize_t i, n = len(y), size = n * loss.n_outputs
        cdef Stepper stepper
        self.memory = [tuple(steppers), y, weights, scores]
        self.sampler, self.random_state, self.team = sampler, seed, team
        self.loss = describe_loss(loss, y, weights)
        self.loss.scores = self.scores = <double*>address(scores, np.float64, size)
        self.loss.targets = <double*>allocate(self.memory, size, sizeof(double))
        if loss.curved:
            self.loss.curvatures = <double*>allocate(self.memory, size, sizeof(double))
        self.n_blocks, self.n_steppers = (n + LOSS_BLOCK - 1) // LOSS_BLOCK, len(steppers)
        self.block_losses = <double*>allocate(self.memory, self.n_blocks, sizeof(double))
        self.steppers = <void**>allocate(self.memory, self.n_steppers, sizeof(void*))
        for i, stepper in enumerate(steppers):
            self.steppers[i] = <void*>stepper
            stepper.follow(&self.loss)
            if sampler is not None:
                stepper.splitter.included = sampler.included
        with nogil:
            self.update(-1, True)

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
                if self.n_steppers > 1:
                    self.team.run(<Task>step_outputs, <void*>self, self.n_steppers)
                    self.update(-1, True)
                else:
                    for i in range(self.loss.n_outputs):
                        (<Stepper>self.steppers[0]).grow(i)
                        self.update(i, i == self.loss.n_outputs - 1)
                for i in range(self.n_blocks):
                    totals[stage] += self.block_losses[i]
        return result

    cdef int update(self, Py_ssize_t pending, bint measuring) except -1 nogil:
        self.pending, self.measuring = pending, measuring
        self.team.run(<Task>update_rows, <void*>self, self.team.size)
        return tick(&self.unchecked, 16 * self.loss.n_rows + 10000)


cdef int step_outputs(Booster booster, Py_ssize_t index, int worker) except -1 nogil:
    cdef Py_ssize_t output = index, n = booster.loss.n_rows
    while output < booster.loss.n_outputs:
        (<Stepper>booster.steppers[index]).grow(output)
        (<Stepper>booster.steppers[index]).add_to(booster.scores + output * n, 0, n)
        output += booster.n_steppers
    return 0


cdef int update_rows(Booster booster, Py_ssize_t part, int worker) except -1 nogil:
    """Losses are totalled by fixed blocks, so their sum does not depend on the team's size."""
    cdef Py_ssize_t block, first, end, n = booster.loss.n_rows, size = booster.team.size
    cdef int64_t unchecked = 0
    for block in range(booster.n_blocks):
        first, end = block * LOSS_BLOCK, min((block + 1) * LOSS_BLOCK, n)
        if <uint32_t>(first // STRIPE) % <uint32_t>size != part:  # Another shard's rows.
            continue
        if booster.pending >= 0:
            (<Stepper>booster.steppers[0]).add_to(booster.scores + booster.pending * n, first, end)
        if booster.measuring:
            booster.block_losses[block] = measure_block(&booster.loss, first, end - first)
            tick(&unchecked, LOSS_BLOCK * booster.loss.n_outputs)
    return 0
