from libc.stdint cimport int64_t


cdef extern from "intrinsics.h" nogil:
    # Return types with which GCC inlines a function's callees, and keeps its loops scalar.
    ctypedef void flat_void "RTREE_FLAT void"
    ctypedef int64_t flat_int "RTREE_FLAT int64_t"

    int64_t atomic_load "rtree_load"(int64_t* place)
    int64_t atomic_add "rtree_add"(int64_t* place, int64_t amount)
    bint atomic_swap_if "rtree_swap_if"(int64_t* place, int64_t old, int64_t new)
    void prefetch "rtree_prefetch"(const void* place)
    void prefetch_far "rtree_prefetch_far"(const void* place)
    void add_pair "rtree_add_pair"(int64_t* aligned, int64_t first, int64_t second)
    void pause "rtree_pause"()
    void yield_core "rtree_yield"()
    void nap "rtree_nap"()

    const bint FENCED "RTREE_FENCED"
    void fence "rtree_fence" (void* start, Py_ssize_t size)
    void unfence "rtree_unfence" (void* start, Py_ssize_t size)
