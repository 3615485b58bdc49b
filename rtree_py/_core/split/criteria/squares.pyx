# Built for each vector width.
"""The sum of squares. A side of weight w and centred sum s scores s^2 / w.

Under an L2 penalty s is the sum about 0, and the side scores s^2 / (w + l2).
"""

from libc.stdint cimport int64_t

from ...data.ranked_rows cimport Entry
from ...runtime.fast_math cimport value_of
from ..items cimport TIE, Items, Summary, Totals
from .criterion cimport Prefixes, Searched, keep_gain, two_ratios, whole_vectors
from .means cimport SUBTRACTION_LIMIT, run_sums


cdef inline double gain(
    const Searched* node, double l2, double left, double left_weight
) noexcept nogil:
    cdef double right = node.whole.sum - left, right_weight = node.whole.weight - left_weight
    if l2:
        left, right = left + node.mean * left_weight, right + node.mean * right_weight
        left_weight, right_weight = left_weight + l2, right_weight + l2
    return two_ratios(left * left, left_weight, right * right, right_weight) - node.baseline


cdef inline double rate_cuts(
    const Searched* node, double l2, int direction, const Entry* entries, int64_t first, int64_t n,
    Prefixes* block,
) noexcept nogil:
    cdef int64_t i, largest = 0
    cdef double found, rise
    for i in range(whole_vectors(n)):
        found = gain(node, l2, block.left[i], block.weight[i])
        if direction:
            # This has the sign of the right side's mean less the left's.
            rise = node.whole.sum * block.weight[i] - block.left[i] * node.whole.weight
            found = found if direction * rise >= 0 else 0.0
        largest = max(largest, keep_gain(node, entries, i, first, n, found, block))
    return value_of(largest)


cdef inline double rate(
    Squares squares, const Items* items, const Entry* entries, int64_t first, int64_t n,
    Totals* left, Prefixes* block,
) noexcept nogil:
    cdef Searched node = squares.node
    run_sums(items, entries, n, left, block)
    # Each case is compiled with its constants in place.
    if squares.direction:
        return rate_cuts(&node, squares.l2, squares.direction, entries, first, n, block)
    if squares.l2:
        return rate_cuts(&node, squares.l2, 0, entries, first, n, block)
    return rate_cuts(&node, 0, 0, entries, first, n, block)


cdef class Squares(OnMeans):
    def __init__(self, settings):
        super().__init__(settings)
        self.l2 = settings.l2

    cdef bint subtract(
        self, const Summary* whole, const Summary* part, Summary* rest, double* values
    ) noexcept nogil:
        """It fails if it would cost digits."""
        cdef double weight = whole.weight - part.weight, shift = part.mean - whole.mean
        # Both are about the whole's mean, and the two sides' totals add up to its residual.
        cdef double part_total = part.residual + part.weight * shift
        cdef double total = whole.residual - part_total, difference = total / weight
        rest.weight, rest.count = weight, whole.count - part.count
        values[0] = rest.mean = whole.mean + difference
        rest.residual = total - weight * (rest.mean - whole.mean)
        rest.impurity = whole.impurity - part.impurity - (
            total * difference + part_total * part_total / part.weight
            - whole.residual * whole.residual / whole.weight
        )
        rest.tolerance, rest.may_split = TIE * rest.impurity, True
        rest.measured_weight, rest.measured_squares = whole.measured_weight, whole.measured_squares
        return (
            (0 < rest.measured_squares < SUBTRACTION_LIMIT * rest.impurity)
            & (rest.measured_weight < SUBTRACTION_LIMIT * weight)
        )

    cdef void enter(self, const Summary* summary, const double* values) noexcept nogil:
        OnMeans.enter(self, summary, values)
        cdef double total = summary.residual + (summary.mean * summary.weight if self.l2 else 0)
        self.node.baseline = total * total / (summary.weight + self.l2)

    cdef double gain_of(self, const Totals* left) noexcept nogil:
        return gain(&self.node, self.l2, left.sum, left.weight)

    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil:
        return rate(self, items, entries, first, n, left, block)
