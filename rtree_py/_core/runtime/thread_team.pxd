from libc.stdint cimport int64_t

ctypedef int (*Task)(void* context, Py_ssize_t index, int worker) except -1 nogil

cdef enum:
    WORK_BETWEEN_CHECKS = 1 << 23


cdef struct Lane:
    # One worker's share of the tasks. The counters only rise, so a stale claim always fails.
    int64_t claimed
    int64_t posted
    int64_t first
    int64_t finished
    int64_t padding[12]


cdef int check_interrupt() except -1 with gil


cdef inline int tick(int64_t* unchecked, int64_t work) except -1 nogil:
    """Count `work` simple steps, and raise if the user has interrupted."""
    unchecked[0] += work
    if unchecked[0] < WORK_BETWEEN_CHECKS:
        return 0
    unchecked[0] = 0
    return check_interrupt()


cdef class Team:
    cdef readonly int size
    cdef Lane* lanes
    cdef Task task
    cdef void* context
    cdef int64_t closed
    cdef int64_t failed
    cdef list memory
    cdef object pool, stop, error

    cdef int run(self, Task task, void* context, Py_ssize_t count) except -1 nogil
    cdef bint work(self, int worker) noexcept nogil
    cdef bint busy(self) noexcept nogil
    cdef int raise_failure(self) except -1 with gil
