# Built for each vector width.
"""Cox's partial likelihood, for times to an event, with Breslow's handling of ties.

Given the baseline cumulative hazard H, a row expects exp(score) * H(time) events. So its gradient
and Hessian are a Poisson count's, and one pass over the times of events finds H.

The deviance grows with the number of rows at risk. So it is counted from a constant model's, which
puts training rows and smaller folds on one scale.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ...runtime.fast_math cimport exponential, logarithm
from ...runtime.memory cimport address, allocate
from .loss cimport Block, Loss, set_newton

import numpy as np

cdef double LARGEST_SCORE = 200  # Sums and ratios of such risks fit in a double.


cdef class Coxph(Loss):
    error_name = "change in partial deviance"
    link = "log"
    has_hessians = True
    needs_status = True

    cdef Py_ssize_t n_times
    cdef const uint8_t* status
    cdef const int32_t* slots  # For each row, how many times of events it has reached.
    cdef double* risks
    # By slot: the weight of its events, H, and the log of the mean risk of the rows at risk.
    cdef const double* events
    cdef const double* per_weight  # 1 over the weight at risk.
    cdef double* hazards
    cdef double* stakes
    cdef object times, baseline

    def best_constant(self, observed):
        return np.zeros(1)  # The baseline takes up any constant.

    def attach(self, observed, scores):
        Loss.attach(self, observed, scores)
        self.times = np.unique(observed.y[observed.status])
        self.n_times, self.needs_sweep = len(self.times), True
        slots = np.searchsorted(self.times, observed.y, side="right").astype(np.int32)
        weights = observed.status * (1.0 if observed.weights is None else observed.weights)
        events, self.baseline = np.bincount(slots, weights), np.zeros(self.n_times + 1)
        per_weight = 1 / np.bincount(slots, observed.weights)[::-1].cumsum()[::-1].astype(float)
        self.memory += [slots, events, per_weight]
        self.per_weight = <const double*>address(per_weight, np.float64, self.n_times + 1)
        self.status = <const uint8_t*>address(observed.status, np.bool_, self.n_rows)
        self.slots = <const int32_t*>address(slots, np.int32)
        self.events = <const double*>address(events, np.float64, self.n_times + 1)
        self.hazards = <double*>address(self.baseline, np.float64)
        self.risks = <double*>allocate(self.memory, self.n_rows, sizeof(double))
        self.stakes = <double*>allocate(self.memory, self.n_times + 1, sizeof(double))

    def breslow(self):
        """The times of events, and the cumulative hazard at each of a row whose score is 0."""
        self.sweep()
        return self.times, self.baseline[1:].copy()

    cdef int sweep(self) except -1 nogil:
        cdef const double* scores = self.scores
        cdef const double* weights = self.weights
        cdef const double* events = self.events
        cdef const double* per_weight = self.per_weight
        cdef const int32_t* slots = self.slots
        cdef double* risks = self.risks
        cdef double* stakes = self.stakes
        cdef double* hazards = self.hazards
        cdef Py_ssize_t i, n_rows = self.n_rows, n_times = self.n_times
        cdef double total = 0
        for i in range(n_rows):
            risks[i] = exponential(bounded(scores[i]))
        memset(stakes, 0, (n_times + 1) * sizeof(double))
        for i in range(n_rows):
            stakes[slots[i]] += risks[i] if weights == NULL else weights[i] * risks[i]
        for i in range(n_times, 0, -1):
            total += stakes[i]
            stakes[i] = total
        for i in range(1, n_times + 1):
            hazards[i] = events[i] / stakes[i]
            stakes[i] = logarithm(stakes[i] * per_weight[i])
        total = 0
        for i in range(1, n_times + 1):
            total += hazards[i]
            hazards[i] = total
        return 0

    cdef void measure(self, Block rows) noexcept nogil:
        cdef const int32_t* slots = self.slots + rows.first
        cdef const uint8_t* status = self.status + rows.first
        cdef const double* risks = self.risks + rows.first
        cdef const double* hazards = self.hazards
        cdef const double* stakes = self.stakes
        cdef Py_ssize_t i
        cdef double expected
        for i in range(rows.n):  # The lookups have their own loop, so that the next vectorises.
            rows.errors[i], rows.hessians[i] = stakes[slots[i]], hazards[slots[i]]
            rows.targets[i] = status[i]
        for i in range(rows.n):
            rows.errors[i] = 2 * rows.targets[i] * (rows.errors[i] - bounded(rows.scores[i]))
        for i in range(rows.n):
            expected = risks[i] * rows.hessians[i]
            set_newton(rows, i, rows.targets[i] - expected, expected)


cdef inline double bounded(double score) noexcept nogil:
    return min(max(score, -LARGEST_SCORE), LARGEST_SCORE)
