"""The fast log-rank rule for times to an event (Sverdrup, Yang and LeBlanc, 2025).

With g the node's Nelson-Aalen hazard at a row's time, a side has U = sum(event - g) more events
than the E = sum(g) expected, and scores U^2 / E. That is the score of squares on (event - g) / g
with weights g, so the rows are relabelled to those.

Between searches, a node is described as a Poisson one, with the pooled hazard as the exposure.
"""

from libc.stdint cimport uint32_t

from ...data.ranked_rows cimport Entry, rank_of, row_of
from ...runtime.memory cimport allocate
from ..items cimport TIE, Items, Summary, Totals
from .criterion cimport Prefixes
from .poisson cimport Poisson
from .squares cimport Squares

cdef double LEAST_HAZARD = 1e-30  # For a row that is censored before the first event.


cdef class LogRank(Poisson):
    cdef Squares squares
    cdef Items relabelled
    cdef double* hazards

    def __init__(self, settings):
        super().__init__(settings)
        self.squares = Squares(settings)

    cdef int prepare_relabelling(self, Py_ssize_t n_rows) except -1:
        self.hazards = <double*>allocate(self.memory, 3 * n_rows, sizeof(double))
        self.relabelled = Items(self.hazards + n_rows, NULL, self.hazards + 2 * n_rows, NULL, 0, 0)
        return 1

    cdef const Items* relabel(
        self, const Items* items, const uint32_t* origins, const Entry* by_time, Py_ssize_t n,
        const Summary* summary,
    ) noexcept nogil:
        cdef double* y = <double*>self.relabelled.y
        cdef double* weight = <double*>self.relabelled.weight
        cdef double* hazards = self.hazards
        cdef double left = summary.count, at_risk = left, hazard = 0, events = 0, failed
        cdef Py_ssize_t i, row
        cdef uint32_t time = rank_of(by_time[0])
        for i in range(n):
            row = row_of(by_time[i])
            at_risk = at_risk if rank_of(by_time[i]) == time else left
            time, failed = rank_of(by_time[i]), items.count[row] * (items.y[row] > 0)
            hazard += failed / at_risk
            hazards[i], events, left = hazard, events + failed, left - items.count[row]
        for i in range(n - 1, -1, -1):  # Rows of one time all take the hazard at its last.
            row = row_of(by_time[i])
            hazard = hazard if rank_of(by_time[i]) == time else hazards[i]
            time = rank_of(by_time[i])
            weight[row] = items.count[row] * max(hazard, LEAST_HAZARD)
            y[row] = (items.y[row] > 0) / max(hazard, LEAST_HAZARD) - 1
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
