"""What each tree of a forest is grown on, and how."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

WHOLE_SAMPLE = {"num_trees": 1, "replace": False, "sample_fraction": 1}


def frames(forest):
    return [forest.get_tree(index).frame for index in range(forest.num_trees)]


def draws(n_rows, **options):
    """Trees by rows: how often each row was drawn, read from trees with a leaf for each row."""
    table = {"x": np.arange(n_rows), "y": np.arange(n_rows) * 1.0}
    forest = rt.random_forest("y ~ x", table, min_node_size=1, seed=0, **options)
    leaves = [frame[frame["var"] == "<leaf>"] for frame in frames(forest)]
    return np.array([np.bincount(f["yval"].round().astype(int), f["n"], n_rows) for f in leaves])


def noise(n_rows, n_columns):
    values = np.random.default_rng(0).random((n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("x").assign(y=values[:, :3].sum(axis=1))


@pytest.mark.parametrize(
    ("name", "formula", "mtry", "min_node_size", "error"),
    [("boston", "medv ~ .", 3, 5, "R squared"), ("iris", "Species ~ .", 2, 1, " %")],
)
def test_defaults_and_report_are_rangers(load, name, formula, mtry, min_node_size, error):
    forest = rt.random_forest(formula, load(name))
    assert (forest.num_trees, forest.mtry, forest.min_node_size) == (500, mtry, min_node_size)
    report = " ".join(str(forest).split())
    for line in (
        "Number of trees: 500",
        f"Mtry: {mtry}",
        f"Target node size: {min_node_size}",
        error,
    ):
        assert line in report


def test_the_bootstrap_draws_every_row_equally_often():
    counts = draws(40, num_trees=200)
    assert set(counts.sum(axis=1)) == {40}
    assert (counts == 0).mean() == pytest.approx((39 / 40) ** 40, abs=0.015)
    assert_allclose(counts.mean(axis=0), 1, atol=0.3)


@pytest.mark.parametrize(
    ("options", "size", "repeats"),
    [
        ({"replace": False}, 63, False),
        ({"replace": False, "sample_fraction": 0.29}, 29, False),
        ({"sample_fraction": 0.5}, 50, True),
        ({"sample_fraction": 1e-9}, 1, False),
    ],
)
def test_sample_sizes(options, size, repeats):
    counts = draws(100, num_trees=10, **options)
    assert (set(counts.sum(axis=1)), counts.max() > 1) == ({size}, repeats)


@pytest.mark.parametrize("options", [{}, {"replace": False, "sample_fraction": 0.05}])
def test_weights_are_chances_of_being_drawn(options):
    counts = draws(120, num_trees=150, weights=np.tile([1, 2, 5], 40), **options)
    assert_allclose(
        counts.reshape(-1, 3).sum(axis=0) / counts.sum(), [1 / 8, 2 / 8, 5 / 8], atol=0.04
    )


@pytest.mark.parametrize("replace", [True, False])
def test_groups_are_drawn_whole(replace):
    counts = draws(60, num_trees=20, groups=np.arange(60) % 20, replace=replace).reshape(20, 3, 20)
    assert (counts == counts[:, :1]).all()
    assert (counts == 0).any(axis=(1, 2)).all()


def test_groups_keep_the_out_of_bag_error_honest():
    firms = noise(100, 3).assign(y=np.random.default_rng(1).normal(size=100), firm=range(100))
    panel = firms.loc[firms.index.repeat(8)].reset_index(drop=True)
    assert rt.random_forest("y ~ . - firm", panel, num_trees=50, seed=0).r_squared > 0.9
    assert rt.random_forest("y ~ .", panel, num_trees=50, groups="firm", seed=0).r_squared < 0.05


def test_a_node_splits_only_above_min_node_size_draws():
    nodes = pd.concat(frames(rt.random_forest("y ~ .", noise(200, 4), num_trees=10, seed=0)))
    assert nodes["n"][nodes["var"] != "<leaf>"].min() == 6
    assert nodes["n"][(nodes["var"] == "<leaf>") & (nodes["dev"] > 1e-12)].max() == 5


def test_min_bucket_and_max_depth():
    forest = rt.random_forest(
        "y ~ .", noise(300, 4), num_trees=10, min_bucket=9, max_depth=4, seed=0
    )
    nodes = pd.concat(frames(forest))
    assert (nodes["n"].min(), int(nodes.index.max()).bit_length()) == (9, 5)


@pytest.mark.parametrize("response", ["Sales", "US", "ShelveLoc"])
def test_bagging_the_whole_sample_grows_the_single_tree(load, response):
    seats = load("carseats")
    seats["Price"] = seats["Price"].mask(seats.index % 6 == 0)
    forest = rt.random_forest(
        f"{response} ~ .", seats, mtry=10, min_bucket=25, seed=0, **WHOLE_SAMPLE
    )
    split = "deviance" if response == "Sales" else "gini"
    fit = rt.tree(f"{response} ~ .", seats, mincut=25, mindev=0, split=split)
    pd.testing.assert_frame_equal(forest.get_tree(0).frame, fit.frame)
    assert str(forest.get_tree(0)) == str(fit)
    assert_allclose(rt.prune_tree(forest.get_tree(0)).dev, rt.prune_tree(fit).dev)
    ax = forest.get_tree(0).plot()
    assert ax.has_data()
    plt.close(ax.figure)


@pytest.mark.parametrize(("n_columns", "mtry"), [(4, 1), (4, 3), (20, 2)])
def test_the_best_term_wins_as_often_as_it_is_drawn(n_columns, mtry):
    table = noise(100, n_columns).assign(y=lambda table: table["x2"])
    forest = rt.random_forest("y ~ .", table, mtry=mtry, max_depth=1, num_trees=2000, seed=0)
    assert forest.importance("splits")["x2"] == pytest.approx(mtry / n_columns, abs=0.03)


@pytest.mark.parametrize("mtry", [2, 3])
def test_ties_between_terms_are_broken_at_random(mtry):
    table = noise(100, 1).assign(x1=lambda t: t["x0"], x2=lambda t: t["x0"])
    forest = rt.random_forest("y ~ .", table, mtry=mtry, num_trees=100, seed=0)
    assert_allclose(forest.importance("splits"), 1 / 3, atol=0.03)


@pytest.mark.parametrize("response", ["Sales", "US", "ShelveLoc"])
def test_one_seed_gives_one_forest_wherever_it_grows(load, response):
    seats = load("carseats").assign(wide=pd.Categorical(np.arange(400) % 45))

    def results(**options):
        forest = rt.random_forest(f"{response} ~ .", seats, num_trees=70, min_bucket=2, **options)
        kind = "prob" if forest.classes else None
        parts = forest.predict(type=kind), forest.predict(seats, kind), forest.importance()
        return np.concatenate([np.ravel(part) for part in parts]).tolist()

    expected = results(seed=1, num_threads=1)
    assert results(seed=1, num_threads=2) == results(seed=1, num_threads=3) == expected
    with ThreadPoolExecutor(2) as executor:
        assert results(seed=1, executor=executor) == expected
    assert results(seed=2) != expected


def test_a_node_takes_at_most_half_of_scikit_learns_72_bytes():
    forest = rt.random_forest("y ~ .", noise(2000, 3), num_trees=60, seed=0)
    n_nodes = sum(2 * forest.get_tree(index).n_leaves - 1 for index in range(60))
    assert len(pickle.dumps(forest)) < 36 * n_nodes


def test_a_progress_bar_shows_when_asked(capsys):
    rt.random_forest("y ~ .", noise(50, 2))
    assert capsys.readouterr().err == ""
    rt.random_forest("y ~ .", noise(50, 2), progress=True)
    assert "500/500" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("num_trees", 0),
        ("mtry", 0),
        ("mtry", 4),
        ("mtry", 1.5),
        ("min_node_size", 0),
        ("min_bucket", -1),
        ("max_depth", -1),
        ("replace", "no"),
        ("sample_fraction", 0),
        ("sample_fraction", 1.5),
        ("na_action", "pass"),
        ("groups", [1, 2]),
        ("quantiles", [0.5]),
        ("seed", 0.5),
        ("executor", 4),
    ],
)
def test_a_bad_forest_argument_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        rt.random_forest("y ~ .", noise(30, 3), **{name: value})


@pytest.mark.parametrize("dead", [np.nan, 3.0, "same"])
def test_a_constant_or_empty_column_changes_nothing(load, dead):
    boston = load("boston")[["medv", "lstat", "rm"]]
    padded = boston.assign(**dict.fromkeys("abcdef", dead))
    plain, other = (rt.random_forest("medv ~ .", d, num_trees=20, seed=1) for d in (boston, padded))
    assert other.mtry == plain.mtry == 1
    assert other.predict(padded).equals(plain.predict(boston))
