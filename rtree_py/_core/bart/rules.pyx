"""The rules at BART's splits, and their prior.

A term is open at a node if the ancestors' rules let two or more of its codes through. A rule takes
one of the open terms, each as likely as another, and then:

- For numbers, one of the cuts within reach, and a side for missing values by a coin. If missing
  values are within reach, one rule in three instead parts them from the present ones.
- For a factor, whose missing values are one more level: by a coin, either one level within reach,
  or a side for every level by a coin, repeated until the levels within reach are divided.
"""

from libc.math cimport INFINITY, ldexp, log
from libc.string cimport memcpy, memset

from .rows cimport codes_among, codes_from, count_bits
from ..nodes.node cimport LEFT, RIGHT
from ..runtime.random cimport random_below, random_bits, random_fraction

cdef enum:
    # A nudge moves a cut by at most this part of the term's bins.
    NUDGE_PARTS = 10


cdef inline uint64_t levels_in_reach(
    const Branch* node, const TermCodes* term, Py_ssize_t word
) noexcept nogil:
    cdef Py_ssize_t remaining = term.n_codes - word * WORD_BITS
    if remaining <= 0:
        return 0
    cdef uint64_t levels = ~<uint64_t>0 >> max(WORD_BITS - remaining, 0)
    while node.parent != NULL:
        if node.parent.term == term:
            levels &= node.parent.codes[word] if node.side == RIGHT else ~node.parent.codes[word]
        node = node.parent
    return levels


cdef Reach reach_of(const Branch* node, const TermCodes* term) noexcept nogil:
    cdef Reach reach
    cdef Py_ssize_t word
    reach.count, reach.low, reach.high, reach.missing = 0, 0, term.n_bins - 1, term.has_missing
    if term.is_factor:
        for word in range(code_words(term)):
            reach.count += count_bits(levels_in_reach(node, term, word))
        return reach
    while node.parent != NULL:
        if node.parent.term == term:
            if node.side == LEFT:
                reach.high = min(reach.high, node.parent.cut - 1)
            else:
                reach.low = max(reach.low, node.parent.cut)
            reach.missing &= (node.side == LEFT) == (node.parent.form == CUT_MISSING_LEFT)
        node = node.parent
    reach.count = max(reach.high - reach.low + 1, 0) + reach.missing
    return reach


cdef inline double chance_of_parting_missing(const Reach* reach) noexcept nogil:
    return 0 if not reach.missing else 1.0 / 3 if reach.high > reach.low else 1


cdef inline void flip_code(Branch* node, size_t code) noexcept nogil:
    node.codes[code // WORD_BITS] ^= <uint64_t>1 << code % WORD_BITS


cdef inline void draw_one_level(Branch* node, uint64_t* random) noexcept nogil:
    memset(node.codes, 0, code_words(node.term) * sizeof(uint64_t))
    flip_code(node, random_below(random, node.term.n_codes))


cdef inline void draw_missing_side(Branch* node, uint64_t* random) noexcept nogil:
    node.form = CUT_MISSING_LEFT if node.term.has_missing and random_bits(random) & 1 else CUT


cdef void draw_levels(Branch* node, const Reach* reach, uint64_t* random) noexcept nogil:
    cdef Py_ssize_t word, n_right = 0
    node.form = ONE_LEVEL if random_bits(random) & 1 else SUBSET
    while not 0 < n_right < reach.count:
        if node.form == ONE_LEVEL:
            draw_one_level(node, random)
        n_right = 0
        for word in range(code_words(node.term)):
            if node.form == SUBSET:
                node.codes[word] = random_bits(random)
            if node.codes[word]:
                n_right += count_bits(node.codes[word] & levels_in_reach(node, node.term, word))


cdef void draw_rule(
    Branch* node, const TermCodes* terms, Py_ssize_t n_terms, uint64_t* random
) noexcept nogil:
    """Draw from the prior. The node must have an open term."""
    cdef Reach reach
    reach.count = 0
    while reach.count < 2:
        node.term = terms + random_below(random, n_terms)
        reach = reach_of(node, node.term)
    if node.term.is_factor:
        draw_levels(node, &reach, random)
    elif reach.missing and random_fraction(random) < chance_of_parting_missing(&reach):
        node.form, node.cut = CUT, node.term.n_bins
    else:
        node.cut = reach.low + 1 + random_below(random, reach.high - reach.low)
        draw_missing_side(node, random)


cdef double log_rule_prior(const Branch* node) noexcept nogil:
    """For a rule that sends rows both ways; without the coins, which no ancestor affects."""
    cdef Reach reach = reach_of(node, node.term)
    cdef double chance
    if node.form == ONE_LEVEL:
        chance = 1.0 / reach.count
    elif node.form == SUBSET:
        chance = 1 / (1 - ldexp(2, -reach.count))
    elif node.cut == node.term.n_bins:
        chance = chance_of_parting_missing(&reach)
    elif reach.low < node.cut <= reach.high:
        chance = (1 - chance_of_parting_missing(&reach)) / (reach.high - reach.low)
    else:
        return -INFINITY
    return log(chance / node.n_open)


cdef void copy_rule(Branch* node, const Branch* source) noexcept nogil:
    node.term, node.form, node.cut = source.term, source.form, source.cut
    if node.term.is_factor:
        memcpy(node.codes, source.codes, code_words(node.term) * sizeof(uint64_t))


cdef bint nudge_rule(Branch* node, uint64_t* random) noexcept nogil:
    """Step to a similar rule, as likely as the step back; False if the step leads nowhere."""
    cdef int32_t step, n_bins = node.term.n_bins
    if node.form == ONE_LEVEL:
        draw_one_level(node, random)
    elif node.form == SUBSET:
        flip_code(node, random_below(random, node.term.n_codes))
    elif node.cut == n_bins:
        return False
    else:
        # Short steps are the likelier, since many rows pin a cut down closely.
        step = 1 + random_below(random, 1 + random_below(random, n_bins // NUDGE_PARTS + 1))
        node.cut += step if random_bits(random) & 1 else -step
        draw_missing_side(node, random)
        return 0 < node.cut < n_bins
    return True


cdef void rows_going_right(const Branch* node, Py_ssize_t n_words, uint64_t* rows) noexcept nogil:
    """Of all the table's rows. `rows` needs room for one more set per plane."""
    cdef const TermCodes* term = node.term
    cdef Py_ssize_t i
    if term.is_factor:
        codes_among(term.planes, term.n_planes, n_words, node.codes, rows)
        return
    codes_from(term.planes, term.n_planes, n_words, node.cut, rows)
    if node.form == CUT_MISSING_LEFT:
        codes_from(term.planes, term.n_planes, n_words, term.n_bins, rows + n_words)
        for i in range(n_words):
            rows[i] &= ~rows[n_words + i]
