from libc.stdint cimport int64_t

from .rules cimport Branch
from ..grow.builder cimport Builder
from ..nodes.node cimport Store
from ..runtime.memory cimport Buffer


cdef int freeze(Builder builder, Branch* root, double unit) except -1 nogil
cdef bint starts_run(const Store* store, int64_t tree, int64_t num_trees) noexcept nogil
cdef int append_shares(
    Buffer shares, const Store* store, const Branch* root, bint by_weight
) except -1 nogil
