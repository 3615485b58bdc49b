# Built for each vector width.
"""The deviance of classes. A side of weight w and totals t scores 2 * (sum(t log t) - w log w)."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, log
from libc.stdint cimport int64_t, uint16_t

from ...data.ranked_rows cimport Entry, row_of
from ...runtime.fast_math cimport logarithm, value_of
from ...runtime.memory cimport address
from ..items cimport Items, Summary, Totals, weight_of
from .classes cimport OnClasses
from .criterion cimport BLOCK, Prefixes, Searched, keep_gain, whole_vectors

import numpy as np


def n_log_n_table(total, n_rows):
    """``n * log(n)`` for each whole number up to `total`, unless the table would dwarf the rows."""
    if total > 8 * n_rows + 4096:
        return None
    table = np.arange(int(total) + 1.0)
    table[1:] *= np.log(table[1:])
    return table


cdef inline double n_log_n(const double* table, double weight) noexcept nogil:
    if table != NULL:
        return table[<int64_t>weight]
    weight = max(weight, 1e-300)  # A difference of totals may round to below 0.
    return weight * logarithm(weight)


cdef inline double both_sides(const double* table, double left, double whole) noexcept nogil:
    return n_log_n(table, left) + n_log_n(table, whole - left)


cdef inline double gain(const Searched* node, double of_classes, double of_weights) noexcept nogil:
    return 2 * (of_classes - of_weights) - node.baseline


cdef inline double score_classes(Deviance deviance, const double* left) noexcept nogil:
    """Leave each class's `both_sides` in `scratch`, and give their total."""
    cdef double total = 0
    cdef Py_ssize_t i, k
    for i in range(deviance.n_present):
        k = deviance.present[i]
        deviance.scratch[k] = both_sides(deviance.table, left[k], deviance.node.whole.classes[k])
        total += deviance.scratch[k]
    return total


cdef inline double rate(
    Deviance deviance, const Items* items, const Entry* entries, int64_t first, int64_t n,
    Totals* left, Prefixes* block,
) noexcept nogil:
    """An item changes only its own class's score. The logarithms have a loop of their own."""
    cdef Searched node = deviance.node
    cdef const double* table = deviance.table
    cdef double* totals = left.classes
    cdef double* scores = deviance.scratch
    cdef double step, found, weight = left.weight, total = score_classes(deviance, totals)
    cdef uint16_t labels[BLOCK]
    cdef int64_t i, k, largest = 0
    for i in range(n):
        labels[i] = k = items.label[row_of(entries[i])]
        step = weight_of(items, row_of(entries[i]))
        totals[k] += step
        weight += step
        block.left[i], block.right[i], block.weight[i] = totals[k], node.whole.classes[k], weight
    left.weight = weight
    if table == NULL:
        for i in range(whole_vectors(n)):
            block.left[i] = both_sides(NULL, block.left[i], block.right[i])
            block.right[i] = both_sides(NULL, block.weight[i], node.whole.weight)
    else:
        for i in range(n):
            block.left[i] = both_sides(table, block.left[i], block.right[i])
            block.right[i] = both_sides(table, block.weight[i], node.whole.weight)
    for i in range(n):
        total += block.left[i] - scores[labels[i]]
        scores[labels[i]], block.left[i] = block.left[i], total
    for i in range(whole_vectors(n)):
        found = gain(&node, block.left[i], block.right[i])
        largest = max(largest, keep_gain(&node, entries, i, first, n, found, block))
    return value_of(largest)


cdef class Deviance(OnClasses):
    """If every weight is a whole number, `table` may come from `n_log_n_table`."""

    cdef const double* table

    def __init__(self, settings, table=None):
        super().__init__(settings)
        self.memory.append(table)
        self.table = <const double*>address(table, np.float64)

    cdef double impurity_share(self, double share) noexcept nogil:
        return -2 * log(share)

    cdef void enter(self, const Summary* summary, const double* values) noexcept nogil:
        OnClasses.enter(self, summary, values)
        self.node.baseline = -summary.impurity
        self.node.tolerance += 64 * DBL_EPSILON * fabs(n_log_n(self.table, summary.weight))

    cdef void narrow(self, const Items* items, const Entry* present, Py_ssize_t n) noexcept nogil:
        cdef Totals fitted = self.node.whole
        cdef Py_ssize_t i, k
        OnClasses.narrow(self, items, present, n)
        for i in range(self.n_present):
            k = self.present[i]
            self.node.baseline += 2 * self.narrowed[k] * log(fitted.classes[k] / fitted.weight)

    cdef double gain_of(self, const Totals* left) noexcept nogil:
        cdef double of_weights = both_sides(self.table, left.weight, self.node.whole.weight)
        return gain(&self.node, score_classes(self, left.classes), of_weights)

    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil:
        return rate(self, items, entries, first, n, left, block)
