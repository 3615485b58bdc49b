import pickle

import numpy as np
import pandas as pd
import pytest
from frame_helpers import assert_codes_as_fitted, frame, reloaded
from numpy.testing import assert_allclose, assert_array_equal

NA = np.nan
X = np.array([1, 2, 4, 8, 16, 17, NA])
DATA = pd.DataFrame(
    {
        "y": np.arange(7.0),
        "x": X,
        "k": [10, 9, 10, 2, 9, 2, 2],
        "g": ["b", "a", "c", "a", None, "b", "a"],
        "size": pd.Categorical(list("SMLSMLS"), list("SML"), ordered=True),
        "digits": ["1", "2", "?", "4", "5", "6", "7"],
        "when": pd.to_datetime(["2020-01-01", "2020-02-03", None, *["2021-03-04"] * 4]),
    }
)


def hinge(values, knot=0):
    return np.maximum(values - knot, 0)


def lookup(values, table):
    return values.map(table)


def steps(values, edges):
    return np.digitize(values, edges * 2)


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I(-x^2 + 2^-1)", -(X**2) + 0.5),
        ("I(2^3^2 * x)", 512 * X),
        ("I(x %% 3 + x %/% 3)", X % 3 + X // 3),
        ("log(x, base = 2)", np.log2(X)),
        ("log(x, 3)", np.log(X) / np.log(3)),
        ("abs(exp(sqrt(x)) - log10(x))", np.exp(np.sqrt(X)) - np.log10(X)),
        ("log(x - 2)", [NA, -np.inf, *np.log(X[2:] - 2)]),
        ("np.clip(np.log1p(x), 1, None)", np.clip(np.log1p(X), 1, None)),
        ("round(x / 3, 1)", np.round(X / 3, 1)),
        ("pmin(x, k, 9)", [1, 2, 4, 2, 9, 2, NA]),
        ("ifelse(x > 3, k, NA)", [NA, NA, 10, 2, 9, 2, NA]),
        ("np.where(g == 'a', 1, 0)", [0, 1, 0, 1, NA, 0, 1]),
        ("I(x > 1 & k < 10)", [0, 1, 0, 1, 1, 1, NA]),
        ("I(x > 100 | k == 2)", [0, 0, 0, 1, 0, 1, 1]),
        ("I(!is.na(x))", [1, 1, 1, 1, 1, 1, 0]),
        ("I(g %in% c('a', 'c'))", [0, 1, 1, 1, 0, 0, 1]),
        ("I(k in [9, 10])", [1, 1, 1, 0, 1, 0, 0]),
        ("I(size >= 'M')", [0, 1, 1, 0, 1, 1, 0]),
        ("as.numeric(size)", [1, 2, 3, 1, 2, 3, 1]),
        ("as.numeric(factor(k))", [3, 2, 3, 1, 2, 1, 1]),
        ("as.numeric(digits)", [1, 2, NA, 4, 5, 6, 7]),
        ("I(x - mean(x))", X - 8),
        ("I(x / np.max(x))", X / 17),
        ("I((x - x.mean()) / np.std(x))", (X - 8) / np.nanstd(X)),
        ("x.fillna(median(x, na.rm = TRUE))", [*X[:-1], 6]),
        ("I(x / len(x))", X / 7),
        ("scale(x)", (X - 8) / np.nanstd(X, ddof=1)),
        ("scale(x, scale = FALSE)", X - 8),
        ("cut(x, quantile(x, 0:2 / 2), include.lowest = T, labels = F)", [1, 1, 1, 2, 2, 2, NA]),
        ("I(when >= '2020-02-03')", [0, 1, NA, 1, 1, 1, 1]),
        ("when.dt.month", [1, 2, NA, 3, 3, 3, 3]),
        ("year(ifelse(k > 9, NA, when))", [NA, 2020, NA, 2021, 2021, 2021, 2021]),
        ("as.numeric(when - min(when))", [0, 33, NA, 428, 428, 428, 428]),
        ("as.numeric(when - as.Date('2020-01-01'))", [0, 33, NA, 428, 428, 428, 428]),
    ],
)
def test_values(term, values):
    built = frame(f"y ~ {term}", DATA)
    assert_allclose(built.columns[0], values, rtol=1e-14)
    assert_codes_as_fitted(built, DATA)


# The intervals are those that R gives for the same calls.
@pytest.mark.parametrize(
    ("term", "kind", "levels", "codes"),
    [
        ("factor(k)", "factor", "2 9 10", [2, 1, 2, 0, 1, 0, 0]),
        ("as.factor(k / 2)", "factor", "1 4.5 5", [2, 1, 2, 0, 1, 0, 0]),
        ("ordered(k)", "ordered", "2 9 10", [2, 1, 2, 0, 1, 0, 0]),
        ("C(g, levels=['c', 'b', 'a'])", "factor", "c b a", [1, 2, 0, 2, NA, 1, 2]),
        ("factor(k, labels = c('u', 'v', 'v'))", "factor", "u v", [1, 1, 1, 0, 1, 0, 0]),
        ("ifelse(x > 3, 'hi', 'lo')", "factor", "hi lo", [1, 1, 0, 0, 0, 0, NA]),
        ("cut(x, 3)", "factor", "(0.984,6.33] (6.33,11.7] (11.7,17]", [0, 0, 0, 1, 2, 2, NA]),
        ("cut(x * 1000, 2)", "factor", "(984,9e+03] (9e+03,1.7e+04]", [0, 0, 0, 0, 1, 1, NA]),
        ("cut(x, c(1,4,Inf), include.lowest=T)", "factor", "[1,4] (4,Inf]", [0, 0, 0, 1, 1, 1, NA]),
        ("cut(x, c(1,4,17), right=FALSE)", "factor", "[1,4) [4,17)", [0, 0, 1, 1, 1, NA, NA]),
    ],
)
def test_factors(term, kind, levels, codes):
    built = frame(f"y ~ {term}", DATA)
    assert (built.schema.terms[0].kind, built.schema.terms[0].levels) == (kind, (*levels.split(),))
    assert_array_equal(built.columns[0], codes)
    assert_codes_as_fitted(built, DATA)


def test_poly_equals_r():
    built = frame("y ~ poly(x, 2)", DATA)
    from_r = [0.46936039, 0.18479108, -0.27427828, -0.75213996, 0.05324489, 0.31902189, NA]
    assert_allclose(built.columns[1], from_r, atol=1e-8)
    assert_codes_as_fitted(built, DATA)


def test_the_callers_functions_and_constants_are_frozen_at_the_fit():
    knots, scores, edges = [2, 4], {"a": 1.5, "b": 2.5}, np.array([1.0, 4.0])
    built = frame("y ~ hinge(x, knot=knots[1]) + lookup(g, scores) + steps(k, edges)", DATA)
    knots[1], scores["a"], edges[0] = 0, 0, 3
    assert_array_equal(built.columns[0], [0, 0, 0, 4, 12, 13, NA])
    assert_array_equal(built.columns[1], [2.5, 1.5, NA, 1.5, NA, 2.5, 1.5])
    assert_array_equal(built.columns[2], [2, 2, 2, 1, 2, 1, 1])
    assert_codes_as_fitted(built, DATA, {"hinge": hinge, "lookup": lookup, "steps": steps})
    with pytest.raises(ValueError, match=r"pass it again: functions=\{'hinge'"):
        reloaded(built.schema)


def test_a_pickle_has_nothing_else_of_the_scope_or_the_table():
    secret, shift = "unrelated local", 3
    built = frame("y ~ np.log(x + shift)", DATA.assign(note=secret))
    assert secret.encode() not in pickle.dumps(built)
    assert built.columns[0][0] == np.log(1 + shift)


def test_only_a_function_that_the_caller_wrote_hides_a_built_in():
    from math import sqrt

    def scale(values):
        return values * 10

    built = frame("y ~ scale(x) + sqrt(x)", DATA)
    assert_array_equal(built.columns[0], scale(X))
    assert built.columns[1][2] == sqrt(4)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.mean(),
        lambda x: x.rank(),
        lambda x: x.shift(),
        lambda x: x.fillna(x.median()),
        lambda x: x.clip(upper=x.quantile(0.99)),
        lambda x: pd.qcut(x, 2),
        np.cumsum,
    ],
)
def test_a_function_of_the_other_rows_is_refused(function):
    with pytest.raises(ValueError, match=r"function\(x\).*another value alone"):
        frame("y ~ function(x)", DATA)


def test_a_dependence_that_only_new_rows_show_is_refused_then():
    def impute(values):
        return values.fillna(values.mean())

    schema = frame("y ~ impute(x)", DATA.iloc[:6]).schema
    with pytest.raises(ValueError, match="another value alone"):
        schema.code(DATA)


def test_a_function_cannot_change_the_table():
    def spoil(values):
        values[:] = 0
        return values

    data = DATA.copy()
    frame("y ~ spoil(x)", data)
    pd.testing.assert_frame_equal(data, DATA)


def test_a_list_of_values_is_not_a_column():
    outside = np.arange(len(DATA))
    for formula in ("y ~ outside", "y ~ I(x + outside)", "y ~ log(outside)"):
        with pytest.raises(ValueError, match="column"):
            frame(formula, DATA)
    assert len(outside) == len(DATA)


@pytest.mark.parametrize("term", ["log(g)", "I(when + 1)", "scale(g)", "I(g < 'b')", "year(x)"])
def test_the_wrong_kind_names_the_term(term):
    with pytest.raises(ValueError, match="Cannot compute " + term.split("(")[0]):
        frame(f"y ~ {term}", DATA)


def test_counts_teach_what_the_repeated_rows_would():
    formula = "y ~ scale(x) + poly(x, 2) + I(x > median(x)) + I(x - quantile(x, 0.3))"
    counts = np.array([5, 1, 0, 2, 1, 3, 1])
    repeated = frame(formula, DATA.loc[DATA.index.repeat(counts)])
    counted = frame(formula, DATA, counts=counts)
    assert_allclose(np.repeat(counted.columns, counts[counts > 0], axis=1), repeated.columns)


def test_offsets_add_up():
    built = frame("y ~ g + offset(log(x)) + offset(k)", DATA)
    assert built.schema.has_offset
    assert built.n_dropped == 1
    assert_array_equal(built.offset, (np.log(X) + DATA["k"])[:6])
    assert_array_equal(reloaded(built.schema).code(DATA).offset, np.log(X) + DATA["k"])
    with pytest.raises(ValueError, match="infinite"):
        frame("y ~ g + offset(log(k - 2))", DATA)
