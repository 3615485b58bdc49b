"""The trees and their estimates, against brute force."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from studies import fit, messy, study

import rtree_py as rt
from rtree_py._core.data.columns import Columns
from rtree_py._core.forest.effect_trees import grow_effect_trees
from rtree_py._core.forest.honesty import HonestSampler
from rtree_py._core.grow.settings import Settings, Targets
from rtree_py._core.predict.predict import find_nodes
from rtree_py._core.runtime.thread_team import Team
from rtree_py._core.split.criteria.effects import Effects
from rtree_py._frame import build_frame
from rtree_py._models.common.training import snapshot, sorted_table


def table_of(d):
    return sorted_table(snapshot(build_frame("y ~ . - w", d, scope={}), Team()), Team())


def grow(table, y, w, seeds, groups=None, **options):
    settings = Settings(partial(Effects, w), min_count=3, resampled=True, **options)
    sampler = HonestSampler(len(y), 0.5, None, groups)
    return grow_effect_trees(table, Targets(y), w, settings, sampler, np.array(seeds, np.uint64))


def roles(table, seed, groups=None):
    """The splitting rows and the filling ones, which show in the mean of a lone root."""
    n_rows = table.values.shape[1]
    found = [grow(table, y, np.zeros(n_rows), [seed], groups) for y in np.eye(n_rows)]
    fills = np.array([moments[0, 0] > 0 for _, moments, _ in found])
    out_of_bag = np.unpackbits(found[0][2][0], count=n_rows, bitorder="little") == 1
    assert not (fills & out_of_bag).any()
    return ~fills & ~out_of_bag, fills


def ends_in(trees, table):
    return find_nodes(trees, Columns(table.values, table.values.shape[1]), 1)


def gain(y, w, left):
    """0 if a side cannot show an effect."""
    w, y = w - w.mean(), y - y.mean()
    pulls = w * (y - w * (w @ y) / (w @ w))
    for side in left, ~left:
        if min((w[side] < 0).sum(), (w[side] >= 0).sum()) < 3:
            return 0
        if w[side].var() * side.sum() < 0.05 * (w @ w):
            return 0
    return sum(pulls[side].sum() ** 2 / side.sum() for side in (left, ~left))


@pytest.mark.parametrize("seed", range(12))
def test_the_root_takes_the_best_allowed_split(seed):
    random, n_rows = np.random.default_rng(seed), 200
    x = random.integers(0, 25, (2, n_rows)).astype(float)
    x[random.random(x.shape) < seed % 3 * 0.15] = np.nan
    w = (
        random.normal(size=n_rows) * (1 + 3 * (x[0] > 20))
        if seed % 2
        else random.random(n_rows).round()
    )
    y = random.standard_t(2, n_rows) + w * np.isnan(x[1])
    table = table_of(pd.DataFrame({"a": x[0], "b": x[1], "y": y, "w": w}))
    splits, _ = roles(table, seed)
    sides = [
        (v < cut) | np.isnan(v) & gone for v in x for cut in range(26) for gone in (False, True)
    ]
    best = max(gain(y[splits], w[splits], left[splits]) for left in sides)
    left = ends_in(grow(table, y, w, [seed], max_depth=1)[0], table)[0] == 1
    assert gain(y[splits], w[splits], left[splits]) == pytest.approx(best)
    assert best > 0


def test_only_splitting_rows_choose_and_only_filling_rows_fill():
    d = messy(400)
    d["y"] += d.w * (d.town.cat.codes % 2) * 8
    table, groups = table_of(d), np.arange(400) // 2
    y, w = d.y.to_numpy(copy=True), d.w.to_numpy(float)
    splits, fills = roles(table, 7, groups)
    assert splits.sum() == fills.sum() == 100
    assert (splits[::2] == splits[1::2]).all()
    assert (fills[::2] == fills[1::2]).all()
    trees, moments, _ = grow(table, y, w, [7], groups)
    ends = ends_in(trees, table)[0]
    leaves = trees.nodes["cut"][ends[fills]]
    expected = pd.DataFrame(np.column_stack([y, w, y * w, w * w])[fills]).groupby(leaves).mean()
    np.testing.assert_allclose(moments, expected)
    assert len(moments) > 3
    # Not even the guard for many levels sees another row's outcome or treatment.
    others = np.where(splits, y, 50.0 * d.town.cat.codes), np.where(splits, w, 1 - w)
    assert grow(table, *others, [7], groups)[0].nodes.tobytes() == trees.nodes.tobytes()


def test_every_split_on_levels_or_missing_values_keeps_both_arms():
    d = messy(400, 3)
    table, y, w = table_of(d), d.y.to_numpy(copy=True), d.w.to_numpy(float)
    for seed in range(3):
        splits, _ = roles(table, seed)
        ends = ends_in(grow(table, y, w, [seed])[0], table)[0]
        counts = pd.crosstab(ends[splits], w[splits])
        assert len(counts) > 3
        assert counts.to_numpy().min() >= 3


def test_effects_and_errors_follow_the_formulas():
    from scipy.stats import truncnorm

    d = messy(300)
    model = fit(d, num_trees=41)
    forest, masks = model._forest, np.unpackbits(model._oob_masks, 1, 300, "little") == 1
    assert (masks[:-1:2] == masks[1::2]).all()
    assert (masks[0] != masks[2]).any()
    trees, ends = forest.trees, ends_in(forest.trees, table_of(d))
    firsts = (trees.starts[:-1] + np.arange(41)) // 2
    leaves = firsts[:, None] + trees.nodes["cut"][ends + trees.starts[:-1, None]].astype(int)
    for newdata, counted in ((d, np.ones_like(masks)), (None, masks)):
        effects, ends = model.predict(newdata), model.predict_interval(newdata)
        for row in range(0, 300, 37):
            y, w, yw, ww = forest.moments[leaves[counted[:, row], row]].T
            variance = ww.mean() - w.mean() ** 2
            slope = (yw.mean() - y.mean() * w.mean()) / variance
            assert effects[row] == pytest.approx(slope * forest.unit)
            pulls = yw - w * y.mean() - y * w.mean() + y.mean() * w.mean()
            pulls = (pulls - slope * (ww - 2 * w * w.mean() + w.mean() ** 2)) / variance
            pairs = pulls[: len(pulls) // 2 * 2].reshape(-1, 2)
            between, within = np.mean(pairs.mean(axis=1) ** 2), pairs.var(axis=1).mean()
            noise = np.sqrt(2 * (between**2 + within**2) / len(pairs))
            positive = truncnorm.mean((within - between) / noise, np.inf, between - within, noise)
            reach = 1.959964 * np.sqrt(positive) * forest.unit
            assert ends.upper[row] - effects[row] == pytest.approx(reach, rel=1e-5)


def test_large_tables_find_the_effect_through_the_row_caches():
    d = study(9000)
    found = fit(d, num_trees=20, propensity=0.3 + 0.4 * d.x).predict()
    assert found[d.z > 0.55].mean() == pytest.approx(2, abs=0.15)
    assert found[d.z < 0.45].mean() == pytest.approx(0, abs=0.15)


def test_wide_tables_sort_the_terms_that_they_draw():
    d = study(800, noise=0.2)
    d = d.join(pd.DataFrame(np.random.default_rng(1).random((800, 27))).add_prefix("n"))
    assert fit(d, mtry=3, num_trees=200).importance().index[0] == "z"


def test_honest_leaves_do_not_fit_noise():
    d = messy(600).assign(y=np.random.default_rng(5).normal(size=600))
    fits = [
        rt.random_forest("y ~ .", d, honest=each, num_trees=100, seed=1) for each in (True, False)
    ]
    honest, plain = (each.predict(d).std() for each in fits)
    assert honest < plain / 2
    assert fits[0].get_tree(0).frame["n"].iloc[0] == 150
