"""A quick version of benchmarks/causal_coverage.py. The bounds allow for its few runs."""

import numpy as np
import pandas as pd
import pytest
from studies import fit, study

import rtree_py as rt


def covered(ends, truth):
    return np.mean((ends["lower"] <= truth) & (truth <= ends["upper"]))


def test_averages_cover_under_confounding():
    # The treated have larger z, so their mean effect is 1.2, and the controls' is 0.8.
    truths = {"all": 1, "treated": 1.2, "control": 0.8, "overlap": 1}
    tables = (study(500, run, lambda d: 0.2 + 0.2 * d.x + 0.4 * d.z) for run in range(240))
    fits = [fit(d, num_trees=50, seed=run) for run, d in enumerate(tables)]
    for target, truth in truths.items():
        found = pd.DataFrame(each.average_effect(target) for each in fits)
        assert 0.9 <= covered(found, truth) <= 0.99
        assert found.estimate.mean() == pytest.approx(truth, abs=0.04)
        assert found.se.mean() == pytest.approx(found.estimate.std(), rel=0.2)


def test_groups_widen_the_errors_as_they_should():
    found = {"group": [], None: []}
    for run in range(80):
        random, group = np.random.default_rng(run), np.arange(400) // 10
        w, level = random.permutation(40)[group] % 2, random.normal(size=40)[group]
        d = pd.DataFrame({"x": random.random(400), "w": w, "group": group})
        d["y"] = w + level + random.normal(size=400)
        for groups, results in found.items():
            results.append(fit(d, "y ~ x", groups=groups, num_trees=20).average_effect())
    assert covered(pd.DataFrame(found["group"]), 1) >= 0.9
    assert covered(pd.DataFrame(found[None]), 1) < 0.75


def test_rows_effects_are_covered_and_no_differences_are_invented():
    new, shares, chances = study(100, 99), [], []
    for run in range(40):
        d = study(500, run)
        model = fit(d.assign(y=d.y - 2 * d.w * (d.z > 0.5)), num_trees=600, seed=run)
        ends = model.predict_interval(new)
        shares.append(covered(ends, 0))
        chances.append(model.calibration_test().p_value["differential"])
        assert (ends.upper - ends.lower).mean() < 1.3
    assert np.mean(shares) >= 0.92
    assert np.sum(np.array(chances) < 0.05) <= 4


def test_a_dose_has_its_average_slope():
    found = []
    for run in range(40):
        random, d = np.random.default_rng(run + 500), study(500, run)
        d["w"] = d.x + random.normal(size=500) * (0.5 + d.z / 2)
        d["y"] = d.x + 2 * d.z * d.w + random.normal(size=500)
        found.append(fit(d, num_trees=50).average_effect())
    assert covered(pd.DataFrame(found), 1) >= 0.87
    assert pd.DataFrame(found).estimate.mean() == pytest.approx(1, abs=0.05)


def test_an_honest_forest_covers_the_mean():
    new, shares = study(100, 99), []
    for run in range(12):
        d = study(500, run)
        d["y"] = d.x + np.random.default_rng(run + 500).normal(size=500)
        forest = rt.random_forest(
            "y ~ x + z", d, honest=True, num_trees=800, seed=run, num_threads=1
        )
        ends = forest.predict_interval(new, level=0.95, kind="confidence")
        shares.append(covered(ends, new.x))
        assert (ends.upper - ends.lower).mean() < 1
    assert np.mean(shares) >= 0.92
