# Built for each vector width.
"""The pinball loss and the absolute error. A leaf steps to a quantile of its residuals.

A row that is fitted exactly may take any gradient between the two slopes. With many such ties, as
in a response that is mostly 0, a fixed choice would grow the same tree for ever, its leaves unable
to move. So the ties in a leaf that is stuck take the gradient that balances it, and the next tree
looks elsewhere.
"""

from libc.math cimport fabs

from ...data.selection cimport select
from ...runtime.memory cimport Buffer, address, allocate, extend
from ...runtime.thread_team cimport Task, Team
from .loss cimport Block, Leaves, Loss

import numpy as np

# Shrunken steps never arrive, so a residual or step under this share of the mean one counts as 0.
cdef double NEARLY_ZERO = 0.01
# The rows, and the share of a leaf, that must be tied. Fewer are so by chance.
cdef double FEWEST_TIED = 10, LEAST_TIED = 0.05


cdef struct Leaf:
    Py_ssize_t end  # Of its residuals.
    Py_ssize_t n_tied
    double weight
    double tied_weight
    double total_target


cdef class Quantile(Loss):
    error_name = "mean pinball loss"
    parameter_name = "alpha"
    parameter_range = 0, 1

    cdef double above, below  # The targets of rows on either side of the fit.
    cdef double largest  # Residuals count as at most this in their mean, as some may be wild.
    cdef double tie_width
    cdef double* tie_targets  # NaN until the row is tied in a leaf that is stuck.
    cdef double* residuals
    cdef double* residual_weights
    cdef Buffer leaves
    cdef Leaves* tree

    @staticmethod
    def default_parameter(observed):
        return 0.5

    def best_constant(self, observed):
        return np.array([observed.quantile(observed.less_offset, self.parameter)])

    def attach(self, observed, scores):
        Loss.attach(self, observed, scores)
        self.above, self.below = self.parameter, self.parameter - 1
        self.largest = observed.typical_size(observed.y - scores[0])
        tie_targets, self.leaves = np.full(self.n_rows, np.nan), Buffer(sizeof(Leaf))
        self.memory.append(tie_targets)
        self.tie_targets = <double*>address(tie_targets, np.float64)
        self.residuals = <double*>allocate(self.memory, self.n_rows, sizeof(double))
        if self.weights != NULL:
            self.residual_weights = <double*>allocate(self.memory, self.n_rows, sizeof(double))

    cdef void measure(self, Block rows) noexcept nogil:
        cdef double above = self.above, below = self.below, tie_width = self.tie_width
        cdef const double* tie_targets = self.tie_targets + rows.first
        cdef Py_ssize_t i
        cdef double residual, slope, if_tied
        cdef bint is_tied
        for i in range(rows.n):
            residual, if_tied = rows.y[i] - rows.scores[i], tie_targets[i]
            slope = above if residual > 0 else below if residual < 0 else 0.0
            is_tied = (fabs(residual) <= tie_width) & (if_tied == if_tied)
            rows.targets[i] = if_tied if is_tied else slope
            rows.errors[i] = slope * residual

    cdef int set_steps(self, Leaves* tree, Team team) except -1 nogil:
        cdef Py_ssize_t node
        self.tree, self.leaves.length = tree, 0
        self.list_residuals(<Leaf*>extend(self.leaves, tree.n_nodes))
        team.run(<Task>step_to_quantile, <void*>self, tree.n_nodes)
        for node in range(tree.n_nodes):
            if self.is_stuck(node):
                self.balance_ties(<Leaf*>self.leaves.data)
                break
        return 0

    cdef void list_residuals(self, Leaf* leaves) noexcept nogil:
        """Put the bag's residuals in the order of their leaves, and set `tie_width`."""
        cdef Leaves tree = self.tree[0]
        cdef Py_ssize_t node, row, place = 0
        cdef double weight, total_size = 0, total_weight = 0
        for node in range(tree.n_nodes):
            leaves[node] = Leaf(place, 0, 0, 0, 0)
            place += tree.counts[node]
        for row in range(self.n_rows):
            if tree.in_bag == NULL or tree.in_bag[row]:
                place = leaves[tree.of_row[row]].end
                leaves[tree.of_row[row]].end += 1
                self.residuals[place], weight = self.y[row] - self.scores[row], 1
                if self.weights != NULL:
                    self.residual_weights[place] = weight = self.weights[row]
                total_size += weight * min(fabs(self.residuals[place]), self.largest)
                total_weight += weight
        self.tie_width = NEARLY_ZERO * total_size / total_weight

    cdef bint is_stuck(self, Py_ssize_t node) noexcept nogil:
        cdef Leaf leaf = (<Leaf*>self.leaves.data)[node]
        return leaf.n_tied >= FEWEST_TIED and leaf.tied_weight > LEAST_TIED * leaf.weight

    cdef void balance_ties(self, Leaf* leaves) noexcept nogil:
        """In the leaves that are stuck, shift the tied rows' targets so that all add up to 0."""
        cdef Leaves tree = self.tree[0]
        cdef Py_ssize_t row, node
        cdef double target
        for row in range(self.n_rows):
            if tree.in_bag == NULL or tree.in_bag[row]:
                target = self.targets[row] * (1 if self.weights == NULL else self.weights[row])
                leaves[tree.of_row[row]].total_target += target
        for row in range(self.n_rows):
            node = tree.of_row[row]
            if fabs(self.y[row] - self.scores[row]) <= self.tie_width and self.is_stuck(node):
                target = self.targets[row] - leaves[node].total_target / leaves[node].tied_weight
                self.tie_targets[row] = min(max(target, self.below), self.above)


cdef class Laplace(Quantile):
    """The median, with twice the pinball loss."""

    error_name = "mean absolute error"
    parameter_name = None

    def attach(self, observed, scores):
        Quantile.attach(self, observed, scores)
        self.above, self.below = 1, -1


cdef int step_to_quantile(Quantile loss, Py_ssize_t node, int worker) except -1 nogil:
    """If the step is nearly 0, also weigh the leaf's ties."""
    cdef Leaf* leaf = <Leaf*>loss.leaves.data + node
    cdef Py_ssize_t i, n = loss.tree.counts[node]
    cdef double* residuals = loss.residuals + leaf.end - n
    cdef double* weights = NULL
    if n == 0:
        return 0
    leaf.weight = n
    if loss.weights != NULL:
        weights, leaf.weight = loss.residual_weights + leaf.end - n, 0
        for i in range(n):
            leaf.weight += weights[i]
    cdef double wanted = leaf.weight * (loss.parameter * (1 - 1e-12))  # Less any rounding.
    loss.tree.steps[node] = select(residuals, weights, n, wanted)
    if fabs(loss.tree.steps[node]) <= loss.tie_width:
        for i in range(n):
            if fabs(residuals[i]) <= loss.tie_width:
                leaf.n_tied += 1
                leaf.tied_weight += 1 if weights == NULL else weights[i]
    return 0
