"""BART's weights, priors and printout do not mislead."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rtree_py as rt
from rtree_py._core.predict.predict import find_nodes

SHORT = {"num_trees": 20, "num_draws": 200, "seed": 1, "num_threads": 1}


@pytest.mark.parametrize("kind", ["by group", "by class", "spread", "negligible"])
def test_probabilities_are_the_weighted_shares(kind):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"g": random.choice(["a", "b"], 3000), "y": random.random(3000) < 0.1})
    table["w"] = {
        "by group": np.where(table.g == "a", 1, 9),
        "by class": np.where(table.y, 9, 1),
        "spread": random.lognormal(0, 2, 3000),
        "negligible": np.where(random.random(3000) < 0.3, 1e-90, 1),
    }[kind]
    sample = rt.bart("y ~ g", table, weights="w", **SHORT)
    shares = (table.w * table.y).groupby(table.g).sum() / table.w.groupby(table.g).sum()
    chances = sample.predict({"g": ["a", "b"]}, type="prob")[True]
    np.testing.assert_allclose(chances, shares, atol=0.01)


def test_partial_dependence_follows_the_weights_of_classes():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((300, 2)), columns=["a", "b"])
    table["y"] = table.b > 0.5
    weights = np.where(table.y, 9, 1)
    sample = rt.bart("y ~ a + b", table, weights=weights, **SHORT)
    chances = sample.predict(table.assign(a=0.5), type="prob")[True]
    dependence = sample.partial_dependence("a", grid=[0.5])[True].item()
    assert dependence == pytest.approx(np.average(chances, weights=weights))


@pytest.mark.parametrize("weight", [1e-99, 1e4, 1e8])
def test_one_outlying_weight_leaves_the_other_rows_fitted(weight):
    x = np.linspace(0, 1, 300)
    table = pd.DataFrame({"x": x, "y": 10 * x + np.random.default_rng(0).normal(size=300) / 10})
    weights = np.where(table.index == 5, weight, 1)
    sample = rt.bart("y ~ x", table, weights=weights, **SHORT | {"num_trees": 100})
    band = sample.predict_interval(table)
    assert (sample.predict() - table.y).abs().median() < 0.1
    assert 0.85 < table.y.between(band.lower, band.upper).mean() < 0.97
    chances = rt.bart("y > 5 ~ x", table, weights=weights, **SHORT).predict(type="prob")[True]
    assert (chances - (table.y > 5)).abs().median() < 0.05


@pytest.mark.parametrize("response", ["y", "y > 1"])
def test_a_weight_that_would_lose_the_others_digits_is_refused(response):
    with pytest.raises(ValueError, match=r"weights of at most 1e\+08 times their median"):
        rt.bart(f"{response} ~ x", {"x": [1, 2, 3], "y": [1, 2, 3]}, weights=[1, 1, 1e20])


@pytest.mark.parametrize("n_rows", [82, 83, 90])
def test_sigma_holds_when_rows_just_outnumber_columns(n_rows):
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.random((483, 80))).add_prefix("v")
    table["y"] = 10 * table.v0 + random.normal(size=483)
    sample = rt.bart("y ~ .", table[:n_rows], num_draws=200, seed=1)
    band = sample.predict_interval(table[n_rows:], level=0.9)
    assert table.y[n_rows:].between(band.lower, band.upper).mean() > 0.85
    assert 0.5 < sample.sigma.mean() < 1.5


def test_the_printout_says_when_one_chain_has_not_converged(load):
    settled = repr(rt.bart("accel ~ times", load("mcycle"), seed=1))
    assert re.search(r"R-hat of sigma: +1\.0\d\d$", settled)
    early = rt.bart("medv ~ .", load("boston"), burn_in=0, num_draws=50, seed=1)
    assert f"{early.r_hat:.3f}: the sample has not converged" in repr(early)
    assert "too few draws" in repr(rt.bart("accel ~ times", load("mcycle"), num_draws=3))


def test_the_printout_names_the_class_of_the_probit(load):
    sample = rt.bart("factor(Species) ~ .", load("iris")[50:], **SHORT)
    assert "probit of factor(Species) = virginica" in repr(sample)


@pytest.mark.parametrize(
    "name", ["num_trees", "num_draws", "sigma", "trace", "r_hat", "acceptance", "classes"]
)
def test_attributes_are_read_only(load, name):
    sample = rt.bart("accel ~ times", load("mcycle"), **SHORT)
    before = repr(sample)
    with pytest.raises(AttributeError):
        setattr(sample, name, 1)
    sample.sigma[:] = sample.trace[:] = 0
    assert repr(sample) == before


@pytest.mark.parametrize("response", ["Sales", "Sales > 8"])
@pytest.mark.parametrize("num_chains", [1, 3])
def test_node_weights_are_the_training_rows_shares(load, response, num_chains):
    table = load("carseats")
    weights = np.random.default_rng(0).exponential(size=len(table))
    formula = f"{response} ~ ShelveLoc + Urban + Price"
    sample = rt.bart(formula, table, weights=weights, num_chains=num_chains, **SHORT)
    trees = sample._mean_trees
    ends = find_nodes(trees, sample._rows(None).columns, 1) + trees.starts[:-1, None]
    counted = np.ones(len(table)) if response == "Sales" else weights
    shares = np.bincount(ends.ravel(), np.tile(counted / counted.sum(), len(trees)))
    for node in np.flatnonzero(trees.nodes["offset"])[::-1]:
        shares[node] = shares[node + trees.nodes["offset"][node] :][:2].sum()
    np.testing.assert_allclose(sample._ending_weights(), shares, atol=1e-12)


def test_node_weights_are_saved_but_version_1_has_none(load, tmp_path):
    sample = rt.bart("Sales ~ .", load("carseats"), num_chains=2, **SHORT)
    sample.save(tmp_path / "sample")
    np.testing.assert_array_equal(
        rt.load(tmp_path / "sample")._ending_weights(), sample._ending_weights()
    )
    old = rt.load(Path(__file__).parents[2] / "saving" / "version_1" / "bart.rtree")
    with pytest.raises(ValueError, match="refit"):
        _ = old._ending_weights()
