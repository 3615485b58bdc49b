import numpy as np
import pandas as pd
import pytest
from frame_helpers import assert_codes_as_fitted, frame
from numpy.testing import assert_array_equal


def table(times):
    return pd.DataFrame({"y": np.arange(len(times), dtype=float), "t": times})


@pytest.mark.parametrize(
    ("times", "text"),
    [
        (pd.to_datetime(["2020-01-01", "2020-01-02"]), "2020-01-02"),
        (pd.to_datetime(["1700-01-01", "1700-01-11"]), "1700-01-06"),
        (pd.to_datetime(["2020-01-01 10:01", "2020-01-01 10:07"]), "2020-01-01 10:04:00"),
        (pd.to_datetime([10**18, 10**18 + 1]), "2001-09-09 01:46:40.000000001"),
        (pd.date_range("2020-06-01", periods=2, tz="Europe/Paris"), "2020-06-01 12:00:00+02:00"),
        (pd.to_timedelta(["1D", "5D"]), "3 days"),
        (pd.to_timedelta(["1s", "4s"]), "0 days 00:00:03"),
    ],
)
def test_a_midpoint_prints_as_a_round_time(times, text):
    built = frame("y ~ t", table(times))
    assert built.schema.terms[0].format_cut(built.columns[0].mean()) == text
    assert_codes_as_fitted(built, table(times))


@pytest.mark.parametrize("unit", ["D", "h", "s", "ms", "ns"])
def test_any_printed_cut_agrees_with_the_codes_of_any_time(unit):
    random = np.random.default_rng(0)
    start = pd.Timestamp("1969-12-31")
    schema = frame("y ~ t", table(start + pd.to_timedelta([0, 1, 50], unit))).schema
    new = start + pd.to_timedelta(random.integers(-200, 2000, 500) / 20, unit)
    (codes,) = schema.code(table(new)).columns
    for cut in (*random.uniform(0, 50, 20), 7.0):
        assert_array_equal(codes < cut, new < pd.Timestamp(schema.terms[0].format_cut(cut)))


def test_another_unit_or_zone_gives_the_same_codes():
    times = pd.date_range("2021-03-27 22:00:01.5", periods=9, freq="61min", tz="Europe/Paris")
    built = frame("y ~ t + hour(t) + I(t > '2021-03-28 03:00')", table(times))
    for other in (times.tz_convert("Asia/Tokyo"), times.as_unit("ms"), times.astype(object)):
        assert_array_equal(built.schema.code(table(other)).columns, built.columns)
    with pytest.raises(ValueError, match="'t' had a time zone"):
        built.schema.code(table(times.tz_localize(None)))
    with pytest.raises(TypeError, match="'t' held dates"):
        built.schema.code(table([1.0]))


def test_times_far_beyond_the_training_range_stay_in_order():
    schema = frame(
        "y ~ t + I(t > '2001-01-01')", table(pd.to_datetime([10**18, 10**18 + 1]))
    ).schema
    codes, later = schema.code({"t": np.array(["0001-01-01", "9999-12-31"], "M8[s]")}).columns
    assert codes[0] < 0 < 1 < codes[1]
    assert_array_equal(later, [0, 1])


def test_distinct_times_never_share_a_code():
    decade = 10 * 365 * 86_400 * 10**9
    (codes,) = frame("y ~ t", table(pd.to_datetime([1, 1_001, decade]))).columns
    assert codes[0] < codes[1] < codes[2]
    with pytest.raises(ValueError, match="round it first"):
        frame("y ~ t", table(pd.to_datetime([1, 2, decade])))
