"""The search finds the best tree, and the same one however it runs."""

import numpy as np
import pandas as pd
import pytest
from every_tree import best_by_brute_force, loss_of, random_problem
from sklearn.datasets import load_breast_cancer

import rtree_py as rt
from rtree_py._core.optimal import anytime, exact


def assert_best(data, options):
    fit = rt.optimal_tree("y ~ .", data, **options, time_limit=None, num_threads=1)
    cost, n_leaves = best_by_brute_force(data, **options)
    loss = loss_of(fit, data, options["weights"] * options["counts"], options.get("loss"))
    assert loss + options["k"] * fit.n_leaves == pytest.approx(cost, abs=1e-8)
    assert fit.n_leaves == n_leaves
    assert fit.proven


@pytest.mark.parametrize("seed", range(120))
def test_small_tables_of_every_kind_equal_brute_force(seed, monkeypatch):
    if seed % 2:  # As on a larger table, cheaper passes come first.
        monkeypatch.setattr(anytime, "TINY_CELLS", 0)
    assert_best(*random_problem(seed))


@pytest.mark.parametrize("seed", range(8))
def test_outliers_that_mincut_keeps_from_their_own_leaves(seed):
    """Here the bounds that ignore the least leaf size are at their weakest."""
    random, n = np.random.default_rng(seed), 26
    data = pd.DataFrame(
        {"a": random.random(n), "b": random.random(n), "y": random.standard_t(1, n)}
    )
    data["b"] = data.b.mask(random.random(n) < 0.2 * (seed % 2))
    ones = np.ones(n)
    assert_best(
        data, {"max_depth": 3, "mincut": 2 + seed % 3, "k": 0, "weights": ones, "counts": ones}
    )


def test_every_subset_of_ten_levels_and_missing_is_tried():
    random, n = np.random.default_rng(0), 33
    level = pd.Categorical.from_codes(np.arange(n) % 11 - 1, list("abcdefghij"))
    data = pd.DataFrame({"level": level, "y": pd.Categorical(random.integers(4, size=n))})
    ones = np.ones(n)
    assert_best(data, {"max_depth": 1, "mincut": 14, "k": 0, "weights": ones, "counts": ones})


@pytest.mark.parametrize("seed", range(6))
def test_a_factor_is_ruled_out_only_where_no_subset_could_win(seed):
    random, n = np.random.default_rng(seed), 90
    level, x = random.integers(6, size=n), random.integers(4, size=n)
    y = x + seed % 3 * (level % 2) + random.normal(size=n) / 4
    data = pd.DataFrame({"x": x, "level": pd.Categorical(level), "y": y})
    ones = np.ones(n)
    options = {"max_depth": 2 + seed % 2, "mincut": 3, "k": seed // 3 / 2}
    assert_best(data, options | {"weights": ones, "counts": ones})


def errors(data, **options):
    fit = rt.optimal_tree("y ~ .", data, mincut=1, time_limit=None, num_threads=1, **options)
    return loss_of(fit, data)


def test_errors_recorded_from_contree_on_breast_cancer():
    x, y = load_breast_cancer(return_X_y=True, as_frame=True)
    assert errors(x.assign(y=pd.Categorical(y))) == 9


def test_errors_recorded_from_contree_on_california(california):
    value = california.pop("logMedVal")
    data = california.assign(y=pd.Categorical(value > value.median()))
    assert [errors(data, max_depth=depth) for depth in (2, 3)] == [4632, 3542]


@pytest.mark.parametrize("seed", range(8))
def test_errors_equal_contrees(seed):
    contree = pytest.importorskip("pycontree")
    random, depth = np.random.default_rng(seed), 2 + seed % 3
    x = random.random(([1500, 300, 70][depth - 2], 4)).round(1 + seed % 2)
    y = (x[:, 0] * x[:, 1] * (2 + seed % 4) + x[:, 2] + random.random(len(x)) / 2).astype(int)
    theirs = (contree.ConTree(max_depth=depth).fit(x, y).predict(x) != y).sum()
    data = pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical(y))
    assert errors(data, max_depth=depth) == theirs


@pytest.mark.parametrize("seed", range(12))
def test_ties_fall_the_same_way_for_any_threads_and_any_start(seed, monkeypatch):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.integers(12, size=(60, 5)), columns=list("abcdy"))
    data["d"], data["y"] = pd.Categorical(data.d % 4), data.y % (2 + seed % 2)
    formula = "y ~ ." if seed % 3 == 0 else "factor(y) ~ ."
    options = {"max_depth": 2 + seed // 6, "mincut": 1 + seed % 4, "time_limit": None}
    alone = str(rt.optimal_tree(formula, data, **options, num_threads=1))
    monkeypatch.setattr("rtree_py._models.common.running.CELLS_PER_THREAD", 1)
    monkeypatch.setattr(exact, "SHARED_CELLS", 0)
    monkeypatch.setattr(anytime, "TINY_CELLS", 0)
    assert str(rt.optimal_tree(formula, data, **options, num_threads=3)) == alone


def test_of_equal_trees_the_first_term_and_the_lowest_cut_win():
    data = {"b": [1, 2, 3, 4], "a": [1, 2, 3, 4], "y": [0, 1, 1, 0]}
    fit = rt.optimal_tree("y ~ b + a", data, mincut=1)
    assert fit.frame.query("var != '<leaf>'")[["var", "cutleft"]].values.tolist() == [
        ["b", "<1.5"],
        ["b", "<3.5"],
    ]


@pytest.mark.parametrize(
    ("response", "weight"), [("I(accel * 1e-8)", 1), ("I(accel + 1e10)", 1), ("accel", 1e-6)]
)
def test_scales_do_not_change_the_partition(response, weight, load):
    mcycle = load("mcycle")
    fit = rt.optimal_tree(f"{response} ~ times", mcycle, weights=np.full(len(mcycle), weight))
    assert fit.where.equals(rt.optimal_tree("accel ~ times", mcycle).where)


def test_huge_outliers_do_not_hide_the_other_rows_pattern():
    data = pd.DataFrame(np.random.default_rng(0).random((500, 3)), columns=list("abc"))
    data["y"] = np.where(data.c > 0.98, 1e9, (data.a < 0.5) == (data.b < 0.5))
    fit = rt.optimal_tree("y ~ .", data, mincut=1)
    assert (fit.deviance(), fit.n_leaves) == (0, 5)
