# Built for each vector width.
"""Deviances for amounts whose variance is proportional to a power p of their mean m.

Half the deviance has the gradient m^(2 - p) - y m^(1 - p) on the log scale. The gamma has p = 2.
"""

from ...runtime.fast_math cimport exponential, logarithm
from .loss cimport Block, Loss, set_newton

import numpy as np

from .loss import RAREST


cdef class Tweedie(Loss):
    error_name = "mean Tweedie deviance"
    link = "log"
    has_hessians = True
    parameter_name = "power"
    parameter_range = 1, 2

    @staticmethod
    def default_parameter(observed):
        return 1.5

    def check_response(self, name, y):
        if (y < 0).any():
            raise ValueError(f"distribution='tweedie' needs {name} to be 0 or more")

    def best_constant(self, observed):
        return best_log_mean(observed, self.parameter)

    cdef void measure(self, Block rows) noexcept nogil:
        cdef double p = self.parameter
        cdef Py_ssize_t i
        cdef double y, amount, expected, perfect, below = 1 / (p - 1), above = 1 / (2 - p)
        for i in range(rows.n):
            y = rows.y[i]
            amount = y * exponential((1 - p) * rows.scores[i])
            expected = exponential((2 - p) * rows.scores[i])
            perfect = exponential((2 - p) * logarithm(max(y, 1e-300))) if y > 0 else 0.0
            rows.errors[i] = 2 * ((amount - perfect) * below + (expected - perfect) * above)
            set_newton(rows, i, amount - expected, (p - 1) * amount + (2 - p) * expected)


cdef class Gamma(Loss):
    error_name = "mean gamma deviance"
    link = "log"
    has_hessians = True

    def check_response(self, name, y):
        if (y <= 0).any():
            raise ValueError(
                f"distribution='gamma' needs {name} to be above 0; 'tweedie' allows zeros"
            )

    def best_constant(self, observed):
        return best_log_mean(observed, 2)

    cdef void measure(self, Block rows) noexcept nogil:
        cdef Py_ssize_t i
        cdef double ratio
        for i in range(rows.n):
            ratio = max(rows.y[i] * exponential(-rows.scores[i]), 1e-300)
            rows.errors[i] = 2 * (ratio - 1 - logarithm(ratio))
            set_newton(rows, i, ratio - 1, ratio)


def best_log_mean(observed, power):
    offset = np.zeros(len(observed.y)) if observed.offset is None else observed.offset
    centred = offset - offset.mean()
    amount = observed.mean(observed.y * np.exp((1 - power) * centred))
    expected = observed.mean(np.exp((2 - power) * centred))
    return np.array([np.log((amount or RAREST) / expected) - offset.mean()])
