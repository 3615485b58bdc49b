"""Expected text is what R 4 with tree 1.0-45 prints for the same call."""

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt
from rtree_py._report import Report, format_number
from rtree_py._report.labels import shorten_levels
from rtree_py._report.numbers import format_vector

OVERGROWN = {"mincut": 1, "minsize": 2, "mindev": 0}


def body(text):
    return [line.rstrip() for line in text.splitlines()[3:]]


@pytest.fixture
def shelves(load):
    return rt.tree("Sales ~ ShelveLoc + Urban + Price", load("carseats"), mindev=0.05)


@pytest.fixture(scope="module")
def chain():
    x = np.arange(5000)
    return rt.tree("y ~ x", pd.DataFrame({"x": x, "y": x % 2}), **OVERGROWN)


@pytest.mark.parametrize(
    ("pretty", "label"),
    [(0, ": Bad,Medium"), (None, ":ac"), (1, ": B,M"), (2, ": Bd,Md"), (4, ": Bad,Medm")],
)
def test_pretty_shortens_levels(shelves, pretty, label):
    assert body(shelves.to_string(pretty=pretty))[1] == f"  2) ShelveLoc{label} 315 1860.00  6.763"


def test_abbreviations_stay_distinct():
    names = ["international business", "Statistics", "versicolor", "virginica", "A B C d"]
    assert shorten_levels(names, 2) == ["ib", "St", "vrs", "vrg", "ABCd"]
    assert shorten_levels(names, 4) == ["intb", "Stts", "vrsc", "vrgn", "ABCd"]
    assert len(set(shorten_levels([str(i) for i in range(1000)], None))) == 1000


def test_digits(shelves, load):
    assert body(shelves.to_string(digits=2))[5] == "    6) Price < 109.5 28   86 12.0 *"
    assert body(shelves.to_string(digits=9))[0] == "1) root 400 3182.27470  7.496325"
    iris = rt.tree("Species ~ .", load("iris"), mindev=0.1)
    expected = "    7) Petal.Width > 1.75 46   9.6 virginica ( 0.000 0.022 0.978 ) *"
    assert body(iris.to_string(digits=2))[4] == expected


@pytest.mark.parametrize(
    "option", [{"digits": 0}, {"digits": 2.5}, {"pretty": -1}, {"pretty": "yes"}]
)
def test_bad_options_are_named(shelves, option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        shelves.to_string(**option)


def test_each_column_chooses_its_notation(load):
    fit = rt.tree("I(accel * 1e7) ~ I(times * 1e4)", load("mcycle"), mindev=0.1)
    assert body(str(fit))[0] == "1) root 133 3.082e+19 -255500000"
    assert body(str(fit))[4].endswith(" > 274000 49 3.967e+18  117800000 *")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1e5], ["1e+05"]),
        ([1e5, 123456], ["100000", "123456"]),
        ([-0.0, 0.0001], ["0e+00", "1e-04"]),
        ([0.99999999, -2.5], [" 1.0", "-2.5"]),
        ([1e-300, 1.5], ["1.0e-300", " 1.5e+00"]),
    ],
)
def test_vectors(values, expected):
    assert format_vector(values) == expected


def test_single_numbers():
    numbers = [0.0, -0.0, 20628, 99999.9, -np.inf, np.nan, 0.00012345]
    expected = ["0", "0", "20600", "1e+05", "-Inf", "NaN", "0.000123"]
    assert [format_number(number, 3) for number in numbers] == expected


def test_missing_values_are_labelled():
    alone = rt.tree("y ~ x", {"x": [0, 0, 0, np.nan, np.nan], "y": [0, 0, 0, 1, 1]}, **OVERGROWN)
    assert body(str(alone))[1:] == ["  2) x is not NA 3 0.0 0.0 *", "  3) x is NA 2 0.0 1.0 *"]
    assert list(alone.frame.loc[1, ["cutleft", "cutright"]]) == ["is not NA", "is NA"]
    joined = rt.tree("y ~ g", {"g": ["a", "b", None], "y": [0, 1, 1]}, **OVERGROWN)
    assert list(joined.frame.loc[1, ["cutleft", "cutright"]]) == [":a", ":b or NA"]


def test_frame(shelves):
    frame = shelves.frame
    assert list(frame.columns) == ["var", "n", "dev", "yval", "cutleft", "cutright"]
    assert list(frame.index) == [1, 2, 4, 5, 3, 6, 7]
    assert list(frame["var"][:3]) == ["ShelveLoc", "Price", "<leaf>"]
    assert list(frame["cutleft"][:3]) == [":Bad,Medium", "<105.5", ""]
    assert frame.loc[6, "yval"] == pytest.approx(12.187857)


def test_class_shares(load):
    fit = rt.tree("Species ~ .", load("iris"))
    assert fit.yprob.loc[3].to_dict() == {"setosa": 0, "versicolor": 0.5, "virginica": 0.5}
    assert fit.frame.loc[3, "yval"] == "versicolor"


def test_a_chain_prints_in_short_lines(chain):
    lines = body(str(chain))
    assert len(lines) == len(chain.frame) == 9999
    assert max(map(len, lines)) < 200
    assert f"[depth 4999] ...{chain.frame.index[-1] % 10**6:06}) x > 4998.5" in lines[-1]


def test_a_large_tree_previews_its_top(chain, shelves):
    assert repr(shelves) == str(shelves)
    assert "9,938 of 9,999 nodes lie below depth 30" in repr(chain)
    assert len(chain._repr_html_()) < 20_000


def test_labels_stay_text():
    table = {"<b>": ["<i>", "a\nb"], "y": ["</pre>", "\x1b[2J"]}
    fit = rt.tree("y ~ .", table, **OVERGROWN)
    assert len(body(str(fit))) == 3
    assert "\x1b" not in str(fit)
    assert not any(tag in fit._repr_html_() for tag in ("<i>", "</pre>", "\x1b"))
    assert "<i>" not in Report("<i>", [("<i>", "<i>")]).html()


def test_a_mean_halfway_between_roundings_prints_alike_in_any_row_order(load):
    table = load("carseats")[:60]  # Its mean is 7.5795.
    shuffled = (table.sample(frac=1, random_state=seed) for seed in range(20))
    assert len({str(rt.tree("Sales ~ 1", rows)) for rows in shuffled}) == 1


def test_the_prompt_shortens_long_lists_of_levels():
    levels = [f"level {i}" for i in range(1000)]
    fit = rt.tree("y ~ g", {"g": levels * 2, "y": [0.0, 1.0] * 1000})
    assert len(repr(fit)) < 700
    assert "more" in repr(fit)
    assert "level 999" in fit.to_string(all_levels=True)


def test_a_factor_of_thousands_of_levels_prints_short_lines_unless_asked():
    tails = [f"N{number:05}" for number in range(3000)] * 2
    data = {"tail": tails, "y": [float(int(tail[1:]) % 2) for tail in tails]}
    fit = rt.tree("y ~ tail", data, factor_split="subsets")
    assert max(map(len, str(fit).splitlines() + repr(fit).splitlines())) < 100
    assert "N00012 +1493 more" in str(fit)
    whole = fit.to_string(all_levels=True)
    assert all(tail in whole for tail in tails[:3000])
    assert fit.frame["cutleft"][1].count(",") == 1499
