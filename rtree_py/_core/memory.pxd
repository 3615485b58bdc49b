cdef void* allocate(list owner, Py_ssize_t count, Py_ssize_t size) except NULL
cdef void* address(object array, object dtype, Py_ssize_t count=*) except? NULL
cdef int resize(void* pointer, Py_ssize_t count, Py_ssize_t size) except -1 nogil
cdef object copy_out(const void* source, Py_ssize_t count, object dtype)
