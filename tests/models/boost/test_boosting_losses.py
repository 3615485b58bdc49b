"""Each loss against the boosting loop written out with single trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rtree_py as rt

pytestmark = pytest.mark.usefixtures("each_splitter")

STEPS = {"num_trees": 8, "interaction_depth": 3, "shrinkage": 0.2}
TERMS = "Price + Age + Advertising + Urban + factor(Education)"
N_ROWS = 400
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, N_ROWS)
with_weights = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
with_bins = pytest.mark.parametrize("max_bins", [None, 255])


@pytest.fixture
def seats(load):
    table = load("carseats")
    return table.assign(
        Age=table["Age"].mask(table.index % 7 == 0),
        count=table["Sales"].round(),
        us=1 * (table["US"] == "Yes"),
        shift=table["Income"] / 100,
    )


def small_tree(seats, target, weights):
    table = seats.assign(target=target)
    return rt.tree(f"target ~ {TERMS}", table, weights=weights, mincut=10, mindev=0, max_leaves=4)


def logistic(score):
    return 1 / (1 + np.exp(-score))


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)


def test_gaussian_boosting_is_the_loop_of_the_notes(load):
    boston = load("boston")
    residuals, errors = boston["medv"] - boston["medv"].mean(), []
    for _ in range(50):
        fit = rt.tree("medv ~ .", boston.assign(medv=residuals), mincut=10, mindev=0, max_leaves=4)
        residuals = residuals - 0.1 * fit.predict()
        errors.append((residuals**2).mean())
    boosted = rt.boost("medv ~ .", boston, num_trees=50, interaction_depth=3, max_bins=None)
    assert_allclose(boosted.predict(boston), boston["medv"] - residuals, rtol=1e-12)
    assert_allclose(boosted.train_error, errors, rtol=1e-12)


@with_bins
@with_weights
@pytest.mark.parametrize(
    ("distribution", "response", "mean_of", "variance_of"),
    [
        ("gaussian", "Sales", lambda score: score, np.ones_like),
        ("bernoulli", "us", logistic, lambda mean: mean * (1 - mean)),
        ("poisson", "count", np.exp, lambda mean: mean),
    ],
)
def test_smooth_losses_take_newton_steps(
    seats, max_bins, weights, distribution, response, mean_of, variance_of
):
    options = {"distribution": distribution, "weights": weights, "max_bins": max_bins} | STEPS
    boosted = rt.boost(f"{response} ~ {TERMS} + offset(shift)", seats, **options)
    y, score = seats[response].to_numpy(), boosted.predict(seats, "link", num_trees=0).to_numpy()
    assert np.ptp(score - seats["shift"]) < 1e-12
    assert np.average(y - mean_of(score), weights=weights) == pytest.approx(0, abs=1e-9)
    for _ in range(8):
        variance = variance_of(mean_of(score))
        curvature = variance * (1 if weights is None else weights)
        fit = small_tree(seats, (y - mean_of(score)) / variance, curvature)
        step = fit.predict().to_numpy()
        # As in gbm, a Poisson leaf takes the exact step, log(observed / expected).
        score = score + 0.2 * (np.log1p(step) if distribution == "poisson" else step)
    assert_allclose(boosted.predict(seats, "link"), score, atol=1e-5)
    assert_allclose(boosted.predict(seats), mean_of(score), rtol=1e-5)
    assert_allclose(boosted.predict(), boosted.predict(seats))


@with_bins
@with_weights
@pytest.mark.parametrize(("distribution", "alpha"), [("laplace", None), ("quantile", 0.8)])
def test_a_leaf_steps_to_the_quantile_of_its_residuals(
    seats, max_bins, weights, distribution, alpha
):
    options = {"distribution": distribution, "alpha": alpha, "weights": weights} | STEPS
    boosted = rt.boost(f"Sales ~ {TERMS} + offset(shift)", seats, max_bins=max_bins, **options)
    level, mass = alpha or 0.5, np.ones(N_ROWS) if weights is None else weights

    def assert_is_quantile(residuals, rows):
        below, up_to = (np.average(residuals[rows] < e, weights=mass[rows]) for e in (-1e-9, 1e-9))
        assert below - 1e-9 <= level <= up_to + 1e-9

    before = boosted.predict(seats, num_trees=0)
    assert_is_quantile(seats["Sales"] - before, np.arange(N_ROWS))
    for count in range(1, 9):
        after, residuals = boosted.predict(seats, num_trees=count), seats["Sales"] - before
        slope = np.where(residuals > 0, level, level - 1) * (abs(residuals) > 1e-12)
        leaves = small_tree(seats, slope, weights).where
        for rows in leaves.groupby(leaves).indices.values():
            assert np.ptp((after - before)[rows]) < 1e-9
            assert_is_quantile(residuals - (after - before) / 0.2, rows)
        before = after


@with_bins
@with_weights
def test_multinomial_grows_a_tree_for_each_class(seats, max_bins, weights):
    boosted = rt.boost(f"ShelveLoc ~ {TERMS}", seats, weights=weights, max_bins=max_bins, **STEPS)
    y = pd.get_dummies(seats["ShelveLoc"]).to_numpy(float)
    scores = np.tile(np.log(np.average(y, 0, weights)), (N_ROWS, 1))
    for _ in range(8):
        for k, share in enumerate(softmax(scores).T):
            variance = share * (1 - share)
            curvature = variance * (1 if weights is None else weights)
            fit = small_tree(seats, (y[:, k] - share) / variance, curvature)
            scores[:, k] += 0.2 * (2 / 3) * fit.predict()  # Friedman's factor, (K - 1) / K.
    assert_allclose(boosted.predict(seats, "prob"), softmax(scores), atol=1e-5)
    assert_allclose(softmax(boosted.predict(seats, "link").to_numpy()), softmax(scores), atol=1e-5)


LOSSES = {
    "gaussian": ("Sales", lambda y, fit: (y - fit) ** 2),
    "laplace": ("Sales", lambda y, fit: abs(y - fit)),
    "quantile": ("Sales", lambda y, fit: abs(y - fit) / 2),
    "poisson": ("count", lambda y, fit: 2 * (y * np.log(np.maximum(y, 1) / fit) - y + fit)),
    "gamma": ("Income", lambda y, fit: 2 * (y / fit - 1 - np.log(y / fit))),
    "tweedie": ("count", lambda y, fit: 4 * (np.sqrt(y) - np.sqrt(fit)) ** 2 / np.sqrt(fit)),
    "bernoulli": ("us", lambda y, fit: -2 * np.log(np.where(y, fit, 1 - fit))),
    "multinomial": ("ShelveLoc", lambda y, fit: -2 * np.log((pd.get_dummies(y) * fit).sum(axis=1))),
}


@pytest.mark.parametrize("distribution", LOSSES)
def test_error_curves_are_the_mean_loss_of_the_predictions(seats, distribution):
    (response, loss), seats = LOSSES[distribution], seats.assign(w=WEIGHTS)
    train, new = seats[::2], seats[1::2]
    options = {"distribution": distribution, "weights": "w", "bag_fraction": 0.6, "seed": 0} | STEPS
    boosted = rt.boost(f"{response} ~ {TERMS}", train, max_bins=16, **options)
    for rows, curve in (train, boosted.train_error), (new, boosted.error_curve(new, weights="w")):
        for count in (1, 8):
            fit = boosted.predict(rows, "prob" if boosted.classes else None, num_trees=count)
            assert curve[count] == pytest.approx(
                np.average(loss(rows[response], fit), 0, rows["w"])
            )


def test_the_response_chooses_the_distribution(seats):
    chosen = [
        rt.boost(f"{y} ~ Price", seats, **STEPS).distribution for y in ("us", "US", "ShelveLoc")
    ]
    assert chosen == ["gaussian", "bernoulli", "multinomial"]
    of_numbers = rt.boost("us ~ Price", seats, distribution="bernoulli", **STEPS).predict(seats)
    assert_allclose(of_numbers, rt.boost("US ~ Price", seats, **STEPS).predict(seats, "prob").Yes)


@with_bins
@pytest.mark.parametrize("n_classes", [2, 4])
def test_separable_classes_stay_finite_and_right(max_bins, n_classes):
    table = {"x": np.arange(200), "y": pd.Categorical(np.arange(200) * n_classes // 200)}
    options = {"num_trees": 500, "shrinkage": 1, "interaction_depth": 3, "max_bins": max_bins}
    boosted = rt.boost("y ~ x", table, **options)
    assert np.isfinite(boosted.predict(table, "link")).all(axis=None)
    assert (boosted.predict(table) == table["y"]).all()
    assert boosted.train_error.iloc[-1] < 1e-3


@with_bins
@pytest.mark.parametrize("shrinkage", [0.1, 1])
@pytest.mark.parametrize("means", [(0, 0), (0, 5), (1, 1e9), (1e-8, 1e-6), (0, 1e15)])
def test_extreme_counts_are_fitted(max_bins, shrinkage, means):
    table = {"x": np.arange(200), "y": np.repeat(means, [190, 10])}
    options = {"num_trees": 600, "shrinkage": shrinkage, "max_bins": max_bins}
    fitted = rt.boost("y ~ x", table, distribution="poisson", **options).predict(table)
    assert_allclose(fitted, table["y"], rtol=1e-3, atol=1e-6 * (min(means) == 0) * max(*means, 1))


@with_bins
@pytest.mark.parametrize("shrinkage", [0.1, 0.5, 1])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_rare_classes_do_not_make_the_fit_diverge(max_bins, shrinkage, n_classes):
    random = np.random.default_rng(0)
    x, z = random.random((2, 3000))
    rare = random.random(3000) < np.where(x > 0.99, 0.7, 0.002)
    table = {"x": x, "z": z, "y": pd.Categorical(rare * random.integers(1, n_classes, 3000))}
    options = {"interaction_depth": 4, "shrinkage": shrinkage, "max_bins": max_bins}
    errors = rt.boost("y ~ .", table, num_trees=50, **options).train_error
    constant = rt.tree("y ~ 1", table).deviance() / 3000
    assert errors.iloc[-1] < min(constant, errors.iloc[0])
    assert errors.iloc[0] < constant
    assert errors.is_monotonic_decreasing
    if shrinkage < 1:
        assert errors.iloc[-1] < constant / 5


@pytest.mark.parametrize("distribution", ["laplace", "quantile"])
def test_robust_losses_ignore_how_far_out_an_outlier_is(seats, distribution):
    near, far = (
        seats.assign(Sales=seats["Sales"].mask(seats.index % 50 == 0, y)) for y in (99, 1e12)
    )
    options = {"distribution": distribution, "num_trees": 100}
    fits = [rt.boost(f"Sales ~ {TERMS}", each, **options) for each in (near, far)]
    assert_allclose(fits[0].predict(seats), fits[1].predict(seats))


@with_bins
@pytest.mark.parametrize("distribution", ["bernoulli", "multinomial", "poisson"])
def test_halved_steps_are_the_ones_that_predict(max_bins, distribution):
    random = np.random.default_rng(0)
    x = random.random(2000)
    y = (random.random(2000) < np.where(x > 0.99, 0.7, 0.002)) * random.integers(1, 5, 2000)
    table = {"x": x, "y": {"bernoulli": y > 0, "multinomial": y.astype(str)}.get(distribution, y)}
    options = {"num_trees": 30, "interaction_depth": 4, "shrinkage": 1, "max_bins": max_bins}
    boosted = rt.boost("y ~ x", table, distribution=distribution, **options)
    assert boosted.train_error.is_monotonic_decreasing
    assert_allclose(boosted.train_error, boosted.error_curve(table))


@pytest.mark.parametrize(
    ("options", "shares", "expected"),
    [
        ({"distribution": "laplace"}, [0] * 5 + [0.35] * 4 + [0.8], [0] * 9 + [100]),
        ({"distribution": "laplace", "bag_fraction": 0.5}, [0, 0.3, 0.3, 0.7], [0, 0, 0, 100]),
        ({"distribution": "quantile", "alpha": 0.9}, [0, 0.06, 0.06, 0.15], [0, 0, 0, 100]),
        ({"distribution": "laplace"}, [0.7, 0.3, 0.3, 0, 0, 0.3, 1], [100, 0, 0, 0, 0, 0, 100]),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_quantiles_of_a_response_that_is_mostly_zero(options, shares, expected, sign):
    random = np.random.default_rng(0)
    x = random.integers(len(shares), size=4000)
    y = sign * np.where(random.random(4000) < np.array(shares)[x], random.normal(100, 1, 4000), 0)
    if sign < 0 and "alpha" in options:
        options = options | {"alpha": 1 - options["alpha"]}
    boosted = rt.boost("y ~ x", {"x": x, "y": y}, num_trees=1000, seed=0, **options)
    assert_allclose(sign * boosted.predict({"x": range(len(shares))}), expected, atol=3)


def test_one_row_of_many_classes_equals_its_row_in_a_batch():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=300), "y": random.choice(list("abcdefghi"), 300)})
    boosted = rt.boost("y ~ x", table, num_trees=5)
    alone = pd.concat(boosted.predict(table[row : row + 1], "prob") for row in range(40))
    assert alone.equals(boosted.predict(table[:40], "prob"))


@pytest.mark.parametrize("distribution", ["gaussian", "laplace", "poisson", "bernoulli"])
@pytest.mark.parametrize("heavy", [1e3, 1e6, 1e9, 1e12])
def test_light_rows_are_fitted_beside_a_heavy_one(distribution, heavy):
    x = np.linspace(0, 1, 300)
    y = 1.0 * (x > 0.5) if distribution == "bernoulli" else 1 + 10 * x
    options = {"distribution": distribution, "num_trees": 400, "interaction_depth": 3}
    weights = np.where(np.arange(300) == 5, heavy, 1)
    fitted = rt.boost("y ~ x", {"x": x, "y": y}, weights=weights, **options).predict()
    assert abs(fitted - y).median() < 0.05
    with pytest.raises(ValueError, match="weights"):
        rt.boost("y ~ x", {"x": x, "y": y}, weights=weights**5, **options)


@pytest.mark.parametrize("distribution", ["gaussian", "poisson"])
def test_nodes_keep_their_rows_weights(seats, distribution):
    options = {"distribution": distribution, "weights": 1e6 * WEIGHTS, "num_trees": 1}
    boosted = rt.boost(f"count ~ {TERMS}", seats, interaction_depth=5, **options)
    by_leaf = pd.Series(1e6 * WEIGHTS).groupby(boosted.predict().to_numpy()).sum()
    weights, nodes = boosted._boosted.weights, boosted._boosted.trees.nodes
    leaves = nodes["offset"] == 0
    assert_allclose(weights[leaves][nodes["cut"][leaves].argsort()], by_leaf)
    assert weights[0] == pytest.approx(by_leaf.sum())
