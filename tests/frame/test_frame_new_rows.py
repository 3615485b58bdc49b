import json

import numpy as np
import pandas as pd
import pytest
from frame_helpers import assert_same_columns, frame
from numpy.testing import assert_array_equal

from rtree_py._frame import Schema

NA = np.nan
DATA = pd.DataFrame(
    {
        "y": ["no", "yes", "no"],
        "x": [1.0, 2.0, 4.0],
        "g": pd.Categorical(["b", "a", "c"], ["c", "b", "a", "unused"]),
        "k": [12, 9, 12],
        "flag": [True, False, True],
        "t": pd.date_range("2020-01-01", periods=3, tz="UTC"),
    },
    index=[7, 8, 9],
)
FORMULA = "y ~ x + g + factor(k) + flag + t + cut(x, 2) + poly(x, 1) + as.numeric(g)"


@pytest.fixture(scope="module")
def built():
    return frame(FORMULA, DATA)


@pytest.mark.parametrize(
    "new",
    [
        DATA.iloc[:, ::-1].drop(columns="y").assign(extra=[[], [], []]),
        DATA.assign(g=DATA["g"].cat.reorder_categories(["a", "unused", "b", "c"])),
        DATA.astype({"g": str, "k": str, "x": int, "flag": int}),
        DATA.astype({"k": float, "x": "category"}),
        DATA.astype(object),
    ],
)
def test_other_layouts_and_types_code_the_same(built, new):
    coded = built.schema.code(new)
    assert_same_columns(coded.columns, built.columns)
    assert coded.index.tolist() == [7, 8, 9]


def test_a_dict_of_single_values_is_one_row(built):
    coded = built.schema.code(DATA.iloc[1].to_dict())
    assert_same_columns(coded.columns, [column[[1]] for column in built.columns])


@pytest.mark.parametrize("gap", [None, NA, pd.NaT])
def test_a_wholly_missing_column_may_have_any_type(built, gap):
    assert np.isnan(built.schema.code(pd.DataFrame(gap, [0], DATA.columns)).columns).all()


def test_unseen_levels_are_missing_with_one_warning(built):
    with pytest.warns(UserWarning, match=r"g has 'new', 'unused'; factor\(k\) has '5'") as caught:
        coded = built.schema.code(DATA.assign(g=["new", "a", "unused"], k=[5, 9, 12]))
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(coded.columns[1:3], [[NA, 2, NA], [NA, 0, 1]])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (
            DATA.rename(columns={"flag": "Flag"}),
            "newdata has no column 'flag'. Did you mean 'Flag'",
        ),
        (DATA.assign(x=["1", "2", "?"]), "'x' held numbers.*text"),
        (DATA.assign(x=DATA["t"]), "'x' held numbers.*dates"),
        (DATA.assign(flag=[0, 1, 2]), "'flag' held booleans"),
        (DATA.iloc[0], "newdata must be"),
    ],
)
def test_bad_new_data(built, new, message):
    with pytest.raises((TypeError, ValueError), match=message):
        built.schema.code(new)


def test_the_response_and_its_weights(built):
    new = DATA.assign(y=["yes", None, "no"], w=[2, NA, 3])
    for weights in ("w", new["w"].iloc[::-1], new["w"].to_numpy()):
        coded = built.schema.code(new, response=True, weights=weights)
        assert_array_equal([coded.y, coded.weights], [[1, NA, 0], [2, 0, 3]])
    with pytest.raises(ValueError, match="nwts must be"):
        built.schema.code(new, response=True, weights=[1, 1, -1])
    for formula in ("y ~ x", "factor(y) ~ x"):
        with pytest.raises(ValueError, match="not fitted on: 'maybe'"):
            frame(formula, DATA).schema.code(DATA.assign(y="maybe"), response=True)


@pytest.mark.parametrize(
    "node",
    [
        ["call", "eval", [["constant", "1"]]],
        ["call", "load", [["column", "x", "number", [], None]]],
        ["own", "np.load", [["column", "x", "number", [], None]], {}],
        ["call", "log", []],
        ["constant", 1],
        "log(x)",
    ],
)
def test_a_file_can_name_only_the_known_functions(built, node):
    state = {**built.schema.to_json(), "terms": [["f", "number", node]]}
    with pytest.raises(ValueError, match=r"damaged|not stored in the file"):
        Schema.from_json(state, None)


def damaged(state):
    """Copies of a JSON value with one part replaced."""
    yield from (None, -1, 1e300, "text", [], {}, [[]])
    if isinstance(state, dict):
        for key, part in state.items():
            yield from ({**state, key: other} for other in damaged(part))
    elif isinstance(state, list):
        for place, part in enumerate(state):
            yield from ([*state[:place], other, *state[place + 1 :]] for other in damaged(part))


@pytest.mark.filterwarnings("ignore:Levels never seen")
def test_damage_gives_a_plain_error_or_a_usable_schema(built):
    refused = 0
    for state in damaged(json.loads(json.dumps(built.schema.to_json()))):
        try:
            schema = Schema.from_json(state, None)
        except ValueError:
            refused += 1
            continue
        try:
            columns = schema.code(DATA).columns
        except (TypeError, ValueError):  # It may now name another column or type.
            continue
        for term, column in zip(schema.terms, columns, strict=True):
            assert column.shape == (3,)
            assert not term.levels or not (column >= len(term.levels)).any()
    assert refused > 500
