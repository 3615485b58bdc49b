cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t, uint64_t

from ..grow.builder cimport Builder
from ..grow.grower cimport Grower, Splitter
from ..nodes.node cimport Node
from ..runtime.memory cimport Buffer
from ..runtime.thread_team cimport Team
from .losses.loss cimport Leaves, Loss


cdef struct Step:
    # An output's latest tree.
    Py_ssize_t root, n_nodes
    const int32_t* leaf_of_row


@cython.final
cdef class Stepper:
    cdef Loss loss
    cdef Grower grower
    cdef Splitter splitter
    cdef Builder builder
    cdef Team team
    cdef double shrinkage, l2
    cdef Py_ssize_t n_terms
    cdef const int8_t* directions
    cdef const uint8_t* everyone  # How the splitter marks a sample of all the rows.
    cdef Buffer steps, counts, bounds  # By node of the latest tree.
    cdef Buffer gains, weights  # By node of all the trees.
    cdef list memory

    cdef int grow(
        self, Py_ssize_t output, const uint8_t* in_bag, uint64_t seed, Step* step
    ) except -1 nogil
    cdef int record(self, const Leaves* tree) except -1 nogil
    cdef void scale(self, const Step* step, double factor) noexcept nogil


cdef inline void add_tree(
    double* scores, const Node* nodes, const int32_t* leaf_of_row, double factor, Py_ssize_t first,
    Py_ssize_t end,
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(first, end):
        scores[row] += factor * nodes[leaf_of_row[row]].cut.value
