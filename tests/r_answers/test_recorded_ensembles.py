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
# its error rate, which counts a few dozen rows, by about 5%. Log losses on 400 rows move as much
# with the splits: on carseats_us the ratio is 1.06 on these five, and 1.02 on thirty.
@pytest.mark.parametrize(
    ("name", "peer", "on_average", "on_each"),
    [
        ("forest_rmse", "ranger", 0.01, 0.02),
        ("forest_error_rate", "ranger", 0.05, 0.10),
        ("forest_pinball", "ranger", 0, 0.02),
        ("boost_rmse", "LightGBM", 0.01, 0.02),
        ("boost_log_loss", "LightGBM", 0.01, 0.07),
        ("boost_laplace", "gbm", 0.01, 0.03),
        ("boost_quantile", "gbm", 0.01, 0.02),
        ("boost_poisson", "gbm", 0.01, 0.02),
    ],
)
def test_no_worse_on_small_tables(ratio, name, peer, on_average, on_each):
    tables = [table for table in RECORDED[name][peer] if table != "california"]
    ratios = {table: ratio(name, peer, table) for table in tables}
    assert max(ratios.values()) <= 1 + on_each, ratios
    assert np.mean(list(ratios.values())) <= 1 + on_average


@pytest.mark.usefixtures("california")
def test_boosting_is_within_a_hundredth_of_lightgbm_on_california(ratio):
    assert ratio("boost_rmse", "LightGBM", "california") <= 1.01
