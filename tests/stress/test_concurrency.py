"""Fits and predictions from several threads, and after a fork, give what they give alone."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from stress_models import FITS, answers, fit_and_predict, mixed_table

TABLES = [mixed_table(16_000, seed) for seed in range(2)]


@pytest.fixture(scope="module")
def expected():
    return {(name, i): fit_and_predict(name, TABLES[i], 1) for name in FITS for i in range(2)}


def test_fits_from_several_threads(expected):
    cases = list(expected)
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda case: fit_and_predict(case[0], TABLES[case[1]], 3), cases)
        for case, values in zip(cases, found, strict=True):
            np.testing.assert_array_equal(values, expected[case], str(case))


@pytest.mark.parametrize("name", FITS)
def test_first_uses_of_one_model_from_several_threads(name):
    def ask(model, i):
        predictions = answers(name, model, TABLES[i % 2]).tobytes()
        predictions += model.predict().fillna(0).to_numpy().tobytes()
        return predictions, model.importance("splits").tolist(), str(model)

    alone, shared = (FITS[name](TABLES[0]) for _ in range(2))
    together = threading.Barrier(4)

    def ask_together(i):
        together.wait()
        return ask(shared, i)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask_together, range(4))) == [ask(alone, i) for i in range(2)] * 2


def answer(models, connection):
    fitted = [fit_and_predict(name, TABLES[0], 2) for name in FITS]
    connection.send((fitted, [answers(name, models[name], TABLES[0]) for name in FITS]))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_a_fit(expected):
    models = {name: fit(TABLES[0], 2) for name, fit in FITS.items()}
    context, forked, fitting = (
        multiprocessing.get_context("fork"),
        threading.Event(),
        threading.Event(),
    )
    ours, theirs = context.Pipe()
    child = context.Process(target=answer, args=(models, theirs))

    def keep_fitting():
        while not forked.is_set():
            fitting.set()
            values = fit_and_predict("boost", TABLES[1], 2)
        return values

    with ThreadPoolExecutor(1) as pool:
        meanwhile = pool.submit(keep_fitting)
        fitting.wait()
        child.start()
        forked.set()
    try:
        assert ours.poll(60)
        for found in ours.recv():
            for name, values in zip(FITS, found, strict=True):
                np.testing.assert_array_equal(values, expected[name, 0], name)
    finally:
        child.kill()
        child.join()
    np.testing.assert_array_equal(meanwhile.result(), expected["boost", 1])
