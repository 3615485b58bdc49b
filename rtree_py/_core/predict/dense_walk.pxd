from libc.stdint cimport int64_t, uint32_t

from .block cimport RowBlock
from .partition_walk cimport Descent
from ..nodes.node cimport Store


cdef int walk(
    Descent descent, const Store* store, Py_ssize_t tree, const RowBlock* block,
    const uint32_t* rows, Py_ssize_t n_rows, int64_t* ends,
) except -1 nogil
