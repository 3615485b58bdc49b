# Built for each vector width.
"""Sums over an honest forest's leaves, from which come its estimates and their variances.

Trees 0 and 1 share a half-sample, as do 2 and 3, and so on: each pair is a "little bag".
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ..nodes.node cimport Node, Store, view
from ..predict.block cimport rows_in_mask
from ..runtime.memory cimport address, allocate
from ..runtime.thread_team cimport tick

import numpy as np

cdef enum:
    MOMENTS = 4


cdef struct TreeLeaves:
    # One tree's, and where each row ends in it.
    const Node* nodes
    const double* moments
    const int32_t* ends


cdef inline const double* values_of(TreeLeaves leaves, int width, uint32_t row) noexcept nogil:
    cdef const Node* leaf = leaves.nodes + leaves.ends[row]
    return &leaf.cut.value if width == 1 else leaves.moments + width * <int64_t>leaf.cut.value


cdef inline void add_values(
    TreeLeaves leaves, int width, const uint32_t* rows, Py_ssize_t n, double* sums, double* counts
) noexcept nogil:
    cdef double total[MOMENTS]
    cdef const double* values
    cdef Py_ssize_t i, k, row
    for i in range(n):
        row = rows[i]
        values = values_of(leaves, width, row)
        for k in range(width):  # All the loads come first, so that they make one vector.
            total[k] = sums[row * width + k] + values[k]
        for k in range(width):
            sums[row * width + k] = total[k]
        counts[row] += 1


cdef inline double departure(
    const double* values, int width, const double* means, const double* slopes
) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(width):
        total += slopes[k] * (values[k] - means[k])
    return total


cdef inline void add_pair(
    TreeLeaves first, TreeLeaves second, int width, const uint32_t* rows, Py_ssize_t n,
    const double* means, const double* slopes, double* sums,
) noexcept nogil:
    cdef Py_ssize_t i, row, at
    cdef double a, b
    for i in range(n):
        row = rows[i]
        at = row * width
        a = departure(values_of(first, width, row), width, means + at, slopes + at)
        b = departure(values_of(second, width, row), width, means + at, slopes + at)
        sums[3 * row] += (a + b) * (a + b) / 4
        sums[3 * row + 1] += (a - b) * (a - b) / 4
        sums[3 * row + 2] += 1


@cython.final
cdef class LittleBags:
    """Rows that end at `ends`, trees by rows; with `oob_masks`, in the trees that did not see them.

    A leaf's values are its own, or else its row of its tree's part of `moments`.
    """

    cdef Store store
    cdef Py_ssize_t n_rows
    cdef int width
    cdef const double* moments
    cdef const int32_t* ends
    cdef const uint8_t* oob_masks
    cdef uint32_t* rows
    cdef int64_t unchecked
    cdef list memory

    def __init__(self, trees, moments, ends, oob_masks):
        self.memory, self.store = [trees, moments, ends, oob_masks], view(trees)
        self.n_rows, self.width = ends.shape[1], 1 if moments is None else MOMENTS
        n_leaves = (self.store.n_nodes + len(trees)) // 2
        self.moments = <const double*>address(moments, np.float64, MOMENTS * n_leaves)
        self.ends = <const int32_t*>address(ends, np.int32, len(trees) * self.n_rows)
        self.oob_masks = <const uint8_t*>address(
            oob_masks, np.uint8, len(trees) * ((self.n_rows + 7) >> 3)
        )
        self.rows = <uint32_t*>allocate(self.memory, self.n_rows + 1, sizeof(uint32_t))
        cdef Py_ssize_t row
        for row in range(self.n_rows):
            self.rows[row] = row

    cdef inline TreeLeaves leaves(self, Py_ssize_t tree) noexcept nogil:
        cdef Py_ssize_t start = self.store.starts[tree]
        cdef TreeLeaves leaves = TreeLeaves(
            self.store.nodes + start, NULL, self.ends + tree * self.n_rows
        )
        if self.moments != NULL:  # A tree of n nodes has (n + 1) / 2 leaves.
            leaves.moments = self.moments + MOMENTS * ((start + tree) >> 1)
        return leaves

    cdef inline Py_ssize_t list_rows(self, Py_ssize_t tree) except -1 nogil:
        tick(&self.unchecked, 4 * self.n_rows + 8)
        if self.oob_masks == NULL:
            return self.n_rows
        return rows_in_mask(
            self.oob_masks + tree * ((self.n_rows + 7) >> 3), 0, self.n_rows, self.rows
        )

    def sum_values(self):
        """Rows by values, summed over the trees; and each row's number of trees."""
        sums, counts = np.zeros((self.n_rows, self.width)), np.zeros(self.n_rows)
        cdef double* total = <double*>address(sums, np.float64)
        cdef double* count = <double*>address(counts, np.float64)
        cdef Py_ssize_t tree, n
        with nogil:
            for tree in range(self.store.n_trees):
                n = self.list_rows(tree)
                if self.width == 1:
                    add_values(self.leaves(tree), 1, self.rows, n, total, count)
                else:
                    add_values(self.leaves(tree), MOMENTS, self.rows, n, total, count)
        return sums, counts

    def sum_pairs(self, means, slopes):
        """For each row: the sums of squares between and within pairs, and its number of pairs.

        They are of each tree's departure from the forest, ``slopes @ (values - means)``.
        """
        sums = np.zeros((self.n_rows, 3))
        cdef double* total = <double*>address(sums, np.float64)
        cdef Py_ssize_t pair, n, size = self.n_rows * self.width
        cdef const double* mean = <const double*>address(means, np.float64, size)
        cdef const double* slope = <const double*>address(slopes, np.float64, size)
        cdef TreeLeaves first, second
        with nogil:
            for pair in range(self.store.n_trees // 2):
                n = self.list_rows(2 * pair)
                first, second = self.leaves(2 * pair), self.leaves(2 * pair + 1)
                if self.width == 1:
                    add_pair(first, second, 1, self.rows, n, mean, slope, total)
                else:
                    add_pair(first, second, MOMENTS, self.rows, n, mean, slope, total)
        return sums.T
