"""Text as codes. A str remembers its hash, which pandas.factorize computes again for every row."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject_Hash

import numpy as np

cdef enum:
    SLOTS = 8192


def factorize_text(object[object, ndim=1] values):
    """Number the distinct strings as they appear; anything else is -1. Returns codes, strings."""
    result = np.empty(len(values), np.intp)
    cdef Py_ssize_t[::1] codes = result
    cdef dict seen = {}
    cdef list texts = []
    # The code last seen with each hash. It takes half the time of the dict's unpredictable probes.
    cdef int[SLOTS] recent
    cdef Py_ssize_t row, slot
    for slot in range(SLOTS):
        recent[slot] = -1
    for row in range(len(values)):
        if row % 65536 == 0:
            PyErr_CheckSignals()
        value = values[row]
        if type(value) is not str:
            codes[row] = -1
            continue
        slot = <size_t>PyObject_Hash(value) % SLOTS
        if recent[slot] < 0 or <str>texts[recent[slot]] != <str>value:
            recent[slot] = seen.setdefault(value, len(texts))
            if recent[slot] == len(texts):
                texts.append(value)
        codes[row] = recent[slot]
    return result, texts
