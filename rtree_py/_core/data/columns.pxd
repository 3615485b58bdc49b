cdef struct ColumnView:
    const char* start
    Py_ssize_t stride


cdef inline double value_at(ColumnView column, Py_ssize_t row) noexcept nogil:
    return (<const double*>(column.start + row * column.stride))[0]


cdef inline ColumnView from_row(ColumnView column, Py_ssize_t row) noexcept nogil:
    return ColumnView(column.start + row * column.stride, column.stride)


cdef class Columns:
    cdef readonly Py_ssize_t n_rows, n_terms
    cdef ColumnView* terms
    cdef list memory

    cdef bint gather(
        self, Py_ssize_t term, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil
