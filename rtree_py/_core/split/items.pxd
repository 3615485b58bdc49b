# What a split is searched over.
#
#   item      A row, or rows pooled into one weighted row: a factor's level, or a bin.
#   count     How many rows an item stands for. The size limits apply to counts.
#   impurity  What a criterion minimises, such as the sum of squares. Some criteria have none.
#   gain      What a split is worth: usually the impurity that it removes.

from libc.stdint cimport int32_t, uint16_t

from ..data.ranked_rows cimport Entry, fetch_rows, row_of
from ..nodes.node cimport TIE  # no-cython-lint


cdef struct Items:
    const double* y
    const uint16_t* label  # Each item's class.
    const double* weight  # NULL if all weights and counts are 1.
    const double* count  # NULL if all counts are 1.
    double centre  # Subtracted from y, so that sums keep their digits.
    bint uncached  # There are too many for the cache, so they are fetched ahead.


cdef struct Totals:
    double weight
    double count
    double sum  # Of weight * (y - centre).
    double* classes


cdef struct Summary:
    # A node's rows. Its values, such as class totals, are kept with the nodes.
    double weight
    double count
    double mean
    double residual  # The sum of weight * (y - mean): not quite 0, as the mean is rounded.
    double impurity
    double tolerance  # Gains this close are equal.
    bint may_split  # False if no split can gain anything.
    # What the last summary taken from the rows had; subtractions lose digits against these.
    double measured_weight
    double measured_squares


cdef struct Pool:
    # A node's rows, pooled into an item per level, or per level and class. The items of the i-th
    # of the n levels present start at starts[i]. The missing rows follow, as if they were level n.
    Py_ssize_t n
    int32_t* starts
    double* y
    uint16_t* label
    double* weight
    double* count
    double* keys  # What each level is ordered by, counted from the node's own.


cdef struct Evidence:
    # Of one level's rows, with g a row's weighted gradient about the node's fitted value.
    double weight
    double n_rows  # The effective number, which unequal weights and bootstrap copies lower.
    double squared_sum  # (sum of g)^2
    double sum_of_squares  # sum of g^2


cdef inline double weight_of(const Items* items, Py_ssize_t row) noexcept nogil:
    return 1 if items.weight == NULL else items.weight[row]


cdef inline double count_of(const Items* items, Py_ssize_t row) noexcept nogil:
    return 1 if items.count == NULL else items.count[row]


cdef inline double count_rows(
    const Items* items, const Entry* entries, Py_ssize_t n, double weight
) noexcept nogil:
    """The total count of items whose total weight is known."""
    cdef double count = 0
    cdef Py_ssize_t i
    if items.count == NULL:
        return n
    if items.count == items.weight:
        return weight
    for i in range(n):
        count += items.count[row_of(entries[i])]
    return count


cdef inline void fetch_items(const Items* items, const Entry* entries, Py_ssize_t n) noexcept nogil:
    if items.y != NULL:
        fetch_rows(items.y, sizeof(double), entries, n)
    if items.label != NULL:
        fetch_rows(items.label, sizeof(uint16_t), entries, n)
    if items.weight != NULL:
        fetch_rows(items.weight, sizeof(double), entries, n)
