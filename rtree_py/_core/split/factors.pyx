"""Splits on unordered factors: pool each level's rows, then order the levels or try subsets."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint8_t, uint32_t

from .criteria cimport SQUARES, TIE, Scorer, add_items, clear, gain_of, join, prepare_totals
from ..data.ranked_rows cimport make_entry, missing_rank, rank_of, row_of, sort_entries
from ..runtime.memory cimport allocate, allocate_entries
from ..nodes.node cimport LEFT, MISSING_LEFT, MISSING_RIGHT, RIGHT
from .scan cimport scan_cuts

cdef double SETTLED = 1e-9
cdef int POWER_ITERATIONS = 100


cdef int prepare_levels(
    Levels* levels, settings, Py_ssize_t max_levels, Py_ssize_t max_items, list memory
) except -1:
    cdef Py_ssize_t i, n_classes = settings.n_classes
    cdef Py_ssize_t room = max_levels + 2
    cdef Py_ssize_t n_items = min(room * max(n_classes, 1), max_items + 2)
    levels.one_vs_rest, levels.rare_count, levels.from_bins = settings.one_vs_rest, 0, False
    levels.subset_limit = min(settings.subset_limit, MAX_SUBSET_LEVELS)
    levels.level = <int32_t*>allocate(memory, room, sizeof(int32_t))
    levels.starts = <int32_t*>allocate(memory, room, sizeof(int32_t))
    levels.listed = <int32_t*>allocate(memory, room, sizeof(int32_t))
    levels.y = <double*>allocate(memory, n_items, sizeof(double))
    levels.weight = <double*>allocate(memory, n_items, sizeof(double))
    levels.count = <double*>allocate(memory, n_items, sizeof(double))
    levels.keys = <double*>allocate(memory, room, sizeof(double))
    levels.vectors = <double*>allocate(memory, 3 * n_classes, sizeof(double))
    levels.label = <uint16_t*>allocate(memory, n_items, sizeof(uint16_t))
    levels.in_turn = allocate_entries(memory, n_items)
    levels.ordered = allocate_entries(memory, n_items)
    levels.unsorted = allocate_entries(memory, room)
    levels.by_key = allocate_entries(memory, room)
    for i in range(n_items):
        levels.in_turn[i] = i
    for i in range(MAX_SUBSET_LEVELS + 1):
        prepare_totals(&levels.single[i], n_classes, memory)
        prepare_totals(&levels.partial[i], n_classes, memory)
    return 0


cdef inline Py_ssize_t pool_run(
    Levels* levels, const Scorer* scorer, const Items* items, const Entry* entries, Py_ssize_t n,
    Py_ssize_t item,
) noexcept nogil:
    """Write one level's items from `item` on; return where the next level's start."""
    cdef Totals totals
    cdef double* place = levels.vectors
    cdef Py_ssize_t i, k, row, first = item
    if scorer.criterion == SQUARES:
        totals.weight = totals.count = totals.sum = 0
        add_items(scorer, items, entries, n, &totals)
        levels.y[item] = totals.sum / totals.weight
        levels.weight[item], levels.count[item] = totals.weight, totals.count
        return item + (n > 0)
    for i in range(n):
        place[items.label[row_of(entries[i])]] = -1
    for i in range(n):
        row = row_of(entries[i])
        k = items.label[row]
        if place[k] < 0:
            place[k] = item
            levels.label[item], levels.weight[item], levels.count[item] = k, 0, 0
            item += 1
        first = <Py_ssize_t>place[k]
        levels.weight[first] += 1 if items.weight == NULL else items.weight[row]
        levels.count[first] += 1 if items.count == NULL else items.count[row]
    return item


cdef inline Py_ssize_t pool_singles(
    Levels* levels, Items items, const Entry* entries, Py_ssize_t n_present
) noexcept nogil:
    """A histogram's bins are levels already; leave out the empty ones, and count the rest."""
    cdef Py_ssize_t i, row, n = 0
    for i in range(n_present):
        row = row_of(entries[i])
        levels.level[n], levels.starts[n] = rank_of(entries[i]), n
        levels.y[n] = items.y[row] - items.centre
        levels.weight[n], levels.count[n] = items.weight[row], items.count[row]
        n += items.count[row] > 0
    return n


cdef void pool(
    Levels* levels, const Scorer* scorer, const Items* items, const Entry* entries,
    Py_ssize_t n_present, Py_ssize_t n_missing,
) noexcept nogil:
    cdef Py_ssize_t end, start = 0, n = 0, item = 0
    if levels.from_bins:
        n = item = pool_singles(levels, items[0], entries, n_present)
        start = n_present
    while start < n_present:
        end = start + 1
        while end < n_present and rank_of(entries[end]) == rank_of(entries[start]):
            end += 1
        levels.level[n], levels.starts[n] = rank_of(entries[start]), item
        item = pool_run(levels, scorer, items, entries + start, end - start, item)
        n, start = n + 1, end
    levels.n, levels.starts[n] = n, item
    levels.starts[n + 1] = pool_run(levels, scorer, items, entries + n_present, n_missing, item)


cdef inline void total_level(
    const Levels* levels, const Scorer* scorer, const Items* pooled, Py_ssize_t i, Totals* totals
) noexcept nogil:
    cdef Py_ssize_t start = levels.starts[i]
    clear(scorer, totals)
    add_items(scorer, pooled, levels.in_turn + start, levels.starts[i + 1] - start, totals)


cdef void project_shares(Levels* levels, const double* direction) noexcept nogil:
    """Set each level's key to its class shares along `direction`."""
    cdef double weight, total
    cdef Py_ssize_t i, item
    for i in range(levels.n):
        weight = total = 0
        for item in range(levels.starts[i], levels.starts[i + 1]):
            weight += levels.weight[item]
            total += levels.weight[item] * direction[levels.label[item]]
        levels.keys[i] = total / weight


cdef void key_by_component(Levels* levels, const Scorer* scorer) noexcept nogil:
    """Keys along the first principal component of the weighted shares, by power iteration."""
    cdef double* direction = levels.vectors
    cdef double* image = direction + scorer.n_classes
    cdef double* totals = image + scorer.n_classes
    cdef double centre, length, change, weight = 0
    cdef Py_ssize_t i, k, item, _
    for k in range(scorer.n_classes):
        # No pattern of whole counts is at right angles to this start.
        direction[k], totals[k] = sqrt(k + 1.5) % 0.37 - 0.185, 0
    for item in range(levels.starts[levels.n]):
        totals[levels.label[item]] += levels.weight[item]
        weight += levels.weight[item]
    for _ in range(POWER_ITERATIONS):
        levels.unchecked += levels.starts[levels.n] + scorer.n_classes
        project_shares(levels, direction)
        centre = length = change = 0
        for k in range(scorer.n_classes):
            centre += totals[k] / weight * direction[k]
            image[k] = 0
        for i in range(levels.n):
            for item in range(levels.starts[i], levels.starts[i + 1]):
                image[levels.label[item]] += levels.weight[item] * (levels.keys[i] - centre)
        for k in range(scorer.n_classes):
            length += image[k] * image[k]
        if length <= (TIE * weight) * (TIE * weight):
            break
        length = sqrt(length)
        for k in range(scorer.n_classes):
            change += fabs(image[k] / length - direction[k])
            direction[k] = image[k] / length
        if change < SETTLED:
            break
    if levels.keys[0] > centre:  # The sign is free: put the first level toward the left.
        for i in range(levels.n):
            levels.keys[i] = -levels.keys[i]


cdef void key_cautiously(Levels* levels) noexcept nogil:
    """Ordered by their own means, many small levels can be cut to fit any noise.

    So the rare ones share a key, and each mean is drawn toward the node's by `rare_count` rows.
    """
    cdef double count, rare_count = 0, rare_weight = 0, rare_sum = 0
    cdef Py_ssize_t i
    for i in range(levels.n):
        if levels.count[i] < levels.rare_count:
            rare_count += levels.count[i]
            rare_weight += levels.weight[i]
            rare_sum += levels.weight[i] * levels.y[i]
    for i in range(levels.n):
        levels.keys[i], count = levels.y[i], levels.count[i]
        if count < levels.rare_count:
            levels.keys[i], count = rare_sum / rare_weight, rare_count
        levels.keys[i] *= count / (count + levels.rare_count)


cdef void set_keys(Levels* levels, const Scorer* scorer) noexcept nogil:
    cdef Py_ssize_t i
    if levels.n <= 2:
        levels.keys[0], levels.keys[1] = 0, 1
    elif scorer.criterion == SQUARES and levels.rare_count and levels.n > MAX_SUBSET_LEVELS:
        key_cautiously(levels)
    elif scorer.criterion == SQUARES:
        for i in range(levels.n):
            levels.keys[i] = levels.y[i]
    elif scorer.n_classes == 2:
        levels.vectors[0], levels.vectors[1] = 0, 1
        project_shares(levels, levels.vectors)
    else:
        key_by_component(levels, scorer)


cdef bint search_in_order(
    Levels* levels, Scan* scan, const Items* pooled, Split* best
) noexcept nogil:
    cdef Py_ssize_t i, item, which, n = levels.n, placed = 0
    cdef uint32_t rank = 0
    set_keys(levels, &scan.scorer)
    cdef double scale, previous, low = levels.keys[0], high = low
    for i in range(n):
        low, high = min(low, levels.keys[i]), max(high, levels.keys[i])
    scale = 4e9 / (high - low) if high - low > 1e-290 else 0
    for i in range(n):
        levels.unsorted[i] = make_entry(<uint32_t>((levels.keys[i] - low) * scale), i)
    sort_entries(levels.unsorted, n, levels.by_key)
    previous = low
    for i in range(n):
        which = row_of(levels.by_key[i])
        rank += levels.keys[which] - previous > TIE * (high - low)
        previous = levels.keys[which]
        for item in range(levels.starts[which], levels.starts[which + 1]):
            levels.ordered[placed] = make_entry(rank, item)
            placed += 1
    for item in range(placed, levels.starts[n + 1]):
        levels.ordered[item] = make_entry(missing_rank(), item)
    if not scan_cuts(scan, pooled, levels.ordered, placed, levels.starts[n + 1] - placed, best):
        return False
    placed = 0
    for i in range(n):
        which = row_of(levels.by_key[i])
        levels.listed[which] = 2 * levels.level[which] + (placed >= best.n_left)
        placed += levels.starts[which + 1] - levels.starts[which]
    return True


cdef inline bint improve(
    Split* found, const Scorer* scorer, const Totals* left, Py_ssize_t choice, uint8_t missing
) noexcept nogil:
    """`n_left` stands for the choice of levels here."""
    cdef double gain = gain_of(scorer, left)
    if gain <= found.gain + scorer.tolerance:
        return False
    found.gain, found.n_left, found.missing = gain, choice, missing
    return True


cdef void try_subsets(
    Levels* levels, const Scorer* scorer, const Totals* extra, uint8_t missing, Split* found
) noexcept nogil:
    """Try the first level with each subset of the others, in the order of their bit masks."""
    cdef Py_ssize_t lowest, others, size = 0
    levels.unchecked += scorer.n_present << levels.n
    join(scorer, &levels.single[0], extra, &levels.partial[0])
    for others in range((1 << (levels.n - 1)) - 1):
        if others:
            # Without its lowest bit, this subset is the latest one with a level fewer.
            lowest = 0
            while not others >> lowest & 1:
                lowest += 1
            size += 1 - lowest
            join(
                scorer, &levels.partial[size - 1], &levels.single[lowest + 1], &levels.partial[size]
            )
        improve(found, scorer, &levels.partial[size], 2 * others + 1, missing)


cdef void try_singles(
    Levels* levels, const Scorer* scorer, const Items* pooled, const Totals* extra, uint8_t missing,
    Split* found,
) noexcept nogil:
    cdef Py_ssize_t i
    levels.unchecked += scorer.n_present * levels.n
    for i in range(levels.n):
        total_level(levels, scorer, pooled, i, &levels.partial[0])
        join(scorer, &levels.partial[0], extra, &levels.partial[0])
        improve(found, scorer, &levels.partial[0], i, missing)


cdef bint search_choices(
    Levels* levels, Scan* scan, const Items* pooled, Split* best
) noexcept nogil:
    """Search each level against the rest, or every subset."""
    cdef const Scorer* scorer = &scan.scorer
    cdef Totals* extra = &levels.single[MAX_SUBSET_LEVELS]
    cdef Py_ssize_t i, turn, n = levels.n
    cdef bint goes_left, alone = False, has_missing = levels.starts[n + 1] > levels.starts[n]
    cdef uint8_t missing = MISSING_RIGHT if has_missing else 0
    cdef Split found
    found.gain = 0
    for i in range(0 if levels.one_vs_rest else n):
        total_level(levels, scorer, pooled, i, &levels.single[i])
    clear(scorer, extra)
    for turn in range(1 + has_missing):
        if turn:
            missing = MISSING_LEFT
            total_level(levels, scorer, pooled, n, extra)
        if levels.one_vs_rest:
            try_singles(levels, scorer, pooled, extra, missing, &found)
        else:
            try_subsets(levels, scorer, extra, missing, &found)
    if has_missing:
        alone = improve(&found, scorer, extra, 0, MISSING_RIGHT)
    if found.gain <= best.gain + scorer.tolerance:
        return False
    best.gain, best.missing = found.gain, found.missing
    for i in range(n):
        goes_left = i == found.n_left if levels.one_vs_rest else found.n_left >> i & 1
        levels.listed[i] = 2 * levels.level[i] + (LEFT if goes_left or alone else RIGHT)
    return True


cdef bint search_levels(
    Levels* levels, Scan* scan, const Items* items, const Entry* entries, Py_ssize_t n_present,
    Py_ssize_t n_missing, Split* best,
) noexcept nogil:
    """As `scan_cuts`, but the sides are written to `levels.listed`."""
    cdef Items pooled
    cdef bint improved
    pool(levels, &scan.scorer, items, entries, n_present, n_missing)
    pooled.y, pooled.label, pooled.centre = levels.y, levels.label, 0
    pooled.weight, pooled.count = levels.weight, levels.count
    pooled.uncached = False
    if levels.n > 2 and (
        levels.one_vs_rest or scan.scorer.n_classes > 2 and levels.n <= levels.subset_limit
    ):
        improved = search_choices(levels, scan, &pooled, best)
    else:
        improved = search_in_order(levels, scan, &pooled, best)
    if improved:
        levels.n_listed = levels.n
    return improved
