"""What the search asks of a criterion. Each thread has its own, which holds the node in hand."""

from libc.float cimport DBL_EPSILON

from ...runtime.memory cimport allocate


cdef class Criterion:
    def __init__(self, settings):
        self.memory, self.n_classes = [settings], settings.n_classes
        self.min_count, self.min_weight = settings.min_count, settings.min_weight
        # The right side's weight comes from a subtraction, and means nothing below its rounding.
        self.min_side_share = max(settings.min_side_share, 16 * DBL_EPSILON)

    cdef int prepare_totals(self, Totals* totals) except -1:
        if self.n_classes:
            totals.classes = <double*>allocate(self.memory, self.n_classes, sizeof(double))
        return 0

    # Nodes.

    cdef void summarise(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
        double* values,
    ) noexcept nogil:
        """Describe a node's rows, and write the `values` that the node keeps."""

    cdef bint subtract(
        self, const Summary* whole, const Summary* part, Summary* rest, double* values
    ) noexcept nogil:
        """Describe a node's other rows without reading them, if that can be done."""
        return False

    cdef void enter(self, const Summary* summary, const double* values) noexcept nogil:
        """Make ready to search a node."""
        self.node.whole = Totals(summary.weight, summary.count, summary.residual, <double*>values)
        self.node.mean, self.node.tolerance = summary.mean, summary.tolerance
        self.node.least_weight = max(self.min_weight, self.min_side_share * summary.weight)

    cdef void enter_totals(self, double weight, double count, double tolerance) noexcept nogil:
        """`enter` a node of relabelled rows, whose mean is 0."""
        cdef Summary summary = Summary(weight, count, 0, 0, 0, tolerance, True, weight, 0)
        self.enter(&summary, NULL)

    cdef int prepare_relabelling(self, Py_ssize_t n_rows) except -1:
        """A criterion that relabels makes room for so many rows, and gives 1."""
        return 0

    cdef const Items* relabel(
        self, const Items* items, const uint32_t* origins, const Entry* entries, Py_ssize_t n,
        const Summary* summary,
    ) noexcept nogil:
        """In place of `enter`: give the items to search the node on, or NULL to leave it a leaf.

        The `entries` are in the order of `Targets.order_by`, if there is one. Unless it is NULL,
        `origins` has each row's number in the table.
        """

    cdef void narrow(self, const Items* items, const Entry* present, Py_ssize_t n) noexcept nogil:
        """Leave only the `present` items in the node. Gains still count from its fitted value."""
        self.clear(&self.node.whole)
        self.add_items(items, present, n, &self.node.whole)
        self.node.baseline = 0

    # Sides of a split.

    cdef void clear(self, Totals* totals) noexcept nogil:
        totals.weight = totals.count = totals.sum = 0

    cdef void add_items(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Totals* totals
    ) noexcept nogil:
        pass

    cdef void join(self, const Totals* first, const Totals* second, Totals* both) noexcept nogil:
        both.weight, both.count = first.weight + second.weight, first.count + second.count
        both.sum = first.sum + second.sum

    cdef Py_ssize_t items_needed(
        self, const Items* items, const Entry* entry, Py_ssize_t step, Py_ssize_t n,
        const Entry* held, Py_ssize_t n_held,
    ) noexcept nogil:
        """If `limits_sides`: how many of `n` items from one end a side needs, beside those `held`.

        It is above `n` if they are not enough.
        """

    cdef double gain_of(self, const Totals* left) noexcept nogil:
        """The gain of parting `left` from the rest of the node."""

    cdef double rate_block(
        self, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t n,
        Totals* left, Prefixes* block,
    ) noexcept nogil:
        """Move `n` items to the `left`, and rate a cut after each from `first` on; give the best.

        That takes two passes. The first runs the prefix sums, which cannot be done in vectors; the
        second turns them into gains, in vectors and without a branch.
        """

    # Levels of a factor.

    cdef Py_ssize_t pool_level(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Pool* pool, Py_ssize_t item
    ) noexcept nogil:
        """Write one level's items from `item` on; give where the next level's start."""

    cdef void key_levels(self, Pool* pool) noexcept nogil:
        """Set the keys, so that a good split is a cut between levels in their order."""

    cdef double square_gradients(
        self, const Items* items, const Entry* entries, Py_ssize_t n, bint resampled
    ) noexcept nogil:
        """The sum of the rows' squared gradients. Unless `resampled`, a count is so many rows."""

    cdef double weigh_levels(self, const Pool* pool, Evidence* evidence) noexcept nogil:
        """Set each level's weight and squared sum; give the dimensions that a gradient has."""
