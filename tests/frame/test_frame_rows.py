import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from frame_helpers import assert_same_columns, frame, names
from numpy.testing import assert_array_equal

from rtree_py._frame import build_frame

NA = np.nan


@pytest.fixture
def data():
    columns = {
        "y": [1, 2, NA, 4, 5.0],
        "x": [1, NA, 3, 4, 50.0],
        "g": ["b", "only", "gone", "a", "b"],
        "w": [1, 2, NA, 1, 0.0],
        "train": [1, 0, 1, 1, 0],
    }
    return pd.DataFrame(columns, index=list("pqrst"))


@pytest.mark.parametrize(
    ("options", "kept", "dropped"),
    [
        ({}, "pqst", 1),
        ({"na_action": "pass"}, "pqst", 1),
        ({"na_action": "omit"}, "pst", 2),
        ({"weights": "w"}, "pqs", 1),
        ({"counts": "w", "na_action": "omit"}, "ps", 2),
        ({"subset": "train", "na_action": "fail"}, "ps", 1),
        ({"subset": [True, False, False, True, True]}, "pst", 0),
        ({"subset": pd.Series([1, 0, 0, 0, 1], list("tsrqp"))}, "pt", 0),
        (
            {"subset": pd.Series([True, None, False, True, True], list("pqrst"), "boolean")},
            "pst",
            0,
        ),
        ({"subset": pd.Index(["t", "p"])}, "tp", 0),
        ({"subset": [4, 0, 0]}, "tpp", 0),
        ({"subset": range(2)}, "pq", 0),
    ],
)
def test_rows_left_out_have_no_effect(data, options, kept, dropped):
    formula = "scale(y) ~ scale(x) + g + cut(x, 2)"
    built, alone = frame(formula, data, **options), frame(formula, data.loc[list(kept)])
    assert ("".join(built.index), built.n_dropped) == (kept, dropped)
    assert built.schema.to_json() == alone.schema.to_json()
    assert_same_columns([built.y, *built.columns], [alone.y, *alone.columns])


@pytest.mark.parametrize(
    ("argument", "field", "want"),
    [
        ("weights", "weights", [3, 1, 3, 2]),
        ("counts", "counts", [3, 1, 3, 2]),
        ("groups", "groups", [2, 0, 2, 1]),
        ("folds", "folds", [2, 0, 2, 1]),
    ],
)
def test_name_array_or_series(data, argument, field, want):
    data = data[["y", "x"]].assign(v=[3, 1, NA, 3, 2])
    for value in ("v", data["v"].to_numpy(), data["v"].tolist(), data["v"].dropna().iloc[::-1]):
        built = frame("y ~ .", data, **{argument: value})
        assert_array_equal(getattr(built, field), want)
        assert names(built) == (["x"] if isinstance(value, str) else ["x", "v"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"weights": [bad, 1, 1, 1, 1]}, "weights must be.*row p") for bad in (-1, NA, np.inf)],
        ({"weights": [1, 2]}, "weights has 2 values"),
        ({"weights": pd.Series([1.0] * 5)}, "weights must be.*aligns on the index"),
        ({"weights": pd.Series([1.0] * 5, list("ppqrs"))}, "weights cannot be aligned"),
        ({"weights": "ww"}, "weights='ww'.*Did you mean 'w'"),
        ({"weights": "g"}, "weights must be numbers"),
        ({"weights": 2}, "weights must be a column name"),
        ({"weights": [1e308] * 5}, "weights are too large"),
        ({"weights": [0] * 5}, "no usable rows"),
        ({"counts": [1.5] * 5}, "counts must be whole"),
        ({"groups": [1, None, 1, 1, 1]}, "groups is missing"),
        ({"folds": [1, 2]}, "rand has 2 values"),
        ({"subset": [0, 1, 1, 0, 1]}, "subset holds only 0s and 1s"),
        *[({"subset": [bad]}, "subset has .*whole numbers") for bad in (-1, 5, 2.5)],
        ({"subset": [True, False]}, "subset has 2 values"),
        ({"subset": pd.Series([True], ["p"])}, "subset has no entry"),
        ({"subset": pd.Index(["z"])}, "subset has labels.*'z'"),
        ({"subset": ["p"]}, r"pd\.Index"),
        ({"subset": "x"}, "named by subset"),
        ({"subset": []}, "no usable rows"),
        ({"subset": [2]}, "no usable rows: the response 'y' is missing"),
        ({"na_action": "fail"}, "'x' has missing values"),
        ({"na_action": "na.omit"}, "na_action must be"),
    ],
)
def test_bad_arguments(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        frame("y ~ x", data, **options)


def test_an_infinite_response(data):
    with pytest.raises(ValueError, match=r"'log\(y - 1\)' is infinite in row p"):
        frame("log(y - 1) ~ x", data)


def test_later_labels_come_from_the_table_as_it_was(data):
    before = data.copy()
    built = frame("y ~ x + g", data, weights="train")
    pd.testing.assert_frame_equal(data, before)
    data.loc["p", ["y", "x", "g", "train"]] = [9, 9, "a", 7]
    assert_array_equal([built.y, built.weights], [[1, 4], [1, 1]])
    for source in (built.source, copy.deepcopy(built).source):
        assert_array_equal(source.labels("g", "rand"), [1, 0])
        assert_array_equal(source.labels("x", "rand"), [0, 1])
        assert_array_equal(source.labels("train", "rand"), [0, 0])
    with pytest.raises(ValueError, match=r"rand='gg'.*Did you mean 'g'"):
        built.source.labels("gg", "rand")


def test_a_pickled_source_takes_labels_but_not_names(data):
    source = pickle.loads(pickle.dumps(frame("y ~ x", data))).source
    assert_array_equal(source.labels([9, 5, None, 9, 7], "rand"), [2, 0, 2, 1])
    assert_array_equal(source.labels(data["g"].iloc[::-1], "groups"), [1, 2, 0, 1])
    with pytest.raises(ValueError, match=r"pickled.*groups=data\['g'\]"):
        source.labels("g", "groups")


def test_a_large_table_is_not_copied():
    data = pd.DataFrame(np.random.default_rng(0).random((50_000, 40))).add_prefix("x")
    data = data.assign(firm=np.arange(50_000) % 7, fold=np.arange(50_000.0) % 3)
    tracemalloc.start()
    source = frame("x0 ~ x1 + x2 + x3 + x4 + x5 + x6 + firm", data).source
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 8 * len(data)
    assert_array_equal(source.labels("firm", "groups"), data["firm"])
    assert_array_equal(source.labels("fold", "rand"), data["fold"])
    with pytest.raises(ValueError, match="Pass the column itself"):
        source.labels("x1", "rand")


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("n > 0", [1, 3]),
        ("n >= least & g != 'b'", [3]),
        ("g in ['a'] and not is.na(n)", [0, 3]),
        ("`n > 5` == 0", [1, 2, 3]),
        ("n > 5", [0]),
    ],
)
def test_subset_as_a_condition(condition, kept):
    data = {"y": [1, 2, 3, 4], "n": [0, 2, None, 3], "g": list("abba"), "n > 5": [1, 0, 0, 0]}
    built = build_frame("y ~ .", data, scope={"least": 2}, subset=condition)
    assert built.index.tolist() == kept
    assert {"n", "g"} <= {term.name for term in built.schema.terms}


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("Holder > 0", "no column 'Holder'. Did you mean 'Holders'"),
        ("Holders + 1", "gives numbers"),
        ("Holders = 1", "unexpected '='"),
        ("y ~ Holders", "no ~"),
        ("1 > 0", "constant"),
        ("Holders > 9", "no usable rows"),
    ],
)
def test_bad_conditions(condition, message):
    with pytest.raises(ValueError, match=message):
        frame("y ~ .", {"y": [1, 2], "Holders": [0, 1]}, subset=condition)
