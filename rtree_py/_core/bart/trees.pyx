"""BART's trees while they are sampled, and the Bayesian backfitting that updates them.

Each tree in turn is taken out of the fit, offered one Metropolis-Hastings move with its leaf values
integrated out, given new leaf values, and put back. Every move builds a candidate for one node's
subtree, so one score serves them all. A tree with an empty leaf has no prior mass.
"""

cimport cython
from libc.math cimport INFINITY, log, log1p, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from .rows cimport (
    LANES, WORD_BITS, add_over, bit_of, divide_rows, sum_over, word_of, words_for, words_used,
)
from .rules cimport (
    code_words, copy_rule, draw_rule, is_leaf, log_rule_prior, nudge_rule, reach_of,
    rows_going_right,
)
from ..runtime.memory cimport address, allocate
from ..nodes.node cimport LEFT, RIGHT
from ..runtime.random cimport random_below, random_exponential, random_fraction, random_normal
from ..runtime.thread_team cimport tick

import numpy as np

cdef enum:
    SPARES = 64
    # All the passes of a step take this many words of rows at a time, which stay in the cache.
    STRETCH = 64

# The chances of the moves; a lone root always tries to grow. The rest are changes that nudge.
cdef double GROW_CHANCE = 0.25, PRUNE_CHANCE = 0.25, REDRAW_CHANCE = 0.25


cdef inline void append(NodeList* nodes, Branch* node) noexcept nogil:
    nodes.items[nodes.count] = node
    nodes.count += 1


cdef inline Branch* pick(const NodeList* nodes, uint64_t* random) noexcept nogil:
    return nodes.items[random_below(random, nodes.count)]


cdef inline bint is_twig(const Branch* node) noexcept nogil:
    return node != NULL and is_leaf(node.children[LEFT]) and is_leaf(node.children[RIGHT])


cdef inline double log_prune_over_grow(Py_ssize_t n_leaves, Py_ssize_t n_twigs) noexcept nogil:
    """The chance of picking the prune that undoes a grow, over that of picking the grow's leaf.

    `n_leaves` is counted before the grow, and `n_twigs` after it.
    """
    return log(PRUNE_CHANCE / n_twigs * n_leaves / (GROW_CHANCE if n_leaves > 1 else 1))


cdef double sum_totals(Branch* node) noexcept nogil:
    if not is_leaf(node):
        node.total = sum_totals(node.children[LEFT]) + sum_totals(node.children[RIGHT])
    return node.total


@cython.final
cdef class SampledTrees:
    """It starts as lone roots of value 0."""

    def __init__(self, inputs, uint64_t seed):
        cdef Py_ssize_t i, row, most_planes = 0
        cdef TermCodes* term
        cdef Branch* root
        self.memory, self.random = [inputs], seed
        self.n_terms, self.n_trees = len(inputs.terms), inputs.num_trees
        self.n_rows, self.n_words = len(inputs.y), words_for(len(inputs.y))
        self.leaf_precision = inputs.leaf_sd**-2
        self.terms = <TermCodes*>allocate(self.memory, self.n_terms, sizeof(TermCodes))
        for i, coded in enumerate(inputs.terms):
            term = self.terms + i
            term.position, term.is_factor = coded.position, coded.is_factor
            term.has_missing, term.n_bins = coded.has_missing, len(coded.edges)
            term.n_codes, term.n_planes = term.n_bins + term.has_missing, len(coded.planes)
            term.planes = <uint64_t*>address(coded.planes, np.uint64, term.n_planes * self.n_words)
            term.edges = <double*>address(coded.edges, np.float64)
            most_planes = max(most_planes, term.n_planes)
            if term.is_factor:
                term.entries = <int32_t*>allocate(self.memory, term.n_bins, sizeof(int32_t))
                self.n_code_words = max(self.n_code_words, code_words(term))
        for i in range(MAX_DEPTH + 1):
            chance = inputs.base * (1.0 + i) ** -inputs.power if i < MAX_DEPTH else 0
            self.log_split[i], self.log_stay[i] = log(chance), log1p(-chance)
        self.chosen = <uint64_t*>allocate(self.memory, (most_planes + 1) * self.n_words, 8)
        self.leaves.items = <Branch**>allocate(self.memory, self.n_rows, sizeof(Branch*))
        self.splits.items = <Branch**>allocate(self.memory, self.n_rows, sizeof(Branch*))
        self.twigs.items = <Branch**>allocate(self.memory, self.n_rows, sizeof(Branch*))
        self.returning.items = <Branch**>allocate(self.memory, self.n_rows, sizeof(Branch*))
        self.residuals = self.padded(np.zeros(self.n_rows))
        if inputs.weights is not None:
            self.weights = self.padded(inputs.weights)
        memset(self.chosen, 0, self.n_words * sizeof(uint64_t))
        for row in range(self.n_rows):
            self.chosen[word_of(row)] |= bit_of(row)
        cdef double weight = self.n_rows if inputs.weights is None else inputs.weights.sum()
        self.roots = <Branch**>allocate(self.memory, self.n_trees, sizeof(Branch*))
        for i in range(self.n_trees):
            root = self.roots[i] = self.new_leaf(NULL, LEFT)
            root.n_open, root.count, root.weight, root.value = self.n_terms, self.n_rows, weight, 0
            memcpy(root.rows, self.chosen, self.n_words * sizeof(uint64_t))

    cdef double* padded(self, object values) except NULL:
        cdef double* copy = <double*>allocate(self.memory, self.n_words * WORD_BITS, sizeof(double))
        memset(copy, 0, self.n_words * WORD_BITS * sizeof(double))
        memcpy(copy, address(values, np.float64, self.n_rows), self.n_rows * sizeof(double))
        return copy

    cdef int add_spares(self) except -1:
        cdef Py_ssize_t i, stride = self.n_words + (self.n_code_words + LANES - 1) // LANES * LANES
        cdef Branch* nodes = <Branch*>allocate(self.memory, SPARES, sizeof(Branch))
        cdef uint64_t* words = <uint64_t*>allocate(self.memory, SPARES * stride, sizeof(uint64_t))
        for i in range(SPARES):
            nodes[i].rows, nodes[i].codes = words + i * stride, words + i * stride + self.n_words
            nodes[i].parent, self.spare = self.spare, nodes + i
        return 0

    cdef Branch* new_leaf(self, Branch* parent, int side) except NULL nogil:
        if self.spare == NULL:
            with gil:
                self.add_spares()
        cdef Branch* node = self.spare
        self.spare = node.parent
        node.parent, node.side, node.depth = parent, side, parent.depth + 1 if parent else 0
        node.children[LEFT] = node.children[RIGHT] = NULL
        node.stored_rule = 0
        return node

    cdef Branch* leaf_like(self, const Branch* node) except NULL nogil:
        """A leaf that could take the node's place."""
        cdef Branch* leaf = self.new_leaf(node.parent, node.side)
        leaf.n_open, leaf.count, leaf.weight = node.n_open, node.count, node.weight
        memcpy(leaf.rows, node.rows, self.n_words * sizeof(uint64_t))
        return leaf

    cdef void release(self, Branch* node) noexcept nogil:
        if not is_leaf(node):
            self.release(node.children[LEFT])
            self.release(node.children[RIGHT])
        node.parent, self.spare = self.spare, node

    cdef void survey(self, Branch* root) noexcept nogil:
        self.leaves.count = self.splits.count = self.twigs.count = 0
        self.enlist(root)

    cdef void enlist(self, Branch* node) noexcept nogil:
        if is_leaf(node):
            append(&self.leaves, node)
            return
        append(&self.splits, node)
        if is_twig(node):
            append(&self.twigs, node)
        self.enlist(node.children[LEFT])
        self.enlist(node.children[RIGHT])

    cdef int divide(self, Branch* node) except -1 nogil:
        """Give a leaf two children by its rule; 0 if one of them is empty."""
        cdef Branch* left = self.new_leaf(node, LEFT)
        cdef Branch* right = self.new_leaf(node, RIGHT)
        node.children[LEFT], node.children[RIGHT] = left, right
        rows_going_right(node, self.n_words, self.chosen)
        right.count = divide_rows(node.rows, self.n_words, self.chosen, left.rows, right.rows)
        left.count = node.count - right.count
        if left.count == 0 or right.count == 0:
            return 0
        right.weight, right.total = right.count if self.weights == NULL else 0, 0
        left.n_open = node.n_open - (reach_of(left, node.term).count < 2)
        right.n_open = node.n_open - (reach_of(right, node.term).count < 2)
        return 1

    cdef int divide_like(self, Branch* node, const Branch* model) except -1 nogil:
        """Divide a leaf by its own rule, and its children by the rules below `model`."""
        cdef int side
        if not self.divide(node):
            return 0
        for side in range(2):
            if not is_leaf(model.children[side]):
                copy_rule(node.children[side], model.children[side])
                if not self.divide_like(node.children[side], model.children[side]):
                    return 0
        return 1

    cdef void sum_right_sides(self, Branch* node, Py_ssize_t first) noexcept nogil:
        """Add a stretch to the totals of the right children that `divide` has put below a node."""
        if is_leaf(node):
            return
        cdef Branch* right = node.children[RIGHT]
        cdef Py_ssize_t n = min(words_used(self.n_rows) - first, <Py_ssize_t>STRETCH)
        if self.weights != NULL:
            right.weight += sum_over(right.rows + first, n, self.weights + first * WORD_BITS)
        right.total += sum_over(right.rows + first, n, self.residuals + first * WORD_BITS)
        self.sum_right_sides(node.children[LEFT], first)
        self.sum_right_sides(right, first)

    cdef void total_left_sides(self, Branch* node) noexcept nogil:
        if is_leaf(node):
            return
        cdef Branch* left = node.children[LEFT]
        cdef Branch* right = node.children[RIGHT]
        right.total += self.shift * right.weight
        left.weight, left.total = max(node.weight - right.weight, 0), node.total - right.total
        self.total_left_sides(left)
        self.total_left_sides(right)

    cdef double score(self, const Branch* node) noexcept nogil:
        """The log of a subtree's prior times its likelihood, without the prior of its first rule.

        With a the leaves' prior precision, b a leaf's weight over sigma^2 and t its total over
        sigma^2, integrating out its value leaves sqrt(a / (a + b)) * exp(t^2 / (a + b) / 2).
        """
        cdef double result, precision, total
        cdef int side
        if is_leaf(node):
            precision = self.leaf_precision + self.noise_precision * node.weight
            total = self.noise_precision * node.total
            result = (total * total / precision + log(self.leaf_precision / precision)) / 2
            return result + (self.log_stay[node.depth] if node.n_open else 0)
        result = self.log_split[node.depth]
        for side in range(2):
            result += self.score(node.children[side])
            if not is_leaf(node.children[side]):
                result += log_rule_prior(node.children[side])
        return result

    cdef int move(self, Branch** root) except -1 nogil:
        """Take the surveyed tree out of the fit, and offer it one move; 1 if that is taken.

        A rule drawn from the prior is as likely in the proposal as in the prior, so both drop out.
        """
        cdef double choice = random_fraction(&self.random) if self.splits.count else 0
        cdef double log_ratio = -INFINITY
        cdef Branch* node
        cdef Branch* candidate
        cdef int kind
        if choice < GROW_CHANCE:
            kind, node = GROW, pick(&self.leaves, &self.random)
            candidate = self.leaf_like(node)
            if node.n_open and node.depth < MAX_DEPTH:
                draw_rule(candidate, self.terms, self.n_terms, &self.random)
                if self.divide(candidate):
                    log_ratio = log_prune_over_grow(
                        self.leaves.count, self.twigs.count + 1 - is_twig(node.parent)
                    )
        elif choice < GROW_CHANCE + PRUNE_CHANCE:
            kind, node = PRUNE, pick(&self.twigs, &self.random)
            candidate = self.leaf_like(node)
            log_ratio = -log_prune_over_grow(self.leaves.count - 1, self.twigs.count)
        else:
            kind, node = CHANGE, pick(&self.splits, &self.random)
            candidate = self.leaf_like(node)
            if choice < GROW_CHANCE + PRUNE_CHANCE + REDRAW_CHANCE:
                draw_rule(candidate, self.terms, self.n_terms, &self.random)
                if self.divide_like(candidate, node):
                    log_ratio = 0
            else:
                copy_rule(candidate, node)
                if nudge_rule(candidate, &self.random) and self.divide_like(candidate, node):
                    log_ratio = log_rule_prior(candidate) - log_rule_prior(node)
        self.proposed[kind] += 1
        self.exchange_trees(candidate if log_ratio > -INFINITY else NULL)
        sum_totals(root[0])
        if log_ratio > -INFINITY:
            candidate.total = node.total
            self.total_left_sides(candidate)
            log_ratio += self.score(candidate) - self.score(node)
        if not log_ratio > -random_exponential(&self.random):
            self.release(candidate)
            return 0
        self.accepted[kind] += 1
        if node.parent == NULL:
            root[0] = candidate
        else:
            node.parent.children[node.side] = candidate
        self.release(node)
        return 1

    cdef void add_leaves(
        self, const NodeList* leaves, double sign, Py_ssize_t first
    ) noexcept nogil:
        """Add the leaves' values, times `sign`, to a stretch of the residuals.

        Leaves that are taken out of the fit are also totalled. The first leaf needs no pass: its
        value goes into the shift, and its total is the rest.
        """
        cdef Py_ssize_t i, n = min(words_used(self.n_rows) - first, <Py_ssize_t>STRETCH)
        cdef Branch* leaf
        for i in range(1, leaves.count):
            leaf = leaves.items[i]
            leaf.total += add_over(
                leaf.rows + first, n, self.residuals + first * WORD_BITS,
                sign * (leaf.value - leaves.items[0].value),
                self.weights + first * WORD_BITS if self.weights != NULL else NULL, sums=sign > 0,
            )

    cdef void shift_by(self, const NodeList* leaves, double sign) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(leaves.count):
            self.shift += sign * leaves.items[i].value * (i == 0)
            self.total += sign * leaves.items[i].value * leaves.items[i].weight
            leaves.items[i].total = 0

    cdef void exchange_trees(self, Branch* candidate) noexcept nogil:
        """Put the last tree back into the fit and take the surveyed one out, in one pass.

        It totals the surveyed leaves, and the right sides of any candidate.
        """
        cdef Py_ssize_t i, first = 0
        cdef double others = 0
        self.shift_by(&self.returning, -1)
        self.shift_by(&self.leaves, 1)
        while first < self.n_words:
            self.add_leaves(&self.returning, -1, first)
            self.add_leaves(&self.leaves, 1, first)
            if candidate != NULL:
                self.sum_right_sides(candidate, first)
            first += STRETCH
        self.returning.count = 0
        for i in range(1, self.leaves.count):
            self.leaves.items[i].total += self.shift * self.leaves.items[i].weight
            others += self.leaves.items[i].total
        if self.leaves.count:
            self.leaves.items[0].total = self.total - others

    cdef int sweep(self) except -1 nogil:
        cdef Py_ssize_t tree, i
        cdef Branch* leaf
        cdef double variance
        for tree in range(self.n_trees):
            self.survey(self.roots[tree])
            if self.move(self.roots + tree):
                self.survey(self.roots[tree])
            for i in range(self.leaves.count):
                leaf = self.leaves.items[i]
                variance = 1 / (self.leaf_precision + self.noise_precision * leaf.weight)
                leaf.value = variance * self.noise_precision * leaf.total
                leaf.value += sqrt(variance) * random_normal(&self.random)
            tick(&self.unchecked, self.leaves.count * (self.n_words * LANES + 32))
            self.returning, self.leaves = self.leaves, self.returning
        self.exchange_trees(NULL)
        return 0
