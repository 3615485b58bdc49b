# Built for each vector width.
"""Huber's loss: half the square of a residual up to `delta`, and a straight line beyond."""

from .loss cimport Block, Loss

import numpy as np

from .loss import bisect

# Huber's 1.345 standard deviations, which on normal errors lose 5% against squares, are this many
# median absolute deviations.
DEVIATIONS = 2


cdef class Huber(Loss):
    error_name = "mean Huber loss"
    parameter_name = "delta"
    parameter_range = 0, np.inf

    @staticmethod
    def default_parameter(observed):
        values = observed.less_offset
        return DEVIATIONS * observed.typical_size(values - observed.quantile(values, 0.5))

    def best_constant(self, observed):
        values, delta = observed.less_offset, self.parameter
        median = observed.quantile(values, 0.5)  # The best constant is within `delta` of it.
        low, high = max(median - delta, values.min()), min(median + delta, values.max())

        def too_high(constant):
            return observed.mean(np.clip(values - constant, -delta, delta)) < 0

        return np.array([bisect(too_high, low, high, 1e-12 * (high - low))])

    cdef void measure(self, Block rows) noexcept nogil:
        cdef double delta = self.parameter
        cdef Py_ssize_t i
        cdef double residual, clipped
        for i in range(rows.n):
            residual = rows.y[i] - rows.scores[i]
            clipped = min(max(residual, -delta), delta)
            rows.targets[i], rows.errors[i] = clipped, clipped * (residual - 0.5 * clipped)
