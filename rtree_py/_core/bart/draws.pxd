from .rules cimport Branch
from ..grow.grower cimport Builder


cdef int freeze(Builder builder, Branch* root, double unit) except -1 nogil
