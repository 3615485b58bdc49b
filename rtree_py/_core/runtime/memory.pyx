"""The border between NumPy's arrays and the kernels' pointers."""

cimport numpy as cnp
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from .intrinsics cimport FENCED, fence, unfence

import numpy as np

cnp.import_array()

cdef enum:
    CACHE_LINE = 64
    OVERHANG = 8
    UNCACHED = 1024  # NumPy reuses smaller blocks itself, fences and all.


cdef void* allocate(list owner, Py_ssize_t count, Py_ssize_t size) except NULL:
    """Uninitialised, aligned memory that lives as long as `owner`."""
    # The second line keeps other threads' blocks off this one's last.
    cdef cnp.npy_intp length = count * size + 2 * CACHE_LINE + FENCED * UNCACHED
    cdef cnp.ndarray block = cnp.PyArray_EMPTY(1, &length, cnp.NPY_UINT8, 0)
    owner.append(block)
    cdef char* start = <char*>cnp.PyArray_DATA(block)
    fence(start, length)
    start += CACHE_LINE - <size_t>start % CACHE_LINE
    unfence(start, count * size)
    return start


cdef uint64_t* allocate_entries(list owner, Py_ssize_t count) except NULL:
    """The scan and the partition read, and ignore, up to OVERHANG entries past a range's end."""
    return <uint64_t*>allocate(owner, count + OVERHANG, sizeof(uint64_t))


cdef void* address(object array, object dtype, Py_ssize_t count=0) except? NULL:
    """The data of a contiguous array of at least `count` items; NULL for None."""
    if array is None:
        return NULL
    cdef cnp.ndarray checked = <cnp.ndarray?>array
    if array.dtype != dtype or not cnp.PyArray_ISCARRAY_RO(checked):
        raise TypeError(f"expected a contiguous array of {np.dtype(dtype)}, got {array.dtype}")
    if cnp.PyArray_SIZE(checked) < count:
        raise ValueError(f"expected {count} items, got {array.size}")
    return cnp.PyArray_DATA(checked)


cdef int out_of_memory() except -1 with gil:
    raise MemoryError("not enough memory to grow the tree")


cdef class Buffer:
    """An array that can grow without the GIL."""

    def __init__(self, Py_ssize_t item_size):
        self.item_size = item_size

    def __dealloc__(self):
        free(self.data)

    cdef int reserve(self, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t capacity = max(2 * count, 1024 // self.item_size)
        cdef void* block = realloc(self.data, capacity * self.item_size)
        if block == NULL:
            return out_of_memory()
        self.data, self.capacity = <char*>block, capacity
        fence(self.data + count * self.item_size, (capacity - count) * self.item_size)
        return 0

    cdef object to_array(self, object dtype):
        cdef Py_ssize_t size = self.length * self.item_size
        cdef cnp.ndarray array = np.empty(size // np.dtype(dtype).itemsize, dtype)
        if size:
            memcpy(cnp.PyArray_DATA(array), self.data, size)
        return array
