"""BART as its users meet it."""

import copy
import multiprocessing
import pickle
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

import rtree_py as rt
from rtree_py._core.bart.codes import find_edges
from rtree_py._models.bart.summaries import mixture_quantile, split_r_hat

SHORT = {"num_trees": 20, "num_draws": 100, "seed": 1}


def friedman(n_rows, seed):
    random = np.random.default_rng(seed)
    x = random.random((10, n_rows))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    y += random.standard_normal(n_rows)
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y})


@pytest.fixture
def mixed():
    random = np.random.default_rng(0)
    x, level = random.random(600), random.integers(40, size=600)
    gap, colour = random.random(600) < 0.2, random.choice(["red", "green", "blue"], 600)
    truth = np.where(gap, 5, 3 * x) + 2 * (level % 2) + 2 * (colour == "red")
    return pd.DataFrame(
        {
            "x": np.where(gap, np.nan, x),
            "level": pd.Categorical(level),
            "colour": colour,
            "noise": random.random(600),
            "y": truth + 0.3 * random.standard_normal(600),
        },
        index=np.arange(600) + 1000,
    )


def test_friedman_error_coverage_and_importance():
    sample, test = rt.bart("y ~ .", friedman(5000, 0), seed=1), friedman(5000, 1)
    assert np.sqrt(np.mean((sample.predict(test) - test.y) ** 2)) < 1.02 * 1.05
    band = sample.predict_interval(test, level=0.9, kind="prediction")
    assert 0.87 < test.y.between(band.lower, band.upper).mean() < 0.93
    assert set(sample.importance().index[:5]) == {"x0", "x1", "x2", "x3", "x4"}
    assert sample.importance().sum() == pytest.approx(1)


# dbarts' figures are those of benchmarks/bart_mixing.py; one of its chains varies by about 0.06
# in Boston's error and 0.1 in its sigma.
def test_boston_agrees_with_dbarts(load):
    boston = load("boston")
    sample, test = rt.bart("medv ~ .", boston[::2], num_chains=4, seed=1), boston[1::2]
    assert np.sqrt(np.mean((sample.predict(test) - test.medv) ** 2)) == pytest.approx(3.14, abs=0.1)
    assert sample.sigma.mean() == pytest.approx(2.28, abs=0.1)


def test_heart_agrees_with_dbarts(load):
    heart = load("heart").dropna()
    chances = rt.bart("AHD ~ .", heart[::2], seed=1).predict(heart[1::2], type="prob")
    brier = np.mean((chances["Yes"] - (heart.AHD[1::2] == "Yes")) ** 2)
    assert brier == pytest.approx(0.121, abs=0.004)


def test_factors_and_missing_values_are_learned(mixed):
    sample, test = rt.bart("y ~ .", mixed[:450], seed=1), mixed[450:]
    # The noise is 0.3, and missing any one effect would add 0.8 or more.
    assert np.sqrt(np.mean((sample.predict(test) - test.y) ** 2)) < 0.4
    assert sample.importance().index[-1] == "noise"


@pytest.mark.parametrize("response", ["y", "y > 4"])
def test_summaries_are_those_of_the_draws(mixed, response):
    sample = rt.bart(f"{response} ~ .", mixed, num_chains=2, **SHORT)
    draws = sample.predict_draws(mixed)
    assert draws.shape == (200, 600)
    means = sample.predict() if response == "y" else sample.predict(type="prob")[True]
    np.testing.assert_allclose(means, draws.mean(axis=0), atol=1e-12)
    band = sample.predict_interval(mixed, level=0.8, kind="credible")
    np.testing.assert_allclose(band.T, np.quantile(draws, [0.1, 0.9], axis=0))
    assert band.index.equals(mixed.index)
    pd.testing.assert_frame_equal(
        sample.predict_interval(mixed[550:551]), sample.predict_interval(mixed)[550:551]
    )
    assert sample.predict(mixed[:0]).empty
    assert sample.predict_draws(mixed[:0]).shape == (200, 0)
    assert sample.predict_interval(mixed[:0]).shape == (0, 2)
    dependence = np.asarray(sample.partial_dependence("x", grid=[0.3]))
    assert dependence.flat[-1] == pytest.approx(sample.predict_draws(mixed.assign(x=0.3)).mean())


@pytest.mark.parametrize("spread", [0, 0.3, 1000])
@pytest.mark.parametrize("probability", [1e-9, 0.05, 0.49])
def test_prediction_quantiles_solve_the_mixture(spread, probability):
    random = np.random.default_rng(0)
    means, sigmas = spread * random.standard_cauchy((50, 30)), random.uniform(0.5, 2, 30)
    ends = mixture_quantile(means, sigmas, probability)
    reached = special.ndtr((ends[:, None] - means) / sigmas).mean(axis=1)
    np.testing.assert_allclose(reached, probability, rtol=1e-3)


def test_weights_are_precisions():
    random = np.random.default_rng(0)
    weights = random.choice([1, 100], 2000)
    x = random.random(2000)
    table = pd.DataFrame({"x": x, "y": x + 2 * random.standard_normal(2000) / np.sqrt(weights)})
    sample = rt.bart("y ~ x", table, weights=weights, **SHORT)
    assert sample.sigma.mean() == pytest.approx(2, rel=0.05)
    band = sample.predict_interval()
    covered = table.y.between(band.lower, band.upper).groupby(weights).mean()
    assert covered.tolist() == pytest.approx([0.9, 0.9], abs=0.03)
    precise = sample.predict_interval(table[weights == 100], weight=100)
    pd.testing.assert_frame_equal(precise, band[weights == 100])
    rescaled = rt.bart("y ~ x", table, weights=weights * 1e-6, **SHORT)
    pd.testing.assert_frame_equal(rescaled.predict_interval(table), sample.predict_interval(table))


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e-200, 0), (1e90, 0), (1, 1e6)])
def test_the_units_of_the_response_do_not_matter(mixed, scale, shift):
    sample = rt.bart("y ~ .", mixed, **SHORT)
    other = rt.bart("y ~ .", mixed.assign(y=mixed.y * scale + shift), **SHORT)
    band = (other.predict_interval() - shift) / scale
    np.testing.assert_allclose(band, sample.predict_interval(), atol=1e-6)
    assert other.r_hat == pytest.approx(sample.r_hat)


def test_an_offset_is_added_to_every_prediction(mixed):
    mixed["base"] = np.arange(600.0)
    sample = rt.bart("y ~ x + offset(base)", mixed, **SHORT)
    plain = rt.bart("I(y - base) ~ x", mixed, **SHORT)
    for method in "predict", "predict_draws", "predict_interval":
        difference = np.asarray(getattr(sample, method)(mixed) - getattr(plain, method)(mixed))
        difference = difference.T if method == "predict_interval" else difference
        np.testing.assert_allclose(difference - np.arange(600), 0, atol=1e-9)


@pytest.mark.parametrize("n_declared", [2, 3, 50])
@pytest.mark.parametrize("common", [0, 1])
def test_what_training_never_showed_follows_the_heavier_child(n_declared, common):
    x = np.where(np.arange(100) < 80, common, 1 - common)
    names = [f"unused {i}" for i in range(n_declared - 2)] + ["a", "b"]
    table = pd.DataFrame({"x": x, "f": pd.Categorical(np.array(["a", "b"])[x], names), "y": x})
    sample = rt.bart("y ~ .", table, **SHORT)
    new = pd.DataFrame({"x": [common, np.nan, np.nan], "f": ["ab"[common], None, "new"]})
    with pytest.warns(UserWarning, match="new"):
        assert sample.predict(new).tolist() == pytest.approx([common] * 3, abs=0.01)


@pytest.mark.parametrize(
    ("formula", "table", "expected"),
    [
        ("y ~ x", {"x": [1, 2, 3], "y": [0.1] * 3}, 0.1),
        ("y ~ x", {"x": [1], "y": [4]}, 4),
        ("y ~ 1", {"y": [1, 3] * 20}, 2),
        ("y ~ .", {"x": [np.nan] * 40, "z": [7] * 40, "y": [1, 3] * 20}, 2),
        ("y ~ x", {"x": [-np.inf, np.inf] * 20, "y": [0, 1] * 20}, [0, 1] * 20),
        ("y ~ x", {"x": [-1e308, 1e308] * 20, "y": [0, 1] * 20}, [0, 1] * 20),
        ("y ~ x", {"x": [1, np.nan] * 20, "y": [0, 1] * 20}, [0, 1] * 20),
    ],
)
def test_degenerate_tables(formula, table, expected):
    sample = rt.bart(formula, table, num_chains=2, **SHORT)
    np.testing.assert_allclose(sample.predict(), expected, atol=0.05)
    assert np.isfinite(sample.predict_interval()).all(axis=None)
    assert "nan" not in repr(sample)


def test_more_terms_than_rows():
    table = pd.DataFrame(np.random.default_rng(0).random((60, 300))).add_prefix("x")
    sample = rt.bart("y ~ .", table.assign(y=table.x7 > 0.5), num_trees=20, seed=1)
    assert sample.importance().index[0] == "x7"


def test_cuts_set_a_common_value_apart_without_being_used_up():
    edges = find_edges(np.concatenate([np.zeros(9000), np.arange(1.0, 1001)]), False, 100)
    assert edges[1] == 0.5
    assert 50 < len(edges) <= 101
    assert find_edges(np.arange(1010.0), False, 100)[1:].tolist() == list(np.arange(9.5, 1000, 10))
    assert find_edges(np.array([1.0, 1, 2, 4]), False, 100)[1:].tolist() == [1.5, 3]


def test_a_seed_fixes_the_model_wherever_its_chains_run(mixed):
    def draws(**where):
        return rt.bart("y ~ .", mixed, num_chains=3, **SHORT | where).predict_draws()

    alone = draws(num_threads=1)
    assert not np.array_equal(alone[:100], alone[100:200])
    assert not np.array_equal(alone, draws(seed=2))
    np.testing.assert_array_equal(alone, draws(num_threads=2))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_array_equal(alone, draws(executor=pool, progress=True))


def test_burn_in_and_thinning_select_sweeps(mixed):
    every = rt.bart("y ~ .", mixed, num_trees=5, burn_in=0, num_draws=40, seed=1)
    some = rt.bart("y ~ .", mixed, num_trees=5, burn_in=10, num_draws=10, thin=3, seed=1)
    np.testing.assert_array_equal(some.trace, every.trace)
    np.testing.assert_array_equal(some.sigma, every.sigma[12::3])
    np.testing.assert_array_equal(some.predict_draws(), every.predict_draws()[12::3])


def test_probit_traces_the_training_error(mixed):
    sample = rt.bart("y > 4 ~ .", mixed, burn_in=0, **SHORT)
    wrong = (sample.predict_draws() > 0.5) != (mixed.y > 4).to_numpy()
    np.testing.assert_allclose(sample.trace[0], wrong.mean(axis=1))
    assert sample.sigma is None


def test_r_hat_tells_chains_that_disagree():
    chains = stats.norm.rvs(size=(4, 2000), random_state=0)
    assert split_r_hat(chains) == pytest.approx(1, abs=0.003)
    assert split_r_hat(chains + np.c_[[0, 0, 2, 2]]) == pytest.approx((1 + 8 / 7) ** 0.5, abs=0.03)


def test_report_plot_and_progress(mixed, capsys):
    sample = rt.bart("y ~ .", mixed, num_chains=2, progress=True, **SHORT)
    assert "400/400" in capsys.readouterr().err
    for text in repr(sample), sample._repr_html_():
        assert all(word in text for word in ("Sigma", "grow", "R-hat", "200 from 2 chains"))
    lines = sample.plot(ax=Figure().subplots()).lines
    np.testing.assert_array_equal([line.get_ydata() for line in lines], sample.trace)


def test_copies_predict_alike_and_outlive_the_table(mixed):
    sample = rt.bart("y ~ .", mixed, **SHORT)
    expected = sample.predict()
    mixed.loc[:, "noise"] = 0.0
    for each in sample, pickle.loads(pickle.dumps(sample)), copy.deepcopy(sample):
        pd.testing.assert_series_equal(each.predict(), expected, check_exact=True)


@pytest.mark.parametrize("response", ["y", "y > 14"])
def test_summaries_do_not_hold_every_draw(response):
    sample = rt.bart(f"{response} ~ .", friedman(100, 0), num_trees=2, num_draws=200, num_threads=1)
    new = friedman(40_000, 1)
    tracemalloc.start()
    sample.predict(new)
    sample.predict_interval(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 40_000 * 8 / 4


@pytest.mark.parametrize("num_chains", [1, 2])
def test_ctrl_c_ends_the_fit(mixed, num_chains, request):
    # A process started in the background ignores SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    timer = threading.Timer(0.3, signal.raise_signal, (signal.SIGINT,))
    start = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        rt.bart("y ~ .", mixed, burn_in=300_000, num_chains=num_chains, num_threads=2)
    assert time.monotonic() - start < 10


@pytest.mark.parametrize(
    "bad",
    [
        {"num_trees": 0},
        {"num_draws": 1.5},
        {"burn_in": -1},
        {"thin": 0},
        {"num_chains": 0},
        {"k": 0},
        {"power": -1},
        {"base": 1},
        {"sigma_df": 0},
        {"sigma_quantile": 1},
        {"num_cuts": 0},
        {"na_action": "pass"},
        {"seed": -1},
    ],
)
def test_a_bad_argument_is_named(mixed, bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must"):
        rt.bart("y ~ .", mixed, **bad)


def test_what_bart_cannot_do_is_explained(mixed):
    with pytest.raises(ValueError, match="two classes, and colour has 3"):
        rt.bart("colour ~ .", mixed)
    sample = rt.bart("y > 4 ~ .", mixed, **SHORT)
    with pytest.raises(ValueError, match="kind='credible'"):
        sample.predict_interval(kind="prediction")
    with pytest.raises(ValueError, match="level"):
        sample.predict_interval(level=90)
    with pytest.raises(ValueError, match="splits"):
        sample.importance("impurity")


@pytest.mark.parametrize("response", ["y", "y > 4"])
def test_a_saved_sample_predicts_and_prints_alike(mixed, response, tmp_path):
    sample = rt.bart(f"{response} ~ .", mixed, num_chains=2, **SHORT)
    sample.save(tmp_path / "sample")
    loaded = rt.load(tmp_path / "sample")
    assert repr(loaded) == repr(sample)
    assert loaded.predict(mixed).equals(sample.predict(mixed))
    assert loaded.predict_interval(mixed).equals(sample.predict_interval(mixed))
