cdef double cut_between(double low, double high) noexcept nogil
