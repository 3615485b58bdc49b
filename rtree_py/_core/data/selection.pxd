cdef double select(double* values, double* weights, Py_ssize_t n, double wanted) noexcept nogil
