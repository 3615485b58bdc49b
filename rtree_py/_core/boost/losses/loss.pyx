# Built for each vector width.
"""What boosting asks of a loss.

With g the gradient of a row's loss and h its Hessian, a least-squares tree on the targets -g / h
with weights h takes Newton steps. A loss without Hessians counts each as 1.
"""

from ...runtime.memory cimport address, allocate

import numpy as np

from .observed import first_scores

cdef enum:
    LANES = 8  # Partial sums. Their number is fixed, so every vector width gives the same bits.

# On the log or logit scale. A leaf whose rows are all 0, or all surprising, would step far more.
cdef double LONGEST_STEP = 10
# The share that a class without rows starts from, and the like for counts that are all 0.
RAREST = 1e-12


cdef class Loss:
    """A subclass is named after its `distribution`, and has at least `error_name`, `best_constant`
    and `measure`."""

    link = "identity"
    has_hessians = False
    needs_status = False  # Whether the response is Surv(time, status).
    least_hessian = 0.0  # That a child needs, in rows of typical weight.
    parameter_name = None  # The argument of `boost` that sets `parameter`.

    def __init__(self, Py_ssize_t n_classes, double parameter):
        self.n_outputs, self.parameter = 1, parameter

    def __reduce__(self):
        return type(self), (self.n_outputs, self.parameter)

    @property
    def distribution(self):
        return type(self).__name__.lower()

    @staticmethod
    def suits(n_classes):
        """Whether it takes a response of so many classes; numbers have 0."""
        return n_classes == 0

    @staticmethod
    def default_parameter(observed):
        return 0.0

    def check_response(self, name, y):
        """Refuse values for which the loss has no meaning."""

    def inverse_link(self, scores):
        """From outputs by rows, to values or to rows by classes."""
        return np.exp(np.minimum(scores[0], 700)) if self.link == "log" else scores[0]

    def on(self, observed, start):
        """A copy that keeps the scores of these rows, which begin at `start` and the offset."""
        return self.at(observed, first_scores(start, observed.offset, len(observed.y)))

    def at(self, observed, scores):
        """As `on`, with each row's scores given: outputs by rows."""
        loss = type(self)(self.n_outputs, self.parameter)
        loss.attach(observed, scores)
        return loss

    def row_losses(self):
        """Each row's loss, times its weight."""
        losses = np.empty(self.n_rows + LOSS_BLOCK)
        cdef double* errors = <double*>address(losses, np.float64)
        self.sweep()
        for first in range(0, self.n_rows, LOSS_BLOCK):
            self.total_from(first, errors + <Py_ssize_t>first)
        return losses[:self.n_rows]

    def dispersion(self):
        """The squared gradients over the Hessians: about 1, unless the response has units."""
        cdef double weight, gradient, squares = 0, hessians = 0
        cdef Py_ssize_t i
        if self.hessians == NULL:
            return 1.0
        self.row_losses()
        for i in range(self.n_outputs * self.n_rows):
            weight = 1 if self.weights == NULL else self.weights[i % self.n_rows]
            gradient = self.targets[i] * self.hessians[i]
            squares, hessians = squares + gradient * gradient / weight, hessians + self.hessians[i]
        return squares / hessians

    def attach(self, observed, scores):
        """A loss that keeps more for each row, such as the order of its times, adds that here."""
        self.memory, self.n_rows = [observed, scores], len(observed.y)
        self.y = <const double*>address(observed.y, np.float64)
        self.weights = <const double*>address(observed.weights, np.float64, self.n_rows)
        self.scores = <double*>address(scores, np.float64, self.n_outputs * self.n_rows)
        self.targets = <double*>allocate(self.memory, scores.size, sizeof(double))
        if self.has_hessians:
            self.hessians = <double*>allocate(self.memory, scores.size, sizeof(double))

    cdef int sweep(self) except -1 nogil:
        """If a row's gradient depends on the other rows' scores, set `needs_sweep`, and pass over
        them all here. It is called after each stage, before the blocks are measured."""

    cdef void measure(self, Block rows) noexcept nogil:
        """Set the rows' errors, targets and any Hessians, leaving out their weights."""

    cdef double step(self, double mean) noexcept nogil:
        """How far a leaf moves, given its mean target."""
        return mean

    cdef int set_steps(self, Leaves* tree, Team team) except -1 nogil:
        """Turn the leaves' mean targets into their steps."""
        cdef Py_ssize_t node
        cdef double step
        if self.hessians != NULL:
            for node in range(tree.n_nodes):
                step = self.step(tree.steps[node])
                tree.steps[node] = min(max(step, -LONGEST_STEP), LONGEST_STEP)
        return 0

    cdef double total_from(self, Py_ssize_t first, double* errors) noexcept nogil:
        """Measure the block that starts at this row, and total its weighted `errors`."""
        cdef Block rows = Block(
            first, min(<Py_ssize_t>LOSS_BLOCK, self.n_rows - first), self.n_rows, self.y + first,
            self.scores + first, self.targets + first, NULL, errors,
        )
        if self.hessians != NULL:
            rows.hessians = self.hessians + first
        self.measure(rows)
        return weigh(rows, self.weights, self.n_outputs)


cdef inline double weigh(Block rows, const double* weights, Py_ssize_t n_outputs) noexcept nogil:
    """Multiply the errors and Hessians by the rows' weights, and total the errors."""
    cdef double totals[LANES]
    cdef double total = 0
    cdef Py_ssize_t i, k
    if weights != NULL:
        for i in range(rows.n):
            rows.errors[i] *= weights[rows.first + i]
    if weights != NULL and rows.hessians != NULL:
        for k in range(n_outputs):
            for i in range(rows.n):
                rows.hessians[k * rows.stride + i] *= weights[rows.first + i]
    for i in range(rows.n, LOSS_BLOCK):
        rows.errors[i] = 0
    for k in range(LANES):
        totals[k] = 0
    for i in range(LOSS_BLOCK // LANES):
        for k in range(LANES):
            totals[k] += rows.errors[i * LANES + k]
    for k in range(LANES):
        total += totals[k]
    return total


def bisect(too_high, low, high, width):
    """Where `too_high` turns true between `low` and `high`, to within `width`."""
    middle = (low + high) / 2
    while low < middle < high and high - low > width:
        low, high = (low, middle) if too_high(middle) else (middle, high)
        middle = (low + high) / 2
    return middle
