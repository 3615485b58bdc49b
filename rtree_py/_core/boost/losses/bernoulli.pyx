# Built for each vector width.
"""The Bernoulli deviance. A score is the log-odds of the second class."""

from libc.math cimport fabs

from ...runtime.fast_math cimport exponential, logarithm
from .loss cimport Block, Loss, set_newton

import numpy as np

from .loss import RAREST, bisect


cdef class Bernoulli(Loss):
    error_name = "mean Bernoulli deviance"
    link = "logit"
    has_hessians = True
    least_hessian = 1e-3  # So that separable classes stay finite.

    @staticmethod
    def suits(n_classes):
        return n_classes in (0, 2)

    def check_response(self, name, y):
        if ((y != 0) & (y != 1)).any():
            raise ValueError(f"distribution='bernoulli' needs {name} to hold only 0 and 1")

    def best_constant(self, observed):
        share, offset = np.clip(observed.mean(observed.y), RAREST, 1 - RAREST), observed.offset
        log_odds = np.log(share / (1 - share))
        if offset is None:
            return np.array([log_odds])

        def too_high(constant):
            return observed.mean(self.inverse_link([offset + constant])) > share

        return np.array([bisect(too_high, log_odds - offset.max(), log_odds - offset.min(), 1e-13)])

    def inverse_link(self, scores):
        return 1 / (1 + np.exp(np.minimum(-scores[0], 700)))

    cdef void measure(self, Block rows) noexcept nogil:
        """From the odds of the less likely class, which neither overflow nor lose digits."""
        cdef Py_ssize_t i
        cdef double sign, margin, odds, likelier
        # Until the last loop, the errors hold the odds. One loop over all five arrays is too
        # much for Clang 14 to vectorise.
        for i in range(rows.n):
            rows.errors[i] = exponential(-fabs(rows.scores[i]))
        for i in range(rows.n):
            sign, odds = 2 * rows.y[i] - 1, rows.errors[i]
            margin, likelier = sign * rows.scores[i], 1 / (1 + odds)
            set_newton(
                rows, i, sign * likelier * (odds if margin > 0 else 1.0), odds * likelier * likelier
            )
        for i in range(rows.n):
            margin = (2 * rows.y[i] - 1) * rows.scores[i]
            rows.errors[i] = 2 * (max(-margin, 0.0) + logarithm(1 + rows.errors[i]))
