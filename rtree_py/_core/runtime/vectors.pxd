# Vectors of VECTOR_LANES doubles, for modules that are built for each vector width.
# Plain loops are better wherever every compiler vectorises them. No result may depend on the lanes.

from libc.stdint cimport uint64_t


cdef extern from "vectors.h" nogil:
    enum:
        VECTOR_LANES "RTREE_LANES"  # At most 8.

    ctypedef struct Doubles "rtree_doubles":
        pass

    Doubles doubles_at "rtree_doubles_at"(const double* place)
    void put "rtree_put"(double* place, Doubles values)
    Doubles repeat "rtree_repeat"(double value)
    Doubles plus "rtree_plus"(Doubles a, Doubles b)
    Doubles minus "rtree_minus"(Doubles a, Doubles b)
    Doubles times "rtree_times"(Doubles a, Doubles b)
    Doubles over "rtree_over"(Doubles a, Doubles b)
    Doubles larger "rtree_larger"(Doubles a, Doubles b)  # `b` where `a` is NaN.
    Doubles magnitude "rtree_magnitude"(Doubles values)
    # `yes` where a < b, or a <= b; `no` elsewhere, and so wherever either is NaN.
    Doubles if_less "rtree_if_less"(Doubles a, Doubles b, Doubles yes, Doubles no)
    Doubles if_at_most "rtree_if_at_most"(Doubles a, Doubles b, Doubles yes, Doubles no)
    # Lane i's value if the word has bit `first + i`, or else 0. VECTOR_LANES divides `first`.
    Doubles if_set "rtree_if_set"(uint64_t word, int first, Doubles values)
