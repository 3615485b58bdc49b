from libc.stdint cimport uint64_t

from .intrinsics cimport unfence


cdef void* allocate(list owner, Py_ssize_t count, Py_ssize_t size) except NULL
cdef uint64_t* allocate_entries(list owner, Py_ssize_t count) except NULL
cdef void* address(object array, object dtype, Py_ssize_t count=*) except? NULL


cdef class Buffer:
    cdef char* data
    cdef Py_ssize_t length, capacity, item_size

    cdef int reserve(self, Py_ssize_t count) except -1 nogil
    cdef object to_array(self, object dtype)


cdef inline void* extend(Buffer buffer, Py_ssize_t count) except NULL nogil:
    """Append `count` uninitialised items and return the first. Older pointers become stale."""
    if buffer.length + count >= buffer.capacity:
        buffer.reserve(buffer.length + count)
    unfence(buffer.data + buffer.length * buffer.item_size, count * buffer.item_size)
    buffer.length += count
    return buffer.data + (buffer.length - count) * buffer.item_size
