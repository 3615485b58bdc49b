# Built for each vector width.
"""Coded columns, read where they lie, whatever their strides."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from ..runtime.memory cimport address, allocate
from ..runtime.thread_team cimport Team, check_interrupt

import numpy as np

cnp.import_array()

cdef enum:
    # A row-major table is read a block of rows at a time, so that it passes the cache once.
    BLOCK_ROWS = 512
    TASK_CELLS = 1 << 20


cdef inline bint copy_values(ColumnView column, Py_ssize_t count, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t missing = 0
    cdef double value
    for i in range(count):
        out[i] = value = value_at(column, i)
        missing |= -<int64_t>(value != value)  # All ones, as a vector's comparison gives it.
    return missing != 0


cdef class Columns:
    """A view of float64 columns: a sequence of 1-D arrays, or a terms-by-rows matrix."""

    def __init__(self, columns, Py_ssize_t n_rows):
        cdef Py_ssize_t term
        cdef cnp.ndarray array
        self.n_rows = n_rows
        self.n_terms = len(columns)
        self.memory = [columns]
        self.terms = <ColumnView*>allocate(self.memory, self.n_terms, sizeof(ColumnView))
        if cnp.PyArray_Check(columns):
            array = checked(columns, 2, n_rows)
            for term in range(self.n_terms):
                self.terms[term].start = cnp.PyArray_BYTES(array)
                self.terms[term].start += term * cnp.PyArray_STRIDE(array, 0)
                self.terms[term].stride = cnp.PyArray_STRIDE(array, 1)
            return
        for term in range(self.n_terms):
            array = checked(columns[term], 1, n_rows)
            self.memory.append(array)
            self.terms[term].start = cnp.PyArray_BYTES(array)
            self.terms[term].stride = cnp.PyArray_STRIDE(array, 0)

    cdef bint gather(
        self, Py_ssize_t term, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Copy `count` values of a term; say whether any is missing."""
        cdef ColumnView column = from_row(self.terms[term], first)
        if column.stride == sizeof(double):  # As a constant, it lets the loop vectorise.
            return copy_values(ColumnView(column.start, sizeof(double)), count, out)
        return copy_values(column, count, out)

    def snapshot(self, Team team):
        """A contiguous terms-by-rows copy."""
        matrix = np.empty((self.n_terms, self.n_rows))
        cdef Copy job
        job.columns = <void*>self
        job.out = <double*>address(matrix, np.float64)
        job.rows_per_task = max(TASK_CELLS // max(self.n_terms, 1), BLOCK_ROWS)
        with nogil:
            team.run(copy_rows, &job, (self.n_rows + job.rows_per_task - 1) // job.rows_per_task)
        return matrix


cdef cnp.ndarray checked(object candidate, int dimensions, Py_ssize_t n_rows):
    cdef cnp.ndarray array = <cnp.ndarray?>candidate
    if (
        cnp.PyArray_TYPE(array) != cnp.NPY_FLOAT64
        or not cnp.PyArray_ISBEHAVED_RO(array)
        or cnp.PyArray_NDIM(array) != dimensions
        or cnp.PyArray_DIM(array, dimensions - 1) != n_rows
    ):
        raise TypeError(f"expected float64 columns of {n_rows} rows")
    return array


cdef struct Copy:
    void* columns
    double* out
    Py_ssize_t rows_per_task


cdef int copy_rows(void* context, Py_ssize_t task, int worker) except -1 nogil:
    cdef Copy* job = <Copy*>context
    cdef Py_ssize_t n_rows = (<Columns>job.columns).n_rows
    cdef Py_ssize_t term, count, first = task * job.rows_per_task
    cdef Py_ssize_t end = min(first + job.rows_per_task, n_rows)
    while first < end:
        count = min(<Py_ssize_t>BLOCK_ROWS, end - first)
        for term in range((<Columns>job.columns).n_terms):
            (<Columns>job.columns).gather(term, first, count, job.out + term * n_rows + first)
        first += count
    return check_interrupt() if task % 16 == 14 else 0
