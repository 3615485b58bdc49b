"""The rows that one tree of an ensemble sees."""

from libc.math cimport log1p
from libc.string cimport memcpy, memset

from ..runtime.memory cimport address, allocate
from ..runtime.random cimport random_below, random_fraction
from .selection cimport select

import numpy as np


cdef class Sampler:
    """Draws `fraction` of the rows, or of the `groups`, with `weights` as the rows' chances."""

    def __init__(self, Py_ssize_t n_rows, double fraction, bint replace, weights, groups):
        self.memory = [weights, groups]
        self.n_rows, self.replace = n_rows, replace
        self.n_units = n_rows if groups is None else groups.max() + 1
        self.n_draws = max(int(self.n_units * fraction * (1 + 1e-12)), 1)
        self.weights = <const double*>address(weights, np.float64, n_rows)
        self.groups = <const Py_ssize_t*>address(groups, np.intp, n_rows)
        self.counts = self.unit_counts = <double*>allocate(self.memory, n_rows, sizeof(double))
        self.included = <uint8_t*>allocate(self.memory, n_rows, 1)
        if groups is not None:
            self.unit_counts = <double*>allocate(self.memory, self.n_units, sizeof(double))
        if weights is not None:
            self.scratch = <double*>allocate(self.memory, n_rows, sizeof(double))

    cdef void draw(self, uint64_t* state, uint8_t* out_of_bag) noexcept nogil:
        """Set `counts` and `included`, and if it is given, a bit for each row left out."""
        cdef Py_ssize_t i, _, n = self.n_units, wanted = self.n_draws
        cdef double* counts = self.unit_counts
        cdef uint8_t* included = self.included
        cdef uint64_t random = state[0]
        cdef double total = 0
        cdef bint chosen
        if self.weights != NULL and self.groups == NULL and not self.replace:
            self.choose_by_weight(&random)
        elif self.weights != NULL and self.groups == NULL:
            self.draw_by_weight(&random, wanted)
        elif self.replace:
            memset(counts, 0, n * sizeof(double))
            for _ in range(wanted):
                counts[random_below(&random, n)] += 1
        else:
            for i in range(n):
                chosen = random_below(&random, n - i) < wanted
                counts[i] = chosen
                wanted -= chosen
        n, counts = self.n_rows, self.counts
        for i in range(n if self.groups != NULL else 0):
            counts[i] = self.unit_counts[self.groups[i]]
            total += counts[i]
        if out_of_bag != NULL:
            memset(out_of_bag, 0, <size_t>(n + 7) >> 3)
            for i in range(n):
                out_of_bag[i >> 3] |= (counts[i] == 0) << (i & 7)
        if self.weights != NULL and self.groups != NULL:
            self.draw_by_weight(&random, <Py_ssize_t>total)  # Among the rows of the drawn groups.
        for i in range(n):
            included[i] = counts[i] > 0
        state[0] = random

    cdef void draw_by_weight(self, uint64_t* state, Py_ssize_t n_draws) noexcept nogil:
        cdef double* ends = self.scratch
        cdef double point, total = 0
        cdef Py_ssize_t _, row, span, half
        for row in range(self.n_rows):
            total += self.weights[row] * (1 if self.groups == NULL else self.counts[row])
            ends[row], self.counts[row] = total, 0
        for _ in range(n_draws):
            point, row, span = (1 - random_fraction(state)) * total, 0, self.n_rows
            while span > 1:
                half = span >> 1
                row += half * (ends[row + half - 1] < point)
                span -= half
            self.counts[row] += 1

    cdef void choose_by_weight(self, uint64_t* state) noexcept nogil:
        """Without replacement: each row waits an exponential time, and the first to come win."""
        cdef Py_ssize_t row
        for row in range(self.n_rows):
            self.counts[row] = -log1p(-random_fraction(state)) / self.weights[row]
        memcpy(self.scratch, self.counts, self.n_rows * sizeof(double))
        cdef double last = select(self.scratch, NULL, self.n_rows, self.n_draws)
        for row in range(self.n_rows):
            self.counts[row] = self.counts[row] <= last
