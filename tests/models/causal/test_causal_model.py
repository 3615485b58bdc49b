"""What a user gives to causal_forest, and asks of it."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from studies import fit, messy, study

import rtree_py as rt
from rtree_py._models.causal.regression import regress


@pytest.fixture(scope="module")
def model():
    return fit(messy(1500), num_trees=200)


def test_it_finds_what_the_effect_depends_on(model):
    assert model.terms == ["x", "z", "idle", "kind", "town"]
    assert set(model.importance().index[:2]) == {"z", "kind"}
    assert model.importance().sum() == pytest.approx(1)
    test = model.calibration_test()
    np.testing.assert_allclose(test.estimate, 1, atol=0.3)
    assert test.p_value.max() < 0.001
    printed = str(model)
    for text in "w = 1 is treated, against 0", "95% interval", "found (p < 0.001)", "(estimated)":
        assert text in printed


def test_partial_dependence_is_the_mean_effect(model):
    d = messy(1500)
    found = model.partial_dependence("z", grid=[0.9, 0.1, 0.5, np.nan])
    np.testing.assert_allclose(found, [model.predict(d.assign(z=z)).mean() for z in found.index])
    found = model.partial_dependence(["kind", "z"], grid=2)
    expected = [model.predict(d.assign(kind=kind, z=z)).mean() for kind, z in found.index]
    np.testing.assert_allclose(found, expected)


def test_linear_projection():
    d = study(2000).assign(side=lambda d: np.where(d.z > 0.5, "high", "low"))
    model = fit(d, "y ~ x + z", subset=d.idle > 0.1)
    found = model.linear_projection("~ C(side) + x")
    assert found.index.tolist() == ["Intercept", "C(side)[T.low]", "x"]
    assert (abs(found.estimate - [2, -2, 0]) < 3 * found.se).all()
    np.testing.assert_allclose(model.linear_projection().iloc[0, :4], model.average_effect())
    assert model.linear_projection("~ x + I(2 * x)").estimate.isna().sum() == 1
    assert model.linear_projection("~ np.log(x)", target="overlap").se.notna().all()
    copy = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(copy.linear_projection("~ x"), model.linear_projection("~ x"))
    pd.testing.assert_frame_equal(copy.linear_projection("~ C(side) + x", data=d), found)
    with pytest.raises(ValueError, match="data="):
        copy.linear_projection("~ side")
    for formula, message in ("y ~ x", "only a right side"), ("~ sid", "no column 'sid'"):
        with pytest.raises(ValueError, match=message):
            model.linear_projection(formula)


def test_a_projection_says_that_it_drops_rows(model):
    with pytest.warns(UserWarning, match="rows lack a term"):
        found = model.linear_projection("~ kind")
    assert found.lower["kind[T.b]"] < 2 < found.upper["kind[T.b]"]


@pytest.mark.parametrize("size", [1, 2, 4])
def test_errors_are_the_jackknife(size):
    random = np.random.default_rng(size)
    x, y, weights = random.normal(size=(40, 3)), random.normal(size=40), random.random(40)
    units = random.permutation(40) // size
    found = regress(x, y, weights, None if size == 1 else units)
    others = [regress(x[units != u], y[units != u], weights[units != u], None) for u in set(units)]
    squares = np.sum([(each.estimate - found.estimate) ** 2 for each in others], axis=0)
    np.testing.assert_allclose(found.se**2, squares * (1 - size / 40))
    root = np.sqrt(weights)
    expected = np.linalg.lstsq(x * root[:, None], y * root, rcond=None)[0]
    np.testing.assert_allclose(found.estimate, expected)
    lone = regress(np.column_stack([x, units == 0]), y, weights, None if size == 1 else units)
    assert np.isnan(lone.se).tolist() == [False, False, False, True]


def test_kinds_of_treatment_and_outcome():
    d = study()
    expected = fit(d).average_effect()
    words = np.where(d.w, "drug", "placebo")
    for w, options in [(d.w == 1, {}), (d.w * 7 + 3, {}), (words, {"treated": "drug"})]:
        pd.testing.assert_series_equal(fit(d.assign(w=w), **options).average_effect(), expected)
    assert fit(d.drop(columns="w"), treatment=d.w[::-1]).average_effect().equals(expected)
    flipped = fit(d.assign(w=words))
    assert "w = placebo is treated, against drug" in str(flipped)
    assert flipped.average_effect().estimate == pytest.approx(-expected.estimate, abs=0.05)
    classes = fit(d.assign(y=np.where(d.y > 2, "yes", "no")))
    assert "probability of y = yes" in str(classes)
    assert classes.predict().equals(fit(d.assign(y=(d.y > 2) * 1)).predict())
    assert fit(d.assign(y=d.y * 2.0**300)).predict().equals(fit(d).predict() * 2.0**300)


def test_rows_without_a_treatment_are_dropped():
    d = study()
    d["w"] = d.w.mask(d.index % 10 == 0)
    assert fit(d).predict().equals(fit(d.dropna()).predict())
    with pytest.raises(ValueError, match="treatment is missing in 60"):
        fit(d, na_action="fail")


def test_known_propensities():
    d = study().assign(chance=lambda d: 0.3 + 0.4 * d.x)
    model = fit(d, propensity="chance")
    assert model.terms == ["x", "z", "idle"]
    np.testing.assert_array_equal(model.propensities, d.chance)
    assert "0.5 (known)" in str(fit(d, propensity=0.5))
    with pytest.warns(UserWarning, match="Check the propensity"):
        fit(d, propensity=0.8)


def test_weights_choose_the_population():
    d = study(3000)
    model = fit(d, "y ~ x", weights=np.where(d.z > 0.5, 9, 1))
    assert model.average_effect().estimate == pytest.approx(1.8, abs=0.15)
    assert model.predict().mean() == pytest.approx(1.8, abs=0.15)


def test_poor_overlap_refuses_only_what_it_must():
    d = study(1500, propensity=lambda d: 0.5 * (d.x > 0.4))
    model = fit(d)
    for target in "all", "control":
        with pytest.raises(ValueError, match="target='overlap'"):
            model.average_effect(target)
    with pytest.raises(ValueError, match="target='overlap'"):
        model.linear_projection("~ z")
    for target in "treated", "overlap":
        assert model.average_effect(target).estimate == pytest.approx(1, abs=0.25)
    assert "not estimated" in str(model)
    rare = fit(study(3000, propensity=lambda d: 0.03)).average_effect()
    assert rare.lower < 1 < rare.upper


def test_a_tiny_arm_gives_a_wide_interval_and_no_wild_estimate():
    d = study(300)
    found = fit(d.assign(w=d.index < 2)).average_effect()
    assert abs(found.estimate) < np.ptp(d.y)
    assert found.upper - found.estimate > 10 * found.se  # One degree of freedom.


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + w", {}, "cannot be in the formula"),
        ("y ~ I(x * w)", {}, "cannot be in the formula"),
        ("w ~ x", {}, "cannot be in the formula"),
        ("y ~ x + log(y + 9)", {}, "gives away the response"),
        ("y ~ x", {"subset": "w == 1"}, "constant"),
        ("y ~ x", {"treatment": "kind"}, "has 4 values"),
        ("y ~ x", {"treatment": "ww"}, "not a column"),
        ("y ~ x", {"treated": 2}, "not a value of w"),
        ("y ~ x", {"propensity": 1}, "above 0 and below 1"),
        ("y ~ x", {"propensity": "z"}, "has nan"),
        ("y ~ x", {"sample_fraction": 0.7}, "at most 0.5"),
        ("y ~ x + copy", {"propensity": 0.5}, "copy of the treatment"),
        ("y ~ x + I(1 - copy)", {}, "copy of the treatment"),
        ("y ~ x + cents", {}, "copy of the outcome"),
        ("y ~ I(copy * round(1 + x))", {}, "determine the treatment"),
        ("I(0 * y) ~ x", {}, "is constant"),
        ("y ~ x", {"treatment": np.arange(200) == 0}, "only one row"),
        ("kind ~ x", {}, "two classes"),
        ("Surv(x, copy) ~ z", {}, "times to an event"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(ValueError, match=message):
        fit(messy(200).assign(copy=lambda d: d.w, cents=lambda d: 100 * d.y), formula, **options)


def test_what_has_no_meaning_is_refused(model):
    for call in model.explain, lambda: model.to_sql("sqlite"), lambda: model.importance("shap"):
        with pytest.raises(ValueError, match="ratio of sums"):
            call()
    with pytest.raises(ValueError, match="is a dose"):
        fit(study(), treatment="idle").average_effect("treated")


def test_threads_executors_and_files_change_no_bit(model, tmp_path):
    d = messy(1500)
    model.save(tmp_path / "effects")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        others = [fit(d, num_trees=200, **how) for how in ({"num_threads": 2}, {"executor": pool})]
    loaded = rt.load(tmp_path / "effects")
    for other in *others, loaded:
        assert str(other) == str(model)
        assert other.predict_interval(d).equals(model.predict_interval(d))
        assert other.average_effect("control").equals(model.average_effect("control"))
        assert other.calibration_test().equals(model.calibration_test())
    assert loaded.predict(d[:0]).empty
    for call in loaded.predict, loaded.plot, loaded.linear_projection:
        with pytest.raises(ValueError, match="training rows"):
            call()


def test_plots(model):
    effects, overlap = model.plot()
    drawn = effects.lines[1].get_ydata()
    assert (np.diff(drawn) >= 0).all()
    assert (drawn[0], drawn[-1]) == (model.predict().min(), model.predict().max())
    assert [text.get_text() for text in overlap.get_legend().get_texts()][:2] == ["w = 1", "w = 0"]
    assert model.plot_partial_dependence("z", grid=3).get_ylabel() == "effect on y"
    assert fit(study(), treatment="idle").plot()[1].get_xlabel() == "expected idle"
    plt.close("all")
