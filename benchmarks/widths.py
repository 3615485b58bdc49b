"""Each vector width and compiler, beside the fastest peer: python benchmarks/widths.py [WORD ...]

A build is NAME=FOLDER, a checkout that is built in place; `BUILD_DIR=FOLDER .ci/clang` leaves one.
The output is the rows of a table, with our time and its ratio for each build and width.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

import bart
import boosting
import forests
import trees
from harness import THREADS, InR, in_fresh_process, time_in_r

from rtree_py._core.runtime.widths import VARIABLE, usable_widths

BUDGET_SECONDS = 0.8
ROWS = [
    (trees, "mcycle tree", "R tree"),
    (trees, "California tree, mincut=10, mindev=0", "YDF"),
    (trees, "1M x 20 tree, mindev=0", "YDF"),
    (trees, "200k x 20 tree, five classes", "YDF"),
    (forests, "California forest, 200 trees", "intelex"),
    (forests, "100k x 20, two classes, 50 trees", "intelex"),
    (forests, "NCI60, 500 trees", "ranger"),
    (forests, "predict 20,640 rows", "scikit-learn"),
    (boosting, "California, 1,000 trees of 7 leaves", "LightGBM"),
    (boosting, "1M x 20 numbers, 100 trees of 31 leaves", "LightGBM"),
    (boosting, "1M x 20, two classes", "XGBoost"),
    (boosting, "predict 20,640 rows", "XGBoost"),
    (bart, "fit 500 rows", "dbarts"),
    (bart, "fit 5,000 rows", "dbarts"),
    (bart, "probit, 5,000 rows", "dbarts"),
    (bart, "predict the draws of 5,000 rows, one thread", "dbarts"),
]


def time_briefly(table, prepare):
    """The median after a warm-up, or one run if that takes over two seconds."""
    call, times = prepare(table()), []
    while not times or (times[0] < 2 and sum(times[1:]) < BUDGET_SECONDS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def seconds(case, name):
    contender = case.contenders[name]
    if isinstance(contender, InR):
        return time_in_r(case.table, contender)[0]
    return in_fresh_process(time_briefly, case.table, contender)


def our_seconds(case, folder, width):
    os.environ[VARIABLE] = str(width)
    sys.path.insert(0, str(Path(folder).resolve()))  # The fresh process inherits it.
    try:
        return seconds(case, "rtree_py")
    finally:
        del sys.path[0]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    parser.add_argument("--builds", nargs="+", default=[f"ours={Path(__file__).parents[1]}"])
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    builds = [
        (*build.split("="), width) for width in usable_widths()[::-1] for build in arguments.builds
    ]
    print("| Work | Peer |", *(f"{name}, {width} bits |" for name, _, width in builds))
    for module, name, peer in ROWS:
        title = f"{module.__name__}: {name}"
        if arguments.words and not any(word in title for word in arguments.words):
            continue
        case = next(case for case in module.CASES if case.name == name)
        theirs = seconds(case, peer)
        times = [our_seconds(case, folder, width) for _, folder, width in builds]
        cells = (f"{duration(ours)}, {theirs / ours:.1f}x |" for ours in times)
        print(f"| {title} | {peer} {duration(theirs)} |", *cells, flush=True)


if __name__ == "__main__":
    main()
