"""The search of one term in one node, whichever splitter holds the rows."""

cimport cython

from ..data.ranked_rows cimport rank_of
from ..nodes.node cimport FACTOR
from ..runtime.memory cimport address
from .criteria.criterion cimport Searched
from .scan cimport scan_cuts

import numpy as np


@cython.final
cdef class Searcher:
    """One thread's room to search. Its criterion must first `enter` the node."""

    def __init__(self, terms, settings, Py_ssize_t max_items):
        guarded = terms.guarded(settings.guard_above)
        self.memory, self.criterion = [terms, settings, guarded], settings.criterion(settings)
        self.kinds = <const uint8_t*>address(terms.kinds, np.uint8)
        self.directions = <const int8_t*>address(settings.directions, np.int8, len(terms.kinds))
        self.guarded = <const uint8_t*>address(guarded, np.bool_)
        self.pass_missing = settings.pass_missing
        self.criterion.prepare_totals(&self.left)
        if terms.max_levels:
            self.levels = LevelSearch(self.criterion, settings, terms.max_levels, max_items)

    cdef bint search(
        self, Py_ssize_t term, const Items* items, const Entry* entries, Py_ssize_t n_present,
        Py_ssize_t n_missing, Split* best,
    ) noexcept nogil:
        """Replace `best`, and say so, if this term has a better split."""
        cdef Searched whole_node
        cdef bint improved, narrowed = self.pass_missing and n_missing
        self.declined = False
        if n_present == 0:
            return False
        if narrowed:
            whole_node, n_missing = self.criterion.node, 0
            self.criterion.narrow(items, entries, n_present)
        if self.directions != NULL:
            self.criterion.direction = self.directions[term]
        if n_missing == 0 and rank_of(entries[0]) == rank_of(entries[n_present - 1]):
            improved = False
        elif self.kinds[term] == FACTOR:
            improved = self.levels.search(
                items, entries, n_present, n_missing, self.guarded != NULL and self.guarded[term],
                best,
            )
            self.declined = self.levels.declined
        else:
            improved = scan_cuts(
                self.criterion, &self.left, items, entries, n_present, n_missing, best
            )
        if narrowed:
            self.criterion.node = whole_node
        if improved:
            best.term = term
        return improved

    cdef void list_ordered(
        self, const Entry* entries, Py_ssize_t n_present, Py_ssize_t n_left
    ) noexcept nogil:
        """List the levels of an ordered factor that stand on each side of a cut."""
        cdef Py_ssize_t i
        self.levels.n_listed = 0
        for i in range(n_present):
            if i == 0 or rank_of(entries[i]) != rank_of(entries[i - 1]):
                self.levels.listed[self.levels.n_listed] = 2 * rank_of(entries[i]) + (i >= n_left)
                self.levels.n_listed += 1
