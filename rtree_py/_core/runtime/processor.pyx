"""What the processor can do. This module is built without any wider instructions."""


cdef extern from "processor.h":
    int rtree_widest_vectors()


def widest_vectors():
    """In bits; 0 for an x86 processor without SSE4.2."""
    return rtree_widest_vectors()
