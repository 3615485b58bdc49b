"""The statistics of criteria on class totals.

A row's gradient is the indicator of its class, less the node's shares.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt
from libc.string cimport memset

from ...data.ranked_rows cimport Entry, row_of
from ...runtime.memory cimport allocate
from ..items cimport TIE, Evidence, Items, Summary, Totals, count_of, count_rows, weight_of

cdef double SETTLED = 1e-9
cdef int POWER_ITERATIONS = 100


cdef class OnClasses(Criterion):
    """A node keeps its class totals."""

    def __init__(self, settings):
        super().__init__(settings)
        self.present = <int32_t*>allocate(self.memory, self.n_classes, sizeof(int32_t))
        self.narrowed = <double*>allocate(self.memory, 4 * self.n_classes, sizeof(double))
        self.scratch = self.narrowed + self.n_classes

    cdef double impurity_share(self, double share) noexcept nogil:
        """What a row adds to the impurity, if its class has this share."""

    cdef void summarise(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Summary* summary,
        double* values,
    ) noexcept nogil:
        cdef Totals totals = Totals(0, 0, 0, values)
        cdef double impurity = 0
        cdef Py_ssize_t k
        memset(values, 0, self.n_classes * sizeof(double))
        OnClasses.add_items(self, items, entries, n, &totals)
        for k in range(self.n_classes):
            if 0 < values[k] < totals.weight:
                impurity += values[k] * self.impurity_share(values[k] / totals.weight)
        summary.weight, summary.count, summary.impurity = totals.weight, totals.count, impurity
        summary.mean, summary.residual, summary.may_split = 0, 0, impurity > 0
        # In a large and nearly pure node, the scores and their rounding dwarf the impurity.
        summary.tolerance = TIE * impurity + 64 * DBL_EPSILON * totals.weight

    cdef void enter(self, const Summary* summary, const double* values) noexcept nogil:
        cdef Py_ssize_t k
        Criterion.enter(self, summary, values)
        self.n_present = 0
        for k in range(self.n_classes):
            if values[k] > 0:
                self.present[self.n_present] = k
                self.n_present += 1

    cdef void narrow(self, const Items* items, const Entry* present, Py_ssize_t n) noexcept nogil:
        self.node.whole.classes = self.narrowed
        Criterion.narrow(self, items, present, n)

    cdef void clear(self, Totals* totals) noexcept nogil:
        cdef Py_ssize_t i
        totals.weight = totals.count = 0
        for i in range(self.n_present):
            totals.classes[self.present[i]] = 0

    cdef void add_items(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Totals* totals
    ) noexcept nogil:
        cdef double weight, all_weight = 0
        cdef Py_ssize_t i, row
        for i in range(n):
            row = row_of(entries[i])
            weight = weight_of(items, row)
            all_weight += weight
            totals.classes[items.label[row]] += weight
        totals.weight += all_weight
        totals.count += count_rows(items, entries, n, all_weight)

    cdef void join(self, const Totals* first, const Totals* second, Totals* both) noexcept nogil:
        cdef Py_ssize_t i, k
        both.weight, both.count = first.weight + second.weight, first.count + second.count
        for i in range(self.n_present):
            k = self.present[i]
            both.classes[k] = first.classes[k] + second.classes[k]

    cdef Py_ssize_t pool_level(
        self, const Items* items, const Entry* entries, Py_ssize_t n, Pool* pool, Py_ssize_t item
    ) noexcept nogil:
        cdef int32_t* item_of = <int32_t*>self.scratch
        cdef Py_ssize_t i, k, row
        for i in range(n):
            item_of[items.label[row_of(entries[i])]] = -1
        for i in range(n):
            row = row_of(entries[i])
            k = items.label[row]
            if item_of[k] < 0:
                item_of[k] = item
                pool.label[item], pool.weight[item], pool.count[item] = k, 0, 0
                item += 1
            pool.weight[item_of[k]] += weight_of(items, row)
            pool.count[item_of[k]] += count_of(items, row)
        return item

    cdef void key_levels(self, Pool* pool) noexcept nogil:
        """The second class's share; of more classes, the shares' first principal component."""
        cdef double* direction = self.scratch
        cdef double centre = 0
        cdef Py_ssize_t i, k
        if self.n_classes == 2:
            direction[0], direction[1] = 0, 1
        else:
            self.find_component(pool)
        self.project_shares(pool, direction)
        for i in range(self.n_present):
            k = self.present[i]
            centre += direction[k] * self.node.whole.classes[k] / self.node.whole.weight
        for i in range(pool.n + 1):
            pool.keys[i] -= centre

    cdef void project_shares(self, Pool* pool, const double* direction) noexcept nogil:
        """Set each level's key to its class shares along `direction`."""
        cdef double weight, total
        cdef Py_ssize_t i, item
        for i in range(pool.n + 1):
            weight = total = 0
            for item in range(pool.starts[i], pool.starts[i + 1]):
                weight += pool.weight[item]
                total += pool.weight[item] * direction[pool.label[item]]
            pool.keys[i] = total / weight if weight else 0

    cdef void find_component(self, Pool* pool) noexcept nogil:
        """Leave it at the front of `scratch`, by power iteration."""
        cdef double* direction = self.scratch
        cdef double* image = direction + self.n_classes
        cdef double* totals = image + self.n_classes
        cdef double centre, length, change, weight = 0
        cdef Py_ssize_t i, k, item, _
        for k in range(self.n_classes):
            # No pattern of whole counts is at right angles to this start.
            direction[k], totals[k] = sqrt(k + 1.5) % 0.37 - 0.185, 0
        for item in range(pool.starts[pool.n]):
            totals[pool.label[item]] += pool.weight[item]
            weight += pool.weight[item]
        for _ in range(POWER_ITERATIONS):
            self.unchecked += pool.starts[pool.n] + self.n_classes
            self.project_shares(pool, direction)
            centre = length = change = 0
            for k in range(self.n_classes):
                centre += totals[k] / weight * direction[k]
                image[k] = 0
            for i in range(pool.n):
                for item in range(pool.starts[i], pool.starts[i + 1]):
                    image[pool.label[item]] += pool.weight[item] * (pool.keys[i] - centre)
            for k in range(self.n_classes):
                length += image[k] * image[k]
            if length <= (TIE * weight) * (TIE * weight):
                break
            length = sqrt(length)
            for k in range(self.n_classes):
                change += fabs(image[k] / length - direction[k])
                direction[k] = image[k] / length
            if change < SETTLED:
                break
        if pool.keys[0] > centre:  # The sign is free: put the first level toward the left.
            for k in range(self.n_classes):
                direction[k] = -direction[k]

    cdef double squared_shares(self) noexcept nogil:
        cdef double share, total = 0
        cdef Py_ssize_t i
        for i in range(self.n_present):
            share = self.node.whole.classes[self.present[i]] / self.node.whole.weight
            total += share * share
        return total

    cdef double square_gradients(
        self, const Items* items, const Entry* entries, Py_ssize_t n, bint resampled
    ) noexcept nogil:
        cdef double weight, total = 0, length = 1 + self.squared_shares()
        cdef double twice = 2 / self.node.whole.weight
        cdef Py_ssize_t i, row
        for i in range(n):
            row = row_of(entries[i])
            weight = weight_of(items, row)
            weight *= weight / (1 if resampled else count_of(items, row))
            total += weight * (length - twice * self.node.whole.classes[items.label[row]])
        return total

    cdef double weigh_levels(self, const Pool* pool, Evidence* evidence) noexcept nogil:
        cdef const double* whole = self.node.whole.classes
        cdef double weight, own, shared, cubes = 0, squares = self.squared_shares()
        cdef Py_ssize_t i, item
        for i in range(pool.n + 1):
            weight = own = shared = 0
            for item in range(pool.starts[i], pool.starts[i + 1]):
                weight += pool.weight[item]
                own += pool.weight[item] * pool.weight[item]
                shared += pool.weight[item] * whole[pool.label[item]] / self.node.whole.weight
            evidence[i].weight = weight
            evidence[i].squared_sum = own - 2 * weight * shared + weight * weight * squares
        for i in range(self.n_present):
            shared = whole[self.present[i]] / self.node.whole.weight
            cubes += shared * shared * shared
        # With C the covariance of a row's gradient, this is trace(C)^2 / trace(C^2).
        shared = max(squares - 2 * cubes + squares * squares, TIE)
        return max((1 - squares) * (1 - squares) / shared, 1)
