"""The fast log-rank rule for times to an event (Sverdrup, Yang and LeBlanc, 2025).

With g the node's Nelson-Aalen hazard at a row's time, a side has U = sum(event - g) more events
than the E = sum(g) expected, and scores U^2 / E. That is the score of squares on (event - g) / g
with weights g, so the rows are relabelled to those.

Between searches, a node is described as a Poisson one, with the pooled hazard as the exposure.
"""

from libc.stdint cimport uint32_t

from ...data.ranked_rows cimport Entry, rank_of, row_of
from ...runtime.fast_math cimport bits_of, value_of
from ...runtime.memory cimport allocate
from ..items cimport TIE, Items, Summary, Totals
from .criterion cimport Prefixes
from .poisson cimport Poisson
from .squares cimport Squares

cdef double LEAST_HAZARD = 1e-30  # For a row that is censored before the first event.


# Events and ties come unpredictably, so these two use bits where a compiler would branch.


cdef inline double has_event(double rate) noexcept nogil:
    return value_of(bits_of(1.0) & (-bits_of(rate) >> 63))


cdef inline Py_ssize_t edge_of_tie(
    const Entry* by_time, Py_ssize_t edge, Py_ssize_t i, Py_ssize_t previous
) noexcept nogil:
    """Still `edge` if row `i` has the previous one's time, or else `i`."""
    return edge ^ (edge ^ i) & -<Py_ssize_t>(rank_of(by_time[i]) != rank_of(by_time[previous]))


cdef class LogRank(Poisson):
    cdef Squares squares
    cdef Items relabelled
    cdef double* scratch

    def __init__(self, settings):
        super().__init__(settings)
        self.squares = Squares(settings)

    cdef int prepare_relabelling(self, Py_ssize_t n_rows) except -1:
        cdef double* room = <double*>allocate(self.memory, 4 * n_rows, sizeof(double))
        self.relabelled = Items(room, NULL, room + n_rows, NULL, 0, 0)
        self.scratch = room + 2 * n_rows
        return 1

    cdef const Items* relabel(
        self, const Items* items, const uint32_t* origins, const Entry* by_time, Py_ssize_t n,
        const Summary* summary,
    ) noexcept nogil:
        cdef double* y = <double*>self.relabelled.y
        cdef double* weight = <double*>self.relabelled.weight
        cdef double* at_risk = self.scratch
        cdef double* hazards = self.scratch + n
        cdef const double* rates = items.y
        cdef const double* counts = items.count
        cdef double failed, left = summary.count, hazard = 0, events = 0
        cdef Py_ssize_t i, row, edge = 0
        for i in range(n):
            row, at_risk[i] = row_of(by_time[i]), left
            edge = edge_of_tie(by_time, edge, i, i - (i > 0))
            failed = counts[row] * has_event(rates[row])
            hazard += failed / at_risk[edge]
            hazards[i], events, left = hazard, events + failed, left - counts[row]
        edge = n - 1
        for i in range(n - 1, -1, -1):  # Rows of one time all take the hazard at its last.
            row, edge = row_of(by_time[i]), edge_of_tie(by_time, edge, i, i + (i < n - 1))
            hazard = hazards[edge] + LEAST_HAZARD
            weight[row], y[row] = counts[row] * hazard, has_event(rates[row]) / hazard - 1
        self.relabelled.count, self.relabelled.uncached = items.count, items.uncached
        # The expected events add up to the observed ones.
        self.squares.enter_totals(events, summary.count, TIE * events)
        self.node = self.squares.node
        return &self.relabelled

    cdef double gain_of(self, const Totals* left) noexcept nogil:
        return self.squares.gain_of(left)

    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil:
        return self.squares.rate_block(items, entries, first, n, left, block)
