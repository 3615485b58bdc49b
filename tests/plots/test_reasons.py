from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import rtree_py as rt


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def why(load):
    shops = load("carseats").rename(index="shop {}".format)
    shops.loc["shop 1", "Price"] = np.nan
    return rt.boost("Sales ~ .", shops, num_trees=50, interaction_depth=2).explain(shops)


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_swarm_has_every_value_with_the_largest_terms_first(why):
    ax, order = why.plot(top=4), why.values.abs().mean().nlargest(4).index
    assert row_names(ax) == list(order)
    for dots, term in zip(ax.collections, order, strict=True):
        assert sorted(dots.get_offsets()[:, 0]) == sorted(why.values[term])


def test_a_waterfall_runs_from_the_base_to_the_prediction_by_real_values(why):
    ax = why.plot(row="shop 1", top=5)
    assert {"ShelveLoc = Good", "Price = NA", "5 other terms"} <= set(row_names(ax))
    ends = [why.base, why.prediction["shop 1"]]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), ends)
    assert ax.patches[0].get_x() == pytest.approx(why.base)
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(ends[1] - ends[0])
    ax.figure.canvas.draw()
    assert all(text.get_window_extent().x1 <= ax.bbox.x1 for text in ax.texts)


def test_a_terms_effect_is_drawn_against_its_values(why):
    ax = why.plot(term="Price")
    expected = pd.concat([why.data["Price"], why.values["Price"]], axis=1).dropna()
    assert sorted(ax.collections[0].get_offsets().tolist()) == sorted(expected.to_numpy().tolist())
    assert list(ax.lines[1].get_ydata()) == [why.values["Price"]["shop 1"]]
    assert row_names(why.plot(term="ShelveLoc")) == ["Good", "Medium", "Bad"]


def test_a_bad_request_is_named(why, load):
    for options, message in [
        ({"row": 1}, "no row has 1"),
        ({"term": "Prize"}, "Price"),
        ({"row": "shop 1", "term": "Price"}, "not both"),
    ]:
        with pytest.raises(ValueError, match=message):
            why.plot(**options)
    twice = rt.tree("Sales ~ .", load("carseats")).explain(load("carseats").loc[[3, 3]])
    with pytest.raises(ValueError, match="2 rows have 3"):
        twice.plot(row=3)


def test_every_kind_of_term_is_drawn_and_names_stay_text():
    random = np.random.default_rng(0)
    x, gaps = random.random(90), random.random(90) < 0.1
    data = pd.DataFrame(
        {
            "$a_b_c$": np.array([r"$\oops$", "$^"])[(x > 0.3) * 1],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta((x * 99).round(), "D"),
            "wait": pd.to_timedelta((x * 99).round(), "min"),
            "flag": pd.array(x > 0.6),
            "grade": pd.Categorical((x * 3).astype(int), ordered=True),
            "far": np.where(x > 0.9, np.inf, x),
        }
    ).mask(pd.Series(gaps), axis=0)
    data = data.assign(w=x, **{"$y^$": x})
    why = rt.random_forest("`$y^$` ~ . - w + offset(w)", data, num_trees=9, seed=1).explain(data)
    axes = [why.plot(), why.plot(row=0), why.plot(row=gaps.argmax())]
    for ax in axes + [why.plot(term=term) for term in why.values]:
        ax.figure.canvas.draw()
        with_dollars = [text for text in ax.figure.findobj(Text) if "$" in text.get_text()]
        assert with_dollars
        assert not any(text.get_parse_math() for text in with_dollars)


def test_dependence_on_a_factor_names_every_level_in_the_order_of_its_dots():
    random = np.random.default_rng(0)
    states = random.integers(51, size=2000)
    data = {"state": [f"state {each}" for each in states], "y": random.random(2000) < states / 51}
    fit = rt.random_forest("y ~ state", data, num_trees=5, seed=1)
    ax = fit.plot_partial_dependence("state", target=False)
    expected = fit.partial_dependence("state")[False].sort_values(ascending=False, kind="stable")
    assert (row_names(ax), ax.get_xlabel()) == (list(expected.index), "probability of y = False")
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), expected)
    ax.figure.canvas.draw()
    names = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert not any(one.overlaps(other) for one, other in combinations(names, 2))


@pytest.mark.parametrize("response", ["Sales", "US"])
def test_barts_band_holds_the_middle_of_the_draws_averages(response, load):
    shops, options = load("carseats")[:80], {"num_trees": 9, "num_draws": 50, "seed": 1}
    fit = rt.bart(f"{response} ~ Price + Advertising + ShelveLoc", shops, **options)
    band = fit.partial_dependence("Price", grid=[90, 130], level=0.8)
    draws = np.array([fit.predict_draws(shops.assign(Price=at)).mean(axis=1) for at in (90, 130)])
    expected = [draws.mean(axis=1), *np.quantile(draws, [0.1, 0.9], axis=1)]
    np.testing.assert_allclose(band[["mean", "lower", "upper"]].T, expected)
    if fit.classes:
        other = fit.partial_dependence("Price", grid=[90, 130], level=0.8, target="No")
        np.testing.assert_allclose(other["lower"], 1 - band["upper"])
    for term in "Price", "ShelveLoc":
        legend = fit.plot_partial_dependence(term).get_legend()
        assert legend.get_texts()[0].get_text() == "90% credible interval"
    with pytest.raises(ValueError, match="bart"):
        rt.tree("Sales ~ Price", shops).partial_dependence("Price", level=0.9)
