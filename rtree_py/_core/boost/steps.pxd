cimport cython
from libc.stdint cimport int8_t, int32_t

from ..grow.builder cimport Builder
from ..grow.grower cimport Splitter, Grower
from .losses cimport Loss
from ..runtime.memory cimport Buffer
from ..runtime.thread_team cimport Team


cdef struct Branch:
    double step  # A leaf's, or the weighted mean of the leaves below.
    double least
    double most
    double floor
    double ceiling
    Py_ssize_t end  # Of a leaf's residuals.


@cython.final
cdef class Stepper:
    cdef const Loss* loss
    cdef Grower grower
    cdef Splitter splitter
    cdef readonly Builder builder
    cdef Team team
    cdef double shrinkage
    cdef const int8_t* directions
    cdef const int32_t* leaves
    cdef double* residuals
    cdef double* residual_weights
    cdef Buffer branches, gains
    cdef list memory

    cdef int follow(self, const Loss* loss) except -1
    cdef int grow(self, Py_ssize_t output) except -1 nogil
    cdef void add_to(self, double* scores, Py_ssize_t first, Py_ssize_t end) noexcept nogil
    cdef double newton_step(self, double mean) noexcept nogil
    cdef void list_residuals(self, Branch* branches, Py_ssize_t n_nodes) noexcept nogil
    cdef void keep_monotone(self, Branch* branches, Py_ssize_t n_nodes) noexcept nogil
