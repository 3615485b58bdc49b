cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from ..data.columns cimport Columns
from ..runtime.memory cimport Buffer
from ..nodes.node cimport Store


cdef struct Group:
    # The rows that stand at a node, and where they would stand in either of the two lists.
    Py_ssize_t node
    Py_ssize_t start
    Py_ssize_t size
    const uint32_t* rows


cdef struct Deal:
    # Left rows fill a range from its front, and right rows from its back.
    uint32_t* front
    uint32_t* back


cdef struct LevelSides:
    # A list's sides, by slot.
    const int64_t* sides
    int64_t stamp  # The node's own, added to each side: what other nodes left reads as unknown.
    double n_levels


@cython.final
cdef class Descent:
    cdef Columns columns
    cdef bint stop
    cdef uint32_t* lists[2]  # A group is read from one, and its children are written to the other.
    cdef uint32_t* stragglers
    cdef Buffer sides
    cdef int64_t unchecked
    cdef list memory
    # The descent in hand.
    cdef const Store* store
    cdef Py_ssize_t root, first_row, n_stragglers
    cdef int64_t* ends

    cdef int descend(
        self, const Store* store, Py_ssize_t tree, Py_ssize_t first_row, const uint32_t* rows,
        Py_ssize_t n_rows, int64_t* ends,
    ) except -1 nogil
    cdef bint is_worth_dealing(self, Group group) noexcept nogil
    cdef int deal(self, Group group, Deal* out) except -1 nogil
    cdef int spread_list(
        self, Py_ssize_t node, const int32_t* listed, LevelSides* spread
    ) except -1 nogil
    cdef void let_go(self, Group group) noexcept nogil
    cdef void finish_stragglers(self) noexcept nogil
