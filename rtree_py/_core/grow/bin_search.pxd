cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..data.ranked_rows cimport Entry
from ..split.items cimport Items
from ..split.scan cimport Split
from ..split.search cimport Searcher
from .histograms cimport BinLayout, Scale


cdef struct Sums:
    # What is known of a node. Its histogram is number `slot`.
    Py_ssize_t slot
    Scale scale
    bint own_scale
    int64_t totals[3]  # By plane.


@cython.final
cdef class BinSearch:
    cdef int64_t padding[8]  # Keeps another thread's search off this one's cache lines.
    cdef BinLayout layout
    cdef Searcher searcher
    cdef const uint8_t* kinds
    cdef bint random_cuts
    cdef Entry* entries
    cdef Entry* sides
    cdef Items pooled
    cdef double* squares
    cdef list memory

    cdef int prepare(self, BinLayout layout, table, settings) except -1
    cdef void search(
        self, const Sums* sums, const int64_t* histogram, Py_ssize_t term, double draw,
        int32_t* listed, Split* best,
    ) noexcept nogil
    cdef void try_cut(
        self, const Sums* sums, const int64_t* bins, Py_ssize_t term, Py_ssize_t cut, Split* best
    ) noexcept nogil
