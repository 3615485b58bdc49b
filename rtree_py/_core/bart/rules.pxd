from libc.stdint cimport int32_t, int64_t, uint64_t

from .rows cimport WORD_BITS
from ..nodes.node cimport Cut

cdef enum:
    # The forms of a rule. Under the first two, the codes from `cut` on go right.
    CUT = 0  # With the missing code as its cut, it parts missing values from present ones.
    CUT_MISSING_LEFT = 1
    ONE_LEVEL = 2
    SUBSET = 3


cdef struct TermCodes:
    const uint64_t* planes
    const double* edges
    int32_t* entries  # Room for one for each level.
    int32_t position, n_planes, n_bins, n_codes
    bint is_factor, has_missing


cdef struct Branch:
    # A node of a tree that is being sampled.
    Branch* parent  # While the node is spare, the next spare one.
    Branch* children[2]  # NULL at a leaf.
    const TermCodes* term
    int32_t form, cut
    int32_t side, depth
    int32_t n_open  # The terms that the ancestors' rules leave a rule for.
    int64_t count
    Cut stored_cut  # A factor's rule as the kept draws hold it, once `stored_rule` is not 0.
    int32_t stored_rule
    double weight, total, value  # `total` sums the weighted residuals of the other trees.
    uint64_t* rows
    uint64_t* codes  # For a factor, the codes that go right.


cdef struct Reach:
    # The codes of one term that the ancestors' rules let through to a node.
    int32_t count
    int32_t low, high  # For numbers, the first and last bin.
    bint missing


cdef inline bint is_leaf(const Branch* node) noexcept nogil:
    return node.children[0] == NULL


cdef inline bint has_code(const uint64_t* codes, size_t code) noexcept nogil:
    return codes[code // WORD_BITS] >> code % WORD_BITS & 1


cdef inline Py_ssize_t code_words(const TermCodes* term) noexcept nogil:
    return ((<Py_ssize_t>1 << term.n_planes) + WORD_BITS - 1) // WORD_BITS


cdef Reach reach_of(const Branch* node, const TermCodes* term) noexcept nogil
cdef void draw_rule(
    Branch* node, const TermCodes* terms, Py_ssize_t n_terms, uint64_t* random
) noexcept nogil
cdef double log_rule_prior(const Branch* node) noexcept nogil
cdef void copy_rule(Branch* node, const Branch* source) noexcept nogil
cdef bint nudge_rule(Branch* node, uint64_t* random) noexcept nogil
cdef void rows_going_right(const Branch* node, Py_ssize_t n_words, uint64_t* rows) noexcept nogil
