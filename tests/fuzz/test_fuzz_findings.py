"""What the formula fuzzer has found."""

import random

import formulas
import numpy as np
import pytest

import rtree_py as rt

DATA = {"y": [0, 0, 0, 0, 1], "x": [1, 2, 3, 4, np.inf]}


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        ("center(x, c(0, 1, 2))", "center must be one finite number"),
        ("scale(x, scale = 'a')", "scale must be one finite number"),
        ("I(x %in% ('a':3))", "from must be one finite number"),
        ("cut(x, seq(0, Inf, length.out = 3))", "to must be one finite number"),
        ("cut(ifelse(x > 2, 1e308, -1e308), 3)", "too far apart"),
        ("cut(x, seq(-1e308, 1e308, length.out = 3))", "too far apart"),
        ("factor(x, c(1, NA))", "cannot be missing"),
        ("factor(x, c(1, 2), c('a', NULL))", "cannot be missing"),
    ],
)
def test_a_bad_option_is_named(term, reason):
    with pytest.raises(ValueError, match=f"Cannot compute .*{reason}"):
        rt.tree(f"y ~ {term}", DATA)


@pytest.mark.parametrize(
    "term", ["I(x > quantile(x, 0.75))", "I(x >= quantile(x, 0.8))", "I(x == quantile(x, 1))"]
)
def test_quantiles_beside_infinity(term):
    fit = rt.tree(f"y ~ {term}", DATA, minsize=2, mincut=1, na_action="fail")
    assert fit.predict().tolist() == DATA["y"]


def test_null_levels_and_labels_are_the_defaults():
    fit = rt.tree("y ~ factor(x, NULL, NULL)", DATA, minsize=2, mincut=1)
    assert fit.predict().tolist() == DATA["y"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_first_cases_of_the_fuzzer(tmp_path):
    data, outcomes = formulas.odd_table(), set()
    for dice in map(random.Random, range(100)):
        outcomes.add(
            formulas.try_case(formulas.random_formula(dice), data, tmp_path / "case", dice)
        )
    assert outcomes == {"fitted", "refused"}
