from libc.stdint cimport uint8_t, uint64_t


cdef class Sampler:
    cdef Py_ssize_t n_rows, n_units, n_draws, n_admitted
    cdef bint replace
    cdef const double* weights
    cdef const Py_ssize_t* groups
    cdef double* unit_counts
    cdef double* scratch
    cdef list memory
    # The latest sample.
    cdef double* counts
    cdef uint8_t* included

    cdef void draw(self, uint64_t* state, uint8_t* oob_mask) noexcept nogil
    cdef void resample_by_weight(self, uint64_t* state, double n_draws) noexcept nogil
    cdef void choose_by_weight(self, uint64_t* state, double n_draws) noexcept nogil
