"""What the formula fuzzer has found."""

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
