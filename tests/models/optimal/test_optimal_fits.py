"""What `optimal_tree` returns, with and without the time to finish."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from every_tree import loss_of, random_problem

import rtree_py as rt


def friedman(n_rows):
    random = np.random.default_rng(0)
    x = random.random((6, n_rows))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return pd.DataFrame(x.T).add_prefix("x").assign(y=y + random.normal(size=n_rows))


@pytest.fixture
def board():
    board = pd.DataFrame(np.random.default_rng(0).random((400, 3)), columns=["a", "b", "noise"])
    return board.assign(y=pd.Categorical((board.a < 0.5) == (board.b < 0.5)))


@pytest.fixture
def steady_clock(monkeypatch):
    """A millisecond passes at each look, so that no test depends on the machine's speed."""
    looks = itertools.count()
    for module in "_core.optimal.anytime", "_models.optimal.fitting":
        monkeypatch.setattr(f"rtree_py.{module}.monotonic", lambda: next(looks) / 1000)
    return looks


def test_it_solves_the_checkerboard_with_the_fewest_leaves(board):
    best = rt.optimal_tree("y ~ .", board)
    assert (type(best), best.n_leaves, loss_of(best, board), best.proven) == (
        rt.TreeFit,
        4,
        0,
        True,
    )
    assert str(best.summary()).endswith("proven to be the best tree of depth 3")
    assert not rt.tree("y ~ .", board).proven
    assert not rt.prune_misclass(best, best=1).proven
    assert not best.predict(board[:9], "tree").proven


@pytest.mark.parametrize("seed", range(200, 230))
def test_nodes_show_what_a_recount_of_their_rows_does(seed):
    data, options = random_problem(seed)
    fit = rt.optimal_tree("y ~ .", data, **options, num_threads=1)
    recounted = fit.predict(data, "tree", nwts=options["weights"] * options["counts"])
    np.testing.assert_allclose(fit.frame[["n", "dev"]], recounted.frame[["n", "dev"]], atol=1e-9)


def test_one_split_on_squares_is_the_greedy_one(load):
    carseats = load("carseats")
    for formula in "Sales ~ Price", "Sales ~ US", "Price ~ ordered(Education)":
        greedy = rt.tree(formula, carseats, max_depth=1, mindev=0)
        assert str(rt.optimal_tree(formula, carseats, max_depth=1)) == str(greedy)


def test_it_explains_prints_and_saves_as_any_tree(load, tmp_path):
    carseats = load("carseats")
    carseats["Price"] = carseats.Price.mask(carseats.Age > 70)
    best = rt.optimal_tree("Sales ~ .", carseats, k=20, time_limit=None)
    why = best.explain(carseats)
    np.testing.assert_allclose(why.values.sum(axis=1) + why.base, best.predict())
    assert len(best.rules()) == best.n_leaves
    assert "ShelveLoc" in best.to_sql("sqlite")
    best.save(tmp_path / "best.rtree")
    loaded = rt.load(tmp_path / "best.rtree")
    assert loaded.proven
    assert (str(loaded), str(loaded.summary())) == (str(best), str(best.summary()))
    assert loaded.predict(carseats).equals(best.predict(carseats))


def test_the_folds_are_searched_too(board):
    folds = np.arange(len(board)) % 4
    best = rt.optimal_tree("y ~ .", board, max_depth=2)
    by_hand = sum(
        loss_of(rt.optimal_tree("y ~ .", board[folds != fold], max_depth=2), board[folds == fold])
        for fold in range(4)
    )
    with ThreadPoolExecutor(2) as executor:
        cv = rt.cv_tree(best, rand=folds, method="misclass", executor=executor)
    assert cv.dev[0] == by_hand < 20
    assert cv.best_size == 4


def test_counts_and_class_weights_are_what_they_stand_for(load):
    iris = load("iris")
    counts = 1 + np.arange(len(iris)) % 3
    repeated = rt.optimal_tree("Species ~ .", iris.loc[iris.index.repeat(counts)], max_depth=2)
    assert str(rt.optimal_tree("Species ~ .", iris, max_depth=2, counts=counts)) == str(repeated)
    weighted = rt.optimal_tree("Species ~ .", iris, class_weights={"virginica": 9})
    costly = rt.optimal_tree("Species ~ .", iris, loss=[[0, 1, 1], [1, 0, 1], [9, 9, 0]])
    assert str(weighted) == str(costly)


@pytest.mark.parametrize("response", ["y", "y > 15", "cut(y, 3)"])
def test_a_factor_of_many_levels_is_named_and_not_proven(response):
    data = friedman(300)
    data["shop"] = pd.Categorical((data.pop("x3") * 25).astype(int) * 7 % 25)
    best = rt.optimal_tree(f"{response} ~ .", data, max_depth=2, time_limit=None)
    greedy = rt.tree(f"{response} ~ .", data, max_depth=2, mindev=0)
    assert (best.residuals() ** 2).sum() <= (greedy.residuals() ** 2).sum() * (1 + 1e-9)
    assert not best.proven
    assert best.summary().search[0].startswith("The search finished, but")
    assert best.summary().search[1].endswith("order of the response: shop")


def test_hundreds_of_meaningless_levels_do_not_win(tmp_path):
    data = friedman(600)
    data["customer"] = pd.Categorical(np.random.default_rng(1).integers(300, size=len(data)))
    rt.optimal_tree("y ~ .", data, max_depth=2).save(tmp_path / "best.rtree")
    best = rt.load(tmp_path / "best.rtree")
    assert str(best) == str(rt.optimal_tree("y ~ . - customer", data, max_depth=2))
    assert not best.proven
    assert best.summary().search[1].endswith("were tried: customer")


@pytest.mark.parametrize(("max_depth", "classes"), [(5, False), (5, True), (40, False)])
def test_a_search_cut_short_beats_the_greedy_tree(max_depth, classes, steady_clock):
    data = friedman(5000)
    if classes:
        data["y"] = pd.Categorical(data.y > 15)
    best = rt.optimal_tree("y ~ .", data, max_depth=max_depth, time_limit=0.4, num_threads=1)
    assert next(steady_clock) < 600
    assert loss_of(best, data) < loss_of(
        rt.tree("y ~ .", data, max_depth=max_depth, mindev=0), data
    )
    assert best.frame.n.min() >= 5
    assert not best.proven
    assert "reached its time limit" in str(best.summary())


def test_with_no_time_it_is_the_greedy_tree():
    data = friedman(500)
    best = rt.optimal_tree("y ~ .", data, time_limit=1e-9)
    assert str(best) == str(rt.tree("y ~ .", data, max_depth=3, mindev=0))


def test_the_bar_counts_seconds(steady_clock, capsys):
    rt.optimal_tree("y ~ .", friedman(300), max_depth=9, time_limit=1, progress=True, num_threads=1)
    assert "1/1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ 1", {}),
        ("y ~ a", {"max_depth": 0}),
        ("y ~ a", {"mincut": 1000}),
        ("y ~ a", {"k": 1e308}),
        ("I(0 * a + 0.1) ~ b", {}),
        ("factor(a > 2) ~ b", {}),
    ],
)
def test_where_nothing_can_be_gained_the_tree_is_its_root(formula, options, board):
    best = rt.optimal_tree(formula, board, **options)
    assert (best.n_leaves, best.proven) == (1, True)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"max_depth": -1}, "max_depth"),
        ("y ~ a", {"max_depth": None}, "max_depth"),
        ("y ~ a", {"mincut": 1.5}, "mincut"),
        ("y ~ a", {"k": -1}, "k must"),
        ("y ~ a", {"time_limit": 0}, "time_limit"),
        ("y ~ a", {"na_action": "pass"}, "na_action"),
        ("b ~ a", {"loss": [[0, 1], [1, 0]]}, "loss needs a response of classes"),
        ("y ~ a + offset(b)", {}, "offset"),
        ("Surv(b, noise > 0.5) ~ a", {}, "Surv"),
    ],
)
def test_bad_input_is_named(formula, options, message, board):
    with pytest.raises((ValueError, TypeError), match=message):
        rt.optimal_tree(formula, board, **options)
