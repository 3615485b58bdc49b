"""The quantiles of a row's neighbours in a forest."""

from libc.math cimport NAN

from ..data.ranked_rows cimport row_of
from ..runtime.memory cimport address
from .neighbours cimport Neighbours

import numpy as np

cdef double ROUNDING = 1e-12


def weighted_quantiles(Neighbours neighbours, responses, probabilities):
    """The rows in hand by rising `probabilities`; NaN for a row without neighbours."""
    cdef Py_ssize_t row, i, k, n, n_wanted = len(probabilities)
    result = np.empty((neighbours.n_rows, n_wanted))
    cdef const double* y = <const double*>address(responses, np.float64, neighbours.n_train)
    cdef const double* wanted = <const double*>address(probabilities, np.float64)
    cdef double* out = <double*>address(result, np.float64)
    cdef double so_far
    with nogil:
        for row in range(neighbours.n_rows):
            n, i, so_far = neighbours.find(row), 0, 0
            for k in range(n_wanted):
                while i < n and (i == 0 or so_far < wanted[k] - ROUNDING):
                    so_far, i = so_far + neighbours.shares[i], i + 1
                out[row * n_wanted + k] = y[row_of(neighbours.rising[i - 1])] if n else NAN
    return result
