"""Differences in a treatment's effect (Athey, Tibshirani and Wager, 2019).

With y and w about the node's means, and b the slope of y on w, a row pulls that slope by
w * (y - b * w). The rows are relabelled to their pulls, and split by squares.

A side must also be able to show an effect: it needs `min_count` rows on either side of the node's
mean w, and a share of the node's variation in w. More rows never undo that, so the allowed cuts are
one range, which is found from its two ends.
"""

from libc.stdint cimport uint32_t

from ...data.ranked_rows cimport Entry, row_of
from ...runtime.memory cimport address, allocate
from ..items cimport TIE, Items, Pool, Summary, weight_of
from .squares cimport Squares

import numpy as np

cdef double LEAST_VARIATION = 0.05  # grf's alpha.


cdef struct TreatmentSums:
    # Of some rows' treatments, about the node's mean.
    double weight
    double sum
    double squares
    Py_ssize_t n_below
    Py_ssize_t n_rows


cdef struct Limits:
    Py_ssize_t n_rows
    double variation


cdef inline void add_row(TreatmentSums* spread, double weight, double w) noexcept nogil:
    spread.weight += weight
    spread.sum += weight * w
    spread.squares += weight * w * w
    spread.n_below += w < 0
    spread.n_rows += 1


cdef inline void add_level(TreatmentSums* spread, const TreatmentSums* level) noexcept nogil:
    spread.weight += level.weight
    spread.sum += level.sum
    spread.squares += level.squares
    spread.n_below += level.n_below
    spread.n_rows += level.n_rows


cdef inline bint suffices(const TreatmentSums* spread, Limits limits) noexcept nogil:
    return (min(spread.n_below, spread.n_rows - spread.n_below) >= limits.n_rows) & (
        (spread.squares - limits.variation) * spread.weight >= spread.sum * spread.sum
    )


cdef inline Py_ssize_t fill(
    TreatmentSums* spread, Limits limits, const double* w, const double* weights,
    const TreatmentSums* levels, const Entry* entry, Py_ssize_t step, Py_ssize_t n,
) noexcept nogil:
    """Add rows, or pooled `levels`, until they suffice. Give how many, or n + 1 if they do not."""
    cdef Py_ssize_t i, item
    for i in range(n):
        item = row_of(entry[i * step])
        if levels != NULL:
            add_level(spread, levels + item)
        else:
            add_row(spread, 1 if weights == NULL else weights[item], w[item])
        if suffices(spread, limits):
            return i + 1
    return n + 1


cdef class Effects(Squares):
    cdef const double* treatment  # By row of the table.
    cdef double* centred  # The same about the node's mean, by row of the items.
    cdef Items pulls
    cdef TreatmentSums* levels  # For each item of the latest pool.
    cdef Limits limits

    def __init__(self, treatment, settings):
        super().__init__(settings)
        self.memory.append(treatment)
        self.treatment = <const double*>address(treatment, np.float64)
        self.limits.n_rows, self.limits_sides = settings.min_count, True

    cdef int prepare_relabelling(self, Py_ssize_t n_rows) except -1:
        self.centred = <double*>allocate(self.memory, 2 * n_rows, sizeof(double))
        self.levels = <TreatmentSums*>allocate(self.memory, n_rows + 1, sizeof(TreatmentSums))
        self.pulls = Items(self.centred + n_rows, NULL, NULL, NULL, 0, 0)
        return 1

    cdef const Items* relabel(
        self, const Items* items, const uint32_t* origins, const Entry* entries, Py_ssize_t n,
        const Summary* summary,
    ) noexcept nogil:
        cdef double* w = self.centred
        cdef double* pulls = <double*>self.pulls.y
        cdef double weight, mean = 0, products = 0, squares = 0, y_mean = summary.mean
        cdef TreatmentSums whole = TreatmentSums(0, 0, 0, 0, 0)
        cdef Py_ssize_t i, row
        for i in range(n):
            row = row_of(entries[i])
            w[row] = self.treatment[row if origins == NULL else origins[row]]
            mean += weight_of(items, row) * w[row]
        mean /= summary.weight
        for i in range(n):
            row = row_of(entries[i])
            weight, w[row] = weight_of(items, row), w[row] - mean
            add_row(&whole, weight, w[row])
            products += weight * w[row] * (items.y[row] - y_mean)
        if min(whole.n_below, n - whole.n_below) < 2 * self.limits.n_rows or whole.squares == 0:
            return NULL
        cdef double slope = products / whole.squares
        for i in range(n):
            row = row_of(entries[i])
            pulls[row] = w[row] * (items.y[row] - y_mean - slope * w[row])
            squares += weight_of(items, row) * pulls[row] * pulls[row]
        self.limits.variation = LEAST_VARIATION * whole.squares
        self.pulls.weight, self.pulls.uncached = items.weight, items.uncached
        self.enter_totals(summary.weight, summary.count, TIE * squares)
        return &self.pulls

    cdef Py_ssize_t pool_level(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Pool* pool, Py_ssize_t item
    ) noexcept nogil:
        cdef TreatmentSums level = TreatmentSums(0, 0, 0, 0, 0)
        cdef Py_ssize_t i
        for i in range(n):
            add_row(&level, weight_of(items, row_of(entries[i])), self.centred[row_of(entries[i])])
        self.levels[item] = level
        return Squares.pool_level(self, items, entries, n, pool, item)

    cdef Py_ssize_t items_needed(
        self, const Items* items, const Entry* entry, Py_ssize_t step, Py_ssize_t n,
        const Entry* held, Py_ssize_t n_held,
    ) noexcept nogil:
        cdef TreatmentSums side = TreatmentSums(0, 0, 0, 0, 0)
        cdef const TreatmentSums* levels = NULL if items == &self.pulls else self.levels
        if fill(&side, self.limits, self.centred, items.weight, levels, held, 1, n_held) <= n_held:
            return 0
        if items.weight == NULL:  # The usual case is compiled with its constants in place.
            return fill(&side, self.limits, self.centred, NULL, NULL, entry, step, n)
        return fill(&side, self.limits, self.centred, items.weight, levels, entry, step, n)
