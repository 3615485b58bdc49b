"""The split scan: the best cut of items that stand in order.

Each block of items takes two passes. The first runs the prefix sums, which cannot be done in
vectors; the second turns them into gains and finds the largest, in vectors and without a branch.
"""

from libc.stdint cimport int64_t, uint16_t

from .criteria cimport (
    DEVIANCE, GINI, SQUARES, add_items, clear, fetch_items, gain_of, n_log_n, prepare_scorer,
    prepare_totals, two_ratios,
)
from ..runtime.fast_math cimport bits_of, value_of
from ..data.ranked_rows cimport row_of
from ..runtime.intrinsics cimport wide_void
from ..runtime.memory cimport allocate
from ..nodes.node cimport MISSING_LEFT, MISSING_RIGHT

cdef enum:
    BLOCK = 256
    LANES = 8


cdef struct Prefixes:
    # After each item: the left side's weight, and the two sides' scores before any division.
    # For squares, `left` is the centred sum; for deviance, it is the whole score.
    double weight[BLOCK]
    double left[BLOCK]
    double right[BLOCK]
    int64_t gains[BLOCK]  # As bits.


cdef int prepare_scan(Scan* scan, settings, list memory) except -1:
    prepare_scorer(&scan.scorer, settings, memory)
    prepare_totals(&scan.left, scan.scorer.n_classes, memory)
    if scan.scorer.n_classes:
        scan.class_scores = <double*>allocate(memory, scan.scorer.n_classes, sizeof(double))
    scan.direction = 0
    return 0


cdef inline void run_squares(
    Scan* scan, const Items* items, const Entry* entries, Py_ssize_t n, Prefixes* out
) noexcept nogil:
    cdef double weight = scan.left.weight, total = scan.left.sum, centre = items.centre
    cdef const double* y = items.y
    cdef const double* weights = items.weight
    cdef Py_ssize_t i, row
    if weights == NULL:
        for i in range(n):
            total += y[row_of(entries[i])] - centre
            out.left[i] = total
        for i in range(whole_vectors(n)):
            out.weight[i] = weight + <int>(i + 1)
        weight += n
    else:
        for i in range(n):
            row = row_of(entries[i])
            total += weights[row] * (y[row] - centre)
            weight += weights[row]
            out.left[i], out.weight[i] = total, weight
    scan.left.weight, scan.left.sum = weight, total


cdef inline void run_gini(
    Scan* scan, const Items* items, const Entry* entries, Py_ssize_t n, Prefixes* out
) noexcept nogil:
    cdef const double* whole = scan.scorer.whole.classes
    cdef double* left = scan.left.classes
    cdef double step, before, weight = scan.left.weight, on_left = 0, on_right = 0
    cdef Py_ssize_t i, k
    for i in range(scan.scorer.n_present):  # Afresh in each block, so that no error builds up.
        k = scan.scorer.present[i]
        on_left += left[k] * left[k]
        on_right += (whole[k] - left[k]) * (whole[k] - left[k])
    for i in range(n):
        k = items.label[row_of(entries[i])]
        step = 1 if items.weight == NULL else items.weight[row_of(entries[i])]
        before = left[k]
        left[k] = before + step
        on_left += step * (2 * before + step)
        on_right -= step * (2 * (whole[k] - before) - step)
        weight += step
        out.left[i], out.right[i], out.weight[i] = on_left, on_right, weight
    scan.left.weight = weight


cdef inline void run_deviance(
    Scan* scan, const double* table, const Items* items, const Entry* entries, Py_ssize_t n,
    Prefixes* out,
) noexcept nogil:
    """An item changes only its own class's score. The logarithms have loops of their own."""
    cdef const double* whole = scan.scorer.whole.classes
    cdef double* left = scan.left.classes
    cdef double* scores = scan.class_scores
    cdef double step, total = 0, weight = scan.left.weight, whole_weight = scan.scorer.whole.weight
    cdef uint16_t labels[BLOCK]
    cdef Py_ssize_t i, k
    for i in range(scan.scorer.n_present):
        k = scan.scorer.present[i]
        scores[k] = n_log_n(table, left[k]) + n_log_n(table, whole[k] - left[k])
        total += scores[k]
    for i in range(n):
        labels[i] = k = items.label[row_of(entries[i])]
        step = 1 if items.weight == NULL else items.weight[row_of(entries[i])]
        left[k] += step
        weight += step
        out.left[i], out.right[i], out.weight[i] = left[k], whole[k] - left[k], weight
    for i in range(n if table != NULL else whole_vectors(n)):
        out.left[i] = n_log_n(table, out.left[i]) + n_log_n(table, out.right[i])
        out.right[i] = n_log_n(table, out.weight[i]) + n_log_n(table, whole_weight - out.weight[i])
    for i in range(n):
        total += out.left[i] - scores[labels[i]]
        scores[labels[i]] = out.left[i]
        out.left[i] = 2 * (total - out.right[i])
    scan.left.weight = weight


cdef inline Py_ssize_t whole_vectors(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) & -LANES


cdef inline double rate_cuts(
    const Scan* scan, int criterion, int direction, const Entry* entries, int64_t first, int64_t n,
    Prefixes* block,
) noexcept nogil:
    """Store the gain of a cut after each item from `first` up to `n`; return the largest."""
    cdef double whole_weight = scan.scorer.whole.weight, whole_sum = scan.scorer.whole.sum
    cdef double baseline = scan.scorer.baseline, least = scan.scorer.least_weight
    cdef double left_weight, right_weight, left, right, gain
    cdef int64_t i, allowed, bits, largest = 0
    for i in range(whole_vectors(n)):
        left_weight = block.weight[i]
        right_weight = whole_weight - left_weight
        left = block.left[i]
        allowed = (i >= first) & (i < n) & ((entries[i] ^ entries[i + 1]) >> 32 != 0)
        allowed &= (left_weight > least) & (right_weight > least)
        if criterion == SQUARES:
            right = whole_sum - left
            gain = two_ratios(left * left, left_weight, right * right, right_weight)
            if direction:
                allowed &= direction * (right * left_weight - left * right_weight) >= 0
        elif criterion == GINI:
            gain = two_ratios(left, left_weight, block.right[i], right_weight)
        else:
            gain = left
        bits = bits_of(gain - baseline) & -allowed
        block.gains[i] = bits
        largest = max(largest, bits)
    return value_of(largest)


cdef inline int64_t first_reaching(const Prefixes* block, int64_t n, double gain) noexcept nogil:
    cdef int64_t i, first = n, wanted = max(bits_of(gain), 1)
    for i in range(whole_vectors(n)):
        first = min(first, i | -<int64_t>(block.gains[i] < wanted) & BLOCK)
    return first


cdef wide_void scan_range(
    Scan* scan, const Items* items, const Entry* entries, Py_ssize_t first, Py_ssize_t end,
    double floor, Split* found,
) noexcept nogil:
    """Try the cuts after items `first` up to `end`. Only a gain above `floor` needs its place."""
    cdef Prefixes block
    cdef double gain, tolerance = scan.scorer.tolerance
    cdef Py_ssize_t i, n, start = 0
    while start < end:
        n = min(<Py_ssize_t>BLOCK, end - start)
        if items.uncached:
            fetch_items(items, entries + start + n, min(<Py_ssize_t>BLOCK, end - start - n))
        for i in range(LANES):  # The unused lanes of the last vector must not be slow subnormals.
            block.weight[whole_vectors(n) - LANES + i] = 0
            block.left[whole_vectors(n) - LANES + i] = 0
            block.right[whole_vectors(n) - LANES + i] = 0
        if scan.scorer.criterion == GINI:
            run_gini(scan, items, entries + start, n, &block)
            gain = rate_cuts(scan, GINI, 0, entries + start, first - start, n, &block)
        elif scan.scorer.criterion == DEVIANCE:
            if scan.scorer.n_log_n == NULL:
                run_deviance(scan, NULL, items, entries + start, n, &block)
            else:
                run_deviance(scan, scan.scorer.n_log_n, items, entries + start, n, &block)
            gain = rate_cuts(scan, DEVIANCE, 0, entries + start, first - start, n, &block)
        else:
            run_squares(scan, items, entries + start, n, &block)
            if scan.direction:
                gain = rate_cuts(
                    scan, SQUARES, scan.direction, entries + start, first - start, n, &block
                )
            else:
                gain = rate_cuts(scan, SQUARES, 0, entries + start, first - start, n, &block)
        if gain > found.gain + tolerance:
            found.gain = gain
            if gain > floor:
                found.n_left = start + first_reaching(&block, n, gain - tolerance) + 1
        start += n


cdef inline Py_ssize_t items_to_reach(
    const Items* items, const Entry* entry, Py_ssize_t step, Py_ssize_t n, double count
) noexcept nogil:
    """How many items from one end hold `count` rows: at least 1, and at most `n`."""
    cdef Py_ssize_t taken = 0
    if items.count == NULL:
        return <Py_ssize_t>min(max(count, 1), <double>n)
    while taken < n:
        count -= items.count[row_of(entry[taken * step])]
        taken += 1
        if count <= 0:
            break
    return taken


cdef inline void try_cuts(
    Scan* scan, const Items* items, const Entry* entries, Py_ssize_t n, double extra_on_right,
    uint8_t missing, Split* best, double floor,
) noexcept nogil:
    """Scan with `scan.left` already on the left."""
    cdef double min_count = scan.scorer.min_count, before = best.gain
    cdef Py_ssize_t first = items_to_reach(items, entries, 1, n, min_count - scan.left.count) - 1
    cdef Py_ssize_t end = n - items_to_reach(
        items, entries + n - 1, -1, n, min_count - extra_on_right
    )
    if first < end:
        scan_range(scan, items, entries, first, end, floor, best)
    if best.gain > before:
        best.missing = missing


cdef bint scan_cuts(
    Scan* scan, const Items* items, const Entry* entries, Py_ssize_t n_present,
    Py_ssize_t n_missing, Split* best,
) noexcept nogil:
    """Replace `best`, and say so, if a cut here beats it. The missing items follow the present.

    A term's own best cut does not depend on `best`, so terms can be searched in any order.
    """
    cdef Split found
    cdef double alone, missing_count = 0, floor = best.gain + scan.scorer.tolerance
    cdef Py_ssize_t i
    found.gain = 0
    clear(&scan.scorer, &scan.left)
    if n_missing == 0:
        try_cuts(scan, items, entries, n_present, 0, 0, &found, floor)
    else:
        for i in range(n_present, n_present + n_missing):
            missing_count += 1 if items.count == NULL else items.count[row_of(entries[i])]
        try_cuts(scan, items, entries, n_present, missing_count, MISSING_RIGHT, &found, floor)
        clear(&scan.scorer, &scan.left)
        add_items(&scan.scorer, items, entries + n_present, n_missing, &scan.left)
        alone = gain_of(&scan.scorer, &scan.left)
        try_cuts(scan, items, entries, n_present, 0, MISSING_LEFT, &found, floor)
        if alone > found.gain + scan.scorer.tolerance:
            found.gain, found.n_left, found.missing = alone, n_present, MISSING_RIGHT
    if found.gain <= floor:
        return False
    best.gain, best.n_left, best.missing = found.gain, found.n_left, found.missing
    return True
