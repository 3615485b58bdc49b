"""Shapley values against their definition: every subset of the terms, enumerated."""

import math
import tracemalloc
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import rtree_py as rt
from rtree_py._core.data.columns import Columns
from rtree_py._core.nodes.store import HEAVY_RIGHT, MISSING_LEFT, MISSING_RIGHT
from rtree_py._core.predict.predict import find_nodes
from rtree_py._report.labels import routed_levels

pytestmark = pytest.mark.filterwarnings("ignore:Levels never seen")
TERMS = "a + b + few + many + grade"
SMALL_BART = {"num_trees": 3, "num_draws": 4, "burn_in": 30, "seed": 1}


def table(seed, n_rows=150):
    random = np.random.default_rng(seed)
    a, b, w = random.normal(size=n_rows), random.integers(5, size=n_rows), random.random(n_rows)
    few, many, grade = random.integers([[4], [40], [4]], size=(3, n_rows))
    y = a * (b > 1) + (few == 1) + many % 3 + grade * (a > 0) / 2 + random.normal(size=n_rows) / 3
    return pd.DataFrame(
        {
            "y": y,
            "two": np.where(y > 1.5, "yes", "no"),
            "three": pd.qcut(y, 3, labels=["low", "middle", "high"]),
            "count": random.poisson(np.exp(y / 3)),
            "a": np.where(random.random(n_rows) < 0.15, np.nan, a),
            "b": b.astype(float),
            "few": np.array([*"pqrs"])[few],
            "many": pd.Categorical(many),
            "grade": pd.Categorical(grade, ordered=True),
            "w": w + 0.2,
        }
    )


def new_rows():
    rows = table(99, 6)
    rows.loc[0, "b"], rows.loc[1, "few"], rows.loc[2, "a"] = np.nan, "unseen", np.nan
    return rows


def side(trees, node, value, stops):
    """0 or 1 for the child that a value goes to; None if it stops."""
    rule, found = trees.rules[node], None
    if np.isnan(value):
        found = 0 if rule & MISSING_LEFT else 1 if rule & MISSING_RIGHT else None
    elif trees.split_levels(node) is None:
        found = int(value >= trees.nodes["cut"][node])
    else:
        left, right = routed_levels(trees, node, 50)
        found = 0 if value in left else 1 if value in right else None
    return int(rule & HEAVY_RIGHT > 0) if found is None and not stops else found


def worth(trees, node, values, ending, stops, row, known):
    """The branch's expected value when only the `known` terms are given, and its weight."""
    _, term, offset = trees.nodes[node].tolist()
    if not offset:
        return values[node], ending[node]
    ways = [worth(trees, node + offset + way, values, ending, stops, row, known) for way in (0, 1)]
    ways += [(values[node], ending[node])] * stops
    weight = sum(each for _, each in ways)
    if term in known:
        taken = side(trees, node, row[term], stops)
        return ways[2 if taken is None else taken][0], weight
    if weight == 0:
        return (ways[0][0] + ways[1][0]) / 2, 0
    return sum(value * each for value, each in ways) / weight, weight


def enumerated(fit, rows, score, ending):
    model, n_terms = fit._tree_sum(), len(fit.terms)
    values = model.values if model.value_rows is None else model.values[model.value_rows]
    values = values if values.ndim == 1 else values[:, score]
    roots = model.trees.starts[:-1]
    roots = roots if model.outputs is None else roots[model.outputs == score]
    result = np.zeros((len(rows), n_terms))
    for at, row in enumerate(np.array(fit._schema.code(rows).columns).T):
        for size in range(n_terms + 1):
            for known in combinations(range(n_terms), size):
                given = values, ending, model.stops, row, known
                total = sum(worth(model.trees, root, *given)[0] for root in roots.tolist())
                for term in range(n_terms):
                    others = size - (term in known)
                    share = total / (n_terms * math.comb(n_terms - 1, others))
                    result[at, term] += share if term in known else -share
    return result / model.divisor


def routed_weights(fit, data, weights):
    """The weight that ends at each node, from the training rows themselves."""
    model, columns = fit._tree_sum(), Columns(fit._schema.code(data).columns, len(data))
    ends = find_nodes(model.trees, columns, 1, stop=model.stops) + model.trees.starts[:-1, None]
    return np.bincount(ends.ravel(), np.tile(weights, len(ends)), len(model.trees.nodes))


WHOLE_BAGS = {"num_trees": 2, "replace": False, "sample_fraction": 1, "seed": 1}
BOOST = {"num_trees": 3, "interaction_depth": 5, "min_bucket": 3}
CASES = {
    "tree": (rt.tree, "y", {"mindev": 0.001, "weights": "w", "factor_split": "subsets"}),
    "tree that stops rows": (rt.tree, "y", {"mindev": 0.001, "na_action": "pass"}),
    "class tree": (rt.tree, "three", {"na_action": "pass", "weights": "w"}),
    "forest": (rt.random_forest, "y", WHOLE_BAGS | {"min_node_size": 8}),
    "grown-out forest": (rt.random_forest, "y", WHOLE_BAGS | {"min_node_size": 1, "num_trees": 1}),
    "two-class forest": (rt.random_forest, "two", WHOLE_BAGS),
    "class forest": (rt.random_forest, "three", WHOLE_BAGS | {"min_node_size": 10}),
    "boosting": (rt.boost, "y", BOOST | {"weights": "w"}),
    "two-class boosting": (rt.boost, "two", BOOST),
    "class boosting": (rt.boost, "three", BOOST),
    "BART": (rt.bart, "y", SMALL_BART),
    "probit BART": (rt.bart, "two", SMALL_BART),
}


def fitted(name, seed=0):
    function, response, options = CASES[name]
    return function(f"{response} ~ {TERMS}", table(seed), **options)


def prediction(fit, rows, target):
    if isinstance(fit, rt.BartFit) and fit.classes:
        return ndtri(fit.predict_draws(rows)).mean(axis=0) * (1 if target == "yes" else -1)
    if isinstance(fit, rt.BoostFit):
        link = fit.predict(rows, "link")
        return link[target] if link.ndim == 2 else -link if target == "no" else link
    return fit.predict(rows, "prob")[target] if fit.classes else fit.predict(rows)


@pytest.mark.parametrize("name", CASES)
def test_the_values_are_those_of_the_definition(name):
    seed = list(CASES).index(name)
    fit, data, rows = fitted(name, seed), table(seed), new_rows()
    ending = routed_weights(fit, data, data["w"] if "weights" in CASES[name][2] else np.ones(150))
    why = fit.explain(rows, target="middle" if CASES[name][1] == "three" else None)
    score = 1 if fit._tree_sum().n_scores > 1 else 0
    assert (list(why.values.columns), list(why.values.index)) == (fit.terms, list(rows.index))
    np.testing.assert_allclose(why.values, enumerated(fit, rows, score, ending), atol=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_every_class_adds_up_and_a_loaded_model_agrees(name, tmp_path):
    fit, rows = fitted(name), pd.concat([table(5, 300), new_rows()])
    fit.save(tmp_path / "model")
    for target in fit.classes or [None]:
        why = fit.explain(rows, target=target)
        total = why.values.sum(axis=1) + why.base
        np.testing.assert_allclose(total, prediction(fit, rows, target), atol=1e-10)
        assert rt.load(tmp_path / "model").explain(rows, target=target).values.equals(why.values)


def test_paths_of_many_terms_are_exact():
    """Ten terms on one path need a second pass of quadrature points."""
    data = pd.DataFrame(np.vstack([np.eye(10), np.zeros((3, 10))])).add_prefix("x")
    data["y"] = 3.0 ** np.arange(13)[::-1] / 3**12
    fit = rt.tree("y ~ .", data, minsize=2, mindev=0)
    assert fit._tree.layout.depth.max() == 10
    expected = enumerated(fit, data[9:11], 0, routed_weights(fit, data, np.ones(13)))
    np.testing.assert_allclose(fit.explain(data[9:11]).values, expected, atol=1e-14)


def test_a_path_of_200_terms_is_exact():
    """Each term peels off a row whose response is 1. The last rows have 0, and pass every test."""
    n = 200
    data = pd.DataFrame(np.vstack([np.eye(n), np.zeros((n, n))])).add_prefix("x")
    fit = rt.tree("y ~ .", data.assign(y=np.repeat([1.0, 0.0], n)), minsize=2, mindev=0)
    assert fit._tree.layout.depth.max() == n
    why = fit.explain(data[-1:])
    # Only the last leaf lacks the value 1, so the game is 1 - product(w[j] for unknown j).
    shares = 1 - 1 / np.arange(2 * n, n, -1)
    expected = []
    for term in range(0, n, 37):
        by_size = np.ones(1)  # The mean product over the subsets of each size.
        for count, share in enumerate(np.delete(shares, term), 1):
            chosen = np.arange(count + 1) / count
            by_size = np.append(by_size, 0) * (1 - chosen) + np.append(0, by_size) * share * chosen
        expected.append(-(1 - shares[term]) * by_size.mean())
    along_the_path = why.values.iloc[0][fit.frame["var"][fit.frame["var"] != "<leaf>"]]
    np.testing.assert_allclose(along_the_path[::37], expected, rtol=1e-10)
    np.testing.assert_allclose(fit.explain(data).prediction, fit.predict(), atol=1e-11)


@pytest.mark.parametrize(
    ("function", "response", "options"),
    [
        (rt.tree, "y", {}),
        (rt.random_forest, "y", {"num_trees": 3}),
        (rt.boost, "two", {"num_trees": 3}),
        (rt.boost, "count", {"num_trees": 3, "distribution": "poisson"}),
        (rt.bart, "y", SMALL_BART),
    ],
)
def test_an_offset_has_the_last_column(function, response, options):
    fit, rows = function(f"{response} ~ a + few + offset(w)", table(0), **options), new_rows()
    for target in fit.classes or [None]:
        why = fit.explain(rows, target=target)
        assert list(why.values.columns) == ["a", "few", "offset(w)"]
        np.testing.assert_allclose(why.prediction, prediction(fit, rows, target), atol=1e-12)
    assert sorted(fit.importance("shap").index) == ["a", "few"]


def test_trees_that_were_cut_or_measured_again_add_up():
    tree, rows = fitted("tree that stops rows"), table(3)
    others = rt.prune_tree(tree, best=3), rt.snip_tree(tree, 1), tree.predict(rows[:4], "tree")
    for fit in (*others, fitted("forest").get_tree(1), rt.tree("y ~ 1", rows)):
        np.testing.assert_allclose(fit.explain(rows).prediction, fit.predict(rows), atol=1e-12)
    assert tree.explain().base == pytest.approx(tree.predict().mean())
    assert tree.explain(rows[:0]).values.shape == (0, 5)


@pytest.mark.parametrize("name", ["tree", "grown-out forest", "boosting"])
def test_a_rows_bits_depend_on_neither_threads_nor_its_company(name, monkeypatch):
    fit, rows = fitted(name), table(7, 700)
    whole = fit.explain(rows).values
    assert pd.concat([fit.explain(rows[at : at + 1]).values for at in range(5)]).equals(whole[:5])
    monkeypatch.setattr("rtree_py._models.explain.shapley.ROWS_PER_TASK", 100)
    monkeypatch.setattr("rtree_py._models.explain.shapley.NODES_AT_ONCE", 8)
    monkeypatch.setattr("rtree_py._models.common.running.CELLS_PER_THREAD", 1)
    fit._num_threads = 3
    assert fit.explain(rows).values.equals(whole)


def test_memory_is_the_values_and_the_rows():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((200_000, 10))).add_prefix("x")
    fit = rt.boost("x0 ~ .", data[:500], num_trees=10, interaction_depth=6, num_threads=1)
    tracemalloc.start()
    size = fit.explain(data).values.to_numpy().nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.3 * size


@pytest.mark.parametrize("name", ["tree", "class forest", "two-class boosting", "BART"])
def test_shap_importance_is_the_mean_absolute_value(name):
    fit, data = fitted(name), table(0)
    values = [fit.explain(data, target=target).values.abs() for target in fit.classes or [None]]
    weights = data["w"] if "weights" in CASES[name][2] else None
    expected = np.average(np.mean(values, axis=0), axis=0, weights=weights)
    np.testing.assert_allclose(fit.importance("shap")[fit.terms], expected)


def test_a_target_must_be_a_class():
    rows = new_rows()
    assert fitted("two-class forest").explain(rows).target == "yes"
    for name, target, message in [
        ("class tree", None, "which class.*target='high'"),
        ("class tree", "hgh", "not a class of three"),
        ("tree", "high", "holds numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted(name).explain(rows, target=target)
    fit = rt.boost("as.numeric(y > 1) ~ a", table(0), distribution="bernoulli", num_trees=3)
    np.testing.assert_allclose(fit.explain(rows, target=0).prediction, -fit.predict(rows, "link"))


def test_the_explanation_keeps_the_rows_as_they_were(capsys):
    rows = {"a": np.array([0.5, np.nan]), "few": ["q", "unseen"]}
    why = rt.tree("y ~ a + few", table(0)).explain(rows, progress=True)
    rows["a"][:] = 9
    assert why.data.astype(str).fillna("nan").to_numpy().tolist() == [["0.5", "q"], ["nan", "nan"]]
    assert "100%" in capsys.readouterr().err


def test_to_shap_gives_shaps_own_type():
    shap = pytest.importorskip("shap")
    why = fitted("forest").explain(new_rows())
    theirs = why.to_shap()
    assert isinstance(theirs, shap.Explanation)
    np.testing.assert_allclose(theirs.values.sum(axis=1) + theirs.base_values, why.prediction)
    assert list(theirs.feature_names) == list(why.values.columns)


@pytest.mark.parametrize("name", ["tree", "forest", "boost", "bart"])
def test_a_version_1_file_explains_or_says_to_refit(name):
    fit = rt.load(Path(__file__).parents[2] / "saving" / "version_1" / f"{name}.rtree")
    rows, target = rt.datasets.load("carseats")[:5], "Good" if fit.classes else None
    if name in ("boost", "bart"):
        with pytest.raises(ValueError, match="refit"):
            fit.explain(rows)
    else:
        found = fit.explain(rows, target=target).prediction
        np.testing.assert_allclose(found, prediction(fit, rows, target), atol=1e-12)
