"""The figures that the lecture notes print."""

import numpy as np
import pytest

import rtree_py as rt

MCYCLE_TABLE = """\
node), split, n, deviance, yval
      * denotes terminal node

 1) root 133 308200.0  -25.550
   2) times < 27.4 84 160500.0  -47.320
     4) times < 16.5 43  18020.0  -16.480
       8) times < 15.1 28    724.1   -4.357 *
       9) times > 15.1 15   5494.0  -39.120 *
     5) times > 16.5 41  58660.0  -79.660
      10) times < 24.4 27  17040.0  -98.940
        20) times < 19.5 15   9045.0  -86.310 *
        21) times > 19.5 12   2616.0 -114.700 *
      11) times > 24.4 14  12240.0  -42.490 *
   3) times > 27.4 49  39670.0   11.780
     6) times < 35 16  13300.0   29.290
      12) times < 29.8 6   3900.0   10.250 *
      13) times > 29.8 10   5919.0   40.720 *
     7) times > 35 33  19080.0    3.291 *
"""


def test_motorcycle_table(load):
    printed = str(rt.tree("accel ~ times", load("mcycle")))
    assert [line.rstrip() for line in printed.splitlines()] == MCYCLE_TABLE.splitlines()


def test_first_motorcycle_split(load):
    deviances = rt.tree("accel ~ times", load("mcycle"), max_depth=1).deviance(detail=True)
    assert (round(deviances[1], 1), round(deviances[2] + deviances[3])) == (308_222.7, 200_123)


def test_genre_pruning_sequence(load):
    shows = load("nbc_demographics").assign(genre=load("nbc_shows")["Genre"].array)
    path = rt.prune_tree(rt.tree("genre ~ .", shows, mincut=1))
    assert path.size.tolist() == [5, 4, 3, 2, 1]
    assert path.k.round(2).tolist() == [-np.inf, 7.61, 16.22, 19.08, 26.16]
    assert path.to_frame()["snipped"].tolist() == [[], [5], [3], [2], [1]]


def test_overgrown_prostate_tree(load):
    summary = rt.tree("lcavol ~ .", load("prostate"), mincut=1, mindev=0).summary()
    assert (summary.size, summary.used) == (20, ["lcp", "lpsa", "age", "lbph"])
    assert "Residual mean deviance:  0.2673 = 20.58 / 77" in str(summary)


def test_checkerboard_is_found_by_growing_on_and_pruning():
    x, z = np.random.default_rng(0).random((2, 400))
    board = {"x": x, "z": z, "y": 1.0 * ((x < 0.5) != (z < 0.5))}
    assert rt.tree("y ~ .", board, mindev=0.05).n_leaves == 1
    assert rt.tree("y ~ .", board, minsize=2, mindev=0).deviance() == pytest.approx(0)
