"""The search of one term in one node, whatever splitters it."""

from .criteria cimport Scorer, leave_out_missing
from ..data.ranked_rows cimport rank_of
from .factors cimport prepare_levels, search_levels
from ..runtime.memory cimport address, allocate
from ..nodes.node cimport FACTOR
from .scan cimport prepare_scan, scan_cuts

import numpy as np


cdef class Searcher:
    """One thread's room to search. Call `enter_node` on its scorer first."""

    def __init__(self, terms, settings, Py_ssize_t max_items):
        self.memory = [terms, settings]
        self.kinds = <const uint8_t*>address(terms.kinds, np.uint8)
        self.directions = <const int8_t*>address(settings.directions, np.int8, len(terms.kinds))
        self.rare_counts = <const double*>address(
            settings.rare_counts, np.float64, len(terms.kinds)
        )
        self.pass_missing = settings.pass_missing
        prepare_scan(&self.scan, settings, self.memory)
        if terms.max_levels:
            prepare_levels(&self.levels, settings, terms.max_levels, max_items, self.memory)
        if self.pass_missing:
            self.present_classes = <double*>allocate(
                self.memory, settings.n_classes, sizeof(double)
            )

    cdef bint search(
        self, Py_ssize_t term, const Items* items, const Entry* entries, Py_ssize_t n_present,
        Py_ssize_t n_missing, Split* best,
    ) noexcept nogil:
        """Replace `best`, and say so, if this term has a better split."""
        cdef Scorer whole_node
        cdef bint improved, narrowed = self.pass_missing and n_missing
        if n_present == 0:
            return False
        if narrowed:
            whole_node, n_missing = self.scan.scorer, 0
            leave_out_missing(&self.scan.scorer, items, entries, n_present, self.present_classes)
        if self.directions != NULL:
            self.scan.direction = self.directions[term]
        if self.rare_counts != NULL:
            self.levels.rare_count = self.rare_counts[term]
        if n_missing == 0 and rank_of(entries[0]) == rank_of(entries[n_present - 1]):
            improved = False
        elif self.kinds[term] == FACTOR:
            improved = search_levels(
                &self.levels, &self.scan, items, entries, n_present, n_missing, best
            )
        else:
            improved = scan_cuts(&self.scan, items, entries, n_present, n_missing, best)
        if narrowed:
            self.scan.scorer = whole_node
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
