"""Thousands of fits leave no objects, memory or threads behind."""

import ctypes
import gc
import os
import sys
import threading

import pytest
from stress_models import FITS, fit_and_predict, mixed_table

import rtree_py as rt


class Heap(ctypes.Structure):
    """glibc's mallinfo2. It sees the kernels' buffers and NumPy's, which Python does not count."""

    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]


def heap_bytes():
    report = getattr(ctypes.CDLL(None), "mallinfo2", None) if os.name == "posix" else None
    if report is None:
        return 0
    report.restype = Heap
    heap = report()
    return heap.field4 + heap.field7  # Mapped blocks, and the others in use.


def arrays(n_rows):
    """Not a DataFrame, which keeps some hundreds of dead references to its columns' views."""
    table = mixed_table(n_rows)
    columns = {name: table[name].to_numpy() for name in ("y", "x", "z", "time", "died", "treated")}
    return columns | {"grade": table["grade"].to_numpy(str)}


def held():
    # The interpreter's attribute cache keeps thousands of names alive.
    (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
    gc.collect()
    return len(gc.get_objects()), sys.getallocatedblocks(), heap_bytes()


def assert_nothing_grows(work, times, most_bytes):
    """A leak shows in every round; a cache that fills, or a table that is resized, does not."""
    threads, growth = set(threading.enumerate()), []
    work()
    before = held()
    for _ in range(4):
        for _ in range(times // 4):
            work()
        after = held()
        growth.append([now - then for now, then in zip(after, before, strict=True)])
        before = after
    objects, blocks, n_bytes = map(min, zip(*growth, strict=True))
    assert objects < times // 8
    assert blocks < times // 4
    assert n_bytes < most_bytes
    assert set(threading.enumerate()) <= threads


def test_thousands_of_fits():
    table = arrays(60)
    assert_nothing_grows(lambda: [fit_and_predict(name, table) for name in FITS], 256, 4000)


def test_fits_on_threads():
    table = arrays(13_500)
    assert_nothing_grows(lambda: [fit(table, 2) for fit in FITS.values()], 32, 20_000)


def test_fits_that_fail():
    table = arrays(60)

    def fail():
        with pytest.raises(ValueError, match="weights"):
            rt.tree("y ~ x", table, weights="z")

    assert_nothing_grows(fail, 1000, 8000)
