"""What a saved schema holds, and what it must not."""

import datetime
import enum
import json
import pickle
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from frame_helpers import assert_codes_as_fitted, frame, reloaded
from numpy.testing import assert_array_equal

import rtree_py as rt


def own(values):
    return values == "a"


BY_NAME = ["is.na(e)", "factor(e)", "ordered(e)", "I(e == 'a')", "I(e != 'a')", "I(e %in% 'a')"]
BY_NAME += ["as.character(e)", "as.logical(e)", "fillna(e, 'x')", "ifelse(k > 2, e, 'x')"]


@pytest.mark.parametrize(
    ("term", "ordered"),
    [(term, False) for term in [*BY_NAME, "e", "I(e)", "as.factor(e)", "as.numeric(e)", "own(e)"]]
    + [(term, True) for term in BY_NAME],
)
def test_no_level_of_rows_left_out(term, ordered):
    labels = pd.Categorical(["SECRET", "a", "b", None, "a", "b"], ordered=ordered)
    data = pd.DataFrame({"e": labels, "k": range(6), "y": np.arange(6.0)})
    for built in (
        frame(f"y ~ {term}", data[1:]),
        frame(f"y ~ {term}", data, subset=data.k > 0),
        frame(f"y ~ {term}", data, weights="k"),
        frame(f"y ~ {term}", data.assign(y=data.y.mask(data.k == 0))),
    ):
        assert "SECRET" not in json.dumps(built.schema.to_json())
        assert_codes_as_fitted(built, data[1:], {"own": own})


def test_a_level_that_training_lacked_is_still_matched_by_name():
    data = pd.DataFrame({"e": pd.Categorical(["new", "a", "b", None]), "y": np.arange(4.0)})
    schema = frame("y ~ is.na(e) + I(e == 'a')", data[1:]).schema
    assert_array_equal(reloaded(schema).code(data[:1]).columns, [[0], [0]])


@pytest.mark.parametrize(
    "labels",
    [
        list(enum.Enum("Plain", "low high")),
        list(enum.IntEnum("Whole", "low high")),
        list(enum.StrEnum("Text", {"LOW": "l", "HIGH": "h"})),
        [b"low", b"\xff"],
        [(1, "a"), (2, "b")],
        [Decimal("0.1"), Decimal("0.2")],
        [datetime.time(9), datetime.time(17, 30)],
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        list(pd.period_range("2020Q1", periods=2, freq="Q")),
        list(pd.interval_range(0, 2)),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_load_equal(labels, tmp_path):
    classes = pd.Index(labels, tupleize_cols=False)
    data = {"x": np.arange(40), "y": pd.Categorical.from_codes([0] * 20 + [1] * 20, classes)}
    if isinstance(labels[0], enum.Enum):
        data["y"] = [labels[0]] * 20 + [labels[1]] * 20
    fit = rt.tree("y ~ x", data)
    fit.save(tmp_path / "model")
    loaded = rt.load(tmp_path / "model")
    for twin in loaded, pickle.loads(pickle.dumps(loaded)):
        assert twin.classes == labels
        assert twin.predict(data).tolist() == list(data["y"])
        assert twin.predict(data, type="prob")[labels[1]].tolist() == [0] * 20 + [1] * 20
        assert str(twin) == str(fit)


def test_labels_that_would_load_as_text_are_refused():
    schema = frame("y ~ x", {"x": [1, 2], "y": [uuid.UUID(int=1), uuid.UUID(int=2)]}).schema
    with pytest.raises(ValueError, match="'y' are of type UUID"):
        schema.to_json()


@pytest.mark.parametrize("library", ["polars", "pyarrow", "pandas in pyarrow"])
@pytest.mark.parametrize("dtype", ["int64", "float64", "M8[us]"])
def test_later_edits_to_shared_memory_do_not_reach_the_frame(library, dtype):
    fold = np.array([0, 0, 1, 1]).astype(dtype)
    columns = {"x": np.arange(4.0), "y": np.arange(4.0), "fold": fold}
    if library == "polars":
        data = pytest.importorskip("polars").DataFrame(columns)
    else:
        data = pytest.importorskip("pyarrow").table(columns)
        data = data if library == "pyarrow" else data.to_pandas(types_mapper=pd.ArrowDtype)
    built = frame("y ~ x", data)
    fold[:] = fold[[0, 2, 0, 2]]
    assert_array_equal(built.source.labels("fold", "rand"), [0, 0, 1, 1])
