cimport cython
from libc.stdint cimport int64_t, uint64_t

from .rules cimport Branch, TermCodes

cdef enum:
    MAX_DEPTH = 64

    GROW = 0
    PRUNE = 1
    CHANGE = 2
    N_MOVES = 3


cdef struct NodeList:
    Branch** items
    Py_ssize_t count


@cython.final
cdef class SampledTrees:
    cdef list memory
    cdef TermCodes* terms
    cdef Py_ssize_t n_terms, n_rows, n_words, n_code_words, n_trees
    cdef Branch** roots
    cdef Branch* spare
    cdef NodeList leaves, splits, twigs  # Of the tree in hand. A twig is a split with two leaves.
    cdef NodeList returning  # The last tree's leaves, which the residuals have yet to lose again.
    cdef uint64_t* chosen
    cdef double log_split[MAX_DEPTH + 1]
    cdef double log_stay[MAX_DEPTH + 1]
    cdef double leaf_precision, noise_precision
    cdef uint64_t random
    cdef int64_t unchecked
    cdef int64_t proposed[N_MOVES]
    cdef int64_t accepted[N_MOVES]
    # A row's weighted residual is residuals[row] + shift * weights[row]; they sum to `total`.
    cdef double* residuals
    cdef double* weights  # NULL if all are 1.
    cdef double shift, total

    cdef double* padded(self, object values) except NULL
    cdef int add_spares(self) except -1
    cdef Branch* new_leaf(self, Branch* parent, int side) except NULL nogil
    cdef Branch* leaf_like(self, const Branch* node) except NULL nogil
    cdef void release(self, Branch* node) noexcept nogil
    cdef void survey(self, Branch* root) noexcept nogil
    cdef void enlist(self, Branch* node) noexcept nogil
    cdef int divide(self, Branch* node) except -1 nogil
    cdef int divide_like(self, Branch* node, const Branch* model) except -1 nogil
    cdef void sum_right_sides(self, Branch* node, Py_ssize_t first) noexcept nogil
    cdef void total_left_sides(self, Branch* node) noexcept nogil
    cdef double score(self, const Branch* node) noexcept nogil
    cdef int move(self, Branch** root) except -1 nogil
    cdef void add_leaves(
        self, const NodeList* leaves, double sign, Py_ssize_t first
    ) noexcept nogil
    cdef void shift_by(self, const NodeList* leaves, double sign) noexcept nogil
    cdef void exchange_trees(self, Branch* candidate) noexcept nogil
    cdef int sweep(self) except -1 nogil
