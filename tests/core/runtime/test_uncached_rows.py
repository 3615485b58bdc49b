"""Tables too large for the cache take other paths, which must grow the same trees."""

import pandas as pd
import pytest
from fingerprints import table

import rtree_py as rt
from rtree_py._core.data.ranked_rows import set_uncached_rows
from rtree_py._core.grow import exact_splitter

MODELS = {
    "tree": (rt.tree, {"mindev": 0}),
    "forest": (rt.random_forest, {"num_trees": 3, "mtry": 6, "seed": 1}),
    "forest of few terms": (rt.random_forest, {"num_trees": 3, "mtry": 1, "seed": 1}),
    "boost": (rt.boost, {"num_trees": 3, "interaction_depth": 8, "max_bins": None, "seed": 1}),
}


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_fetching_ahead_and_every_level_of_cache_change_nothing(
    name, weighted, classes, monkeypatch, request
):
    rows, signal, weights = table(9000, messy=True)
    rows["y"] = pd.Categorical(signal.astype(int) % 3) if classes else signal
    model, options = MODELS[name]

    def predictions():
        fit = model("y ~ .", rows, weights=weights if weighted else None, num_threads=1, **options)
        return fit.predict(rows, type="prob" if classes else "response")

    expected = predictions()
    former = set_uncached_rows(1500)
    request.addfinalizer(lambda: set_uncached_rows(former))
    monkeypatch.setattr(exact_splitter, "CACHE_SIZES", (2200, 1600, 1200, 1024))
    assert predictions().equals(expected)
