"""Trees of counts, costs and survival, beside rpart's at equal limits. record_rpart.R asks R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt
from rtree_py._core.survival.concordance import concordance

FOLDER = Path(__file__).parent
ANSWERS = json.loads((FOLDER / "rpart.json").read_text())
CLAIMS = pd.read_csv(FOLDER / "tables" / "claims.csv")
LIMITS = {"minsize": 30, "mincut": 15, "mindev": 0, "max_depth": 4}


def assert_same_nodes(fit, answer):
    """rpart may put either child on the left."""
    for column in "n", "dev", "yval":
        assert_allclose(np.sort(fit.frame[column]), np.sort(answer[column]), rtol=1e-6)


def test_a_poisson_tree_is_rparts():
    formula = "n ~ age + area + value + offset(log(years))"
    fit = rt.tree(formula, CLAIMS, distribution="poisson", **LIMITS)
    assert_same_nodes(fit, ANSWERS["poisson"])
    assert_allclose(fit.predict(CLAIMS), CLAIMS.years * ANSWERS["poisson"]["fitted"], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "response", "loss"),
    [
        ("two_costs", "bad", [[0, 1], [4, 0]]),
        ("three_costs", "risk", [[0, 1, 2], [4, 0, 1], [9, 3, 0]]),
    ],
)
def test_a_tree_grown_by_cost_is_rparts(name, response, loss):
    formula = f"{response} ~ age + area + value + years"
    fit, answer = rt.tree(formula, CLAIMS, loss=loss, split="gini", **LIMITS), ANSWERS[name]
    assert sorted(fit.frame.n) == sorted(answer["n"])
    assert (fit.predict().cat.codes + 1).tolist() == answer["fitted"]
    assert rt.prune_tree(fit).dev[-1] == pytest.approx(answer["dev"][0])


VETERAN = pd.read_csv(FOLDER / "tables" / "veteran.csv")


def test_a_survival_tree_is_rparts():
    fit = rt.tree("Surv(time, status) ~ .", VETERAN, **LIMITS)
    assert_same_nodes(fit, ANSWERS["exp"])
    assert_allclose(fit.predict(), ANSWERS["exp"]["fitted"], rtol=1e-6)


@pytest.mark.parametrize(("name", "weights"), [("curves", None), ("weighted_curves", VETERAN.age)])
def test_a_leafs_curve_is_survfits(name, weights):
    fit = rt.tree("Surv(time, status) ~ celltype", VETERAN, weights=weights, mindev=0)
    types = {"celltype": ["adeno", "large", "smallcell", "squamous"]}
    assert fit.n_leaves == 4
    curves = fit.predict_survival(types, times=[0, 7, 30, 100, 400])
    assert_allclose(curves.to_numpy().ravel(), ANSWERS[name], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "weights"),
    [("concordance", None), ("weighted_concordance", VETERAN.age.to_numpy(float))],
)
def test_the_concordance_is_rs(name, weights):
    lives = VETERAN.time.to_numpy(float), VETERAN.status.to_numpy(np.uint8)
    found = concordance(*lives, -VETERAN.karno.to_numpy(float), weights)
    assert found == pytest.approx(ANSWERS[name])
