cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..data.ranked_rows cimport Entry
from ..nodes.node cimport Store
from ..runtime.memory cimport Buffer


@cython.final
cdef class Neighbours:
    cdef Store store
    cdef Py_ssize_t n_train
    cdef const double* weights
    cdef const int32_t* members
    cdef const int32_t* limits
    cdef int32_t* sample_of  # For a large leaf, 1 more than the number of its sample; else 0.
    cdef Buffer samples
    cdef double* totals
    cdef Entry* touched
    cdef int64_t unchecked
    cdef list memory
    # The rows in hand.
    cdef Py_ssize_t n_rows
    cdef const int32_t* ends
    cdef const uint8_t* counted
    cdef const int64_t* units
    cdef const int64_t* own_units
    cdef tuple in_hand
    # The latest row's neighbours: an entry's row is a rank, and their shares add up to 1.
    cdef Entry* rising
    cdef double* shares

    cdef Py_ssize_t find(self, Py_ssize_t row) except -1 nogil
    cdef const int32_t* sample(
        self, Py_ssize_t node, const int32_t* leaf, Py_ssize_t size
    ) except NULL nogil
