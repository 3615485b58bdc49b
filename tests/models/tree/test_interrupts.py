"""Ctrl-C stops work that would take minutes, and leaves no thread running."""

import os
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt

PATIENCE = 60 if "ASAN_OPTIONS" in os.environ else 2  # Sanitizers slow the kernels down.
TABLE = pd.DataFrame(np.random.default_rng(0).random((50_000, 5)), columns=list("abcdy"))
CHAIN = {"x": np.arange(400_000), "y": np.arange(400_000) % 2}
WIDE = pd.DataFrame(np.random.default_rng(0).random((1500, 1500))).add_prefix("x")
# Every subset of sixteen levels is tried, so a search costs far more than its rows.
LEVELS = pd.DataFrame(np.random.default_rng(0).integers(0, 16, (4000, 40))).add_prefix("x")
LEVELS = LEVELS.astype("category")
STUDY = TABLE.assign(died=TABLE["a"] > 0.3, treated=TABLE["b"] > 0.5)
LIVES = "Surv(y, died) ~ c + d"
LONG_WORK = {
    "tree": lambda n: rt.tree("y ~ x", CHAIN, minsize=2, mindev=0, num_threads=n),
    "cv_tree": lambda n: rt.cv_tree(rt.tree("y ~ .", TABLE), K=50_000, num_threads=n),
    "forest": lambda n: rt.random_forest(
        "y ~ .", TABLE, num_trees=20_000, min_bucket=999, num_threads=n
    ),
    "boost": lambda n: rt.boost("y ~ .", TABLE, num_trees=2_000_000, num_threads=n),
    "wide boost": lambda n: rt.boost(
        "x0 ~ .", WIDE, num_trees=2_000_000, interaction_depth=2, num_threads=n
    ),
    "subsets": lambda n: rt.tree("x0 ~ .", LEVELS, mindev=0, num_threads=n),
    "optimal": lambda n: rt.optimal_tree("y ~ .", TABLE[:999], max_depth=4, num_threads=n),
    "survival forest": lambda n: rt.random_forest(LIVES, STUDY, num_trees=20_000, num_threads=n),
    "Cox": lambda n: rt.boost(LIVES, STUDY, num_trees=2_000_000, num_threads=n),
    "self-set boost": lambda n: rt.boost("x0 ~ .", WIDE, shrinkage=1e-4, num_threads=n),
    "tuning": lambda n: rt.random_forest("x0 ~ .", WIDE, tune=True, num_threads=n),
    "honest": lambda n: rt.random_forest(
        "y ~ .", TABLE, honest=True, num_trees=20_000, num_threads=n
    ),
    "causal": lambda n: rt.causal_forest(
        "y ~ c + d", STUDY, treatment="treated", num_trees=20_000, num_threads=n
    ),
    "compare": lambda n: rt.compare({"forest": rt.random_forest}, "y ~ .", TABLE, num_threads=n),
    "bart": lambda n: rt.bart("y ~ .", TABLE, burn_in=100_000, num_chains=2, num_threads=n),
}


@pytest.mark.parametrize("num_threads", [1, 2])
@pytest.mark.parametrize("work", LONG_WORK.values(), ids=LONG_WORK)
def test_an_interrupt_stops_a_fit(work, num_threads):
    assert_interrupted(lambda: work(num_threads))


def test_an_interrupt_stops_predictions():
    sample = rt.bart("y ~ .", TABLE[:50], num_trees=50, num_draws=2000)
    chain = rt.tree("y ~ x", pd.DataFrame(CHAIN)[:3000], minsize=2, mindev=0)
    deepest = {"x": np.resize([0.0, 3000.0], 10_000_000)}
    assert_interrupted(lambda: sample.predict_interval(TABLE))
    assert_interrupted(lambda: chain.predict(deepest))
    deepest["x"][::100] = np.nan  # These rows take another walk.
    assert_interrupted(lambda: chain.predict(deepest))
    assert sample.predict(TABLE[:50]).equals(sample.predict())


@pytest.mark.parametrize("num_threads", [1, 2])
def test_an_interrupt_stops_an_explanation(num_threads):
    forest = rt.random_forest("y ~ .", TABLE[:10_000], num_trees=20, num_threads=num_threads)
    assert_interrupted(lambda: forest.explain(TABLE))


@pytest.mark.parametrize("num_threads", [1, 2])
def test_an_interrupt_stops_curves_and_intervals(num_threads):
    options = {"num_trees": 500, "max_depth": 2, "num_threads": num_threads}
    lives = rt.random_forest(LIVES, STUDY[:1000], **options)
    honest = rt.random_forest("y ~ c + d", STUDY[:1000], honest=True, **options)
    many = {name: np.resize(STUDY[name], 4_000_000) for name in "cd"}
    assert_interrupted(lambda: lives.predict_survival(many, times=0.5))
    assert_interrupted(lambda: honest.predict_interval(many))
    assert_interrupted(lambda: honest.predict_interval(many, kind="confidence"))


def assert_interrupted(work):
    running = set(threading.enumerate())
    # A job started in the background inherits an ignored SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    # As on Windows, the signal comes to another thread, and does not wake this one from a wait.
    timer = threading.Timer(0.2, signal.raise_signal, (signal.SIGINT,))

    def timed_work():
        timer.start()  # On a busy machine, the signal may come before this returns.
        work()

    start = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            timed_work()
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < PATIENCE
    assert set(threading.enumerate()) <= running
