"""Partial dependence and importance, against their definitions."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

MODELS = {
    "tree": rt.tree,
    "passing tree": partial(rt.tree, na_action="pass"),
    "forest": partial(rt.random_forest, num_trees=11, seed=0),
    "boost": partial(rt.boost, num_trees=11, interaction_depth=3, max_bins=20),
}
TERMS = "Price + Age + Urban + factor(Education)"


@pytest.fixture
def seats(load):
    table = load("carseats")
    return table.assign(Age=table["Age"].mask(table.index % 7 == 0), w=1 + table.index % 4)


@pytest.mark.parametrize("grow", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize(
    "start", ["Sales ~ ShelveLoc +", "Sales ~ offset(Income) +", "US ~", "ShelveLoc ~ Sales +"]
)
@pytest.mark.parametrize(
    ("terms", "weights"), [(["Price"], None), (["Urban"], "w"), (["Age", "Price"], "w")]
)
def test_partial_dependence_is_the_mean_prediction(grow, seats, start, terms, weights):
    model = grow(f"{start} {TERMS}", seats, weights=weights)
    dependence = model.partial_dependence(terms, grid=3)
    expected = []
    for _, point in dependence.index.to_frame().iterrows():
        predicted = model.predict(seats.assign(**point), "prob" if model.classes else None)
        expected.append(np.average(predicted, 0, weights and seats[weights]))
    assert_allclose(dependence, expected, atol=1e-12)


def test_the_grid_takes_values_of_the_users_choice(seats):
    fit = rt.tree("Sales ~ Price + ShelveLoc", seats)
    dependence = fit.partial_dependence(["ShelveLoc", "Price"], grid={"Price": [-5, 100.5]})
    assert len(dependence) == 6
    assert_allclose(dependence, fit.predict(dependence.index.to_frame()))


@pytest.mark.parametrize("formula", ["Sales ~ .", "ShelveLoc ~ ."])
def test_importance_is_the_deviance_that_each_term_removes(seats, formula):
    fit = rt.tree(formula, seats, weights="w")
    frame, removed = fit.frame, dict.fromkeys(fit.terms, 0.0)
    splits = frame["var"][frame["var"] != "<leaf>"]
    for node, term in splits.items():
        removed[term] += frame["dev"][node] - frame["dev"][[2 * node, 2 * node + 1]].sum()
    assert fit.importance().to_dict() == pytest.approx(removed)
    assert fit.importance().is_monotonic_decreasing
    shares = {term: (splits == term).mean() for term in fit.terms}
    assert fit.importance("splits").to_dict() == pytest.approx(shares)
