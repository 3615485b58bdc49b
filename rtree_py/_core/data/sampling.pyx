"""The rows that one tree of an ensemble sees."""

from libc.math cimport INFINITY, floor, log1p
from libc.string cimport memcpy, memset

from ..runtime.memory cimport address, allocate
from ..runtime.random cimport random_below, random_fraction
from .selection cimport select

import numpy as np

BAG_SHARE = 0.632  # Of the rows, in a bootstrap sample.


cdef class Sampler:
    """Draws `fraction` of the rows, or of the `groups`.

    With `weights`, rows are first admitted with equal chances, and the sample is then drawn from
    those by weight. So even the heaviest row is out of bag for a fair share of the trees.
    """

    def __init__(self, Py_ssize_t n_rows, double fraction, bint replace, weights, groups):
        self.memory = [weights, groups]
        self.n_rows, self.replace = n_rows, replace
        self.n_units = n_rows if groups is None else groups.max() + 1
        self.n_admitted = self.n_draws = max(int(self.n_units * fraction * (1 + 1e-12)), 1)
        if weights is not None and groups is None:
            self.n_admitted = max(self.n_draws, n_rows if replace else int(BAG_SHARE * n_rows))
        self.weights = <const double*>address(weights, np.float64, n_rows)
        self.groups = <const Py_ssize_t*>address(groups, np.intp, n_rows)
        self.counts = self.unit_counts = <double*>allocate(self.memory, n_rows, sizeof(double))
        self.included = <uint8_t*>allocate(self.memory, n_rows, 1)
        if groups is not None:
            self.unit_counts = <double*>allocate(self.memory, self.n_units, sizeof(double))
        if weights is not None:
            self.scratch = <double*>allocate(self.memory, n_rows, sizeof(double))

    cdef void draw(self, uint64_t* state, uint8_t* oob_mask) noexcept nogil:
        """Set `counts` and `included`, and if it is given, a bit for each row not admitted."""
        cdef Py_ssize_t i, _, n = self.n_units, wanted = self.n_admitted
        cdef double* counts = self.unit_counts
        cdef uint8_t* included = self.included
        cdef uint64_t random = state[0]
        cdef double n_draws = self.n_draws
        cdef bint chosen
        if self.replace:
            memset(counts, 0, n * sizeof(double))
            for _ in range(wanted):
                counts[random_below(&random, n)] += 1
        else:
            for i in range(n):
                chosen = random_below(&random, n - i) < wanted
                counts[i] = chosen
                wanted -= chosen
        n, counts = self.n_rows, self.counts
        if self.groups != NULL:
            n_draws = 0
            for i in range(n):
                counts[i] = self.unit_counts[self.groups[i]]
                n_draws += counts[i]
        if oob_mask != NULL:
            memset(oob_mask, 0, <size_t>(n + 7) >> 3)
            for i in range(n):
                oob_mask[i >> 3] |= (counts[i] == 0) << (i & 7)
        if self.weights != NULL and self.replace:
            self.resample_by_weight(&random, n_draws)
        elif self.weights != NULL:
            self.choose_by_weight(&random, n_draws)
        for i in range(n):
            included[i] = counts[i] > 0
        state[0] = random

    cdef void resample_by_weight(self, uint64_t* state, double n_draws) noexcept nogil:
        """The draws are evenly spaced along the weights, since the counts are random already."""
        cdef double reached, drawn = 0, total = 0, start = random_fraction(state)
        cdef Py_ssize_t row
        for row in range(self.n_rows):
            total += self.weights[row] * self.counts[row]
            self.scratch[row] = total
        for row in range(self.n_rows):
            reached = min(floor(self.scratch[row] / total * n_draws + start), n_draws)
            self.counts[row], drawn = reached - drawn, reached

    cdef void choose_by_weight(self, uint64_t* state, double n_draws) noexcept nogil:
        """Without replacement: each row waits an exponential time, and the first to come win.

        No more are taken than the admitted rows' effective number, or weights would hardly tell.
        """
        cdef double weight, total = 0, squares = 0
        cdef Py_ssize_t row
        for row in range(self.n_rows):
            weight = self.weights[row] * self.counts[row]
            total, squares = total + weight, squares + weight * weight
            self.counts[row] = -log1p(-random_fraction(state)) / weight if weight else INFINITY
        memcpy(self.scratch, self.counts, self.n_rows * sizeof(double))
        n_draws = min(n_draws, floor(total * total / squares + 0.5))
        cdef double last = select(self.scratch, NULL, self.n_rows, n_draws)
        for row in range(self.n_rows):
            self.counts[row] = self.counts[row] <= last
