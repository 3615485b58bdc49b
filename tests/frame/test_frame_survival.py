import json

import numpy as np
import pandas as pd
import pytest
from frame_helpers import frame, names, reloaded
from numpy.testing import assert_array_equal

from rtree_py._frame import Schema

EVENTS = np.array([True, False, True, True, False])
DATA = pd.DataFrame({"t": [5, 0, 2.5, 9, 9], "s": EVENTS.astype(int), "x": [1.0, 2, 3, 4, 5]})


def survival(formula, data=DATA, **options):
    return frame(formula, data, survival=True, **options)


@pytest.mark.parametrize(
    ("left", "status"),
    [
        ("Surv(t, s)", EVENTS.astype(int)),
        ("Surv(t, s)", EVENTS + 1.0),
        ("Surv(t, s)", EVENTS),
        ("Surv(t, s == 2)", EVENTS * 2),
        ("Surv(t, s == 'dead')", np.where(EVENTS, "dead", "alive")),
        ("Surv(t, 1 - s)", ~EVENTS),
        ("Surv(event = s, time = t)", EVENTS),
        ("Surv(t, event = s, type = 'right')", EVENTS),
        ("Surv(s, time = t)", EVENTS),
    ],
)
def test_codings_of_the_status(left, status):
    data = DATA.assign(s=status)
    built = survival(f"{left} ~ .", data)
    assert names(built) == ["x"]
    for schema in built.schema, reloaded(built.schema):
        assert schema.response.is_survival
        assert schema.response.classes is None
        assert schema.response.name.startswith("Surv(")
        for rows in built, schema.code(data, response=True):
            assert_array_equal(rows.y, DATA.t)
            assert_array_equal(rows.status, EVENTS, strict=True)
        # Censored rows alone are all 1 in one of the codings.
        assert not schema.code(data[~EVENTS], response=True).status.any()
        assert schema.code(data[["x"]]).status is None


def test_other_responses_have_no_status():
    built = survival("t ~ .")
    assert built.status is None
    assert not built.schema.response.is_survival


def test_without_a_status_every_row_is_an_event():
    assert survival("Surv(t) ~ x").status.all()


def test_durations_count_in_days():
    data = DATA.assign(t=pd.to_timedelta(DATA.t, unit="D"))
    built = survival("Surv(t, s) ~ x", data)
    assert_array_equal(built.y, DATA.t)
    assert_array_equal(reloaded(built.schema).code(data, response=True).y, DATA.t)


def test_rows_that_lack_the_time_or_the_status_are_dropped():
    data = DATA.assign(t=[np.nan, 1, 2, 3, 4], s=[1, 0, np.nan, 1, 0])
    built = survival("Surv(t, s) ~ x", data)
    assert (built.n_dropped, built.index.tolist()) == (2, [1, 3, 4])
    assert built.status.tolist() == [False, True, False]
    assert_array_equal(built.schema.code(data, response=True).y, [np.nan, 1, np.nan, 3, 4])


@pytest.mark.parametrize(
    ("formula", "changes", "message"),
    [
        ("Surv(t, s) ~ x", {"t": [1, -2, 3, 4, 5]}, "negative time -2 in row 1"),
        ("Surv(t, s) ~ x", {"t": np.inf}, "infinite"),
        ("Surv(t, s) ~ x", {"t": pd.Timestamp("2020")}, "end - start"),
        ("Surv(t, s) ~ x", {"s": 0}, "no events"),
        ("Surv(t, s) ~ x", {"s": [0, 1, 2, 1, 0]}, "values 0, 1, 2.*status == 2"),
        ("Surv(t, s) ~ x", {"s": [0, 0.5, 1, 1, 0]}, "values 0.0, 0.5, 1.0"),
        ("Surv(t, s) ~ x", {"s": list("ababa")}, "status == 'b'"),
        ("Surv(x, t, s) ~ 1", {}, "start-stop"),
        ("Surv(x, time2 = t, event = s) ~ 1", {}, "start-stop"),
        ("Surv(t, s, type = 'left') ~ x", {}, "left-censored"),
        ("Surv(t, status = s) ~ x", {}, "event="),
        ("Surv() ~ x", {}, "must be Surv"),
        ("Surv(t, s) ~ x + log(t)", {}, "gives away"),
        ("Surv(t, s == 1) ~ s", {}, "gives away"),
    ],
)
def test_errors_name_the_cause(formula, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        survival(formula, DATA.assign(**changes))


def test_a_subset_of_ones_keeps_the_tables_coding():
    assert survival("Surv(t, s) ~ x", subset=EVENTS).status.all()
    with pytest.raises(ValueError, match="no events"):
        survival("Surv(t, s) ~ x", DATA.assign(s=EVENTS + 1), subset=~EVENTS)


def test_new_rows_keep_the_coding_of_the_fit():
    schema = survival("Surv(t, s) ~ x", DATA.assign(s=EVENTS + 1)).schema
    assert_array_equal(schema.code(DATA.assign(s=EVENTS), response=True).status, EVENTS)
    with pytest.raises(ValueError, match="1 and 2, as in training"):
        schema.code(DATA, response=True)
    with pytest.raises(ValueError, match="negative"):
        schema.code(DATA.assign(t=-1, s=1), response=True)


def test_a_model_must_ask_for_survival():
    with pytest.raises(ValueError, match=r"cannot fit times to an event, such as Surv\(t, s\)"):
        frame("Surv(t, s) ~ x", DATA)


@pytest.mark.parametrize("status", [None, ["s"], ["s", 3], [7, 1]])
def test_a_damaged_status_is_refused(status):
    state = json.loads(json.dumps(survival("Surv(t, s) ~ x").schema.to_json()))
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_json(state | {"status": status})
