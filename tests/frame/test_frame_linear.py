"""The model matrix of a linear formula."""

import numpy as np
import pandas as pd
import pytest
from formulaic import Formula
from numpy.testing import assert_allclose

from rtree_py._frame import LinearFormula, open_table

ROWS = pd.DataFrame(
    {"age": [1, 2, 3, 5, 8, 13], "dose": [1, np.nan, 3, 4, 0, 7], "site name": list("abcabc")}
)


def matrix(formula, rows=ROWS):
    return LinearFormula(formula).model_matrix(open_table(rows, "data"), {})


def test_a_caret_is_a_power():
    assert_allclose(matrix("~ I(age^2)")["I(age^2)"], ROWS.age**2)
    assert_allclose(matrix(Formula("~ 0 + I(age^2)")).squeeze(), ROWS.age**2)


def test_a_comparison_with_a_missing_value_drops_the_row():
    assert matrix("~ I(dose > 2)")["I(dose > 2)"].to_dict() == {0: 0, 2: 1, 3: 1, 4: 0, 5: 1}
    assert matrix("~ is.na(dose) - 1").squeeze().tolist() == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("~ 1", ["Intercept"]),
        ("~ age * dose - 1", ["age", "dose", "age:dose"]),
        ("~ (age + dose)^2 + 0", ["age", "dose", "age:dose"]),
        ("~ 0 + poly(age, 2)", ["poly(age, 2).1", "poly(age, 2).2"]),
        ("~ `site name`", ["Intercept", "site name[T.b]", "site name[T.c]"]),
        ("~ factor(age > 2)", ["Intercept", "factor(age > 2)[T.True]"]),
        ("~ 0 + bs(age, df=3)", [f"bs(age, df=3)[{number}]" for number in (1, 2, 3)]),
    ],
)
def test_formulaic_expands_the_terms(formula, names):
    assert list(matrix(formula)) == names


@pytest.mark.parametrize(
    ("formula", "message"),
    [("y ~ age", "only a right side"), ("~ .", "name its terms"), ("~ day", "as.numeric")],
)
def test_what_has_no_matrix(formula, message):
    with pytest.raises(ValueError, match=message):
        matrix(formula, ROWS.assign(day=pd.date_range("2020-01-01", periods=6)))
