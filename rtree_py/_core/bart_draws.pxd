from .bart_rules cimport Branch
from .grow cimport Builder


cdef int freeze(Builder builder, Branch* root, double unit) except -1 nogil
