from libc.stdint cimport int64_t, uint8_t

from .block cimport RowBlock, nodes_in
from ..nodes.node cimport LEVEL_LIST, Store

cdef enum:
    # Up to here, testing every row at every split in vectors beats following each row's path.
    SWEEP_NODES = 63
    STEP_ROWS = 16  # A sweep takes so many at a time: whole vectors of any width.


cdef inline bint can_sweep(
    const Store* store, Py_ssize_t tree, const RowBlock* block, Py_ssize_t n_rows, bint stop
) noexcept nogil:
    cdef Py_ssize_t node
    cdef uint8_t rules = 0
    if n_rows < STEP_ROWS or nodes_in(store, tree) > SWEEP_NODES:
        return False
    if block.plain:
        return True
    for node in range(store.starts[tree], store.starts[tree + 1]):
        rules |= store.rules[node]
    return not (stop or block.values == NULL or rules & LEVEL_LIST)


cdef void sweep(
    const Store* store, Py_ssize_t tree, const RowBlock* block, int64_t* ends, double* sums
) noexcept nogil
