"""How time and peak memory grow with the rows: python benchmarks/scaling.py [WORD ...]

The sizes take turns, each for about as long as the largest, so that all meet the same load on the
machine. The first turn gives the memory, and is not timed. Beside each time is the processors' time
outside the kernel: it leaves out the clearing of fresh pages, which a virtual machine makes dear.
"""

import os
import sys
import time
from functools import partial

import numpy as np
from harness import THREADS, in_fresh_process, peak_megabytes
from tables import friedman

import rtree_py as rt

ROWS = 10**5, 10**6, 10**7
TURNS = 3
FITS = {
    "tree": partial(rt.tree, mindev=0),
    "forest": partial(rt.random_forest, num_trees=4),
    "boost": partial(rt.boost, num_trees=50, interaction_depth=14),
    "bart": partial(rt.bart, num_trees=50, num_draws=10, burn_in=10),
}


def fitting(table, model):
    return partial(FITS[model], "y ~ .", table, num_threads=THREADS)


def predicting(table, model):
    """By a model of one size, fitted on the first rows."""
    return partial(fitting(table[: ROWS[0]], model)().predict, table)


def mean_seconds(call, count):
    start = np.array([time.perf_counter(), os.times().user])
    for _ in range(count):
        call()
    return ([time.perf_counter(), os.times().user] - start) / count


def take_turns(prepare, model):
    calls = {n: prepare(friedman(n, 10), model) for n in ROWS}
    megabytes = [peak_megabytes(call) for call in calls.values()]
    turns = [[mean_seconds(call, ROWS[-1] // n) for n, call in calls.items()] for _ in range(TURNS)]
    return np.column_stack([np.median(turns, axis=0), megabytes])


if __name__ == "__main__":
    for model in FITS:
        for prepare in fitting, predicting:
            title = f"{model} {prepare.__name__}"
            if all(word in title for word in sys.argv[1:]):
                sizes = in_fresh_process(take_turns, prepare, model)
                cells = ("{:9.4f} s ({:.3g}){:6.0f} MB".format(*size) for size in sizes)
                print(f"{title:<18}", *cells, flush=True)
