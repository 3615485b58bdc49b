"""Impurities and gains.

With w the weight of a side, s its centred sum and t its class totals, a side scores

    squares   s^2 / w
    Gini      sum(t^2) / w
    deviance  2 * (sum(t log t) - w log w)

and a split gains its two sides' scores less the node's own.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, log
from libc.string cimport memset

from ..data.ranked_rows cimport row_of
from ..runtime.intrinsics cimport flat_void
from ..runtime.memory cimport address, allocate

import numpy as np

cdef double CANCELLATION_LIMIT = 1e3
cdef double SUBTRACTION_LIMIT = 1e2


cdef int prepare_scorer(Scorer* scorer, settings, list memory) except -1:
    scorer.criterion = settings.criterion
    scorer.n_classes = settings.n_classes
    scorer.min_count = settings.min_count
    scorer.min_weight = settings.min_weight
    scorer.n_log_n = <const double*>address(settings.n_log_n, np.float64)
    memory.append(settings.n_log_n)
    scorer.n_present = 0
    if scorer.n_classes:
        scorer.present = <int32_t*>allocate(memory, scorer.n_classes, sizeof(int32_t))
    return 0


cdef int prepare_totals(Totals* totals, Py_ssize_t n_classes, list memory) except -1:
    totals.classes = <double*>allocate(memory, n_classes, sizeof(double)) if n_classes else NULL
    return 0


cdef flat_void squares_about(
    const Items* items, const Entry* entries, Py_ssize_t n, double shift, Summary* summary
) noexcept nogil:
    """Summarise in one pass, from the differences from `shift`."""
    cdef double difference, weight = 0, total = 0, squares = 0
    cdef Py_ssize_t i, row
    if items.weight == NULL:
        weight = n
        for i in range(n):
            difference = items.y[row_of(entries[i])] - shift
            total += difference
            squares += difference * difference
    else:
        for i in range(n):
            row = row_of(entries[i])
            difference = items.y[row] - shift
            weight += items.weight[row]
            total += items.weight[row] * difference
            squares += items.weight[row] * difference * difference
    difference = total / weight
    summary.weight = weight
    summary.mean = shift + difference
    summary.residual = total - weight * (summary.mean - shift)
    summary.impurity = max(squares - total * difference, 0)
    summary.measured_weight, summary.measured_squares = weight, squares


cdef inline double count_rows(
    const Items* items, const Entry* entries, Py_ssize_t n, double weight
) noexcept nogil:
    cdef double count = 0
    cdef Py_ssize_t i
    if items.count == NULL:
        return n
    if items.count == items.weight:
        return weight
    for i in range(n):
        count += items.count[row_of(entries[i])]
    return count


cdef void summarise(
    const Scorer* scorer, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
    double* classes,
) noexcept nogil:
    cdef Totals totals
    cdef double share, impurity = 0
    cdef Py_ssize_t k
    if scorer.criterion == SQUARES:
        # Shifting by one of the values makes a constant's sum of squares exactly 0.
        squares_about(items, entries, n, items.y[row_of(entries[n // 2])], summary)
        if summary.measured_squares > CANCELLATION_LIMIT * summary.impurity:
            squares_about(items, entries, n, summary.mean, summary)
        summary.count = count_rows(items, entries, n, summary.weight)
        return
    totals.classes = classes
    totals.weight = totals.count = 0
    memset(classes, 0, scorer.n_classes * sizeof(double))
    add_items(scorer, items, entries, n, &totals)
    for k in range(scorer.n_classes):
        if 0 < classes[k] < totals.weight:
            share = classes[k] / totals.weight
            impurity += classes[k] * (1 - share if scorer.criterion == GINI else -2 * log(share))
    summary.weight, summary.count, summary.impurity = totals.weight, totals.count, impurity
    summary.mean = summary.residual = summary.measured_squares = 0


cdef bint subtract(const Summary* whole, const Summary* part, Summary* rest) noexcept nogil:
    """Summarise a node's other rows without reading them; fail if that would cost digits."""
    cdef double weight = whole.weight - part.weight, shift = part.mean - whole.mean
    # Both are about the whole's mean, and the two sides' totals add up to its residual.
    cdef double part_total = part.residual + part.weight * shift
    cdef double total = whole.residual - part_total, difference = total / weight
    rest.weight, rest.count = weight, whole.count - part.count
    rest.mean = whole.mean + difference
    rest.residual = total - weight * (rest.mean - whole.mean)
    rest.impurity = whole.impurity - part.impurity - (
        total * difference + part_total * part_total / part.weight
        - whole.residual * whole.residual / whole.weight
    )
    rest.measured_weight, rest.measured_squares = whole.measured_weight, whole.measured_squares
    return (
        (0 < rest.measured_squares < SUBTRACTION_LIMIT * rest.impurity)
        & (rest.measured_weight < SUBTRACTION_LIMIT * weight)
    )


cdef void enter_node(Scorer* scorer, const Summary* summary, const double* classes) noexcept nogil:
    cdef Py_ssize_t k
    scorer.whole.weight, scorer.whole.count = summary.weight, summary.count
    scorer.whole.sum, scorer.whole.classes = summary.residual, <double*>classes
    # The right side's weight comes from a subtraction, and means nothing below its rounding.
    scorer.least_weight = max(scorer.min_weight, 16 * DBL_EPSILON * summary.weight)
    scorer.tolerance = TIE * summary.impurity
    if scorer.criterion == SQUARES:
        scorer.baseline = summary.residual * summary.residual / summary.weight
        return
    scorer.n_present = 0
    for k in range(scorer.n_classes):
        if classes[k] > 0:
            scorer.present[scorer.n_present] = k
            scorer.n_present += 1
    # In a large and nearly pure node, the scores dwarf the impurity, and so does their rounding.
    scorer.tolerance += 64 * DBL_EPSILON * summary.weight
    if scorer.criterion == GINI:
        scorer.baseline = summary.weight - summary.impurity
    else:
        scorer.baseline = -summary.impurity
        scorer.tolerance += 64 * DBL_EPSILON * fabs(n_log_n(scorer.n_log_n, summary.weight))


cdef void leave_out_missing(
    Scorer* scorer, const Items* items, const Entry* present, Py_ssize_t n, double* classes
) noexcept nogil:
    """Narrow the node to the `present` items. Gains still count from the node's fitted value."""
    cdef Totals node = scorer.whole
    cdef Py_ssize_t i, k
    scorer.whole.classes = classes
    clear(scorer, &scorer.whole)
    add_items(scorer, items, present, n, &scorer.whole)
    scorer.baseline = 0
    for i in range(scorer.n_present):
        k = scorer.present[i]
        if scorer.criterion == GINI:
            scorer.baseline += classes[k] * classes[k] / scorer.whole.weight
        else:
            scorer.baseline += 2 * classes[k] * log(node.classes[k] / node.weight)


cdef void clear(const Scorer* scorer, Totals* totals) noexcept nogil:
    cdef Py_ssize_t i
    totals.weight = totals.count = totals.sum = 0
    for i in range(scorer.n_present):
        totals.classes[scorer.present[i]] = 0


cdef void add_items(
    const Scorer* scorer, const Items* items, const Entry* entries, Py_ssize_t n, Totals* totals
) noexcept nogil:
    cdef double weight, all_weight = 0, total = 0
    cdef Py_ssize_t i, row
    for i in range(n):
        row = row_of(entries[i])
        weight = 1 if items.weight == NULL else items.weight[row]
        all_weight += weight
        if scorer.criterion == SQUARES:
            total += weight * (items.y[row] - items.centre)
        else:
            totals.classes[items.label[row]] += weight
    totals.weight += all_weight
    totals.sum += total
    totals.count += count_rows(items, entries, n, all_weight)


cdef void join(
    const Scorer* scorer, const Totals* first, const Totals* second, Totals* both
) noexcept nogil:
    cdef Py_ssize_t i, k
    both.weight, both.count = first.weight + second.weight, first.count + second.count
    both.sum = first.sum + second.sum
    for i in range(scorer.n_present):
        k = scorer.present[i]
        both.classes[k] = first.classes[k] + second.classes[k]


cdef double gain_of(const Scorer* scorer, const Totals* left) noexcept nogil:
    """The gain of parting `left` from the rest of the node; 0 if the limits forbid it."""
    cdef double left_weight = left.weight, right_weight = scorer.whole.weight - left.weight
    cdef double on_left = 0, on_right = 0, here, there
    cdef Py_ssize_t i
    if min(left.count, scorer.whole.count - left.count) < scorer.min_count:
        return 0
    if min(left_weight, right_weight) <= scorer.least_weight:
        return 0
    if scorer.criterion == SQUARES:
        there = scorer.whole.sum - left.sum
        on_left, on_right = left.sum * left.sum, there * there
    for i in range(scorer.n_present):
        here = left.classes[scorer.present[i]]
        there = scorer.whole.classes[scorer.present[i]] - here
        if scorer.criterion == GINI:
            on_left += here * here
            on_right += there * there
        else:
            on_left += n_log_n(scorer.n_log_n, here)
            on_right += n_log_n(scorer.n_log_n, there)
    if scorer.criterion != DEVIANCE:
        return two_ratios(on_left, left_weight, on_right, right_weight) - scorer.baseline
    on_left -= n_log_n(scorer.n_log_n, left_weight)
    on_right -= n_log_n(scorer.n_log_n, right_weight)
    return 2 * (on_left + on_right) - scorer.baseline
