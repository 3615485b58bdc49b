"""Trees of counts and costs, beside rpart's at equal limits. record_rpart.R asks R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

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
