cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..data.ranked_rows cimport Entry
from ..data.sampling cimport Sampler
from ..grow.builder cimport Builder
from ..grow.exact_splitter cimport ExactSplitter
from ..runtime.memory cimport Buffer


@cython.final
cdef class HonestSampler(Sampler):
    cdef const Py_ssize_t* unit_of  # Each row's group; NULL if each row is a unit.
    cdef uint32_t* units
    cdef uint8_t* unit_roles
    cdef uint8_t* roles
    # The latest sample's filling rows. `included` marks its splitting rows, and both have `counts`.
    cdef Entry* filling
    cdef Py_ssize_t n_filling

    cdef void count_by_weight(self, uint64_t* state, uint8_t role) noexcept nogil


cdef class Refiller:
    cdef ExactSplitter splitter
    cdef HonestSampler sampler
    cdef Builder builder
    cdef Buffer waiting
    cdef Entry* spare
    cdef list memory

    cdef int refill(self) except -1 nogil
    cdef int copy_split(self, Py_ssize_t grown, Py_ssize_t kept) except -1 nogil
    cdef int describe(
        self, Py_ssize_t node, const Entry* rows, Py_ssize_t n, bint is_leaf
    ) except -1 nogil
