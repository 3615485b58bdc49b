# Built for each vector width.
"""The Gini total. A side of weight w and class totals t scores sum(t^2) / w."""

from libc.stdint cimport int64_t

from ...data.ranked_rows cimport Entry, row_of
from ...runtime.fast_math cimport value_of
from ..items cimport Items, Summary, Totals, weight_of
from .classes cimport OnClasses
from .criterion cimport Prefixes, Searched, keep_gain, two_ratios, whole_vectors


cdef inline double gain(
    const Searched* node, double on_left, double on_right, double left_weight
) noexcept nogil:
    cdef double right_weight = node.whole.weight - left_weight
    return two_ratios(on_left, left_weight, on_right, right_weight) - node.baseline


cdef inline (double, double) square_sides(Gini gini, const double* left) noexcept nogil:
    cdef const double* whole = gini.node.whole.classes
    cdef double on_left = 0, on_right = 0
    cdef Py_ssize_t i, k
    for i in range(gini.n_present):
        k = gini.present[i]
        on_left += left[k] * left[k]
        on_right += (whole[k] - left[k]) * (whole[k] - left[k])
    return on_left, on_right


cdef inline double rate(
    Gini gini, const Items* items, const Entry* entries, int64_t first, int64_t n, Totals* left,
    Prefixes* block,
) noexcept nogil:
    cdef Searched node = gini.node
    cdef double* totals = left.classes
    cdef double step, before, found, on_left, on_right, weight = left.weight
    cdef int64_t i, k, largest = 0
    on_left, on_right = square_sides(gini, totals)  # Afresh, so that no error builds up.
    for i in range(n):
        k, step = items.label[row_of(entries[i])], weight_of(items, row_of(entries[i]))
        before = totals[k]
        totals[k] = before + step
        on_left += step * (2 * before + step)
        on_right -= step * (2 * (node.whole.classes[k] - before) - step)
        weight += step
        block.left[i], block.right[i], block.weight[i] = on_left, on_right, weight
    left.weight = weight
    for i in range(whole_vectors(n)):
        found = gain(&node, block.left[i], block.right[i], block.weight[i])
        largest = max(largest, keep_gain(&node, entries, i, first, n, found, block))
    return value_of(largest)


cdef class Gini(OnClasses):
    cdef double impurity_share(self, double share) noexcept nogil:
        return 1 - share

    cdef void enter(self, const Summary* summary, const double* values) noexcept nogil:
        OnClasses.enter(self, summary, values)
        self.node.baseline = summary.weight - summary.impurity

    cdef void narrow(self, const Items* items, const Entry* present, Py_ssize_t n) noexcept nogil:
        """As in R, a Gini gain counts from the present rows' own total."""
        OnClasses.narrow(self, items, present, n)
        self.node.baseline = square_sides(self, self.narrowed)[0] / self.node.whole.weight

    cdef double gain_of(self, const Totals* left) noexcept nogil:
        cdef double on_left, on_right
        on_left, on_right = square_sides(self, left.classes)
        return gain(&self.node, on_left, on_right, left.weight)

    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil:
        return rate(self, items, entries, first, n, left, block)
