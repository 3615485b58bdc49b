from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .memory cimport Buffer
from .nodes cimport Store

cdef enum:
    # What a sign says. The comparison with the cut is added to it, so for a number it says left.
    STAY = 0
    GO_LEFT = 1
    GO_RIGHT = 2


cdef struct Signpost:
    double cut  # NaN at a split on levels.
    int32_t term
    int32_t offset
    uint32_t start  # Its first word of signs.
    uint32_t last  # The place of its last sign, which also stands for all later ones.
    int64_t padding


cdef struct Signposts:
    const Signpost* posts
    const uint64_t* words


cdef int put_up_signposts(
    const Store* store, Py_ssize_t tree, bint stop, Buffer posts, Buffer words, Signposts* made
) except -1 nogil


cdef inline int64_t sign_place(double x) noexcept nogil:
    """Signs are two bits each: one for a missing value, then one for each level."""
    return 2 * <int64_t><int32_t>min(max(x, 0.0), 1e9) + 2 if x == x else 0


cdef inline int64_t read_sign(
    const uint64_t* words, const Signpost* post, uint64_t place
) noexcept nogil:
    place = min(place, <uint64_t>post.last)
    return words[post.start + (place >> 6)] >> (place & 63) & 3
