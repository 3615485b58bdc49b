"""Held-out errors against those of ranger, LightGBM and gbm.

ensembles.json comes from ``python benchmarks/accuracy.py --record tests/r_answers/ensembles.json``.
"""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parent
RECORDED = json.loads((FOLDER / "ensembles.json").read_text())


@pytest.fixture
def ratio(monkeypatch):
    """A function that gives our error over a peer's, on one table."""
    monkeypatch.syspath_prepend(FOLDER.parents[1] / "benchmarks")
    accuracy = importlib.import_module("accuracy")

    def measure(name, peer, table):
        contest = accuracy.CONTESTS[name]
        ours = accuracy.held_out_error(contest.ours, contest, accuracy.TABLES[table]())
        return ours / RECORDED[name][peer][table]

    return measure


# The margins are for noise. A forest's error on a small table moves by about 1% with the seed, and
# its error rate, which counts a few dozen rows, by about 5%.
@pytest.mark.parametrize(
    ("name", "peer", "margin"),
    [
        ("forest_rmse", "ranger", 0.01),
        ("forest_error_rate", "ranger", 0.05),
        ("forest_pinball", "ranger", 0),
        ("boost_rmse", "LightGBM", 0.01),
        ("boost_log_loss", "LightGBM", 0.01),
        ("boost_laplace", "gbm", 0.01),
        ("boost_quantile", "gbm", 0.01),
        ("boost_poisson", "gbm", 0.01),
    ],
)
def test_no_worse_on_average_over_small_tables(ratio, name, peer, margin):
    tables = [table for table in RECORDED[name][peer] if table != "california"]
    assert np.mean([ratio(name, peer, table) for table in tables]) <= 1 + margin


@pytest.mark.usefixtures("california")
def test_boosting_is_within_a_hundredth_of_lightgbm_on_california(ratio):
    assert ratio("boost_rmse", "LightGBM", "california") <= 1.01
