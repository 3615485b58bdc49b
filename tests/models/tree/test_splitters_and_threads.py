"""However the scan is fed, and by however many threads, the tree is the same."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from numpy.testing import assert_allclose
from random_tables import problems, random_table, seeded

import rtree_py as rt
from rtree_py._core.grow.settings import ALONE
from rtree_py._models.common.training import sorted_table
from rtree_py._models.tree.plan import TreePlan

MIXED = ["smooth", "tied", "factor", "wide_factor", "ordered", "smooth", "last_bits", "copy"]


def regrown(fit, sort_below):
    frame = fit._training
    plan = TreePlan.of(frame, fit._response, fit._options)
    plan = plan._replace(settings=plan.settings._replace(sort_below=sort_below))
    everyone = np.ones(len(frame.y), np.bool_)
    return fit._with_subtree(plan.grow(sorted_table(frame, ALONE), frame.counts, everyone))


def assert_same_tree(first, second):
    pd.testing.assert_frame_equal(first.frame, second.frame, rtol=1e-9, atol=1e-9)


@seeded(80)
@given(problems)
def test_sorting_inside_nodes_gives_the_presorted_tree(problem):
    table, options, _, _ = problem
    assume(options["na_action"] != "omit")
    fit = rt.tree("y ~ .", table, **options | {"max_leaves": None})
    for sort_below in (8, len(table)):
        assert_same_tree(regrown(fit, sort_below), fit)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_sorting_inside_large_nodes_gives_the_presorted_tree(n_classes):
    table = random_table(np.random.default_rng(1), 3000, MIXED, n_classes, 0.05)
    fit = rt.tree("y ~ .", table, mindev=0.001)
    for sort_below in (64, len(table)):
        assert_same_tree(regrown(fit, sort_below), fit)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("max_bins", [None, 255, 1000])
@pytest.mark.usefixtures("each_splitter")
def test_one_full_step_of_boosting_is_the_tree(seed, max_bins, monkeypatch):
    # The two guard factors from different numbers of levels.
    monkeypatch.setattr("rtree_py._core.grow.settings.Terms.guarded", lambda *_: None)
    random = np.random.default_rng(seed)
    n_rows = 200 if max_bins == 255 else 600
    table = random_table(random, n_rows, random.choice(MIXED, 3), missing=0.1 * (seed % 2))
    weights = random.random(n_rows) if seed % 3 == 0 else None
    fit = rt.tree("y ~ .", table, mincut=3, minsize=6, mindev=0, max_leaves=12, weights=weights)
    step = {"num_trees": 1, "shrinkage": 1, "interaction_depth": 11, "min_bucket": 3}
    boosted = rt.boost("y ~ .", table, max_bins=max_bins, weights=weights, **step)
    assert_allclose(boosted.predict(table), fit.predict(table), atol=1e-6)
    assert_allclose(boosted.importance()[fit.terms], fit.importance()[fit.terms], rtol=1e-5)


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (0, {}),
        (0, {"max_leaves": 200}),
        (0, {"na_action": "pass", "weights": "w"}),
        (2, {"split": "gini", "max_depth": 9}),
        (3, {"weights": "w"}),
    ],
)
def test_threads_do_not_change_a_tree_or_its_cross_validation(n_classes, options):
    random = np.random.default_rng(2)
    table = random_table(random, 12_000, MIXED, n_classes, 0.02).assign(w=random.random(12_000))
    options = {"mindev": 1e-4, "mincut": 20} | options
    fits = [rt.tree("y ~ .", table, num_threads=count, **options) for count in (1, 2, 3)]
    curves = [rt.cv_tree(fit, K=3, seed=0).dev for fit in fits]
    assert fits[0].n_leaves > 50
    for fit, curve in zip(fits[1:], curves[1:], strict=True):
        assert fit.frame.equals(fits[0].frame)
        assert fit.predict(table).equals(fits[0].predict(table))
        assert curve.tolist() == curves[0].tolist()
