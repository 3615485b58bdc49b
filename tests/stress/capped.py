"""Fit a model under ever looser memory caps, and print what happened: ``capped.py MODEL``."""

import resource
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from stress_models import fit_and_predict, mixed_table

MEGABYTE = 1 << 20


@contextmanager
def room_for(n_bytes):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def attempt(name, table, threads, n_bytes):
    try:
        with room_for(n_bytes):
            return fit_and_predict(name, table, threads)
    except MemoryError:
        return None


def main(name):
    table = mixed_table(60_000)
    fit_and_predict(name, table[:100], 1)  # Lazy imports happen here.
    n_bytes = 0
    while (values := attempt(name, table, 1, n_bytes)) is None:
        n_bytes += MEGABYTE // 4 + n_bytes // 8
    print("arrays: refused" if n_bytes else "arrays: never refused")
    threading.stack_size(512 * MEGABYTE)
    refused = attempt(name, table, 2, 256 * MEGABYTE) is None
    print("threads: refused" if refused else "threads: never refused")
    threading.stack_size(0)
    same = np.array_equal(values, fit_and_predict(name, table, 2), equal_nan=True)
    print("afterwards: right" if same and threading.active_count() == 1 else "afterwards: wrong")


if __name__ == "__main__":
    main(sys.argv[1])
