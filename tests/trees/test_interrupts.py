"""Ctrl-C stops work that would take minutes, and leaves no thread running."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt

TABLE = pd.DataFrame(np.random.default_rng(0).random((50_000, 5)), columns=list("abcdy"))
CHAIN = {"x": np.arange(400_000), "y": np.arange(400_000) % 2}
LONG_WORK = {
    "tree": lambda n: rt.tree("y ~ x", CHAIN, minsize=2, mindev=0, num_threads=n),
    "cv_tree": lambda n: rt.cv_tree(rt.tree("y ~ .", TABLE), K=50_000, num_threads=n),
    "forest": lambda n: rt.random_forest(
        "y ~ .", TABLE, num_trees=20_000, min_bucket=999, num_threads=n
    ),
    "boost": lambda n: rt.boost("y ~ .", TABLE, num_trees=2_000_000, num_threads=n),
}


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("num_threads", [1, 2])
@pytest.mark.parametrize("work", LONG_WORK.values(), ids=LONG_WORK)
def test_an_interrupt_stops_the_work(work, num_threads):
    running = set(threading.enumerate())
    # A job started in the background inherits an ignored SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work(num_threads)
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < 2
    assert set(threading.enumerate()) <= running
