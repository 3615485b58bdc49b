from libc.stdint cimport int32_t, uint64_t


cdef struct Kinds:
    uint64_t* patterns  # By row.
    int32_t* kind_of  # By row.
    int32_t* examples  # By kind, its first row.
    int32_t* places  # By kind, its place in `table`.
    int32_t* table  # Kinds, hashed by their patterns; -1 where there is none.
    int bits


cdef Kinds new_kinds(list memory, Py_ssize_t n_rows) except *
cdef Py_ssize_t find_kinds(const Kinds* kinds, Py_ssize_t n, Py_ssize_t n_splits) noexcept nogil
cdef void spread(
    const double* by_kind, const int32_t* kind_of, Py_ssize_t n, double* out
) noexcept nogil
