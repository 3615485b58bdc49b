# Vectors of VECTOR_LANES doubles or words, for modules that are built for each vector width.
# Plain loops are better wherever every compiler vectorises them. No result may depend on the lanes.

from libc.stdint cimport uint64_t


cdef extern from "vectors.h" nogil:
    enum:
        VECTOR_LANES "RTREE_LANES"  # At most 8.

    ctypedef struct Doubles "rtree_doubles":
        pass
    ctypedef struct Words "rtree_words":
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

    Words words_at "rtree_words_at"(const uint64_t* place)
    Words next_byte "rtree_next_byte"(Words words)  # Each word, shifted down by 8 bits.
    # The value where its lane's word has this bit set, and 0 elsewhere.
    Doubles if_bit "rtree_if_bit"(Words words, int bit, Doubles values)
