from libc.stdint cimport int64_t, uint8_t

from .block cimport Block
from ..nodes.node cimport LEVEL_LIST, Store

cdef enum:
    # Up to here, testing every row at every split in vectors beats following each row's path.
    SWEEP_NODES = 63
    LEAST_SWEPT_ROWS = 16  # At least a vector of any width.


cdef inline bint can_sweep(
    const Store* store, Py_ssize_t tree, const Block* block, Py_ssize_t n_rows, bint stop
) noexcept nogil:
    cdef Py_ssize_t node
    cdef uint8_t rules = 0
    if n_rows < LEAST_SWEPT_ROWS or store.starts[tree + 1] - store.starts[tree] > SWEEP_NODES:
        return False
    if block.plain:
        return True
    for node in range(store.starts[tree], store.starts[tree + 1]):
        rules |= store.rules[node]
    return not (stop or block.values == NULL or rules & LEVEL_LIST)


cdef void sweep(
    const Store* store, Py_ssize_t tree, const Block* block, int64_t* ends, double* sums
) noexcept nogil
