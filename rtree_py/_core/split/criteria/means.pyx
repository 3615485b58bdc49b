"""The statistics of criteria that need only each side's weight and mean."""

from ...runtime.intrinsics cimport flat_void
from ..items cimport TIE, Evidence, Pool, Summary, count_of, count_rows, weight_of

# Past this loss of precision in a one-pass sum of squares, it is taken again about the mean.
cdef double CANCELLATION_LIMIT = 1e3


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


cdef inline void add_sums(
    const Items* items, const Entry* entries, Py_ssize_t n, Totals* totals
) noexcept nogil:
    cdef double weight, all_weight = 0, total = 0
    cdef Py_ssize_t i, row
    for i in range(n):
        row = row_of(entries[i])
        weight = weight_of(items, row)
        all_weight += weight
        total += weight * (items.y[row] - items.centre)
    totals.weight += all_weight
    totals.sum += total
    totals.count += count_rows(items, entries, n, all_weight)


cdef class OnMeans(Criterion):
    """A node keeps its mean, and its impurity is the sum of squares unless a criterion has one."""

    cdef void summarise(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
        double* values,
    ) noexcept nogil:
        # Shifting by one of the values makes a constant's sum of squares exactly 0.
        squares_about(items, entries, n, items.y[row_of(entries[n // 2])], summary)
        if summary.measured_squares > CANCELLATION_LIMIT * summary.impurity:
            squares_about(items, entries, n, summary.mean, summary)
        summary.count = count_rows(items, entries, n, summary.weight)
        summary.tolerance, summary.may_split = TIE * summary.impurity, summary.impurity > 0
        values[0] = summary.mean

    cdef void add_items(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Totals* totals
    ) noexcept nogil:
        add_sums(items, entries, n, totals)

    cdef Py_ssize_t pool_level(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Pool* pool, Py_ssize_t item
    ) noexcept nogil:
        cdef Totals totals = Totals(0, 0, 0, NULL)
        add_sums(items, entries, n, &totals)
        pool.y[item] = totals.sum / totals.weight if n else 0
        pool.weight[item], pool.count[item] = totals.weight, totals.count
        return item + (n > 0)

    cdef void key_levels(self, Pool* pool) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(pool.n + 1):
            pool.keys[i] = pool.y[i]

    cdef double square_gradients(
        self, const Items* items, const Entry* entries, Py_ssize_t n, bint resampled
    ) noexcept nogil:
        cdef double gradient, total = 0
        cdef Py_ssize_t i, row
        for i in range(n):
            row = row_of(entries[i])
            gradient = weight_of(items, row) * (items.y[row] - items.centre)
            total += gradient * gradient / (1 if resampled else count_of(items, row))
        return total

    cdef double weigh_levels(self, const Pool* pool, Evidence* evidence) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(pool.n + 1):
            evidence[i].weight = pool.weight[i]
            evidence[i].squared_sum = (pool.weight[i] * pool.y[i]) * (pool.weight[i] * pool.y[i])
        return 1
