# Built for each vector width.
"""The Poisson deviance, for counts."""

from libc.math cimport INFINITY, log1p

from ...runtime.fast_math cimport exponential, logarithm
from .loss cimport Block, Loss, set_newton

import numpy as np

from .loss import RAREST


cdef class Poisson(Loss):
    error_name = "mean Poisson deviance"
    link = "log"
    has_hessians = True

    def check_response(self, name, y):
        if (y < 0).any():
            raise ValueError(f"distribution='poisson' needs counts, and {name} has negative values")

    def best_constant(self, observed):
        offset = np.zeros(len(observed.y)) if observed.offset is None else observed.offset
        expected = observed.mean(np.exp(offset - offset.max()))
        return np.array([np.log((observed.mean(observed.y) or RAREST) / expected) - offset.max()])

    cdef void measure(self, Block rows) noexcept nogil:
        cdef Py_ssize_t i
        cdef double y, score, mean
        for i in range(rows.n):  # For now, the errors hold the means.
            rows.errors[i] = exponential(rows.scores[i])
        for i in range(rows.n):
            set_newton(rows, i, rows.y[i] - rows.errors[i], rows.errors[i])
        for i in range(rows.n):
            y, score, mean = rows.y[i], rows.scores[i], rows.errors[i]
            rows.errors[i] = 2 * (y * (logarithm(max(y, 1e-300)) - score) - (y - mean))

    cdef double step(self, double mean) noexcept nogil:
        """The mean target is observed / expected - 1, so this step is exact."""
        return log1p(mean) if mean > -1 else -INFINITY
