# Built for each vector width.
"""The multinomial deviance, with a score for each class."""

from ...runtime.fast_math cimport exponential, logarithm
from .loss cimport LOSS_BLOCK, Block, Loss, set_newton

import numpy as np

from .loss import RAREST


cdef class Multinomial(Loss):
    error_name = "mean multinomial deviance"
    link = "softmax"
    has_hessians = True
    least_hessian = 1e-3  # So that separable classes stay finite.

    def __init__(self, Py_ssize_t n_classes, double parameter):
        self.n_outputs = n_classes

    @staticmethod
    def suits(n_classes):
        return n_classes >= 2

    def best_constant(self, observed):
        totals = np.bincount(observed.y.astype(np.intp), observed.weights, self.n_outputs)
        return np.log(np.maximum(totals / totals.sum(), RAREST))

    def inverse_link(self, scores):
        odds, total = scores - scores.max(axis=0), np.zeros(scores.shape[1])
        for each in odds:  # NumPy's own sum adds in another order if there is only one row.
            total += np.exp(each, out=each)
        odds /= total
        return odds.T

    cdef void measure(self, Block rows) noexcept nogil:
        cdef Py_ssize_t n_classes = self.n_outputs
        cdef double top[LOSS_BLOCK]
        cdef double total[LOSS_BLOCK]
        cdef double share, label
        cdef Py_ssize_t i, k, at
        for i in range(rows.n):
            top[i], total[i], rows.errors[i] = rows.scores[i], 0, 0
        for k in range(1, n_classes):
            for i in range(rows.n):
                top[i] = max(top[i], rows.scores[k * rows.stride + i])
        for k in range(n_classes):  # For now, the targets hold the odds against the top class.
            at, label = k * rows.stride, k
            for i in range(rows.n):
                rows.targets[at + i] = exponential(rows.scores[at + i] - top[i])
                total[i] += rows.targets[at + i]
                rows.errors[i] += top[i] - rows.scores[at + i] if rows.y[i] == label else 0
        for i in range(rows.n):
            rows.errors[i] = 2 * (rows.errors[i] + logarithm(total[i]))
            total[i] = 1 / total[i]
        for k in range(n_classes):
            at, label = k * rows.stride, k
            for i in range(rows.n):
                share = rows.targets[at + i] * total[i]
                set_newton(
                    rows, at + i, (1.0 if rows.y[i] == label else 0.0) - share, share * (1 - share)
                )

    cdef double step(self, double mean) noexcept nogil:
        """All the classes step at once (Friedman, 2001)."""
        return mean * (1 - 1.0 / self.n_outputs)
