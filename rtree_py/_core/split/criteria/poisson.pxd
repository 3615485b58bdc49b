from .means cimport OnMeans


cdef class Poisson(OnMeans):
    pass
