"""The limits' defaults, and errors that name the argument at fault."""

import numpy as np
import pytest

import rtree_py as rt

IRIS = rt.datasets.load("iris")
CLASSES, NUMBERS = rt.tree("Species ~ .", IRIS), rt.tree("Sepal.Length ~ .", IRIS)
CALLS = {
    "tree": lambda **options: rt.tree("Sepal.Length ~ .", IRIS, **options),
    "prune_tree": lambda **options: rt.prune_tree(CLASSES, **options),
    "cv_tree": lambda **options: rt.cv_tree(NUMBERS, **options),
    "snip_tree": lambda **options: rt.snip_tree(NUMBERS, **options),
    "predict": NUMBERS.predict,
    "residuals": CLASSES.residuals,
    "importance": NUMBERS.importance,
    "partial_dependence": lambda **options: NUMBERS.partial_dependence("Petal.Width", **options),
}
BAD = {
    "tree": {
        "mincut": [-1, 2.5, "5", np.nan, np.inf],
        "minsize": [-1, True],
        "mindev": [-0.1, np.nan, "0"],
        "control": [{"mincut": 1}],
        "split": ["entropy", "gini", None],
        "max_depth": [-1, 1.5],
        "max_leaves": [0],
        "factor_split": ["all"],
        "na_action": ["drop", None, "forest"],
        "weights": [-np.ones(150), np.ones(3), np.full(150, np.nan), "typo"],
        "counts": [np.full(150, 0.5), -np.ones(150)],
        "subset": [[-1], [150]],
        "num_threads": [0, "2"],
        "progress": ["yes"],
    },
    "prune_tree": {
        "best": [0, 2.5, "3"],
        "k": ["1", [], np.nan, [[1]], [1, [2]]],
        "method": ["gini"],
        "loss": [np.ones((2, 2)), -np.ones((3, 3)), "high"],
        "eps": [0, 2],
        "nwts": [np.ones(150)],
        "newdata": [IRIS[:0], IRIS.assign(Species=None)],
    },
    "cv_tree": {
        "K": [1, 151, 2.5],
        "k": [10],
        "rand": [np.zeros(150), [1, 2], "typo", np.where(np.arange(150) < 9, np.nan, 1)],
        "groups": ["Species", [1, 2]],
        "method": ["misclass"],
        "loss": [np.eye(2)],
        "seed": [-1, "1"],
        "control": [5],
        "executor": [2],
    },
    "snip_tree": {"nodes": [0, [999], "2", 2.5, None]},
    "predict": {"type": ["prob", "class", "link"], "split": [1], "nwts": [np.ones(150)]},
    "residuals": {"type": ["raw"]},
    "importance": {"kind": ["permutation"]},
    "partial_dependence": {"grid": [1, 2.5, [], {"typo": [1]}]},
}


@pytest.mark.parametrize(
    ("call", "name", "value"),
    [(call, name, value) for call in BAD for name in BAD[call] for value in BAD[call][name]],
)
def test_a_bad_argument_is_named(call, name, value):
    with pytest.raises((ValueError, TypeError), match=rf"\b{name}\b"):
        CALLS[call](**{name: value})


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ("tree", {"mincut": 6, "minsize": 10}),
        ("tree", {"mincut": 2, "control": rt.tree_control()}),
        ("prune_tree", {"k": 1, "best": 2}),
        ("cv_tree", {"rand": "Species", "groups": "Species"}),
    ],
)
def test_conflicting_arguments_are_both_named(call, options):
    with pytest.raises(ValueError, match=".*".join(options)):
        CALLS[call](**options)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (5, 10)),
        ({"mincut": 1}, (1, 10)),
        ({"mincut": 8}, (8, 16)),
        ({"minsize": 7}, (3, 7)),
        ({"minsize": 40}, (5, 40)),
        ({"mincut": 0, "minsize": 0}, (1, 2)),
    ],
)
def test_one_limit_follows_the_other(given, expected):
    assert rt.tree_control(**given) == (*expected, 0.01)


def test_whole_floats_are_node_numbers():
    assert rt.snip_tree(NUMBERS, np.array([2.0, 3.0])).n_leaves == 2


def test_best_beyond_the_tree_gives_the_whole_tree():
    assert rt.prune_tree(NUMBERS, best=99).frame.equals(NUMBERS.frame)


def test_a_loss_table_is_read_by_its_labels():
    loss = (
        IRIS.groupby("Species", observed=True).mean().iloc[:, :3].set_axis(CLASSES.classes, axis=1)
    )
    expected = rt.prune_tree(CLASSES, loss=loss.to_numpy()).dev
    assert rt.prune_tree(CLASSES, loss=loss.iloc[::-1, [1, 2, 0]]).dev.tolist() == expected.tolist()
