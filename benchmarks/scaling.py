"""How time and peak memory grow with the rows: python benchmarks/scaling.py [WORD ...]"""

import sys
from functools import partial

from harness import THREADS, measure
from tables import friedman

import rtree_py as rt

ROWS = 10**5, 10**6, 10**7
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


if __name__ == "__main__":
    for model in FITS:
        for call in fitting, predicting:
            title = f"{model} {call.__name__}"
            if not all(word in title for word in sys.argv[1:]):
                continue
            runs = [measure(partial(friedman, n, 10), partial(call, model=model)) for n in ROWS]
            cells = (f"{seconds:9.4f} s{megabytes:6.0f} MB" for seconds, megabytes in runs)
            print(f"{title:<18}", *cells, flush=True)
