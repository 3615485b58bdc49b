"""Fits on other processes: a Dask cluster on loopback, and the standard library's pool."""

import multiprocessing
import os
import signal
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def table():
    table = rt.datasets.load("carseats")
    return table.assign(Price=table["Price"].mask(table.index % 9 == 0))


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module", params=["dask", "processes"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client").get_executor()
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool


class Watched(Executor):
    """Counts the tasks that it passes on."""

    def __init__(self, executor):
        self.executor, self.n_tasks = executor, 0

    def submit(self, function, /, *arguments):
        self.n_tasks += 1
        return self.executor.submit(function, *arguments)


def contents(result, folder):
    if isinstance(result, rt.CrossValidation):
        return result.dev.tobytes(), result.se.tobytes(), str(result.best_tree)
    result.save(folder / "model")
    return (folder / "model").read_bytes()


def forest(table, **options):
    return rt.random_forest("Sales ~ .", table, num_trees=200, quantiles=True, seed=1, **options)


def class_forest(table, **options):
    formula, weights = "ShelveLoc ~ . - Age", table["Age"]
    return rt.random_forest(formula, table, mtry=1, weights=weights, seed=1, **options)


def forest_with_local_function(table, **options):
    def halved(values):  # No worker could import it.
        return values / 2

    return rt.random_forest("US ~ halved(Price) + Age", table, num_trees=30, seed=1, **options)


def tree_folds(table, **options):
    return rt.cv_tree(rt.tree("US ~ .", table), method="misclass", seed=1, **options)


def counted_folds(table, **options):
    return rt.cv_tree(rt.tree("Sales ~ .", table, counts="Education"), seed=1, **options)


def boosting_folds(table, **options):
    return rt.boost(
        "Sales ~ .", table, num_trees=100, cv_folds=5, bag_fraction=0.5, seed=1, **options
    )


def exact_boosting_folds(table, **options):
    return rt.boost(
        "ShelveLoc ~ .", table, num_trees=100, cv_folds=3, max_bins=None, seed=1, **options
    )


def chains(table, **options):
    lengths = {"num_trees": 10, "num_draws": 20, "burn_in": 10, "num_chains": 3}
    return rt.bart("Sales ~ .", table, seed=1, **lengths, **options)


FITS = [
    chains,
    forest,
    class_forest,
    forest_with_local_function,
    tree_folds,
    counted_folds,
    boosting_folds,
    exact_boosting_folds,
]


@pytest.mark.parametrize("fit", FITS)
def test_the_model_is_the_local_one_from_a_few_tasks(fit, executor, table, tmp_path):
    watched = Watched(executor)
    assert contents(fit(table, executor=watched), tmp_path) == contents(fit(table), tmp_path)
    assert 2 <= watched.n_tasks <= 16


def test_a_large_table_arrives_intact(executor, tmp_path):
    # Dask sends large arrays apart from the pickle, and they arrive as views of its buffers.
    large = pd.DataFrame(np.random.default_rng(0).normal(size=(30_001, 5)), columns=[*"yabcd"])
    for fit in (
        lambda **options: rt.random_forest("y ~ .", large, num_trees=2, seed=1, **options),
        lambda **options: rt.cv_tree(rt.tree("y ~ .", large, mindev=1e-4), K=2, seed=1, **options),
        lambda **options: rt.boost("y ~ .", large, num_trees=3, cv_folds=2, seed=1, **options),
    ):
        assert contents(fit(executor=executor), tmp_path) == contents(fit(), tmp_path)


@pytest.mark.parametrize("function", [rt.tree, rt.random_forest, rt.boost, rt.bart])
def test_a_model_is_fitted_on_a_worker_and_predicts_on_one(function, executor, table):
    options = {} if function is rt.tree else {"num_trees": 5}
    model = executor.submit(function, "Sales ~ .", table, **options).result()
    assert executor.submit(model.predict, table).result().equals(model.predict(table))
    dependence = executor.submit(model.partial_dependence, "Age").result()
    assert dependence.equals(model.partial_dependence("Age"))


def test_the_same_fit_can_run_again_and_beside_itself(executor, table, tmp_path):
    with ThreadPoolExecutor(2) as callers:
        forests = list(callers.map(lambda _: forest(table, executor=executor), range(4)))
    assert {contents(each, tmp_path) for each in forests} == {contents(forest(table), tmp_path)}


def test_killing_a_worker_in_mid_fit_loses_nothing(client, table, tmp_path):
    victim = tmp_path / "victim"

    def run_or_die(function, *arguments):
        if not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return function(*arguments)

    class Deadly(Watched):
        def submit(self, function, /, *arguments):
            if self.n_tasks == 9:
                return super().submit(run_or_die, function, *arguments)
            return super().submit(function, *arguments)

    before = set(client.run(os.getpid).values())
    survivor = forest(table, executor=Deadly(client.get_executor()))
    client.wait_for_workers(2, timeout=60)
    assert before - set(client.run(os.getpid).values()) == {int(victim.read_text())}
    assert contents(survivor, tmp_path) == contents(forest(table), tmp_path)


def test_a_client_is_told_apart_from_its_executor(client, table):
    with pytest.raises(TypeError, match=r"client\.get_executor\(\)"):
        forest(table, executor=client)


def test_a_failed_task_is_raised_and_the_executor_lives(executor, table):
    class Failing(Watched):
        def submit(self, function, /, *arguments):
            return super().submit(int, "not a number")

    with pytest.raises(ValueError, match="not a number"):
        forest(table, executor=Failing(executor))
    assert executor.submit(abs, -1).result() == 1
