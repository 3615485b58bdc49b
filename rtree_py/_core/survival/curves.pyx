"""Kaplan and Meier's estimate of the chance to outlast a time."""

from libc.math cimport NAN
from libc.stdint cimport uint8_t

from ..data.ranked_rows cimport Entry, row_of
from ..forest.neighbours cimport Neighbours
from ..runtime.memory cimport address, allocate

import numpy as np


cdef struct Lives:
    const double* times  # Rising.
    const uint8_t* status
    # Those that count: each entry's row is a position above, and they rise.
    const Entry* entries
    const double* weights
    Py_ssize_t n


cdef void estimate(
    Lives lives, const double* wanted, Py_ssize_t n_wanted, double* at_risk, double* out
) noexcept nogil:
    """The curve at each of the rising `wanted` times. `at_risk` is room for n + 1 numbers."""
    cdef Py_ssize_t i, k, first
    cdef double time, lost, survival = 1 if lives.n else NAN
    at_risk[lives.n] = 0
    for i in range(lives.n - 1, -1, -1):  # From the end, so that the last few keep their digits.
        at_risk[i] = at_risk[i + 1] + lives.weights[i]
    i = 0
    for k in range(n_wanted):
        while i < lives.n and lives.times[row_of(lives.entries[i])] <= wanted[k]:
            first, time, lost = i, lives.times[row_of(lives.entries[i])], 0
            while i < lives.n and lives.times[row_of(lives.entries[i])] == time:
                lost += lives.weights[i] * lives.status[row_of(lives.entries[i])]
                i += 1
            survival *= max(1 - lost / at_risk[first], 0)
        out[k] = survival


def kaplan_meier(times, status, weights, wanted):
    """The curve of these rows, whose `times` rise, at the rising `wanted` times."""
    entries, result = np.arange(len(times), dtype=np.uint64), np.empty(len(wanted))
    cdef list memory = []
    cdef Lives lives = Lives(
        <const double*>address(times, np.float64),
        <const uint8_t*>address(status, np.uint8, len(times)),
        <const Entry*>address(entries, np.uint64),
        <const double*>address(weights, np.float64, len(times)),
        len(times),
    )
    estimate(
        lives, <const double*>address(wanted, np.float64), len(wanted),
        <double*>allocate(memory, lives.n + 1, sizeof(double)),
        <double*>address(result, np.float64),
    )
    return result


def neighbours_survival(Neighbours neighbours, times, status, wanted):
    """The rows in hand by the rising `wanted` times: the curve of each row's neighbours."""
    cdef Py_ssize_t row, n_wanted = len(wanted)
    result = np.empty((neighbours.n_rows, n_wanted))
    cdef list memory = []
    cdef Lives lives = Lives(
        <const double*>address(times, np.float64, neighbours.n_train),
        <const uint8_t*>address(status, np.uint8, neighbours.n_train),
        neighbours.rising, neighbours.shares, 0,
    )
    cdef const double* at = <const double*>address(wanted, np.float64)
    cdef double* at_risk = <double*>allocate(memory, neighbours.n_train + 1, sizeof(double))
    cdef double* out = <double*>address(result, np.float64)
    with nogil:
        for row in range(neighbours.n_rows):
            lives.n = neighbours.find(row)
            estimate(lives, at, n_wanted, at_risk, out + row * n_wanted)
    return result
