# What a split is worth.
#
#   item      A row, or rows pooled into one weighted row: a factor's level, or a bin.
#   count     How many rows an item stands for. The size limits apply to counts.
#   impurity  What the criterion minimises: sum of squares, deviance or Gini total.
#   gain      The impurity that a split removes.

from libc.stdint cimport int32_t, int64_t, uint16_t

from ..runtime.fast_math cimport logarithm
from ..data.ranked_rows cimport Entry, fetch_rows

cdef extern from *:
    const double TIE "1e-10"  # Relative differences this small are rounding. store.py has it too.

cdef enum:
    SQUARES = 0
    DEVIANCE = 1
    GINI = 2


cdef struct Items:
    const double* y
    const uint16_t* label  # In place of y, for classes.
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
    # A node's rows. Its class totals are kept with the nodes.
    double weight
    double count
    double mean
    double residual  # The sum of weight * (y - mean): not quite 0, as the mean is rounded.
    double impurity
    # What the last summary taken from the rows had; subtractions lose digits against these.
    double measured_weight
    double measured_squares  # 0 for classes.


cdef struct Scorer:
    int criterion
    Py_ssize_t n_classes
    const double* n_log_n  # A table, if all weights are whole numbers.
    double min_count
    double min_weight
    # The node being searched.
    Totals whole
    int32_t* present  # Its classes.
    Py_ssize_t n_present
    double baseline  # The score of leaving it whole.
    double least_weight
    double tolerance  # Gains this close are equal.


cdef inline double n_log_n(const double* table, double weight) noexcept nogil:
    if table != NULL:
        return table[<int64_t>weight]
    weight = max(weight, 1e-300)  # A difference of totals may round to below 0.
    return weight * logarithm(weight)


cdef inline double two_ratios(
    double left, double left_weight, double right, double right_weight
) noexcept nogil:
    return (left * right_weight + right * left_weight) / (left_weight * right_weight)


cdef inline void fetch_items(const Items* items, const Entry* entries, Py_ssize_t n) noexcept nogil:
    if items.label == NULL:
        fetch_rows(items.y, sizeof(double), entries, n)
    else:
        fetch_rows(items.label, sizeof(uint16_t), entries, n)
    if items.weight != NULL:
        fetch_rows(items.weight, sizeof(double), entries, n)


cdef int prepare_scorer(Scorer* scorer, settings, list memory) except -1
cdef int prepare_totals(Totals* totals, Py_ssize_t n_classes, list memory) except -1
cdef void summarise(
    const Scorer* scorer, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
    double* classes,
) noexcept nogil
cdef bint subtract(const Summary* whole, const Summary* part, Summary* rest) noexcept nogil
cdef void enter_node(Scorer* scorer, const Summary* summary, const double* classes) noexcept nogil
cdef void leave_out_missing(
    Scorer* scorer, const Items* items, const Entry* present, Py_ssize_t n, double* classes
) noexcept nogil
cdef void clear(const Scorer* scorer, Totals* totals) noexcept nogil
cdef void add_items(
    const Scorer* scorer, const Items* items, const Entry* entries, Py_ssize_t n, Totals* totals
) noexcept nogil
cdef void join(
    const Scorer* scorer, const Totals* first, const Totals* second, Totals* both
) noexcept nogil
cdef double gain_of(const Scorer* scorer, const Totals* left) noexcept nogil
