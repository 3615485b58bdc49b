# Built for each vector width.
"""The search of one term's histogram, whose bins the scan takes as weighted rows."""

cimport cython

from ..data.ranked_rows cimport make_entry, missing_rank
from ..nodes.node cimport FACTOR, LEFT, RIGHT, UNKNOWN
from ..runtime.memory cimport address, allocate, allocate_entries
from .histograms cimport COUNT_PLANE, SUM_PLANE, WEIGHT_PLANE, pool_bins, pool_squares

import numpy as np


@cython.final
cdef class BinSearch:
    """One thread's room to search. Its searcher's criterion must first `enter` the node."""

    cdef int prepare(self, BinLayout layout, table, settings) except -1:
        cdef Py_ssize_t term, i, most = max(table.n_bins.max() + 1, 3)
        cdef const double* low = <const double*>address(table.low, np.float64)
        cdef const int64_t* starts = <const int64_t*>address(table.starts, np.int64)
        self.layout, self.memory, self.random_cuts = layout, [table], settings.random_cuts
        self.searcher = Searcher(table.terms, settings, most)
        self.kinds = self.searcher.kinds
        self.entries = allocate_entries(self.memory, layout.plane)
        for term in range(layout.n_terms):
            for i in range(layout.starts[term + 1] - layout.starts[term] - 1):
                self.entries[layout.starts[term] + i] = make_entry(
                    <Entry>low[starts[term] + i] if self.kinds[term] == FACTOR else i, i
                )
        self.sides = allocate_entries(self.memory, 3)
        for i in range(3):
            self.sides[i] = make_entry(missing_rank() if i == UNKNOWN else i, i)
        cdef double* room = <double*>allocate(self.memory, 4 * most, sizeof(double))
        self.pooled.y, self.pooled.weight, self.squares = room, room + most, room + 3 * most
        self.pooled.count = self.pooled.weight + layout.weighted * most
        if self.searcher.levels is not None:
            self.searcher.levels.bin_squares = self.squares
        return 0

    cdef void search(
        self, const Sums* sums, const int64_t* histogram, Py_ssize_t term, double draw,
        int32_t* listed, Split* best,
    ) noexcept nogil:
        """A random cut falls the share `draw` along the node's bins. For a split on levels,
        `listed` gets their number, and then their sides."""
        cdef Py_ssize_t start = self.layout.starts[term]
        cdef Py_ssize_t first = 0, missing = self.layout.starts[term + 1] - start - 1, end = missing
        cdef Entry* entries = self.entries + start
        cdef const int64_t* bins = histogram + start
        cdef const int64_t* counts = bins + COUNT_PLANE * self.layout.plane
        while first < end and counts[first] == 0:
            first += 1
        while first < end and counts[end - 1] == 0:
            end -= 1
        self.pooled.centre = (
            sums.totals[SUM_PLANE] * sums.scale.sum_unit / self.searcher.criterion.node.whole.weight
        )
        if self.random_cuts and self.kinds[term] != FACTOR and end - first > 2:
            self.try_cut(sums, bins, term, first + 1 + <Py_ssize_t>(draw * (end - first - 1)), best)
            return
        pool_bins(&self.layout, bins, missing + 1, &sums.scale, &self.pooled)
        if self.layout.guarded != NULL and self.layout.guarded[term]:
            pool_squares(&self.layout, bins, missing, &sums.scale, &self.pooled, self.squares)
        if self.kinds[term] == FACTOR:
            self.searcher.levels.listed = listed + 1
        cdef Entry displaced = entries[end]  # The scan wants the missing bin after the others.
        entries[end] = make_entry(missing_rank(), missing)
        if self.searcher.search(
            term, &self.pooled, entries + first, end - first, counts[missing] > 0, best
        ):
            best.n_left += first
            if self.kinds[term] == FACTOR:
                listed[0] = self.searcher.levels.n_listed
        entries[end] = displaced

    cdef void try_cut(
        self, const Sums* sums, const int64_t* bins, Py_ssize_t term, Py_ssize_t cut, Split* best
    ) noexcept nogil:
        """Search a histogram of three bins: those before `cut`, the others, and the missing one."""
        cdef Py_ssize_t missing = self.layout.starts[term + 1] - self.layout.starts[term] - 1
        cdef Py_ssize_t plane, i
        cdef int64_t left
        cdef int64_t sides[WEIGHT_PLANE + 1][3]
        cdef BinLayout coarse = self.layout
        coarse.plane = 3
        for plane in range(WEIGHT_PLANE + self.layout.weighted):
            left = 0
            for i in range(cut):
                left += bins[i]
            sides[plane][LEFT], sides[plane][UNKNOWN] = left, bins[missing]
            sides[plane][RIGHT] = sums.totals[plane] - left - bins[missing]
            bins += self.layout.plane
        pool_bins(&coarse, &sides[0][0], 3, &sums.scale, &self.pooled)
        if self.searcher.search(
            term, &self.pooled, self.sides, 2, sides[COUNT_PLANE][UNKNOWN] > 0, best
        ):
            best.n_left = cut if best.n_left == 1 else missing
