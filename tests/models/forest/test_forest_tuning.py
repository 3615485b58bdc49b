"""`random_forest(tune=True)`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt
from rtree_py._core.forest.forest import grow_trees
from rtree_py._core.runtime.thread_team import Team
from rtree_py._models.common.training import sorted_table
from rtree_py._models.forest.growing import forest_plan
from rtree_py._models.forest.pilots import Pilot, Tally, tally_trees
from rtree_py.estimators import ForestRegressor

RESPONSES = [
    ("y", {}),
    ("y", {"honest": True}),
    ("y > 0", {}),
    ("cut(y, c(-99, -1, 1, 99))", {"class_weights": "balanced"}),
    ("count", {"distribution": "poisson"}),
    ("Surv(time, died)", {}),
]
TERMS = " + ".join("abcdefghi")


def noisy(noise, n=1500):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n, 9)), columns=list("abcdefghi"))
    signal = np.sign(table["a"])
    return table.assign(
        y=signal + noise * random.normal(size=n),
        count=random.poisson(np.exp(signal / 3) * 5),
        time=random.exponential(np.exp(signal / 3)),
        died=random.random(n) < 0.8,
    )


@pytest.mark.parametrize(("response", "options"), RESPONSES)
def test_noise_gets_large_nodes_and_the_choice_is_printed_and_saved(response, options, tmp_path):
    forest = rt.random_forest(
        f"{response} ~ {TERMS}", noisy(3), tune=True, num_trees=50, seed=1, **options
    )
    assert forest.min_node_size >= 20
    assert f"{forest.mtry} (tuned)" in repr(forest)
    forest.save(tmp_path / "forest")
    assert repr(rt.load(tmp_path / "forest")) == repr(forest)


def test_one_sharp_term_among_useless_ones_gets_a_large_mtry():
    table = noisy(0.1).eval("y = a ** 2 + y")
    plain, tuned = (
        rt.random_forest(f"y ~ {TERMS}", table, tune=tune, num_trees=50, seed=1)
        for tune in (False, True)
    )
    assert tuned.mtry >= 7
    assert tuned.oob_error < plain.oob_error / 2
    assert "tuned" not in repr(plain)


@pytest.mark.parametrize("given", ["mtry", "min_node_size"])
def test_what_the_user_gave_stays(given):
    forest = rt.random_forest(f"y ~ {TERMS}", noisy(3), tune=True, num_trees=10, **{given: 2})
    assert getattr(forest, given) == 2
    assert repr(forest).count("(tuned)") == 1


def test_threads_executors_and_the_responses_level_change_nothing():
    def choose(formula="y", **running):
        fit = rt.random_forest(
            f"{formula} ~ {TERMS}", noisy(1), tune=True, num_trees=9, seed=1, **running
        )
        return fit.mtry, fit.min_node_size, fit.oob_error

    with ThreadPoolExecutor(2) as executor:
        assert choose(num_threads=1) == choose(num_threads=3) == choose(executor=executor)
    assert choose("I(y + 1e8)")[:2] == choose()[:2]


def test_groups_keep_copies_of_a_row_from_favouring_small_nodes():
    table = noisy(3, 300).reset_index().loc[np.repeat(range(300), 5)]
    leaky, sound = (
        rt.random_forest(f"y ~ {TERMS}", table, tune=True, num_trees=50, seed=1, groups=groups)
        for groups in (None, "index")
    )
    assert leaky.min_node_size <= 5
    assert sound.min_node_size >= 80


@pytest.mark.parametrize(
    ("formula", "n", "options"),
    [
        ("y ~ 1", 50, {}),
        ("y ~ a + b", 2, {}),
        ("y ~ a", 50, {"replace": False, "sample_fraction": 1}),
    ],
)
def test_with_nothing_to_go_by_the_defaults_stay(formula, n, options):
    assert rt.random_forest(formula, noisy(1, n), tune=True, **options).min_node_size == 5


def test_stopping_early_is_growing_to_that_size():
    table = noisy(1, 200)  # With one term, the draws of terms cannot differ.
    fit = rt.random_forest("y ~ a", table, num_trees=1)
    frame, seeds, sizes = fit._training, list(range(6)), np.array([1, 7, 40])
    columns = sorted_table(frame, Team())
    plans = [
        forest_plan(frame, columns, fit._response, fit._options._replace(min_node_size=size))
        for size in sizes.tolist()
    ]
    (tally,) = tally_trees(Pilot(plans[0], sizes, np.arange(200), columns.values, 0), [seeds])
    for plan, fits in zip(plans, tally.fits, strict=True):
        forest, masks = grow_trees(plan, seeds)
        expected = forest.sums(fit._rows(None).columns, 1, masks)
        np.testing.assert_allclose(fits[:, 0], expected, atol=1e-12)


def test_the_trees_variance_is_taken_out():
    fits = np.random.default_rng(0).normal(1, 2, (4, 1, 100_000, 1))
    tally = Tally(fits.sum(axis=0), (fits**2).sum(axis=0), np.full(100_000, 4.0), np.zeros(1))
    assert tally.moments(500)[1].mean() == pytest.approx(1 + 4 / 500, abs=0.03)


def test_the_estimators_tune_too():
    table = noisy(3)
    model = ForestRegressor(50, tune=True, random_state=1).fit(table[["a", "b"]], table["y"])
    assert model.model_.min_node_size >= 40
