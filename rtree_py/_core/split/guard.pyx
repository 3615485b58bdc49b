"""The guard against factors of many levels, whose best subset fits any noise.

A level's reliability is the share of its observed effect that new rows can be expected to show.
With g a row's gradient, (sum of g)^2 less the sum of g^2 is the sum of the products of different
rows. It is 0 on average unless the level's rows have something in common, and no lone outlier,
heavy weight or bootstrap copy can raise it.
"""

from libc.math cimport sqrt

from ..data.ranked_rows cimport row_of
from ..runtime.fast_math cimport logarithm
from .items cimport count_of

# The variance between levels is taken this many standard errors below its estimate, since a tree
# tries a factor at many nodes.
cdef double CAUTION = 1.5
cdef double LONE_ROW = 1.3  # A level of fewer effective rows shows no spread of its own.


cdef double effective_rows(
    const Items* items, const Entry* entries, Py_ssize_t n, bint resampled
) noexcept nogil:
    """Kish's effective sample size. Unless `resampled`, a count is so many rows."""
    cdef double weight, total = 0, squares = 0
    cdef Py_ssize_t i
    if items.weight == NULL:
        return n
    for i in range(n):
        weight = items.weight[row_of(entries[i])]
        total += weight
        squares += weight * weight / (1 if resampled else count_of(items, row_of(entries[i])))
    return total * total / squares


cdef inline double noise_of(const Evidence* level) noexcept nogil:
    """The variance of the level's sum, from the spread of its rows about their own mean."""
    if level.n_rows < LONE_ROW:
        return level.sum_of_squares
    return max(level.n_rows * level.sum_of_squares - level.squared_sum, 0) / (level.n_rows - 1)


cdef bint find_reliabilities(
    const Evidence* levels, Py_ssize_t n, double dimensions, double* reliabilities
) noexcept nogil:
    """Set each level's, from 0 to 1; say whether any is above 0."""
    cdef const Evidence* level
    cdef double pairs, spread, noise, signal, standing_out, largest = 0
    cdef double products = 0, paired_weight = 0, variance = 0, all_noise = 0, repeated_weight = 0
    cdef double weight = 0, squares = 0
    cdef Py_ssize_t i
    for i in range(n):
        level = levels + i
        weight, squares = weight + level.weight, squares + level.sum_of_squares
        if level.n_rows < LONE_ROW:
            continue
        pairs, spread = 1 - 1 / level.n_rows, level.sum_of_squares / level.weight
        products += level.squared_sum / level.weight - spread
        paired_weight += pairs * level.weight
        variance += 2 * pairs * spread * spread / dimensions
        all_noise, repeated_weight = all_noise + noise_of(level), repeated_weight + level.weight
    if paired_weight == 0:
        return False
    # Gradients about the node's own mean add up to 0, which lowers every product a little.
    cdef double between = (products - CAUTION * sqrt(variance)) / paired_weight
    between = max(between + squares / (weight * weight), 0)
    # The largest of n squared normal scores seldom passes this.
    cdef double threshold = 2 + 2 * logarithm(n)
    threshold = 1 + threshold / sqrt(dimensions)
    for i in range(n):
        level = levels + i
        noise = max(noise_of(level), level.weight * all_noise / repeated_weight)
        signal = between * level.weight * level.weight
        reliabilities[i] = signal / (signal + noise) if signal > 0 else 0
        # One level may matter though the others do not. A few rows that happen to agree show no
        # noise of their own, so they are charged for their size.
        standing_out = threshold * (noise + 2 * level.sum_of_squares / level.n_rows)
        if level.squared_sum > standing_out:
            reliabilities[i] = max(reliabilities[i], 1 - standing_out / level.squared_sum)
        largest = max(largest, reliabilities[i])
    return largest > 0
