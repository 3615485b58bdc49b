"""Extreme numbers, missing values and new data, for trees, forests and boosting alike."""

import pickle
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

NAN = np.nan
WHOLE_SAMPLE = {"num_trees": 2, "replace": False, "sample_fraction": 1, "min_node_size": 1}
FULL_STEP = {"num_trees": 1, "shrinkage": 1, "interaction_depth": 300, "min_bucket": 1}
GROWN_OUT = {
    "tree": partial(rt.tree, minsize=2, mindev=0),
    "forest": partial(rt.random_forest, seed=0, **WHOLE_SAMPLE),
    "boost": partial(rt.boost, **FULL_STEP),
    "exact boost": partial(rt.boost, max_bins=None, **FULL_STEP),
}
USUAL = {
    "tree": rt.tree,
    "forest": partial(rt.random_forest, num_trees=10, mtry=2, seed=0),
    "boost": partial(rt.boost, num_trees=15, interaction_depth=3),
}
grown_out = pytest.mark.parametrize("grow", GROWN_OUT.values(), ids=GROWN_OUT)
usual = pytest.mark.parametrize("grow", USUAL.values(), ids=USUAL)


@pytest.fixture
def seats(load):
    table = load("carseats")[["Sales", "Price", "Age", "ShelveLoc", "US"]]
    return table.assign(Age=table["Age"].mask(table.index % 9 == 0)).set_axis(table.index + 100)


@grown_out
@pytest.mark.parametrize(
    "pair",
    [
        (0, 1e-7),
        (1, np.nextafter(1, 2)),
        (0, 5e-324),
        (-5e-324, -0.0),
        (1e308, 1.7e308),
        (-np.inf, np.inf),
        (-np.inf, -1.7e308),
        (1.7e308, np.inf),
        (0, np.inf),
    ],
)
def test_any_two_numbers_are_told_apart(grow, pair):
    table = {"x": np.array(pair, float), "y": ["a", "b"]}
    assert grow("y ~ x", table).predict(table).tolist() == ["a", "b"]


@grown_out
def test_the_two_zeros_are_one_value(grow):
    table = {"x": [-0.0, 0.0], "y": [0.0, 1.0]}
    assert grow("y ~ x", table).predict(table).tolist() == [0.5, 0.5]


@usual
@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e60, 0), (1e-60, 0), (1, 1e10)])
def test_the_scale_and_level_of_the_response_do_not_matter(grow, seats, scale, shift):
    seats["Sales"] = (seats["Sales"] * 1024).round() / 1024  # So that the shift is exact.
    moved = grow("Sales ~ .", seats.assign(Sales=seats["Sales"] * scale + shift))
    expected = grow("Sales ~ .", seats).predict(seats)
    assert_allclose((moved.predict(seats) - shift) / scale, expected, atol=1e-4)


@pytest.mark.parametrize("grow", [rt.tree, USUAL["boost"], GROWN_OUT["forest"]])
def test_an_increasing_transform_of_a_predictor_does_not_matter(grow, seats):
    steep = seats.assign(Price=np.exp(seats["Price"]), Age=seats["Age"] + 1e12)
    assert_allclose(
        grow("Sales ~ .", steep).predict(steep), grow("Sales ~ .", seats).predict(seats)
    )


@usual
@pytest.mark.parametrize("formula", ["Sales ~ .", "US ~ .", "ShelveLoc ~ ."])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_weights_does_not_matter(grow, seats, formula, scale):
    weights, kind = np.random.default_rng(0).random(400), None if "Sales" in formula else "prob"
    first, second = (grow(formula, seats, weights=weights * each) for each in (1, scale))
    assert_allclose(second.predict(seats, kind), first.predict(seats, kind), atol=1e-6)


@usual
def test_rows_of_weight_zero_have_no_effect(grow, seats):
    kept = seats.index % 3 > 0
    weighted = grow(
        "Sales ~ .", seats.assign(Sales=seats["Sales"].where(kept, 1e9)), weights=kept * 1
    )
    dropped = grow("Sales ~ .", seats[kept], weights=np.ones(kept.sum()))
    assert_allclose(weighted.predict(seats), dropped.predict(seats))


@grown_out
def test_huge_responses_do_not_hide_the_other_rows(grow):
    x = np.arange(200.0)
    table = {"x": x, "y": np.where(x % 100 == 7, 1e9, x // 50 % 2)}
    assert_allclose(grow("y ~ x", table).predict(table), table["y"], atol=1e-5)


@usual
def test_a_constant_response_is_not_split(grow, seats):
    model = grow("Sales ~ .", seats.assign(Sales=0.1))
    assert model.importance("impurity").sum() == model.importance("splits").sum() == 0
    assert_allclose(model.predict(seats), 0.1, rtol=1e-15)


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 3, 30)])
def test_a_constant_response_has_no_deviance_at_all(weights):
    fit = rt.tree("y ~ x", {"x": range(30), "y": [0.1] * 30}, mindev=0, weights=weights)
    assert (fit.n_leaves, fit.deviance(), fit.predict().iloc[0]) == (1, 0, 0.1)


@pytest.mark.parametrize("weight", [1, 2.22222, 1 / 3])
@pytest.mark.parametrize("response", ["y", "factor(y)"])
def test_tied_cuts_go_to_the_first_term_and_the_lower_cut(weight, response):
    x = np.arange(1, 21)
    table = {"x": x, "z": x, "y": 1 * (abs(x - 10.5) < 5)}
    fit = rt.tree(f"{response} ~ z + x", table, weights=np.full(20, weight))
    assert "2) z < 5.5" in str(fit)


def test_a_chain_thousands_deep():
    table = {"x": np.arange(1, 5001), "y": np.arange(5000) % 2}
    fit = rt.tree("y ~ x", table, minsize=2, mindev=0)
    assert fit.n_leaves == 5000
    assert len(str(fit).splitlines()) == 3 + 9999
    assert rt.prune_tree(fit).size[[0, -1]].tolist() == [5000, 1]
    assert pickle.loads(pickle.dumps(fit)).predict(table).tolist() == table["y"].tolist()
    ax = fit.plot()
    assert ax.has_data()
    plt.close(ax.figure)


def test_a_split_that_changes_no_label_is_still_made():
    fit = rt.tree("factor(y) ~ x", {"x": range(10), "y": [1, 1] + [0] * 8})
    assert (fit.n_leaves, fit.frame["yval"].nunique()) == (2, 1)


def test_nodes_with_missing_values_equal_a_recount():
    table = pd.DataFrame({"x": [NAN, NAN, 3, 4, 5, 6], "y": np.arange(6.0)})
    fit = GROWN_OUT["tree"]("y ~ x", table)
    assert fit.n_leaves == 5
    for number, node in fit.frame.iterrows():
        y = table["y"][[bin(end).startswith(bin(number)) for end in fit.where]]
        assert (node["n"], node["dev"]) == (len(y), pytest.approx(((y - y.mean()) ** 2).sum()))


def test_rows_stopped_at_a_split_count_in_pruning_but_not_in_the_leaves_deviance(seats):
    fit = rt.tree("Sales ~ Age + Price", seats, na_action="pass")
    squares = fit.residuals() ** 2
    at_leaf = fit.where.map(fit.frame["var"]) == "<leaf>"
    assert not at_leaf.all()
    assert_allclose([fit.deviance(), fit.summary().dev], squares[at_leaf].sum())
    assert_allclose(rt.prune_tree(fit).dev[0], squares.sum())


@grown_out
@pytest.mark.parametrize("x", [[0, 0, 0, NAN, NAN], ["a", "a", "a", None, None]])
def test_missing_is_split_from_present(grow, x):
    table = pd.DataFrame({"x": x, "y": [0, 0, 0, 1, 1]})
    assert_allclose(grow("y ~ x", table).predict(table), table["y"], atol=1e-9)


@usual
def test_empty_rows_and_columns_change_nothing(grow, seats):
    expected = grow("Sales ~ Price + Age", seats).predict(seats)
    assert_allclose(grow("Sales ~ Price + Age", seats.reindex(range(600))).predict(seats), expected)
    if grow is not USUAL["forest"]:  # There it takes a place among the terms drawn.
        padded = seats.assign(empty=NAN)
        assert_allclose(grow("Sales ~ empty + Price + Age", padded).predict(padded), expected)


@usual
def test_missing_predictors_can_be_dropped_or_refused(grow, seats):
    omitted = grow("Sales ~ .", seats, na_action="omit")
    assert omitted.predict(seats).equals(grow("Sales ~ .", seats.dropna()).predict(seats))
    with pytest.raises(ValueError, match="Age"):
        grow("Sales ~ .", seats, na_action="fail")


@usual
@pytest.mark.parametrize("response", ["Sales", "US"])
def test_the_form_of_new_data_does_not_matter(grow, seats, response):
    model = grow(f"{response} ~ .", seats)
    expected, shelves = model.predict(seats), seats["ShelveLoc"]
    assert expected.index.equals(seats.index)
    for new in [
        seats.iloc[::-1, ::-1].assign(extra="text").drop(columns=response),
        seats.iloc[[8]],
        seats.iloc[[9]].astype({"ShelveLoc": str}),
        seats.assign(ShelveLoc=shelves.cat.reorder_categories(shelves.cat.categories[::-1])),
        seats.iloc[:0],
    ]:
        assert model.predict(new).equals(expected[new.index])


@usual
def test_an_unseen_level_is_missing_with_one_warning(grow, seats):
    model = grow("Sales ~ .", seats)
    with pytest.warns(UserWarning, match="Attic") as caught:
        predicted = model.predict(seats.assign(ShelveLoc="Attic"))
    assert len(caught) == 1
    assert predicted.equals(model.predict(seats.assign(ShelveLoc=None)))


@usual
def test_unusable_new_data_names_the_column(grow, seats):
    model = grow("Sales ~ .", seats)
    for new in (seats.drop(columns="Price"), seats.assign(Price="cheap")):
        with pytest.raises((ValueError, TypeError), match="Price"):
            model.predict(new)


@grown_out
def test_a_value_at_the_cut_goes_right(grow):
    model = grow("y ~ x", {"x": [0.1, 0.2], "y": [0.0, 1.0]})
    assert model.predict({"x": [np.nextafter(0.15, 0), 0.15]}).tolist() == [0, 1]


@pytest.mark.parametrize("name", GROWN_OUT)
@pytest.mark.parametrize("y", [[0, 0, 0, 4], [4, 0, 0, 0]])
def test_an_unlearned_missing_value_stops_in_a_tree_and_follows_the_heavier_child_otherwise(
    name, y
):
    model = GROWN_OUT[name]("y ~ x", {"x": [1, 2, 3, 4], "y": y})
    assert model.predict({"x": [NAN]})[0] == pytest.approx(1 if name == "tree" else 0, abs=1e-9)


@usual
def test_the_model_does_not_change_with_the_table(grow):
    x, z, w, noise = np.random.default_rng(0).random((4, 200))
    table = {"x": x, "z": z, "w": w, "y": x + noise}
    before = pd.DataFrame(table, copy=True)
    model, twin = grow("y ~ x + z", table, weights="w"), grow("y ~ x + z", before, weights="w")
    assert pd.DataFrame(table).equals(before)
    for column in table.values():
        column[:] = 1
    assert model.predict().equals(twin.predict())
    assert model.partial_dependence("x").equals(twin.partial_dependence("x"))
    assert model.importance().equals(twin.importance())


@usual
def test_a_formula_without_terms_predicts_the_mean(grow, seats):
    options = {"mtry": None} if grow is USUAL["forest"] else {}
    predicted = grow("Sales ~ 1", seats, **options).predict(seats)
    assert_allclose(predicted, seats["Sales"].mean(), atol=0.2 if options else 1e-9)


@usual
def test_a_thousand_levels_and_fifty_classes(grow):
    level = np.arange(4000) % 1000
    table = {"x": pd.Categorical(level), "z": np.zeros(4000), "y": pd.Categorical(level % 50)}
    options = {"mindev": 0} if grow is rt.tree else {"num_trees": 5}
    assert (grow("y ~ .", table, **options).predict(table) == table["y"]).mean() > 0.95
