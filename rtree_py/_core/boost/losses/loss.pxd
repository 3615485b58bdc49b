from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t

from ...runtime.thread_team cimport Team

cdef enum:
    LOSS_BLOCK = 256  # Rows measured at once: their arrays fit the first-level cache.


cdef struct Block:
    # Consecutive rows. A further output's scores, targets and Hessians stand `stride` later.
    Py_ssize_t first, n, stride
    const double* y
    const double* scores
    double* targets
    double* hessians
    double* errors  # Each row's loss, before its weight.


cdef struct Leaves:
    # A tree that has just been grown.
    Py_ssize_t n_nodes
    double* steps  # By node.
    const Py_ssize_t* counts  # By node: a leaf's rows in the bag, and 0 for a split.
    const int32_t* of_row
    const uint8_t* in_bag  # NULL if all rows are.


cdef class Loss:
    cdef readonly Py_ssize_t n_outputs
    cdef readonly double parameter
    # The rest belongs to a loss that is `on` some rows.
    cdef Py_ssize_t n_rows
    cdef const double* y
    cdef const double* weights
    cdef double* scores
    cdef double* targets
    cdef double* hessians
    cdef bint needs_sweep
    cdef list memory

    cdef int sweep(self) except -1 nogil
    cdef void measure(self, Block rows) noexcept nogil
    cdef double step(self, double mean) noexcept nogil
    cdef int set_steps(self, Leaves* tree, Team team) except -1 nogil
    cdef double total_from(self, Py_ssize_t first, double* errors) noexcept nogil


cdef inline void set_newton(
    Block rows, Py_ssize_t i, double downhill, double hessian
) noexcept nogil:
    """`downhill` is minus the gradient. The Hessian is raised where the target would pass 1e4, as
    one such row would swamp its node's sums, and is kept from 0."""
    rows.hessians[i] = max(max(hessian, fabs(downhill) * 1e-4), 1e-100)
    rows.targets[i] = downhill / rows.hessians[i]
