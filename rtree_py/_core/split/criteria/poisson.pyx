# Built for each vector width.
"""The Poisson deviance. A row's value is its events over its exposure, which is its weight.

A side that has e events, where the node's rate expects m, scores 2 * (e log(e / m) - (e - m)).
"""

from libc.stdint cimport int64_t

from ...data.ranked_rows cimport Entry, row_of
from ...runtime.fast_math cimport logarithm, value_of
from ..items cimport TIE, Items, Summary, Totals, weight_of
from .criterion cimport Prefixes, Searched, keep_gain, whole_vectors
from .means cimport run_sums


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
    cdef int64_t i, largest = 0
    cdef double found
    run_sums(items, entries, n, left, block)
    for i in range(whole_vectors(n)):
        found = gain(&node, block.left[i], block.weight[i])
        largest = max(largest, keep_gain(&node, entries, i, first, n, found, block))
    return value_of(largest)


cdef class Poisson(OnMeans):
    """A node keeps its rate."""

    cdef void summarise(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
        double* values,
    ) noexcept nogil:
        cdef Py_ssize_t i, row
        cdef double deviance = 0
        OnMeans.summarise(self, items, entries, n, summary, values)
        if not summary.may_split:
            return
        for i in range(n):
            row = row_of(entries[i])
            deviance += weight_of(items, row) * score(items.y[row] - summary.mean, summary.mean)
        summary.impurity = max(deviance, 0)
        # A score rounds in step with its events, which may dwarf the deviance.
        summary.tolerance = TIE * deviance + 1e-14 * summary.mean * summary.weight

    cdef double gain_of(self, const Totals* left) noexcept nogil:
        return gain(&self.node, left.sum, left.weight)

    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil:
        return rate(self.node, items, entries, first, n, left, block)
