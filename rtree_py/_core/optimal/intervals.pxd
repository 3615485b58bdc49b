# Runs of a term's splits that are yet to be tried, and the queue that they wait in.
# A factor's splits are numbered instead; neighbours in that order do not bound one another.

from libc.stdint cimport int32_t, int64_t

from ..data.ranked_rows cimport Entry, row_of
from ..runtime.memory cimport Buffer, extend
from .splits cimport is_cut


cdef struct Interval:
    double priority  # The least goes first.
    int32_t term
    int32_t missing_left
    bint borrows  # Its trials keep to the least leaf size, with borrowed rows.
    int64_t first
    int64_t last
    # Lower bounds. A side's cost only rises as it gains rows, so these hold for every split,
    double floor  # On both sides together.
    double left_floor
    double right_floor
    # and these, where each side is at its largest.
    double left_at_last
    double right_at_first


cdef inline void trim(
    Interval* span, const Entry* entries, const double* stakes, double ceiling
) noexcept nogil:
    """Move both ends inward to cuts that could cost `ceiling` or less.

    A side that loses a row saves at most that row's stake.
    """
    while span.first <= span.last and (
        span.left_floor + span.right_at_first > ceiling or not is_cut(entries, span.first)
    ):
        span.right_at_first -= stakes[row_of(entries[span.first])]
        span.first += 1
    while span.first <= span.last and (
        span.left_at_last + span.right_floor > ceiling or not is_cut(entries, span.last)
    ):
        span.last -= 1
        span.left_at_last -= stakes[row_of(entries[span.last])]


cdef inline int64_t middle_cut(const Interval* span, const Entry* entries) noexcept nogil:
    """The cut nearest to the middle of a trimmed interval."""
    cdef int64_t above = (span.first + span.last + 1) >> 1, below = above
    while not is_cut(entries, above) and not is_cut(entries, below):
        above, below = min(above + 1, span.last), below - 1
    return above if is_cut(entries, above) else below


cdef inline int push(Buffer queue, const Interval* span) except -1 nogil:
    extend(queue, 1)
    cdef Interval* heap = <Interval*>queue.data
    cdef Py_ssize_t place = queue.length - 1
    while place and span.priority < heap[(place - 1) >> 1].priority:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = span[0]
    return 0


cdef inline Interval pop(Buffer queue) noexcept nogil:
    cdef Interval* heap = <Interval*>queue.data
    cdef Interval top = heap[0]
    cdef Py_ssize_t child = 1, place = 0, last = queue.length - 1
    queue.length = last
    while child < last:
        child += child + 1 < last and heap[child + 1].priority < heap[child].priority
        if heap[last].priority <= heap[child].priority:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[last]
    return top
