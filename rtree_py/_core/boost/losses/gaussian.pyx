# Built for each vector width.
"""Squared error."""

from .loss cimport Block, Loss

import numpy as np


cdef class Gaussian(Loss):
    error_name = "mean squared error"

    def best_constant(self, observed):
        return np.array([observed.mean(observed.less_offset)])

    cdef void measure(self, Block rows) noexcept nogil:
        cdef Py_ssize_t i
        cdef double residual
        for i in range(rows.n):
            residual = rows.y[i] - rows.scores[i]
            rows.targets[i], rows.errors[i] = residual, residual * residual
