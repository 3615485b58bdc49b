cdef class Columns:
    cdef readonly Py_ssize_t n_rows, n_terms
    cdef const char** starts
    cdef Py_ssize_t* strides
    cdef list memory

    cdef bint gather(
        self, Py_ssize_t term, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil
