import datetime
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from frame_helpers import assert_codes_as_fitted, assert_same_columns, frame, names, reloaded
from numpy.testing import assert_array_equal

from rtree_py._frame import Term

NA = np.nan
Size = enum.Enum("Size", ["small", "large"])


def with_response(x):
    return pd.DataFrame({"y": np.arange(len(x), dtype=float), "x": x})


@pytest.mark.parametrize(
    ("x", "kind", "levels", "codes"),
    [
        *[
            (pd.Series([2, None, 1], dtype=dtype), "number", (), [2, NA, 1])
            for dtype in ("Int8", "UInt64", "Float32", "float32", object, "int64[pyarrow]")
        ],
        (pd.arrays.SparseArray([2, NA, 1]), "number", (), [2, NA, 1]),
        (np.array([2**63, 0, 1], dtype=np.uint64), "number", (), [2.0**63, 0, 1]),
        ([Decimal("1.5"), pd.NA, 2], "number", (), [1.5, NA, 2]),
        ([np.inf, -np.inf, 0], "number", (), [np.inf, -np.inf, 0]),
        ([None, None, None], "number", (), [NA, NA, NA]),
        (pd.Series([None] * 3, dtype="string"), "number", (), [NA, NA, NA]),
        *[
            (pd.Series([True, None, False], dtype=dtype), "boolean", (), [1, NA, 0])
            for dtype in ("boolean", object, "bool[pyarrow]")
        ],
        *[
            (pd.Series(["b", None, "a"], dtype=dtype), "factor", ("a", "b"), [1, NA, 0])
            for dtype in (object, "string", "category", pd.ArrowDtype(pa.string()))
        ],
        (["b", 3, "a"], "factor", ("3", "a", "b"), [2, 0, 1]),
        (pd.Categorical(["b", None, "a"], ["c", "b", "a"]), "factor", ("b", "a"), [0, NA, 1]),
        (pd.Categorical([3, 1, 1], [3, 2, 1], True), "ordered", ("3", "2", "1"), [0, 2, 2]),
        (pd.cut([1, 3, 9], [0, 2, 4]), "ordered", ("(0, 2]", "(2, 4]"), [0, 1, NA]),
        (pd.IntervalIndex.from_breaks([2, 10, 11]), "factor", ("(2, 10]", "(10, 11]"), [0, 1]),
        ([Size.large, None, Size.small], "factor", ("small", "large"), [1, NA, 0]),
        ([datetime.date(9999, 1, 3), None, datetime.date(9999, 1, 1)], "datetime", (), [2, NA, 0]),
        (pd.PeriodIndex(["2020-02", None, "2020-01"], freq="M"), "datetime", (), [31, NA, 0]),
        (pd.to_timedelta(["3h", None, "1h"]), "duration", (), [2, NA, 0]),
        ([datetime.time(9, 30), None, datetime.time(9)], "duration", (), [30, NA, 0]),
    ],
)
def test_column_types(x, kind, levels, codes):
    data = with_response(x)
    built = frame("y ~ x", data)
    (term,) = built.schema.terms
    assert (term.kind, term.levels) == (kind, levels)
    assert_array_equal(built.columns[0], codes)
    assert_array_equal(term.encode(term.decode(built.columns[0])), codes)
    assert_codes_as_fitted(built, data)


def test_every_kind_of_table_gives_the_same_frame():
    noon = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.UTC)
    columns = {
        "y": ["u", "v", "u", None],
        "real": [0.5, None, 2.5, 1.0],
        "whole": [1, None, 3, 4],
        "flag": [True, None, False, True],
        "text": ["b", None, "a", "a"],
        "money": [Decimal("1.10"), None, Decimal("2.20"), Decimal("3.30")],
        "day": [datetime.date(2020, 1, 5), None, datetime.date(2020, 1, 1), None],
        "time": [noon, None, noon + datetime.timedelta(hours=3), None],
        "span": [datetime.timedelta(1), None, datetime.timedelta(3), None],
    }
    arrow = pa.table(columns)
    tables = columns, pl.DataFrame(columns), arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype)
    want = frame("y ~ .", pd.DataFrame(columns))
    for table in tables:
        built = frame("y ~ .", table)
        assert built.schema.to_json() == want.schema.to_json()
        assert_same_columns([built.y, *built.columns], [want.y, *want.columns])
        assert_same_columns([new[:3] for new in want.schema.code(table).columns], want.columns)


def test_declared_order_in_polars_and_pyarrow():
    polars = pl.DataFrame({"y": [1, 2], "x": pl.Series(["hi", "lo"], dtype=pl.Enum(["lo", "hi"]))})
    arrow = pa.table({"y": [1, 2], "x": pa.DictionaryArray.from_arrays([1, 0], ["lo", "hi"])})
    for table in (polars, arrow):
        assert frame("y ~ x", table).schema.terms[0].levels == ("lo", "hi")


def test_plain_floats_are_views_and_other_layouts_are_made_native():
    block = np.arange(12.0).reshape(4, 3)
    block.flags.writeable = False
    built = frame("y ~ .", pd.DataFrame(block, columns=["y", "a", "b"], copy=False))
    assert all(np.shares_memory(column, block) for column in built.columns)
    assert not np.shares_memory(built.y, block)
    records = np.array([(1, 2, 3), (4, 5, 6)], dtype=[("y", "i1"), ("a", "f8"), ("b", ">f8")])
    columns = frame("y ~ .", records).columns
    assert all(column.flags.aligned and column.dtype.isnative for column in columns)
    assert_array_equal(columns, [[2, 5], [3, 6]])
    masked = {"y": [1, 2], "x": np.ma.array([1.0, 2.0], mask=[True, False])}
    assert_array_equal(frame("y ~ x", masked).columns[0], [NA, 2])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((2, 2)), "data must be"),
        (pl.LazyFrame({"y": [1]}), "collect"),
        ({"y": [1, 2], "x": [1]}, "'x' of data has 1 rows"),
        ({"y": [1, 2], "x": np.ones((2, 2))}, "one-dimensional"),
        ({"y": [1, 2], "x": [[1], [2]]}, "'x' holds lists"),
        (pl.DataFrame({"y": [1, 2], "x": [[1], [2]]}), "'x' holds lists"),
        ({"y": [1, 2], "x": np.array([1j, 2])}, "'x' has type complex"),
        ({"y": [1, 2], "x": [1j, 2]}, "'x' has type complex"),
        ({"y": [1, 2], "x": [1, "1"]}, "both print as '1'"),
        ({"y": pd.Series([1, 2]), "x": pd.Series([1, 2], [1, 0])}, "another index"),
        ({"y": pd.to_datetime(["2020", "2021"]), "x": [1, 2]}, "response 'y' holds dates"),
        ({"y": pd.Categorical(range(1001)), "x": range(1001)}, "1,001 classes"),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        frame("y ~ x", data)


@pytest.mark.parametrize(
    ("pattern", "what"),
    [
        *[(text, "numbers") for text in ("{}", "3,{}", "1,2{}", "${}", "{}%", "-{} €", "(1.{})")],
        *[(text, "dates") for text in ("2020-01-{}", "{}/1/2020", "{} Mar 2020", "Jan {}, 2020")],
        ("2020-01-01T10:{}:00Z", "dates"),
    ],
)
def test_numbers_and_dates_as_text(pattern, what):
    data = with_response([pattern.format(number) for number in range(10, 22)] * 2 + ["?"])
    with pytest.raises(ValueError, match=rf"'x' is text.*read as {what}.*'\?'.*factor\(x\)"):
        frame("y ~ .", data)
    with pytest.raises(ValueError, match="'x' is text"):
        frame("x ~ y", data)
    assert len(frame("y ~ factor(x)", data).schema.terms[0].levels) == 13


def test_identifiers():
    data = with_response([f"id{number}" for number in range(11)])
    with pytest.raises(ValueError, match=r"identifier.*\. - x"):
        frame("y ~ .", data)
    assert names(frame("y ~ .", data.iloc[:10])) == ["x"]
    assert names(frame("y ~ .", data, counts=[2] * 11)) == ["x"]


@pytest.mark.parametrize("label", ["Unnamed: 0", "rownames", ""])
def test_row_counters(label):
    data = with_response([3, 1, 2]).rename(columns={"x": label})
    with pytest.raises(ValueError, match="identifier"):
        frame("y ~ .", data)
    assert names(frame(f"y ~ . - `{label}`", data)) == []
    assert names(frame(f"y ~ `{label}`", data)) == [label]


def test_factor_keeps_huge_integers_apart():
    for dtype in ("int64", "Int64", object):
        data = with_response(pd.Series([2**60 + 1, 2**60], dtype=dtype))
        built = frame("y ~ factor(x)", data)
        assert built.schema.terms[0].coding.values == (2**60, 2**60 + 1)
        assert_codes_as_fitted(built, data)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (pd.Series([True, False, True]), (False, True)),
        (pd.Series([True, False, True], dtype="boolean"), (False, True)),
        *[(pd.Series(["b", "a", "b"], dtype=t), ("a", "b")) for t in (None, object, "string")],
        (pd.Series(pd.Categorical(["b", "a", "b"], ["c", "b", "a"], True)), ("c", "b", "a")),
        (pd.Series(["b", "a", "b"], dtype=object).astype("category"), ("a", "b")),
        (pd.Series(["b", "a", "b"], dtype="string").astype("category"), ("a", "b")),
        (pd.Series([5, 3, 5], dtype="int32").astype("category"), (3, 5)),
        (pd.cut(pd.Series([1, 3, 1]), [0, 2, 4]), (pd.Interval(0, 2), pd.Interval(2, 4))),
    ],
)
def test_predicted_labels_equal_the_response(y, classes):
    built = frame("y ~ 1", pd.DataFrame({"y": y}))
    for response in (built.schema.response, reloaded(built.schema).response):
        assert response.classes == classes
        assert list(map(type, response.classes)) == list(map(type, classes))
        assert (pd.Series(response.labels(built.y.astype(int))) == y).all()
        assert (y == pd.Series(response.labels(built.y))).all()
        assert pd.isna(response.labels([0, -1, NA])).tolist() == [False, True, True]


def test_zeros_and_ones_are_regression_unless_made_a_factor():
    data = {"y": [0, 1, 1]}
    assert frame("y ~ 1", data).schema.response.classes is None
    assert frame("factor(y) ~ 1", data).schema.response.class_names == ("0", "1")


@pytest.mark.parametrize(
    ("cut", "text"),
    [(27.4, "27.4"), (5e-8, "5e-08"), (1700000050.5, "1700000050.5"), (0.1 + 0.2, repr(0.1 + 0.2))],
)
def test_a_cut_prints_as_itself(cut, text):
    assert Term("x").format_cut(cut) == text


@pytest.mark.parametrize("n_numbers", [4, 40])
@pytest.mark.parametrize("extra", [{}, {"g": ["b", "a", "b"]}])
def test_numbers_read_as_one_matrix_keep_their_types(n_numbers, extra):
    columns = {f"x{at}": np.arange(3.0) + at for at in range(n_numbers)}
    columns |= {"id": 2**60 + np.arange(3), "k": np.uint8([3, 1, 2]), "b": [True, False, True]}
    formula = "x0 ~ . + factor(id) + factor(k)"
    ours, plain = frame(formula, pd.DataFrame(columns | extra)), frame(formula, columns | extra)
    assert ours.schema.to_json() == plain.schema.to_json()
    assert_array_equal(ours.columns, plain.columns)


@pytest.mark.parametrize("dtype", [object, "string[python]"])
def test_more_texts_than_the_cache_of_recent_ones(dtype):
    numbers = np.random.default_rng(0).integers(20_000, size=60_000)
    texts = pd.Series([f"é{number:05}" if number else None for number in numbers], dtype=dtype)
    built = frame("y ~ g", pd.DataFrame({"g": texts, "y": numbers})[::2])
    assert_array_equal(np.nan_to_num(built.columns[0], nan=-1), texts[::2].factorize(sort=True)[0])


@pytest.mark.parametrize("twin", ["café ", "cafe\u0301"])
def test_levels_that_look_alike_get_a_warning(twin):
    with pytest.warns(UserWarning, match="look alike"):
        frame("y ~ g", {"y": [1, 2], "g": ["café", twin]})


def test_a_title_above_the_header_gets_a_hint():
    with pytest.raises(ValueError, match="header row"):
        frame("y ~ x", {"Sales in 2024": ["y", "1"], "Unnamed: 1": ["x", "2"]})
