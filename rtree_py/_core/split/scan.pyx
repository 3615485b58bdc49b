# Built for each vector width.
"""The split scan: the best cut of items that stand in order."""

from libc.stdint cimport int64_t

from ..data.ranked_rows cimport row_of
from ..nodes.node cimport MISSING_LEFT, MISSING_RIGHT
from ..runtime.fast_math cimport bits_of
from .criteria.criterion cimport BLOCK, LANES, Prefixes, allowed_gain, whole_vectors
from .items cimport count_of, fetch_items


cdef inline int64_t first_reaching(const Prefixes* block, int64_t n, double gain) noexcept nogil:
    cdef int64_t i, first = n, wanted = max(bits_of(gain), 1)
    for i in range(whole_vectors(n)):
        # A cut that falls short gets the bit BLOCK, which puts it past the end without a branch.
        first = min(first, i | -<int64_t>(block.gains[i] < wanted) & BLOCK)
    return first


cdef inline void scan_range(
    Criterion criterion, Totals* left, const Items* items, const Entry* entries, Py_ssize_t first,
    Py_ssize_t end, double floor, Split* found,
) noexcept nogil:
    """Try the cuts after items `first` up to `end`. Only a gain above `floor` needs its place."""
    cdef Prefixes block
    cdef double gain, tolerance = criterion.node.tolerance
    cdef Py_ssize_t i, n, last_vector, start = 0
    while start < end:
        n = min(<Py_ssize_t>BLOCK, end - start)
        if items.uncached:
            fetch_items(items, entries + start + n, min(<Py_ssize_t>BLOCK, end - start - n))
        last_vector = whole_vectors(n) - LANES
        for i in range(LANES):  # Its unused lanes must not be slow subnormals.
            block.weight[last_vector + i] = 0
            block.left[last_vector + i] = block.right[last_vector + i] = 0
        gain = criterion.rate_block(items, entries + start, first - start, n, left, &block)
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


cdef inline bint suffice(
    Criterion criterion, const Items* items, const Entry* entries, Py_ssize_t n
) noexcept nogil:
    return criterion.items_needed(items, entries, 1, n, NULL, 0) <= n


cdef inline void try_cuts(
    Criterion criterion, Totals* left, const Items* items, const Entry* entries, Py_ssize_t n,
    Py_ssize_t n_missing, double extra_on_right, uint8_t missing, Split* best, double floor,
) noexcept nogil:
    """Scan with `left` already on the left."""
    cdef double min_count = criterion.min_count, before = best.gain
    cdef Py_ssize_t first = items_to_reach(items, entries, 1, n, min_count - left.count) - 1
    cdef Py_ssize_t end = n - items_to_reach(
        items, entries + n - 1, -1, n, min_count - extra_on_right
    )
    if criterion.limits_sides:
        first = max(first, -1 + criterion.items_needed(
            items, entries, 1, end, entries + n, n_missing if missing == MISSING_LEFT else 0
        ))
        end = min(end, n - criterion.items_needed(
            items, entries + n - 1, -1, n - first - 1, entries + n,
            n_missing if missing == MISSING_RIGHT else 0,
        ))
    if first < end:
        scan_range(criterion, left, items, entries, first, end, floor, best)
    if best.gain > before:
        best.missing = missing


cdef bint scan_cuts(
    Criterion criterion, Totals* left, const Items* items, const Entry* entries,
    Py_ssize_t n_present, Py_ssize_t n_missing, Split* best,
) noexcept nogil:
    """Replace `best`, and say so, if a cut here beats it. The missing items follow the present.

    `left` is room to work. A term's own best cut does not depend on `best`, so terms can be
    searched in any order.
    """
    cdef Split found
    cdef double alone, missing_count = 0, floor = best.gain + criterion.node.tolerance
    cdef Py_ssize_t i
    found.gain = 0
    criterion.clear(left)
    if n_missing == 0:
        try_cuts(criterion, left, items, entries, n_present, 0, 0, 0, &found, floor)
    else:
        for i in range(n_present, n_present + n_missing):
            missing_count += count_of(items, row_of(entries[i]))
        try_cuts(
            criterion, left, items, entries, n_present, n_missing, missing_count, MISSING_RIGHT,
            &found, floor,
        )
        criterion.clear(left)
        criterion.add_items(items, entries + n_present, n_missing, left)
        alone = allowed_gain(criterion, left)  # It has no direction to keep to.
        if criterion.limits_sides and not (
            suffice(criterion, items, entries, n_present)
            and suffice(criterion, items, entries + n_present, n_missing)
        ):
            alone = 0
        try_cuts(
            criterion, left, items, entries, n_present, n_missing, 0, MISSING_LEFT, &found, floor
        )
        if alone > found.gain + criterion.node.tolerance:
            found.gain, found.n_left, found.missing = alone, n_present, MISSING_RIGHT
    if found.gain <= floor:
        return False
    best.gain, best.n_left, best.missing = found.gain, found.n_left, found.missing
    return True
