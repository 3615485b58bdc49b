"""Threads that share one kernel's work, and the checks that let Ctrl-C end it.

A boosting step hands out work every few microseconds, far below the latency of a thread pool's
queue, so helpers wait by spinning. The leader takes over any task that nobody has claimed, so
the work ends even if no helper ever runs. A team lives inside one call and never meets a fork.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memset

from .intrinsics cimport atomic_add, atomic_load, atomic_swap_if, nap, pause, yield_core
from .memory cimport allocate

import threading
from concurrent.futures import CancelledError

from .thread_pool import Threads

cdef enum:
    SPINS_BEFORE_YIELD = 1000
    SPINS_BEFORE_NAP = 3000
    NAPS_BETWEEN_CHECKS = 64

# These calls leave an exception pending, for `keep_error`, instead of unwinding.
ctypedef int (*Unchecked)(void* context, Py_ssize_t index, int worker) noexcept nogil
ctypedef int (*UncheckedPoll)() noexcept nogil

cdef object this_thread = threading.local()


def stop_when(event):
    """Make the kernels on this thread raise once `event` is set; only the main one gets signals."""
    this_thread.stop = event


cdef int check_interrupt() except -1 with gil:
    PyErr_CheckSignals()
    stop = getattr(this_thread, "stop", None)
    if stop is not None and stop.is_set():
        raise CancelledError
    return 0


cdef inline void wait(int64_t spins) noexcept nogil:
    if spins < SPINS_BEFORE_YIELD:
        pause()
    elif spins < SPINS_BEFORE_NAP:
        yield_core()
    else:
        nap()


cdef int call_python(void* function, Py_ssize_t index, int worker) except -1 nogil:
    with gil:
        check_interrupt()
        (<object>function)(index)
    return 0


cdef class Team:
    """A context manager; `size` counts the calling thread, which is worker 0."""

    def __init__(self, int size=1):
        self.size = max(size, 1)
        if self.size > 1:
            self.memory = []
            self.lanes = <Lane*>allocate(self.memory, self.size, sizeof(Lane))
            memset(self.lanes, 0, self.size * sizeof(Lane))

    def __enter__(self):
        if self.size > 1:
            self.stop = threading.Event()
            self.pool = Threads(self.size - 1, "rtree_py", stop_when, (self.stop,))
            try:
                for worker in range(1, self.size):
                    self.pool.submit(self.serve, worker)
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *failure):
        if self.pool is not None:
            atomic_add(&self.closed, 1)
            self.pool.shutdown()

    def serve(self, int worker):
        cdef int64_t spins = 0
        with nogil:
            while not atomic_load(&self.closed):
                spins = 0 if self.work(worker) else spins + 1
                wait(spins)

    def each(self, function, Py_ssize_t count):
        """Call `function(index)` for each index; it should spend its time without the GIL."""
        with nogil:
            self.run(call_python, <void*>function, count)

    cdef int run(self, Task task, void* context, Py_ssize_t count) except -1 nogil:
        """Run `count` tasks. Task i goes to worker i % size unless another is free first."""
        cdef Py_ssize_t index
        cdef int64_t spins = 0
        cdef Lane* lane
        if self.size == 1 or count == 1:
            for index in range(count):
                task(context, index, 0)
            return 0
        self.task = task
        self.context = context
        for index in range(min(self.size, count)):
            lane = &self.lanes[index]
            lane.first = lane.posted
            atomic_add(&lane.posted, (count - index + self.size - 1) // self.size)
        self.work(0)
        while self.busy():
            spins += 1
            wait(spins)
            if spins > SPINS_BEFORE_NAP and spins % NAPS_BETWEEN_CHECKS == 0:
                if poll() < 0:
                    keep_error(self)
        if atomic_load(&self.failed):
            self.raise_failure()
        return 0

    cdef bint work(self, int worker) noexcept nogil:
        """Run unclaimed tasks, this worker's own first; say whether there were any."""
        cdef int step, owner
        cdef int64_t ticket
        cdef Lane* lane
        cdef bint worked = False
        for step in range(self.size):
            owner = (worker + step) % self.size
            lane = &self.lanes[owner]
            while True:
                ticket = atomic_load(&lane.claimed)
                if ticket >= atomic_load(&lane.posted):
                    break
                if not atomic_swap_if(&lane.claimed, ticket, ticket + 1):
                    continue
                worked = True
                if not atomic_load(&self.failed) and (<Unchecked>self.task)(
                    self.context, owner + (ticket - lane.first) * self.size, worker
                ) < 0:
                    keep_error(self)
                atomic_add(&lane.finished, 1)
            if not worked and worker:
                break  # An idle helper watches only its own cache line.
        return worked

    cdef bint busy(self) noexcept nogil:
        cdef int owner
        for owner in range(self.size):
            if atomic_load(&self.lanes[owner].finished) < self.lanes[owner].posted:
                return True
        return False

    cdef int raise_failure(self) except -1 with gil:
        error, self.error = self.error, None
        raise error


cdef inline int poll() noexcept nogil:
    return (<UncheckedPoll>check_interrupt)()


cdef int pending_error() except -1:
    return -1


cdef void keep_error(Team team) noexcept with gil:
    """Hold this thread's exception for the leader, who must first wait for the running tasks."""
    try:
        pending_error()
    except BaseException as error:
        if not team.failed:
            team.error = error
            atomic_add(&team.failed, 1)
            team.stop.set()
