"""A row is predicted the same alone as in a batch, which takes other walks through the trees."""

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt

UNGUARDED = {"factor_split": "subsets"}  # It gives the longest lists of levels.
MODELS = {
    "small tree": lambda f, data: rt.tree(f, data, mindev=0, max_leaves=12),
    "large tree": lambda f, data: rt.tree(f, data, mindev=0, minsize=2, **UNGUARDED),
    "tree that stops rows": lambda f, data: rt.tree(f, data, mindev=0, na_action="pass"),
    "small forest": lambda f, data: rt.random_forest(f, data, num_trees=3, max_depth=4, seed=1),
    "large forest": lambda f, data: rt.random_forest(f, data, num_trees=8, mtry=2, seed=1),
    "small boost": lambda f, data: rt.boost(f, data, num_trees=4, interaction_depth=6),
    "large boost": lambda f, data: rt.boost(f, data, num_trees=2, interaction_depth=60),
    "bart": lambda f, data: rt.bart(f, data, num_trees=8, num_draws=3, burn_in=30, seed=1),
}
# Alone, as stragglers, in a sweep, and in a descent that searches the longer lists.
BATCH_SIZES = (1, 3, 17, 70)


def table(random, n_rows, n_levels, ordered, used):
    """Of each `used` levels, one is left out."""
    level = random.integers(0, n_levels, n_rows)
    level -= level % used == used - 1
    x, few = random.normal(size=n_rows).round(1), random.integers(0, 4, n_rows)
    y = np.sin(level * 2.4) + 2 * level / n_levels + x + few % 2 + random.normal(0, 0.1, n_rows)
    missing = random.random((3, n_rows)) < 0.05
    return pd.DataFrame(
        {
            "y": y + missing[0],
            "level": pd.Categorical(level, range(n_levels), ordered=ordered),
            "x": x,
            "few": pd.Categorical(few),
        }
    ).mask(np.column_stack([np.zeros(n_rows, bool), *missing]))


@pytest.mark.filterwarnings("ignore:.*level:UserWarning")
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("n_levels", [6, 32, 33, 1000, 20_000])
@pytest.mark.parametrize("name", MODELS)
def test_batches_of_any_size_agree(name, n_levels, ordered):
    random = np.random.default_rng([n_levels, ordered, list(MODELS).index(name)])
    data = table(random, max(n_levels, 1500), n_levels, ordered, used=5)
    model = MODELS[name]("y ~ .", data)
    new = pd.concat([data[:600], table(random, 600, n_levels, ordered, used=n_levels + 1)])
    new = new.sample(frac=1, random_state=0, ignore_index=True)
    together = model.predict(new).to_numpy()
    assert len(set(together)) > 3
    for size in BATCH_SIZES:
        for first in random.integers(0, len(new) - size, 24 if size == 1 else 3):
            rows = slice(first, first + size)
            np.testing.assert_array_equal(model.predict(new[rows]), together[rows])


@pytest.mark.parametrize("holes", [slice(0), slice(9000, None, 7), slice(None, None, 900)])
@pytest.mark.parametrize("n_columns", [4, 60])
def test_a_table_of_many_tiles_agrees_with_its_rows(n_columns, holes):
    """A wide table is read where it lies; a narrow one is copied, whole once a value is missing."""
    random = np.random.default_rng(n_columns)
    data = pd.DataFrame(random.normal(size=(20_000, n_columns))).add_prefix("x")
    fit = rt.tree("y ~ .", data.assign(y=data.sum(axis=1)), mindev=0, num_threads=2)
    data.iloc[holes, :2] = np.nan
    rows = random.integers(0, len(data), 40).tolist() + list(range(len(data)))[holes][:20]
    alone = [fit.predict(data.iloc[[row]], "where").item() for row in rows]
    assert fit.predict(data, "where").iloc[rows].tolist() == alone


@pytest.mark.parametrize("dtype", [str, np.int64, np.float32, "M8[s]"])
def test_a_few_rows_find_their_levels_among_thousands(dtype):
    level = pd.Series(np.arange(1000).astype(dtype), dtype="category")
    data = pd.DataFrame({"level": level, "y": np.arange(1000) % 7})
    fit = rt.tree("y ~ level", data[1:], mindev=0, factor_split="subsets")
    data.loc[5, "level"] = None
    assert fit.predict(data.loc[[999, 5, 3]]).tolist() == [5, fit.frame["yval"].iloc[0], 3]
    with pytest.warns(UserWarning, match="never seen"):
        assert fit.predict(data[:2]).tolist() == [fit.frame["yval"].iloc[0], 1]


@pytest.mark.parametrize("shuffled", [False, True])
def test_rows_that_go_down_a_chain_together_find_their_leaves(shuffled):
    data = pd.DataFrame({"x": np.arange(2000.0), "y": np.arange(2000) % 2})
    fit = rt.tree("y ~ x", data, minsize=2, mindev=0)
    new = data.sample(frac=1, random_state=0) if shuffled else data
    assert fit.predict(new).tolist() == new["y"].tolist()


@pytest.mark.parametrize("n_rows", [16, 19, 256, 300])
@pytest.mark.parametrize("name", ["small forest", "small boost", "bart"])
def test_a_sweep_parts_missing_from_infinite_values(name, n_rows):
    x = np.resize([-np.inf, 0, np.nan, 1, np.inf], 500)
    data = pd.DataFrame({"x": x, "y": 9 * np.isnan(x) + 2 * (x > 0) + (x > 1)})
    model = MODELS[name]("y ~ x", data)
    alone = [model.predict(data[row : row + 1]).item() for row in range(5)]
    assert model.predict(data[:n_rows]).tolist() == np.resize(alone, n_rows).tolist()
    assert np.argmax(alone) == 2
