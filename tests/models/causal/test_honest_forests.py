"""random_forest(honest=True), with all that a forest does."""

import numpy as np
import pandas as pd
import pytest
from studies import messy

import rtree_py as rt
from rtree_py.estimators import ForestRegressor


def honest(d, formula="y ~ .", **options):
    return rt.random_forest(formula, d, **{"honest": True, "num_trees": 60, "seed": 1} | options)


def test_it_is_a_forest_like_any_other(tmp_path):
    d = messy()
    forest = honest(d)
    assert str(forest).startswith("Honest random forest")
    assert forest.mtry == 6
    assert forest.r_squared > 0.4
    why = forest.explain(d[:20])
    np.testing.assert_allclose(why.values.sum(axis=1) + why.base, forest.predict(d[:20]))
    assert set(forest.importance().index[:3]) == {"x", "w", "z"}
    forest.save(tmp_path / "forest")
    for other in rt.load(tmp_path / "forest"), honest(d, num_threads=2):
        pd.testing.assert_frame_equal(
            other.predict_interval(d, kind="confidence"),
            forest.predict_interval(d, kind="confidence"),
            check_exact=True,
        )


@pytest.mark.parametrize("newdata", [None, messy(50, 1)])
def test_the_interval_is_about_the_prediction(newdata):
    forest = honest(messy(), "y ~ x + z + offset(idle)", groups="town")
    ends = forest.predict_interval(newdata, kind="confidence")
    np.testing.assert_allclose(ends.mean(axis=1), forest.predict(newdata))
    wider = forest.predict_interval(newdata, level=0.99, kind="confidence")
    assert (wider.lower < ends.lower).all()


def test_classes_and_counts():
    d = messy().assign(count=lambda d: d.y.clip(0).round(), three=lambda d: pd.qcut(d.y, 3))
    forest = honest(d, "I(y > 2) ~ x + z + w")
    ends, chance = forest.predict_interval(d, kind="confidence"), forest.predict(d, "prob")[True]
    assert ((ends.lower >= 0) & chance.between(ends.lower, ends.upper) & (ends.upper <= 1)).all()
    forest = honest(d, "count ~ x + w + offset(log(1 + idle))", distribution="poisson")
    ends = forest.predict_interval(d, kind="confidence")
    assert ((ends.lower >= 0) & forest.predict(d).between(ends.lower, ends.upper)).all()
    forest = honest(d, "three ~ x + z + w")
    assert forest.oob_error < 0.5
    with pytest.raises(ValueError, match="two classes"):
        forest.predict_interval(d, kind="confidence")


def test_weights_tell_even_in_small_leaves():
    d = messy(2000).assign(y=np.arange(2000) % 2)
    assert honest(d, weights=1 + 8 * d.y).predict(d).mean() == pytest.approx(0.9, abs=0.015)


def test_the_estimator_grows_the_same_forest():
    d = messy()
    estimator = ForestRegressor(60, honest=True, random_state=1).fit(d[["x", "w"]], d.y)
    np.testing.assert_array_equal(
        estimator.predict(d[["x", "w"]]), honest(d, "y ~ x + w").predict(d)
    )


def test_refusals():
    d = messy(100)
    for options, message in [
        ({"replace": True}, "replace=True"),
        ({"sample_fraction": 0.6}, "at most 0.5"),
        ({"groups": d.w}, "at least 4 groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            honest(d, **options)
    with pytest.raises(ValueError, match="times to an event"):
        honest(d, "Surv(x, w) ~ z")
    with pytest.raises(ValueError, match="needs honest=True"):
        honest(d, honest=False).predict_interval(kind="confidence")
