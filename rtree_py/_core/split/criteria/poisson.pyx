# Built for each vector width.
"""The Poisson deviance. A row's value is its events over its exposure, which is its weight.

A side that has e events, where the node's rate expects m, scores 2 * (e log(e / m) - (e - m)).
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from ...data.ranked_rows cimport Entry, rank_of, row_of
from ...runtime.fast_math cimport logarithm, value_of
from ..items cimport TIE, Items, Summary, Totals, count_rows, weight_of
from .criterion cimport BLOCK, LANES, Prefixes, Searched, keep_gain, whole_vectors
from .means cimport SUBTRACTION_LIMIT, run_sums


cdef inline double score(double surplus, double expected) noexcept nogil:
    cdef double events = expected + surplus  # With no events, this may round to below 0.
    return 2 * (events * logarithm(max(events / expected, 1e-300)) - surplus)


cdef inline double gain(const Searched* node, double left, double left_weight) noexcept nogil:
    return score(left, node.mean * left_weight) + score(
        node.whole.sum - left, node.mean * (node.whole.weight - left_weight)
    )


cdef inline double rate(
    Searched node, const Items* items, const Entry* entries, int64_t first, int64_t n,
    Totals* left, Prefixes* block,
) noexcept nogil:
    cdef int64_t i, vector, start, largest = 0
    cdef double found
    run_sums(items, entries, n, left, block)
    for vector in range(whole_vectors(n) // LANES):
        start = vector * LANES
        # Logarithms are slow, and a run of equal values has no cut.
        if rank_of(entries[start]) == rank_of(entries[start + LANES]) and start + LANES < n:
            for i in range(start, start + LANES):
                block.gains[i] = 0
            continue
        for i in range(start, start + LANES):
            found = gain(&node, block.left[i], block.weight[i])
            keep_gain(&node, entries, i, first, n, found, block)
    for i in range(whole_vectors(n)):
        largest = max(largest, block.gains[i])
    return value_of(largest)


cdef inline double own_fit(double events, double rate) noexcept nogil:
    return events * logarithm(rate) if events else 0


cdef inline double best_fit(const Summary* summary) noexcept nogil:
    """The sum of events * log(rate) if each row had its own rate."""
    return summary.impurity / 2 + own_fit(summary.mean * summary.weight, summary.mean)


cdef inline void describe(
    double events, double exposure, double best, Summary* summary, double* values
) noexcept nogil:
    values[0] = summary.mean = events / exposure
    summary.weight, summary.residual = exposure, 0
    summary.impurity = max(2 * (best - own_fit(events, summary.mean)), 0)
    # Scores round in step with the events, which may dwarf the deviance.
    summary.tolerance = TIE * summary.impurity + 1e-13 * (events + fabs(best))
    summary.may_split = summary.impurity > summary.tolerance


cdef class Poisson(OnMeans):
    """A node keeps its rate."""

    cdef void summarise(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
        double* values,
    ) noexcept nogil:
        """The events are summed as they are: rates differ too widely to be summed about one."""
        cdef double events = 0, exposure = 0, best = 0, weight
        cdef double rates[BLOCK]
        cdef double weights[BLOCK]
        cdef Py_ssize_t i, row, n_events, start = 0
        while start < n:
            n_events = 0
            for i in range(start, min(start + BLOCK, n)):  # Only rows with events need a logarithm.
                row = row_of(entries[i])
                weight = weight_of(items, row)
                rates[n_events], weights[n_events] = items.y[row], weight
                exposure += weight
                n_events += items.y[row] > 0
            for i in range(n_events):
                weights[i] *= rates[i]
                rates[i] = weights[i] * logarithm(rates[i])
            for i in range(n_events):
                events, best = events + weights[i], best + rates[i]
            start += BLOCK
        summary.count = count_rows(items, entries, n, exposure)
        summary.measured_weight, summary.measured_squares = exposure, events
        describe(events, exposure, best, summary, values)

    cdef bint subtract(
        self, const Summary* whole, const Summary* part, Summary* rest, double* values
    ) noexcept nogil:
        """`measured_squares` holds the events that were last summed from the rows."""
        cdef double events = whole.mean * whole.weight - part.mean * part.weight
        cdef double exposure = whole.weight - part.weight
        rest.measured_weight, rest.measured_squares = whole.measured_weight, whole.measured_squares
        if SUBTRACTION_LIMIT * events <= rest.measured_squares:
            return False
        if SUBTRACTION_LIMIT * exposure <= rest.measured_weight:
            return False
        rest.count = whole.count - part.count
        describe(events, exposure, best_fit(whole) - best_fit(part), rest, values)
        return rest.may_split

    cdef double gain_of(self, const Totals* left) noexcept nogil:
        return gain(&self.node, left.sum, left.weight)

    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil:
        return rate(self.node, items, entries, first, n, left, block)
