from .means cimport OnMeans


cdef class Squares(OnMeans):
    cdef double l2
