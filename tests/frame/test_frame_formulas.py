import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from formulaic import Formula
from frame_helpers import assert_codes_as_fitted, frame, names
from numpy.testing import assert_array_equal

import rtree_py as rt

DATA = pd.DataFrame(np.arange(1.0, 21).reshape(5, 4), columns=["y", "a", "b.c", "d"])


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ .", ["a", "b.c", "d"]),
        ("y ~ 1", []),
        ("y ~ d + a + d", ["d", "a"]),
        ("y ~ d + .", ["d", "a", "b.c"]),
        ("y ~ . + a", ["a", "b.c", "d"]),
        ("y ~ . - b.c + log(a)", ["a", "d", "log(a)"]),
        ("y ~ . - (a + d)", ["b.c"]),
        ("y ~ . - a - d", ["b.c"]),
        ("y ~ . - (. - d)", ["d"]),
        ("y ~ a + d + b.c - (d - a)", ["a", "b.c"]),
        ("y ~ a - a + d + a", ["d", "a"]),
        ("y ~ . - y", ["a", "b.c", "d"]),
        ("y ~ -1 + a + 0", ["a"]),
        ("y ~ a + log(d) - log( d )", ["a"]),
        ("y ~\n a +\n d ", ["a", "d"]),
        ("log(b.c) ~ .", ["y", "a", "d"]),
        ("scale(y) ~ .", ["a", "b.c", "d"]),
        ("y > 8 ~ .", ["a", "b.c", "d"]),
        ("I(y / mean(a)) ~ .", ["b.c", "d"]),
        ("y / a ~ . + a", ["b.c", "d", "a"]),
        ("y ~ I(a**2)+I(a*d)+I(a / d)+(a>3)", ["I(a^2)", "I(a * d)", "I(a/d)", "a > 3"]),
        ("y ~ d + a %in% c(2,6)", ["d", "a %in% c(2, 6)"]),
        ("y ~ poly(a,2)", ["poly(a, 2).1", "poly(a, 2).2"]),
    ],
)
def test_terms(formula, terms):
    assert names(frame(formula, DATA)) == terms


@pytest.mark.parametrize(
    "label",
    ["Sepal.Length", "größe", "class", "C", "I", "log", "in", "not", "NA", "T", "np", "आय", "2nd"],
)
def test_a_bare_name_works_alone_and_inside_calls(label):
    data = pd.DataFrame({"y": [1.0, 2, 3], label: [1.0, 4, 9]})
    built = frame(
        f"y ~ {label} + sqrt({label}) + log({label}) + C({label}) + np.exp({label})", data
    )
    assert names(built)[0] == label
    assert_array_equal(built.columns[1], [1, 2, 3])
    assert names(frame(f"log({label}) ~ .", data)) == ["y"]


@pytest.mark.parametrize("label", ["my col", "1", 7, "a+b", ".", "~", "x`y", "exit(1)", "a\nb"])
def test_any_name_works_in_backticks_and_through_the_dot(label):
    data = pd.DataFrame({"y": [1.0, 2, 3], label: [1.0, 4, 9]})
    quoted = "`" + str(label).replace("`", "\\`") + "`"
    assert names(frame("y ~ .", data)) == names(frame(f"y ~ {quoted}", data)) == [str(label)]
    assert names(frame(f"y ~ . - {quoted}", data)) == []
    built = frame(f"y ~ sqrt({quoted})", data)
    assert_array_equal(built.columns[0], [1, 2, 3])
    assert_codes_as_fitted(built, data)


def test_whole_number_labels_work_bare():
    data = pd.DataFrame(DATA.to_numpy())
    assert names(frame("3 ~ 0 + 1", data)) == ["0", "1"]
    assert names(frame("0 ~ . - 2", data)) == ["1", "3"]
    assert names(frame("0 ~ 1", data)) == []


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        *[(f"y ~ {term}", "interactions") for term in ("a:d", "a*d", "a/d", "(a+d)^2", ".^2")],
        ("y ~ a^2", r"I\(x\^2\)"),
        ("y ~ a | d", r"has \|"),
        ("y + a ~ d", "more than one response"),
        ("y + a + 1 ~ d", "more than one response"),
        *[(text, "needs one ~") for text in ("~ a", "y", "y ~ a ~ d")],
        *[(text, "ends too soon") for text in ("", "y ~", "y ~ log(a", "y ~ a +")],
        ("y ~ a d", "backticks"),
        ("y ~ 'a'", "backticks"),
        ("y ~ a + d > 3", "ambiguous"),
        ("y ~ I(1 < a < 3)", "chains"),
        ("y ~ b.C", "no column 'b.C'. Did you mean 'b.c'"),
        ("y ~ . - bc", "no column 'bc'. Did you mean 'b.c'"),
        ("y ~ . - log(bc)", "Did you mean 'b.c'"),
        ("yy ~ a", "Did you mean 'y'"),
        ("y ~ lgo(a)", "no function 'lgo'"),
        ("cbind(a, y) ~ a", "offset"),
        ("y ~ log(a, 2, 3)", "too many"),
        ("y ~ I(2)", "constant"),
        (". ~ a", "response"),
        *[(text, "gives away") for text in ("y ~ y", "y ~ . + y", "log(y) ~ y", "y ~ I(y - a)")],
        pytest.param("y ~ " + "(" * 5000 + "a" + ")" * 5000, "nests", id="brackets"),
        pytest.param("y ~ I(" + "a + " * 5000 + "a)", "nests", id="chain"),
        pytest.param("y ~ " + "fillna(" * 40 + "a" + ", 0)" * 40, "steps", id="doubling"),
        pytest.param("y ~ " + '"\\' * 40_000, "unexpected", id="unclosed"),
        pytest.param("y ~ " + "1" * 100_000 + "x", "no column", id="digits"),
        pytest.param("y ~ " + "a + " * 300_000 + "a", "longer", id="length"),
        pytest.param("y ~ " + "a - a + " * 2000 + "a", "switches", id="algebra"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(ValueError, match=message):
        frame(formula, DATA)


def test_the_deepest_allowed_term_survives_copying():
    assert_codes_as_fitted(frame("y ~ " + "abs(" * 98 + "a" + ")" * 98, DATA), DATA)


@pytest.mark.parametrize("labels", [["y", "a", "a"], ["y", 1, "1"]])
def test_duplicate_names(labels):
    with pytest.raises(ValueError, match="duplicate"):
        frame("y ~ .", pd.DataFrame(np.ones((2, 3)), columns=labels))


def test_thousands_of_terms():
    genes = [f"g{number}" for number in range(6830)]
    data = pd.DataFrame(np.ones((4, 6831)), columns=["y", *genes])
    assert names(frame("y ~ .", data)) == genes
    assert names(frame("y ~ " + " + ".join(genes) + " - g0", data)) == genes[1:]
    assert names(frame("y ~ . - " + " - ".join(genes[2:]), data)) == genes[:2]


def test_term_position():
    schema = frame("y ~ b.c + I(a * d)", DATA).schema
    assert [schema.term_position(name) for name in ("b.c", "`b.c`", "I(a*d)")] == [0, 0, 1]
    with pytest.raises(ValueError, match=r"Did you mean 'b\.c'"):
        schema.term_position("bc")


def test_importing_is_light():
    code = "import sys, rtree_py._frame, rtree_py.datasets; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"formulaic", "pooch", "narwhals", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("y ~ a + `b.c` - 1", "y ~ a + b.c"),
        ("y ~ 1", "y ~ 1"),
        ("np.log(y) ~ {a + 1} + I(d^2) - d", "np.log(y) ~ I(a + 1) + I(d ^ 2)"),
        ("y ~ `a+d` + sqrt(`a+d`)", "y ~ `a+d` + sqrt(`a+d`)"),
        ("y ~ I((a > 2) & (d < 9)) + offset(a)", "y ~ I((a > 2) & (d < 9)) + offset(a)"),
    ],
)
def test_formulaic_objects(written, text):
    built = frame(Formula(written), DATA.assign(**{"a+d": 1.0}))
    assert built.schema.formula == text


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("y ~ a * d", "interactions"),
        ("y + a ~ d", "more than one response"),
        *[(text, "needs one ~") for text in ("a + d", "y ~ a | d")],
        *[(f"y ~ I({text})", "groups differently") for text in ("(a + d)^2", "(a & d) > 0")],
    ],
)
def test_bad_formulaic_objects(written, message):
    with pytest.raises(ValueError, match=message):
        frame(Formula(written), DATA)


@pytest.mark.parametrize("model", [rt.tree, rt.random_forest, rt.boost, rt.bart])
def test_every_model_takes_a_formulaic_object(model):
    options = {} if model is rt.tree else {"num_trees": 2, "num_threads": 1, "seed": 1}
    data = rt.datasets.load("mcycle")
    fit, twin = (model(kind("accel ~ log(times)"), data, **options) for kind in (Formula, str))
    assert (fit.call, fit.formula) == (twin.call, twin.formula)
    assert fit.predict(data).equals(twin.predict(data))


def test_a_long_sum_of_mixed_and_repeated_terms():
    assert names(frame("y ~ " + "a + (log(d) + a) + " * 2000 + "d", DATA)) == ["a", "log(d)", "d"]


@pytest.mark.parametrize(
    ("formula", "offered"),
    [
        ("price ~ prices", None),
        ("price ~ zip", None),
        ("price ~ income", None),
        ("prices ~ age", "price"),
        ("price ~ aeg", "age"),
        ("price ~ Outcome", "outcome"),
    ],
)
def test_only_a_likely_predictor_is_offered(formula, offered):
    with pytest.raises(ValueError, match="no column") as caught:
        frame(formula, {"price": [1], "age": [1], "outcome": [1]})
    assert str(caught.value).partition("Did you mean ")[2] == (f"{offered!r}?" if offered else "")


def test_new_data_is_not_offered_a_column_that_the_model_uses_already():
    schema = frame("size ~ size1 + size2", {"size": [1], "size1": [1], "size2": [1]}).schema
    with pytest.raises(ValueError, match=r"no column 'size1'\.$"):
        schema.code({"size": [1], "size2": [1]})


@pytest.mark.parametrize(
    ("offset", "is_log"),
    [
        ("log(a)", True),
        ("np.log(a / 2) + d", True),
        ("log_a", True),
        ("a", False),
        ("login", False),
    ],
)
def test_an_offset_that_is_a_logarithm(offset, is_log):
    built = frame(f"y ~ offset({offset})", DATA.assign(log_a=1, login=1))
    assert built.schema.has_log_offset == is_log
