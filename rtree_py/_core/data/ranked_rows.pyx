# Built for each vector width.
"""Sort, partition and filter entries, without branches that depend on the data."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset


cdef extern from "compress.h" nogil:
    bint can_compress "rtree_can_compress"()
    void pack_flags "rtree_pack_flags"(const uint8_t* flags, uint64_t* bits)
    void deal "rtree_deal"(
        const Entry* entries, int64_t n, const uint8_t* flags, const uint64_t* bits, Entry* left,
        Entry* right, int64_t ahead,
    )


cdef enum:
    COUNTING_LIMIT = 64  # Up to here, comparing every pair beats a radix sort's passes.
    LANES = 8  # Entries in the widest vector; `(n + LANES - 1) & -LANES` rounds n up to them.
    MAX_DIGIT_BITS = 11  # A digit's counts stay in the first cache.

UNCACHED_ROWS = 1 << 21  # With more rows than this, what is read by row is fetched ahead.


def set_uncached_rows(Py_ssize_t count):
    """For tests, which cannot afford so many rows. Returns the former count."""
    global UNCACHED_ROWS
    former, UNCACHED_ROWS = UNCACHED_ROWS, count
    return former


cdef void sort_by_counting(const Entry* unsorted, Py_ssize_t n, Entry* result) noexcept nogil:
    """An entry's place is the number of smaller ones: quadratic, but all in vectors."""
    cdef Py_ssize_t i, j, padded = (n + LANES - 1) & -LANES
    cdef Entry others[COUNTING_LIMIT + LANES]
    cdef int64_t smaller
    for i in range(padded):
        others[i] = unsorted[i] | -<Entry>(i >= n)  # The padding is all ones, so never smaller.
    for i in range(n):
        smaller = 0
        for j in range(padded):
            smaller += others[j] < unsorted[i]
        result[smaller] = unsorted[i]


cdef void sort_by_digits(Entry* unsorted, Py_ssize_t n, Entry* result) noexcept nogil:
    cdef uint32_t places[1 << MAX_DIGIT_BITS]
    cdef uint32_t low = missing_rank(), beyond = 0, total, digit
    cdef Py_ssize_t i
    cdef int step
    for i in range(n):
        low = min(low, rank_of(unsorted[i]))
        beyond = max(beyond, <uint32_t>(rank_of(unsorted[i]) + 1))  # Missing wraps to 0.
    low = min(low, beyond)
    cdef int bits = max(bit_length(beyond - low), 1)
    cdef int width = min(bit_length(n) + 1, <int>MAX_DIGIT_BITS)
    cdef int passes = (bits + width - 1) // width
    width = (bits + passes - 1) // passes
    cdef uint32_t mask = (1 << width) - 1
    cdef Entry* source = unsorted
    cdef Entry* target = result
    for step in range(passes):
        memset(places, 0, sizeof(uint32_t) << width)
        for i in range(n):
            places[(min(rank_of(source[i]), beyond) - low) >> step * width & mask] += 1
        total = 0
        for digit in range(mask + 1):
            places[digit], total = total, total + places[digit]
        for i in range(n):
            digit = (min(rank_of(source[i]), beyond) - low) >> step * width & mask
            target[places[digit]] = source[i]
            places[digit] += 1
        source, target = target, source
    if source != result:
        memcpy(result, source, n * sizeof(Entry))


cdef void sort_entries(Entry* unsorted, Py_ssize_t n, Entry* result) noexcept nogil:
    """Sort by rank into `result`. `unsorted` is overwritten."""
    if n <= COUNTING_LIMIT:
        sort_by_counting(unsorted, n, result)
    else:
        sort_by_digits(unsorted, n, result)


cdef Py_ssize_t partition(
    Entry* entries, Py_ssize_t n, const uint8_t* goes_right, Entry* spare
) noexcept nogil:
    """Move the rows that go right to the end, keeping both orders; count the others."""
    cdef Py_ssize_t i, n_right = 0
    cdef Entry entry
    cdef uint8_t side
    for i in range(n):
        entry = entries[i]
        side = goes_right[row_of(entry)]
        entries[i - n_right] = entry
        spare[n_right] = entry
        n_right += side
    memcpy(entries + n - n_right, spare, n_right * sizeof(Entry))
    return n - n_right


cdef void partition_columns(
    Entry* entries, Py_ssize_t n, Py_ssize_t n_left, Py_ssize_t stride, Py_ssize_t n_columns,
    Py_ssize_t skipped, const uint8_t* goes_right, Py_ssize_t span, Entry* spare,
) noexcept nogil:
    """Partition a range of each column but one. The rows are numbered below `span`; up to
    FEW_ROWS, their sides fit in two vector registers."""
    cdef uint64_t bits[FEW_ROWS >> 6]
    cdef Py_ssize_t column
    cdef Entry* left
    cdef bint in_vectors = can_compress(), few_rows = span <= FEW_ROWS
    if in_vectors and few_rows:
        pack_flags(goes_right, bits)
    for column in range(n_columns):
        if column == skipped:
            continue
        left = entries + column * stride
        if not in_vectors:
            partition(left, n, goes_right, spare)
        elif not few_rows:
            deal(left, n, goes_right, NULL, left, spare, FETCH_AHEAD * (span > UNCACHED_ROWS))
            memcpy(left + n_left, spare, (n - n_left) * sizeof(Entry))
        elif n <= LANES:
            deal(left, n, goes_right, bits, left, left + n_left, 0)
        else:  # Reading back a few scattered writes at once would stall, so copy first.
            memcpy(spare, left, ((n + LANES - 1) & -LANES) * sizeof(Entry))
            deal(spare, n, goes_right, bits, left, left + n_left, 0)


cdef Py_ssize_t keep_rows(
    const Entry* entries, Py_ssize_t n, const uint8_t* wanted, Entry* kept
) noexcept nogil:
    """Copy the wanted rows' entries to `kept`, which has room for one more; count them."""
    cdef Py_ssize_t i, n_kept = 0
    cdef Entry entry
    cdef uint8_t keep
    cdef bint uncached = n > UNCACHED_ROWS
    for i in range(n):
        if uncached and i + FETCH_AHEAD < n:
            fetch_rows(wanted, 1, entries + i + FETCH_AHEAD, 1)
        entry = entries[i]
        keep = wanted[row_of(entry)]
        kept[n_kept] = entry
        n_kept += keep
    return n_kept
