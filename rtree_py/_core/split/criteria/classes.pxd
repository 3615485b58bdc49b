from libc.stdint cimport int32_t

from ..items cimport Pool
from .criterion cimport Criterion


cdef class OnClasses(Criterion):
    cdef int32_t* present  # The classes that the node in hand has.
    cdef Py_ssize_t n_present
    cdef double* narrowed
    cdef double* scratch  # Three numbers for each class.

    cdef double impurity_share(self, double share) noexcept nogil
    cdef void project_shares(self, Pool* pool, const double* direction) noexcept nogil
    cdef void find_component(self, Pool* pool) noexcept nogil
    cdef double squared_shares(self) noexcept nogil
